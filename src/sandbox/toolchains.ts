import { type Dirent, existsSync, readdirSync, readlinkSync, statSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { basename, delimiter, dirname, isAbsolute, join, relative, resolve } from 'node:path';
import type { Environment } from '../host/exec.ts';
import { findProgram, pathEntries } from '../host/exec.ts';
import { BatonError } from '../util/failure.ts';
import { perForge, type Wording, wording } from '../util/wording.ts';
import { CHROME_DIRECTORY } from './chromium.ts';
import { toolchainHomes } from './environment.ts';
import { HOME, isWithin, realPath, WORKSPACE } from './paths.ts';

/** The part of the runner's disk that commands may read. */
export interface Toolchains {
  /** The paths to mount in addition to {@link SYSTEM}. */
  mounts: string[];
  /** Files and directories within the mounts that must look empty. */
  masked: string[];
  env: Environment;
}

export const SYSTEM = ['/usr', '/bin', '/sbin', '/lib', '/lib32', '/lib64'];

/**
 * A directory with one of these holds a whole toolchain: conda, a venv, a JDK, Maven, Go, Node or a version manager.
 */
const PREFIX_MARKERS = ['conda-meta', 'pyvenv.cfg', 'lib/jvm.cfg', 'bin/m2.conf', 'pkg/tool', 'include/node', 'shims'];
/** For any other parent of a `bin` directory, only these siblings are mounted. */
const COMPANIONS = ['lib', 'lib64', 'libexec', 'include'];
const CREDENTIALS = [
  '.npmrc',
  'etc/npmrc',
  'lib/node_modules/npm/npmrc',
  'etc/yarnrc',
  '.yarnrc.yml',
  'pip.conf',
  '.pypirc',
  '.condarc',
  'condarc',
  'credentials',
  'credentials.toml',
  'conf/settings.xml',
  '.netrc',
  '.env',
  '.git-credentials',
  '.git/config',
  '.ssh',
];

export function findToolchains(
  env: NodeJS.ProcessEnv,
  configured: readonly string[],
  concealed: readonly string[] = [],
): Toolchains {
  const home = resolve(env.HOME || homedir());
  const job = withRealPaths([env.GITHUB_WORKSPACE, env.RUNNER_WORKSPACE, ...concealed]);
  const temp = withRealPaths([env.RUNNER_TEMP]);
  const mayShow = guard(home, job, temp);
  const path = pathEntries(env).filter((entry) => existsSync(entry) && mayShow(entry));
  const managers = managerHomes(env, home);
  const homes = Object.entries(toolchainHomes(env)).filter(
    ([, directory]) => isAbsolute(directory) && mayShow(directory),
  );
  const found = withRealPaths([
    ...explore(path, { home, toolStores: [...withRealPaths([env.RUNNER_TOOL_CACHE]), ...temp], mayShow }),
    ...Object.values(managers).map((directory) => (directory.endsWith('/.local') ? join(directory, 'lib') : directory)),
    ...configured.map((mount) => configuredMount(mount, home, mayShow)),
    ...homes.map(([, directory]) => directory),
    CHROME_DIRECTORY,
  ]).filter(mayShow);
  const shown = [...new Set([...SYSTEM, ...found, process.execPath])];
  // The runner's private directories can lie within a mount, and toolchains can lie within those in turn.
  const enclosed = [...job, ...temp, home].flatMap((directory) => aliases(directory, outermost(shown)));
  const mounts = [
    ...outermost(shown),
    ...outermost(shown.filter((path) => enclosed.some((other) => isWithin(path, other)))),
  ];
  const secrets = [...shown, '/usr/local'].flatMap(credentialsIn).flatMap((secret) => aliases(secret, mounts));
  return {
    mounts: mounts.filter((mount) => !SYSTEM.includes(mount)),
    masked: [...new Set(enclosed), ...outermost(secrets)],
    env: {
      ...managers,
      ...Object.fromEntries(homes),
      ...nodeHeaders(env),
      PATH: [...new Set([...path, '/usr/bin', '/bin'])].join(delimiter),
    },
  };
}

type Guard = (path: string) => boolean;

/** Set-up steps unpack tools into subdirectories of RUNNER_TEMP. Its files, and the runner's and Baton's directories, are private. */
function isPrivateIn(temp: string, path: string): boolean {
  if (!isWithin(path, temp)) return false;
  const [entry = ''] = relative(temp, path).split('/');
  return /^(_|baton-|$)/.test(entry) || !statSync(join(temp, entry)).isDirectory();
}

function guard(home: string, job: readonly string[], temp: readonly string[]): Guard {
  const neverWhole = withRealPaths([
    home,
    tmpdir(),
    ...['.local', '.local/share', '.config'].map((name) => join(home, name)),
  ]);
  const neverInPart = [...job, WORKSPACE, '/proc', '/sys', '/dev'];
  return (path) =>
    withRealPaths([path]).every(
      (name) =>
        ![...neverWhole, HOME, '/tmp', '/etc', '/run', '/var/run'].some((other) => isWithin(other, name)) &&
        !neverInPart.some((other) => isWithin(name, other)) &&
        !temp.some((directory) => isPrivateIn(directory, name)),
    );
}

interface Survey {
  home: string;
  /** Where set-up steps unpack whole toolchains. */
  toolStores: readonly string[];
  mayShow: Guard;
}

/** Finds the directories on PATH, the toolchain directories beside them, and the targets of their symlinks. */
function explore(path: readonly string[], survey: Survey): string[] {
  const found = [...path];
  const directories = new Set(withRealPaths(path));
  const read = new Set<string>();
  for (const directory of directories) {
    found.push(...surroundings(directory, survey));
    const real = realPath(directory);
    if (!real || read.has(real)) continue;
    read.add(real);
    for (const target of linkTargets(real)) {
      if (!survey.mayShow(target)) continue;
      const parent = dirname(target);
      found.push(target);
      if (basename(parent) === 'bin') directories.add(parent);
      else if (parent.includes('/node_modules/')) found.push(...surroundings(parent, survey));
    }
  }
  return found;
}

function surroundings(directory: string, { home, toolStores, mayShow }: Survey): string[] {
  const packages = /^.*?\/node_modules(?=\/)/.exec(directory);
  if (packages) return [packages[0]];
  const prefix = dirname(directory);
  if (!['bin', 'sbin', 'shims', 'condabin'].includes(basename(directory)) || prefix === home) return [directory];
  const whole =
    toolStores.some((store) => isWithin(prefix, store)) ||
    PREFIX_MARKERS.some((marker) => existsSync(join(prefix, marker)));
  if (whole && mayShow(prefix)) return [prefix];
  return [directory, ...COMPANIONS.map((name) => join(prefix, name))];
}

/**
 * The first and the final target of each symlink in a directory, if it leads to a file outside the system directories.
 */
function linkTargets(directory: string): string[] {
  const shown = [...SYSTEM, '/etc', directory];
  return entriesOf(directory)
    .filter((entry) => entry.isSymbolicLink())
    .flatMap((entry) => {
      const link = `${directory}/${entry.name}`;
      const end = realPath(link);
      if (!end) return [];
      const targets = [resolve(directory, readlinkSync(link)), end].filter(
        (target) => !shown.some((other) => isWithin(target, other)),
      );
      return targets.length > 0 && statSync(end).isFile() ? targets : [];
    });
}

/** Points the tools that look in the home directory at the runner's home. */
function managerHomes(env: NodeJS.ProcessEnv, home: string): Environment {
  const homes: Environment = {};
  const rustup = env.RUSTUP_HOME || join(home, '.rustup');
  if (findProgram('rustup', env) && existsSync(rustup)) homes.RUSTUP_HOME = rustup;
  const local = join(home, '.local');
  if (pathEntries(env).includes(join(local, 'bin')) && existsSync(join(local, 'lib'))) homes.PYTHONUSERBASE = local;
  return homes;
}

/** node-gyp would otherwise download the headers that lie beside Node, from a host that is not allowed. */
function nodeHeaders(env: NodeJS.ProcessEnv): Environment {
  const node = findProgram('node', env);
  const prefix = node && dirname(dirname(realPath(node) ?? node));
  return prefix && existsSync(join(prefix, 'include/node/node.h'))
    ? { npm_package_config_node_gyp_nodedir: prefix }
    : {};
}

function configuredMount(mount: string, home: string, mayShow: Guard): string {
  const refuse = (why: string, remedy: Wording): BatonError =>
    new BatonError('bad_config', `\`sandbox.mounts\` names \`${mount}\`, which ${why}.`, remedy);
  const expanded = mount.replace(/^~(?=\/|$)/, () => home);
  if (!isAbsolute(expanded)) throw refuse('is a relative path', 'Start it with `/` or `~/`.');
  const path = resolve(expanded);
  if (!existsSync(path)) {
    throw refuse(
      'does not exist',
      wording`Create it${perForge(' in an earlier step of the job', '')}, or remove it from the list.`,
    );
  }
  if (!mayShow(path) || statSync(path).isSocket()) {
    throw refuse("would show agents this machine's credentials or sockets", "Name only the tool's own directory.");
  }
  return path;
}

function credentialsIn(directory: string): string[] {
  const versions = entriesOf(join(directory, 'versions')).map((entry) => join(directory, 'versions', entry.name));
  return [directory, ...versions].flatMap((prefix) => CREDENTIALS.map((name) => join(prefix, name)));
}

/** Every path at which the mounts would show a file. A directory that is mounted through a symlink shows it again. */
export function aliases(path: string, mounts: readonly string[]): string[] {
  const real = realPath(path);
  if (!real) return [];
  return mounts.flatMap((mount) => {
    const source = realPath(mount);
    if (!source || !isWithin(real, source) || (source !== mount && SYSTEM.includes(mount))) return [];
    return [mount + real.slice(source.length)];
  });
}

function withRealPaths(paths: readonly (string | undefined)[]): string[] {
  return paths.flatMap((path) => {
    const real = path && realPath(path);
    return path && real ? [resolve(path), real] : [];
  });
}

export function outermost(paths: readonly string[]): string[] {
  const unique = [...new Set(paths)];
  return unique.filter((path) => !unique.some((other) => other !== path && isWithin(path, other)));
}

function entriesOf(directory: string): Dirent[] {
  try {
    return readdirSync(directory, { withFileTypes: true });
  } catch {
    return [];
  }
}
