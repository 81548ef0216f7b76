// Reads the toolchain versions that a project pins, and compares versions.
import { posix } from 'node:path';
import { z } from 'zod';
import type { Folder } from './shared/folder.ts';
import { type PinnedToolchain, TOOLCHAINS, toolchainOf } from './toolchains.ts';

export const Pin = z.object({
  program: z.string(),
  /** As the project wrote it, such as `v18`, `3.12.x` or `lts/iron`. */
  version: z.string().regex(/^[\w.*/+<>=^~|, -]{1,60}$/),
  /** The file or the CI job that names it. */
  source: z.string().max(300),
});
export type Pin = z.infer<typeof Pin>;

/** The names of alternative implementations, which a plain version number never selects. */
export const OTHER_IMPLEMENTATION = /pypy|conda|forge|graalpy|jruby|truffleruby/;
const FIRST_WORD = /^[ \t]*([^\s#]+)/m;
/** Node's long-term releases from version 4 on, which `.nvmrc` can name. */
const NODE_CODENAMES = 'argon boron carbon dubnium erbium fermium gallium hydrogen iron jod krypton'.split(' ');

function validPins(candidates: { program: string; version: string | null | undefined; source: string }[]): Pin[] {
  return candidates.flatMap((pin) => (toolchainOf(pin.program) && Pin.safeParse(pin).data) || []);
}

/** Keeps the first pin for each toolchain. */
export function firstPins(pins: readonly Pin[]): Pin[] {
  return pins.filter((pin, index) => index === pins.findIndex(({ program }) => program === pin.program));
}

/** Reads the pins in the files of these folders. The root is the empty path. */
export async function readPins(root: Folder, folders: readonly string[]): Promise<Pin[]> {
  const places = [...new Set(folders)].flatMap((folder) =>
    TOOLCHAINS.flatMap(({ program, files, asdfNames }) => {
      const asdf = new RegExp(`^[ \\t]*(?:${asdfNames.join('|')})[ \\t]+([^\\s#]+)`, 'm');
      return [...files, ['.tool-versions', asdf] as const].map(([name, pattern = FIRST_WORD]) => ({
        program,
        pattern,
        source: posix.join(folder, name),
      }));
    }),
  );
  const read = places
    .filter(({ source }) => root.paths.includes(source))
    .map(async ({ program, pattern, source }) => ({
      program,
      source,
      version: pattern.exec(await root.text(source))?.[1],
    }));
  return firstPins(validPins(await Promise.all(read)));
}

/** A set-up action in the project's CI. */
export interface SetupStep {
  uses: string;
  program: string;
  version: string | null;
  with: Record<string, string>;
}

/** The pins of a CI job's set-up actions. Of two for one toolchain, the later one is in effect. */
export function pinsOfJob(job: { name: string; toolchains: SetupStep[] }): Pin[] {
  const source = job.name.slice(0, 300);
  const pins = job.toolchains.map(({ program, version, with: inputs }) =>
    program === 'uv' ? { program: 'python3', version: inputs['python-version'], source } : { program, version, source },
  );
  return firstPins(validPins(pins.reverse()));
}

/** The first version in a text, such as a program's output or a folder's name. Java 8 calls itself 1.8. */
export function versionIn(text: string, { program }: PinnedToolchain): string | undefined {
  const version = /nightly(-\d{4}-\d\d-\d\d)?|beta|\d+(\.\d+){0,2}/.exec(
    text.replace(/(x86_|amd|arm|aarch|jdk)64/g, ''),
  );
  return program === 'java' ? version?.[0].replace(/^1\.(?=\d)/, '') : version?.[0];
}

/** The version that a pin asks for. Undefined if it leaves that open, as `stable` and `>=18` do. */
export function wantedVersion(pinned: string, toolchain: PinnedToolchain): string | undefined {
  const codename = NODE_CODENAMES.indexOf(pinned.toLowerCase().replace(/^lts\//, ''));
  if (codename >= 0) return `${4 + 2 * codename}`;
  if (/^(>|<|lts|stable)|\|/i.test(pinned) || OTHER_IMPLEMENTATION.test(pinned)) return undefined;
  const version = versionIn(pinned, toolchain);
  return version && /^[~^]/.test(pinned) ? seriesOf(version, toolchain) : version;
}

export function seriesOf(version: string, { seriesLength }: PinnedToolchain): string {
  return version.split('.').slice(0, seriesLength).join('.');
}

/** Whether a version is the wanted one. `18.20.1` matches `18`, and `3.10.1` does not match `3.1`. */
export function isVersion(version: string | undefined, wanted: string): boolean {
  return `${version}.`.startsWith(`${wanted}.`);
}
