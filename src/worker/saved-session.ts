// Saves an agent's CLI session on the runner, for its next try in the same job. No other agent gets it.
import { mkdir, mkdtemp, realpath, rename } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { SentNote } from '../gateway/gateway.ts';

/** The session id comes from the CLI's output and goes on a command line, so its form is checked. */
const SESSION_ID = /^\w[\w-]{0,99}$/;

export class SavedSession {
  /** The notes that the gateway has added to the session, which the CLI's own files lack. */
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

  /** Moves the saved files to `path` in the home, and returns the session id. Undefined if no session is saved. */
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
