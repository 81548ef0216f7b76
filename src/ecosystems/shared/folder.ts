import type { z } from 'zod';
import type { ProjectFiles } from '../../util/project-files.ts';

const MAX_SEARCHED_FILES = 50;

/** One folder of a project. Paths are relative to it. */
export class Folder {
  /** Every file at any depth. */
  readonly paths: readonly string[];
  /** The names of the files and folders directly in this folder. */
  readonly names: readonly string[];
  readonly #read: ProjectFiles['read'];

  constructor(paths: readonly string[], read: ProjectFiles['read']) {
    this.paths = paths;
    this.names = [...new Set(paths.map((path) => path.split('/', 1)[0] ?? ''))];
    this.#read = read;
  }

  child(name: string): Folder {
    const inside = this.paths.filter((path) => path.startsWith(`${name}/`));
    return new Folder(
      inside.map((path) => path.slice(name.length + 1)),
      (path) => this.#read(`${name}/${path}`),
    );
  }

  has(...names: string[]): boolean {
    return names.some((name) => this.names.includes(name));
  }

  hasPath(pattern: RegExp): boolean {
    return this.paths.some((path) => pattern.test(path));
  }

  /** Whether any of the first 50 files that match `files` contains `content`. */
  async contains(files: RegExp, content: RegExp): Promise<boolean> {
    for (const path of this.paths.filter((file) => files.test(file)).slice(0, MAX_SEARCHED_FILES)) {
      if (content.test(await this.text(path))) return true;
    }
    return false;
  }

  /** Empty for a missing file. */
  async text(path: string): Promise<string> {
    return new TextDecoder().decode((this.has(path.split('/', 1)[0] ?? '') && (await this.#read(path))) || undefined);
  }

  /** Null for a file that is not what `schema` expects. */
  async data<T>(path: string, parse: (text: string) => unknown, schema: z.ZodType<T>): Promise<T | null> {
    const text = await this.text(path);
    try {
      return schema.parse(parse(text));
    } catch {
      return null;
    }
  }

  /** The version of a tool in the file that asdf and mise read. */
  async toolVersion(tool: string): Promise<string | undefined> {
    return new RegExp(`^[ \\t]*${tool}[ \\t]+(\\d[\\w.-]*)`, 'm').exec(await this.text('.tool-versions'))?.[1];
  }
}
