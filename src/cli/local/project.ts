import { readFile, realpath } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { DEFAULT_CONFIG_PATHS } from '../../config/find.ts';
import { DEFAULT_CONFIG_PATH, loadConfig } from '../../config/load.ts';
import type { Config, Vendor } from '../../config/schema.ts';
import { RunnerToolchains } from '../../ecosystems/installed.ts';
import { openProject, type Project } from '../../engine/project.ts';
import type { Checkout } from '../../git/checkout.ts';
import { listFiles, projectFiles, readBlobs } from '../../git/objects.ts';
import type { Repository } from '../../git/repository.ts';
import { BatonError } from '../../util/failure.ts';
import { once } from '../../util/memo.ts';
import { codeSpan } from '../../util/text.ts';
import { refuseLinksOut } from './links.ts';

export interface LocalProject {
  repo: Repository;
  checkout: Checkout;
  branch: string;
  /** The value of `--config`. */
  file: string | undefined;
  vendors: readonly Vendor[];
}

/** The branch that a new pipeline starts from. */
export async function baseBranch(checkout: Checkout, given: string | undefined): Promise<string> {
  const branch = given ?? (await checkout.branch());
  if (!branch) {
    throw new BatonError(
      'bad_config',
      'HEAD is detached, and Baton starts from a branch.',
      'Make one here with `git switch -c NAME`, or name one with `--base BRANCH`.',
    );
  }
  const branches = await checkout.refs('refs/heads/');
  if (branches.includes(`refs/heads/${branch}`)) return branch;
  if (given)
    throw new BatonError('bad_config', `There is no branch ${codeSpan(given)}.`, 'Name one from `git branch`.');
  throw new BatonError(
    'bad_config',
    `${codeSpan(branch)} has no commits yet, and agents work on what is committed.`,
    'Run `git add -A && git commit -m "Start"`.',
  );
}

/**
 * The config files to read from disk, by name. None if another branch than the base is checked out, as they may then be
 * someone else's.
 */
async function filesOnDisk(
  { checkout, branch, file }: LocalProject,
  path: string,
): Promise<Map<string, Uint8Array | null>> {
  if (file) {
    const bytes = await readFile(file).catch((cause: NodeJS.ErrnoException) => {
      throw new BatonError('bad_config', `${codeSpan(file)} cannot be read (${cause.code}).`, 'Correct `--config`.');
    });
    return new Map([...DEFAULT_CONFIG_PATHS.map((name) => [name, null] as const), [path, bytes]]);
  }
  if ((await checkout.branch()) !== branch) return new Map();
  const files = new Map<string, Uint8Array | null>();
  for (const name of DEFAULT_CONFIG_PATHS) {
    refuseLinksOut(checkout.root, join(checkout.root, name));
    const bytes = await readFile(join(checkout.root, name)).catch((error: NodeJS.ErrnoException) => {
      if (error.code === 'ENOENT') return null;
      throw error;
    });
    files.set(name, bytes);
  }
  return [...files.values()].some(Boolean) ? files : new Map();
}

/** The file's name in the repository, which `--config` may give from another directory or through a link. */
async function nameInRepository(root: string, file: string): Promise<string[]> {
  const real = await realpath(file).catch(() => null);
  const name = real && relative(await realpath(root), real);
  return name && !name.startsWith('../') ? [name] : [];
}

export async function readConfig(settings: LocalProject, tip: string): Promise<Config> {
  const { repo, checkout, file, vendors } = settings;
  const path = file?.replace(/^(\.\/)+/, '') ?? DEFAULT_CONFIG_PATH;
  const [committed, entries, onDisk] = await Promise.all([
    projectFiles(repo, tip),
    listFiles(repo, tip, []),
    filesOnDisk(settings, path),
  ]);
  const files = {
    names: committed.names,
    read: async (name: string) => (onDisk.has(name) ? (onDisk.get(name) ?? null) : committed.read(name)),
  };
  const tree = { entries, readBlobs: (ids: readonly string[]) => readBlobs(repo, ids) };
  const ci = { base: settings.branch, isInstalled: new RunnerToolchains(process.env).isInstalled };
  const config = await loadConfig(files, { path, vendors, profiles: true, tree, ci });
  const ownName = await nameInRepository(checkout.root, file ?? join(checkout.root, config.path));
  return {
    ...config,
    protected: [...config.protected, ...DEFAULT_CONFIG_PATHS, ...ownName],
    // Local pipeline 7 must not take the spec of GitHub's issue 7 for its own.
    docs: { specs: `${config.docs.specs}/local`, research: `${config.docs.research}/local` },
  };
}

export function openLocalProject(settings: LocalProject): Project {
  const { repo, branch, vendors } = settings;
  const project = openProject(repo, { branch, configPath: DEFAULT_CONFIG_PATH, vendors, onConfig: () => undefined });
  return { ...project, config: once(async () => readConfig(settings, await project.tip())) };
}
