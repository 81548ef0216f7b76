// Classifies files and commands by asking every ecosystem.
import picomatch from 'picomatch';
import type { ProjectFiles } from '../util/project-files.ts';
import type { Ecosystem, Manifest } from './ecosystem.ts';
import { ECOSYSTEMS } from './registry.ts';
import { Folder } from './shared/folder.ts';
import { withoutFolder } from './shared/shell.ts';

type Matcher = (path: string) => boolean;

const GLOB_OPTIONS: picomatch.PicomatchOptions = { dot: true, fastpaths: false };

/** Matches the patterns at any depth. It builds one expression, since every path of a large repository is tested. */
export function atAnyDepth(patterns: string[]): Matcher {
  const unanchored = (pattern: string): string => picomatch.parse(pattern, GLOB_OPTIONS).output;
  let expression: RegExp | undefined;
  return (path) => {
    expression ??= new RegExp(`(?:^|/)(?:${patterns.map(unanchored).join('|')})/?$`);
    return expression.test(path);
  };
}

function inAny(patternsOf: (ecosystem: Ecosystem) => string[] | undefined): Matcher {
  return atAnyDepth(ECOSYSTEMS.flatMap((ecosystem) => patternsOf(ecosystem) ?? []));
}

/** Whether a file's content decides what `setup` installs. */
export const isManifest = inAny(({ manifests = [], lockfiles = [] }) => [...manifests, ...lockfiles]);
export const isLockfile = inAny(({ lockfiles }) => lockfiles);
export const isBuildFile = inAny(({ buildFiles }) => buildFiles);

/** Whether a path is, or lies in, a place where a package manager puts what it installs. */
export const isDependencyDirectory = inAny(({ dependencyDirectories }) =>
  dependencyDirectories?.flatMap((name) => [name, `${name}/**`]),
);

/** The reader for a path, if it is a manifest. A reader throws on a malformed file. */
export function manifestReader(path: string): ((text: string) => Manifest) | undefined {
  const read = ECOSYSTEMS.flatMap(({ readers = [] }) => readers).find(([pattern]) => pattern.test(path))?.[1];
  return read && ((text) => ({ dependencies: [], scripts: new Map(), settings: '', ...read(text.trim()) }));
}

/** Splits `setup` into its leading install commands, whose result depends only on manifests, and the rest. */
export function splitSetup(setup: readonly string[]): { installs: string[]; rest: string[] } {
  const [command, ...later] = setup;
  if (command === undefined) return { installs: [], rest: [] };
  const [, first = '', remainder] =
    /^\s*(?:set -e\n\s*)?(\(cd .*\)$|.*?)[ \t]*(?:(?:&&|\n|$)\s*)(.*)$/s.exec(command) ?? [];
  if (!onlyInstalls(first)) return { installs: [], rest: [...setup] };
  const { installs, rest } = splitSetup(remainder ? [remainder, ...later] : later);
  return { installs: [first, ...installs], rest };
}

/** All the files that these install commands read. Null unless that is known for each of them. */
export async function installerInputs(commands: readonly string[], files: ProjectFiles): Promise<string[] | null> {
  const root = new Folder(files.names, files.read);
  const inputs = await Promise.all(
    commands.map((command) =>
      ECOSYSTEMS.find(({ isInstaller }) => isInstaller?.(command))?.installerInputs?.(command, root),
    ),
  );
  return inputs.every((paths) => Array.isArray(paths)) ? inputs.flat() : null;
}

function onlyInstalls(command: string): boolean {
  const words = withoutFolder(command.replace(/[ \t]+/g, ' '));
  return ECOSYSTEMS.some(({ isInstaller }) => isInstaller?.(words));
}
