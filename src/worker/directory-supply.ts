// Copying and removing dependencies take seconds in a large project, so both happen while other work runs.
import { setMaxListeners } from 'node:events';
import { readdir } from 'node:fs/promises';
import { copyPaths, makeScratchDirectories, type ScratchDirectories } from '../host/directories.ts';

/** Directories to copy from, in which nothing runs any more. A copy gets the whole home and the workspace's `paths`. */
export interface Original {
  directories: Pick<ScratchDirectories, 'directory' | 'home'>;
  paths: readonly string[];
}

/** Hands out single-use directories. The owner of `scratch` removes any that remain when this is disposed of. */
export class DirectorySupply implements AsyncDisposable {
  readonly #scratch: string;
  readonly #closing = new AbortController();
  readonly #background: Promise<unknown>[] = [];
  /** A copy made in advance, which no sandbox has used. There is at most one, to limit disk use. */
  #spare: { of: Original; copy: Promise<ScratchDirectories | null> } | undefined;

  constructor(scratch: string) {
    this.#scratch = scratch;
    setMaxListeners(0, this.#closing.signal);
  }

  async empty(): Promise<ScratchDirectories> {
    const directories = await makeScratchDirectories(this.#scratch, this.#closing.signal);
    const remove = async (): Promise<void> => {
      this.#background.push(Promise.allSettled([directories[Symbol.asyncDispose]()]));
    };
    return { ...directories, [Symbol.asyncDispose]: remove };
  }

  async copy({ directories: from, paths }: Original): Promise<ScratchDirectories> {
    const { signal } = this.#closing;
    const to = await this.empty();
    await Promise.all([
      copyPaths(from.home, to.home, await readdir(from.home), signal),
      copyPaths(from.directory, to.directory, paths, signal),
    ]);
    return to;
  }

  /** Like {@link copy}, for an original that is needed often: it also starts the next copy in the background. */
  async takeCopy(original: Original): Promise<ScratchDirectories> {
    const taken = (await this.#takeSpare(original)) ?? (await this.copy(original));
    if (!this.#spare) {
      // Ignore an error here: the copy is made again when it is needed, and a lasting error shows then.
      this.#spare = { of: original, copy: this.copy(original).catch(() => null) };
      this.#background.push(this.#spare.copy);
    }
    return taken;
  }

  #takeSpare(original: Original): Promise<ScratchDirectories | null> | null {
    if (this.#spare?.of !== original) return null;
    const { copy } = this.#spare;
    this.#spare = undefined;
    return copy;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#closing.abort();
    await Promise.all(this.#background);
  }
}
