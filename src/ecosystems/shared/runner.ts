import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { homedir, tmpdir } from 'node:os';
import { join } from 'node:path';
import { parse as parseToml } from 'smol-toml';
import type { z } from 'zod';
import { type Environment, exec, pick } from '../../host/exec.ts';

/** The machine that Baton runs on, whose package managers' settings are read. */
export class Runner {
  readonly env: NodeJS.ProcessEnv;
  readonly home: string;
  readonly config: string;
  readonly #answers = new Map<unknown, unknown>();

  constructor(env: NodeJS.ProcessEnv) {
    this.env = env;
    this.home = env.HOME || homedir();
    this.config = env.XDG_CONFIG_HOME || join(this.home, '.config');
  }

  /** Calls `read` once and remembers the result, for settings that several ecosystems share. */
  once<T>(read: (runner: Runner) => T): T {
    if (!this.#answers.has(read)) this.#answers.set(read, read(this));
    return this.#answers.get(read) as T;
  }

  /** Runs a program outside any checkout, whose own settings must not widen the allow-list. Empty if it fails. */
  ask(program: string, args: string[], env: Environment = {}, cwd = '/'): Promise<string> {
    const options = { cwd, env: { ...pick(this.env, ['PATH', 'HOME']), ...env }, limit: { ms: 60_000 } };
    return exec(program, args, options).catch(() => '');
  }
}

/** Runs `use` in a temporary directory with these files, for a tool that works only inside a project. */
export async function inScratch<T>(files: Record<string, string>, use: (directory: string) => Promise<T>): Promise<T> {
  const directory = await mkdtemp(join(tmpdir(), 'baton-ask-'));
  try {
    for (const [name, text] of Object.entries(files)) await writeFile(join(directory, name), text);
    return await use(directory);
  } finally {
    await rm(directory, { recursive: true, force: true });
  }
}

export function urls(...lists: (string | undefined)[]): URL[] {
  const found = lists.flatMap((list) => list?.match(/https?:\/\/[^\s,|"']+/gi) ?? []);
  return found.filter((url) => URL.canParse(url)).map((url) => new URL(url));
}

export function withoutLogin(url: URL): string {
  return url.origin + url.pathname;
}

export function plainHosts(registries: URL[]): string[] {
  return registries.filter((url) => url.protocol === 'http:').map((url) => url.hostname);
}

/** The `key = value` lines of INI files, in whichever section. A later file wins; indented URLs continue a value. */
export async function readIniFiles(files: (string | undefined)[]): Promise<Map<string, string>> {
  const text = (await Promise.all(files.map(readText))).join('\n');
  const lines = text.matchAll(/^[ \t]*([@\w][\w@:.-]*)[ \t]*=(.*(?:\r?\n[ \t]+https?:.*)*)/gm);
  return new Map(
    [...lines].map(([, key = '', value = '']) => [
      key.startsWith('@') ? key : key.toLowerCase().replaceAll('_', '-'),
      value.trim().replace(/^"(.*)"$/, '$1'),
    ]),
  );
}

/** The settings in the first file that matches the schema. A file that cannot be parsed is skipped. */
export async function readToml<T>(files: (string | undefined)[], schema: z.ZodType<T>): Promise<T | undefined> {
  const results = await Promise.allSettled(
    files.map(async (file) => {
      const text = await readText(file);
      return text ? schema.parse(parseToml(text)) : undefined;
    }),
  );
  return results.map((result) => (result.status === 'fulfilled' ? result.value : undefined)).find(Boolean);
}

export async function readText(file: string | undefined): Promise<string> {
  return new TextDecoder().decode(file ? await readFile(file).catch(() => undefined) : undefined);
}
