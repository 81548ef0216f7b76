import { hash, randomUUID } from 'node:crypto';
import { mkdir, readFile, rename, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import type { z } from 'zod';
import { Evaluation } from '../../report/scores.ts';
import { BatonError } from '../../util/failure.ts';
import { parseJson } from '../../util/json.ts';
import { codeSpan } from '../../util/text.ts';
import { stateDirectoryOf } from '../local/keys.ts';

const RESULTS = 'results.json';

/** A short hash of the values, for use as a cache key. */
export function cacheKey(...values: unknown[]): string {
  return hash('sha256', JSON.stringify(values)).slice(0, 16);
}

/** What `baton eval` keeps for one clone. It lies outside the clone, which is never written to. */
export class EvalStore {
  /** The directory that holds the stores of all clones. */
  readonly root: string;
  readonly directory: string;

  constructor(clone: string, env: NodeJS.ProcessEnv) {
    this.root = join(stateDirectoryOf(env), 'eval');
    this.directory = join(this.root, `${basename(clone)}-${cacheKey(clone).slice(0, 8)}`);
  }

  /** Creates the directory. Call this first, because a sandbox can hide only a path that exists. */
  async create(): Promise<void> {
    await mkdir(this.directory, { recursive: true, mode: 0o700 }).catch(({ code }: NodeJS.ErrnoException) => {
      const reason = `${codeSpan(this.directory)} cannot be made (${code}).`;
      throw new BatonError('bad_config', reason, 'Set `XDG_STATE_HOME` to a directory that you can write to.');
    });
  }

  /** Returns null if the file is missing or damaged. Paid results are in git, so these files are only a cache. */
  async read<T>(name: string, schema: z.ZodType<T>): Promise<T | null> {
    const text = await readFile(join(this.directory, name), 'utf8').catch(() => '');
    return schema.safeParse(parseJson(text)).data ?? null;
  }

  async write(name: string, value: unknown): Promise<void> {
    const file = join(this.directory, name);
    const draft = `${file}.${randomUUID()}`;
    await mkdir(dirname(file), { recursive: true });
    await writeFile(draft, `${JSON.stringify(value, null, 2)}\n`);
    await rename(draft, file);
  }

  results(): Promise<Evaluation | null> {
    return this.read(RESULTS, Evaluation);
  }

  saveResults(results: Evaluation): Promise<void> {
    return this.write(RESULTS, results);
  }
}
