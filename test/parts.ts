import { globSync } from 'node:fs';
import { join, matchesGlob } from 'node:path';

/** The parts that `.ci/run PART` can run alone. A test file belongs to the first part whose pattern it matches. */
export const PARTS = {
  ecosystems: 'test/{ecosystems/*,e2e/projects*}.test.ts',
  workflows: 'test/workflows/**',
  agents: 'test/{agents,desk,gateway,runners,sandbox,worker}/**',
  cli: 'test/{cli,report}/**',
  e2e: 'test/e2e/**',
  engine: 'test/**',
};

/** The test files of one part, or of all parts. */
export function testFiles(part?: string): string[] {
  if (part && !(part in PARTS))
    throw new Error(`There is no part "${part}". Use one of: ${Object.keys(PARTS).join(', ')}.`);
  const partOf = (file: string) => Object.entries(PARTS).find(([, pattern]) => matchesGlob(file, pattern))?.[0];
  const all = globSync('test/**/*.test.ts', { cwd: join(import.meta.dirname, '..'), exclude: ['test/fixtures/**'] });
  return all.filter((file) => !part || partOf(file) === part);
}
