// What Baton and the bare script are both given.
import { writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { CliName } from '../../src/config/schema.ts';
import { makeScratchDirectories } from '../../src/host/directories.ts';
import { exec } from '../../src/host/exec.ts';
import { TOOL_CACHE } from '../../test/support/tool-cache.ts';

export type Stage = 'spec' | 'implement' | 'review';

/** The two CLIs that start fastest, and so hide the least of Baton's own time. */
export const CAST: Record<Stage, CliName> = { spec: 'codex', implement: 'claude', review: 'codex' };

export interface Scenario {
  files: Record<string, string>;
  isCold: boolean;
  /** On every request to GitHub. */
  delayMs: number;
}

interface Runner extends AsyncDisposable {
  toolCache: string;
  env: Record<string, string>;
}

/** The caches of one job. A cold runner's are empty. */
export async function openRunner(isCold: boolean): Promise<Runner> {
  const empty = await makeScratchDirectories(tmpdir());
  const toolCache = isCold ? empty.directory : TOOL_CACHE;
  return { ...empty, toolCache, env: { RUNNER_TOOL_CACHE: toolCache, npm_config_cache: empty.home } };
}

/** The npm cache that a warm runner has restored. The bare script fills its own in the same way, also off the clock. */
export async function fillNpmCache(files: Scenario['files']): Promise<Omit<Runner, 'toolCache'> | null> {
  if (!('package-lock.json' in files)) return null;
  const scratch = await makeScratchDirectories(tmpdir());
  for (const name of ['package.json', 'package-lock.json'])
    await writeFile(join(scratch.directory, name), files[name] ?? '');
  await exec('npm', ['ci', '--ignore-scripts', '--no-audit', `--cache=${scratch.home}`], { cwd: scratch.directory });
  return { ...scratch, env: { npm_config_cache: scratch.home } };
}
