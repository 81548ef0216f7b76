// Copying and removing dependencies take seconds in a large project, so both happen while other work runs.
import { setMaxListeners } from 'node:events';
import { readdir } from 'node:fs/promises';
import { isDeepStrictEqual } from 'node:util';
import { copyPaths, makeScratchDirectories, type ScratchDirectories } from '../host/directories.ts';

/** Some paths of a workspace. */
export interface Files {
  directory: string;
  paths: readonly string[];
}

/** Directories to copy from, in which nothing runs any more. With `home` null, a copy gets an empty home. */
export interface Original {
  home: string | null;
  files: readonly Files[];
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

  async copy(original: Original): Promise<ScratchDirectories> {
    return (await this.#takeSpare(original)) ?? this.#copyNow(original);
  }

  /** Starts a copy in the background, for the next call of {@link copy} with the same original. */
  copyAhead(original: Original): void {
    if (this.#spare) return;
    // Ignore an error here: the copy is made again when it is needed, and a lasting error shows then.
    this.#spare = { of: original, copy: this.#copyNow(original).catch(() => null) };
    this.#background.push(this.#spare.copy);
  }

  async #copyNow({ home, files }: Original): Promise<ScratchDirectories> {
    const { signal } = this.#closing;
    const to = await this.empty();
    await Promise.all([
      home && readdir(home).then((names) => copyPaths(home, to.home, names, signal)),
      ...files.map(({ directory, paths }) => copyPaths(directory, to.directory, paths, signal)),
    ]);
    return to;
  }

  #takeSpare(original: Original): Promise<ScratchDirectories | null> | null {
    const spare = this.#spare;
    if (!spare || !isDeepStrictEqual(spare.of, original)) return null;
    this.#spare = undefined;
    return spare.copy;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#closing.abort();
    await Promise.all(this.#background);
  }
}
