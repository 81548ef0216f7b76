// An agent's own conversation, kept on the runner for its next try in the same job. No other agent gets it.
import { mkdir, mkdtemp, realpath, rename } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { SentNote } from '../gateway/limit-notes.ts';

/** A CLI prints its id, which then goes on a command line. */
const SESSION_ID = /^\w[\w-]{0,99}$/;

export class SavedSession {
  /** What the gateway has added to the conversation, which the CLI's own files lack. */
  readonly notes: SentNote[] = [];
  readonly #scratch: string;
  #kept: { id: string; directory: string } | undefined;

  /** `scratch` is on the same file system as the agents' homes. */
  constructor(scratch: string) {
    this.#scratch = scratch;
  }

  get hasBegun(): boolean {
    return this.#kept !== undefined;
  }

  /** Moves the files to `path` in the home, and returns the id. Undefined if there is nothing to go on with. */
  async restore(home: string, path: string): Promise<string | undefined> {
    const kept = this.#kept;
    this.#kept = undefined;
    if (!kept) {
      this.notes.length = 0;
      return undefined;
    }
    await mkdir(dirname(join(home, path)), { recursive: true });
    await rename(kept.directory, join(home, path));
    return kept.id;
  }

  async keep(home: string, path: string, id: string | null): Promise<void> {
    const source = join(await realpath(home), path);
    // The agent could write here, so a symlink on the way may lead anywhere on the host.
    if (id === null || !SESSION_ID.test(id) || (await realpath(source).catch(() => null)) !== source) return;
    const directory = join(await mkdtemp(join(this.#scratch, 'conversation-')), 'files');
    this.#kept = await rename(source, directory).then(
      () => ({ id, directory }),
      () => undefined,
    );
  }
}
