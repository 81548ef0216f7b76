import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { DIGEST_FILE, sourceDigest } from '../../scripts/source-digest.ts';

let isFresh = false;

/** Every test that runs dist/ calls this, so that none passes on an older source. */
export function requireFreshDist(): void {
  isFresh ||= existsSync(DIGEST_FILE) && readFileSync(DIGEST_FILE, 'utf8') === sourceDigest();
  if (!isFresh) throw new Error('dist/ was built from an older source. Run "npm run bundle".');
}

/** The built `baton` command, or what BATON_CLI names in its place. */
export function cliPath(): string {
  if (!process.env.BATON_CLI) requireFreshDist();
  return process.env.BATON_CLI ?? join(import.meta.dirname, '..', '..', 'dist', 'cli', 'index.js');
}

/** A test's run is too short to gain from V8's optimiser and background threads. The benchmark gets Node's defaults. */
const SHORT_RUN = '--single-threaded --max-opt=1 --liftoff-only --min-semi-space-size=32 --initial-old-space-size=256';

/** Node's arguments for an entry point. The source needs a hook that the bundle does not. */
export function nodeArguments(entry: string): string[] {
  const hook = entry.endsWith('.ts') ? ['--import', join(import.meta.dirname, 'json-imports.ts')] : [];
  return [...(process.env.VITEST ? SHORT_RUN.split(' ') : []), ...hook, entry];
}
