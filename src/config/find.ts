// Finds the config file, and files that were meant to be it.

import { posix } from 'node:path';
import { BatonError } from '../util/failure.ts';
import { formatBytes, LIMITS } from '../util/limits.ts';
import type { ProjectFiles } from '../util/project-files.ts';
import { codeSpan, decodeUtf8, fold } from '../util/text.ts';
import { perForge, wording } from '../util/wording.ts';
import { ConfigFile } from './file.ts';
import type { Config } from './schema.ts';
import { readYaml } from './yaml.ts';

/** Every file of the branch that the config is read from. */
export interface ProjectTree {
  entries: ReadonlyMap<string, { mode: string; blob: string }>;
  readBlobs(ids: readonly string[]): Promise<(Uint8Array | null)[]>;
}

const SYMLINK = '120000';
/** The most symbolic links that git follows. */
const MAX_LINKS = 40;

export const DEFAULT_CONFIG_PATH = '.github/pipeline.yml';

/** Where the config is looked for, unless another file is named. */
export const DEFAULT_CONFIG_PATHS: readonly string[] = [DEFAULT_CONFIG_PATH, '.github/pipeline.yaml'];

/** Every name that the config may be read from, whether or not it exists. No agent may change any of them. */
export function configPaths(config: Pick<Config, 'path' | 'linked_paths'>): string[] {
  return [...new Set([config.path, ...DEFAULT_CONFIG_PATHS, ...config.linked_paths])];
}

/** The symbolic links on the way to a path, and the path at their end. Empty if there is no link. */
export async function linkedPaths(tree: ProjectTree, path: string): Promise<string[]> {
  const links: string[] = [];
  const parts = path.split('/');
  let reached = '.';
  while (parts.length > 0 && links.length <= MAX_LINKS) {
    const next = posix.join(reached, parts.shift() ?? '');
    const entry = tree.entries.get(next);
    const [target] = entry?.mode === SYMLINK ? await tree.readBlobs([entry.blob]) : [];
    if (target) {
      links.push(next);
      parts.unshift(...new TextDecoder().decode(target).split('/'));
    } else {
      reached = next;
    }
  }
  return links.length > 0 && reached !== '.' ? [...links, reached] : links;
}

const NEAR_NAME =
  /^(\.?github\/(workflows\/|baton\/)?)?\.?(pipelines?|baton|(?<=baton\/)config)(\.(ya?ml|json|txt)){0,2}$/;

/** The file's path and text. With no file under a default name, the text is null. */
export async function findConfig(
  files: ProjectFiles,
  given: string,
  tree: ProjectTree | undefined,
): Promise<{ path: string; text: string | null }> {
  const names = given === DEFAULT_CONFIG_PATH ? DEFAULT_CONFIG_PATHS : [given];
  const read = await Promise.all(names.map(async (path) => ({ path, bytes: await files.read(path) })));
  const [first, second] = read.flatMap(({ path, bytes }) => (bytes ? { path, text: decode(path, bytes) } : []));
  if (first && second && first.text !== second.text) {
    throw new BatonError(
      'bad_config',
      `There are two config files, ${codeSpan(first.path)} and ${codeSpan(second.path)}.`,
      'Move the settings into one of them, and delete the other.',
    );
  }
  if (first) return first;
  if (tree) refuseUnreadable(tree, names);
  if (given === DEFAULT_CONFIG_PATH) return { path: given, text: null };
  throw new BatonError(
    'bad_config',
    `There is no ${codeSpan(given)}.`,
    wording`Add it${perForge(' to the default branch, or correct the `config` input', ', or correct `--config`')}.`,
  );
}

/** Throws if a config file exists but cannot be read, since running on the defaults would ignore its limits. */
function refuseUnreadable(tree: ProjectTree, names: readonly string[]): void {
  const folded = names.map(fold);
  const path = [...tree.entries.keys()].find((each) => folded.includes(fold(each)));
  if (path === undefined) return;
  if (names.includes(path)) {
    const reason = `${codeSpan(path)} is a link that leads to no file of this repository.`;
    throw new BatonError('bad_config', reason, 'Correct the link, or put the settings in its place.');
  }
  throw new BatonError(
    'bad_config',
    `${codeSpan(path)} is not read as the config, because its name differs in letter case or spacing.`,
    `Rename it to ${codeSpan(names[0] ?? '')}.`,
  );
}

function decode(path: string, bytes: Uint8Array): string {
  const name = codeSpan(path);
  if (bytes.length > LIMITS.configBytes) {
    throw new BatonError(
      'bad_config',
      `${name} is ${formatBytes(bytes.length)}, and the limit is ${formatBytes(LIMITS.configBytes)}.`,
      'Move long commands into scripts, and long instructions into `AGENTS.md`.',
    );
  }
  const text = decodeUtf8(bytes);
  if (text === null) throw new BatonError('bad_config', `${name} is not UTF-8 text.`, 'Save it as UTF-8.');
  return text.replace(/\r\n?/g, '\n');
}

/** Warns of files that look like a misplaced config. They are not errors, as they may serve another tool. */
export async function misplacedConfigs(files: ProjectFiles, tree: ProjectTree): Promise<string[]> {
  const warnings: string[] = [];
  for (const path of tree.entries.keys()) {
    if (!NEAR_NAME.test(fold(path)) || !holdsSettings(await files.read(path))) continue;
    warnings.push(
      `${codeSpan(path)} looks like Baton's config, but is not read, so the defaults apply. Rename it to ${codeSpan(DEFAULT_CONFIG_PATH)}.`,
    );
  }
  return warnings;
}

function holdsSettings(bytes: Uint8Array | null): boolean {
  if (!bytes || bytes.length > LIMITS.configBytes) return false;
  const keys = Object.keys(readYaml(new TextDecoder().decode(bytes)).value ?? {});
  return keys.filter((key) => Object.hasOwn(ConfigFile.shape, key)).length > keys.length / 2;
}
