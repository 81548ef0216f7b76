// The toolchains whose version a project can pin, and where a runner keeps their other versions.
import { basename, join } from 'node:path';
import type { Environment } from '../host/exec.ts';
import type { Runner } from './shared/runner.ts';

/** Runs a program on the runner, with only the settings that it needs to reach its registry. */
export type RunProgram = (program: string, args: string[], env?: Environment) => Promise<string>;

export interface PinnedToolchain {
  /** The toolchain's main program, as in `CiToolchain`. */
  program: string;
  title: string;
  /** The files that pin the version, in order of priority. Without a pattern, the version is the file's first word. */
  files: [name: string, pattern?: RegExp][];
  /** The toolchain's names in `.tool-versions`, and in the folders of asdf and mise. */
  asdfNames: string[];
  /** How many leading numbers two versions share if one can stand in for the other. */
  seriesLength: number;
  /** A shell command whose output starts with the version that the current folder gets. */
  versionCommand: string;
  /** The prefix of the toolchain's folders in the hosted tool cache. */
  toolCacheName?: string;
  /** Other directories that have one subdirectory for each installed version. */
  stores(runner: Runner): string[];
  /** The variables that select an installed version. By default, its `bin` is put at the front of `PATH`. */
  select?(home: string): Environment;
  /** A version manager fails on a pin that it lacks, unless this variable names the version that the command prints. */
  manager?: [variable: string, command: string];
  /** Fetches a version from the runner's registry into a directory, and returns the variables that select it. */
  download?(version: string, directory: string, run: RunProgram): Promise<Environment>;
}

/** Installs a matching npm too, because the registry's Node package has none and the latest npm needs a recent Node. */
async function downloadNode(version: string, directory: string, run: RunProgram): Promise<Environment> {
  const major = Number.parseInt(version, 10);
  const npm = major < 15 ? 6 : major < 18 ? 8 : major < 23 ? 10 : 11;
  const node = `node-${process.platform === 'darwin' && process.arch === 'arm64' ? 'bin-' : ''}${process.platform}-${process.arch}`;
  const flags = ['--ignore-scripts', '--save-exact', '--no-audit', '--no-fund', '--loglevel=error'];
  await run('npm', ['install', `--prefix=${directory}`, ...flags, `${node}@${version}`, `npm@${npm}`]);
  return { PATH: join(directory, 'node_modules/.bin') };
}

function selectGo(home: string): Environment {
  return { PATH: join(home, 'bin'), GOROOT: home };
}

/** Go fetches a toolchain as a module, and checks it against the checksum database. */
async function downloadGo(version: string, directory: string, run: RunProgram): Promise<Environment> {
  const GOTOOLCHAIN = `go${version}${/^\d+\.\d+$/.test(version) ? '.0' : ''}`;
  const home = await run('go', ['env', 'GOROOT'], { GOTOOLCHAIN, GOMODCACHE: directory, GOFLAGS: '-modcacherw' });
  return selectGo(home.trim());
}

export const TOOLCHAINS: readonly PinnedToolchain[] = [
  {
    program: 'node',
    title: 'Node.js',
    files: [['.nvmrc'], ['.node-version']],
    asdfNames: ['nodejs', 'node'],
    seriesLength: 1,
    versionCommand: 'node --version',
    toolCacheName: 'node',
    stores: ({ env, home }) => [join(env.NVM_DIR || join(home, '.nvm'), 'versions/node')],
    download: downloadNode,
  },
  {
    program: 'python3',
    title: 'Python',
    files: [['.python-version']],
    asdfNames: ['python'],
    seriesLength: 2,
    // uv can give the project's environment a Python that it downloaded itself.
    versionCommand: '.venv/bin/python --version 2>/dev/null || python3 --version',
    toolCacheName: 'Python',
    stores: ({ env, home }) => [join(env.PYENV_ROOT || join(home, '.pyenv'), 'versions')],
    manager: ['PYENV_VERSION', 'pyenv version-name'],
  },
  {
    program: 'go',
    title: 'Go',
    files: [
      ['go.work', /^toolchain go(\S+)/m],
      ['go.mod', /^toolchain go(\S+)/m],
      ['.go-version'],
      ['go.work', /^go (\S+)/m],
      ['go.mod', /^go (\S+)/m],
    ],
    asdfNames: ['golang', 'go'],
    seriesLength: 2,
    versionCommand: 'go version',
    toolCacheName: 'go',
    stores: ({ home }) => [join(home, 'sdk')],
    select: selectGo,
    download: downloadGo,
  },
  {
    program: 'cargo',
    title: 'Rust',
    files: [
      ['rust-toolchain', /^[ \t]*(?:channel\s*=\s*["'])?([\w.-]+)(?:["']|\s*$)/m],
      ['rust-toolchain.toml', /^[ \t]*channel\s*=\s*["']([\w.-]+)/m],
    ],
    asdfNames: ['rust'],
    seriesLength: 2,
    versionCommand: 'rustc --version',
    stores: ({ env, home }) => [join(env.RUSTUP_HOME || join(home, '.rustup'), 'toolchains')],
    select: (home) => ({ RUSTUP_TOOLCHAIN: basename(home) }),
    manager: ['RUSTUP_TOOLCHAIN', 'rustup show active-toolchain'],
  },
  {
    program: 'ruby',
    title: 'Ruby',
    files: [['.ruby-version']],
    asdfNames: ['ruby'],
    seriesLength: 2,
    versionCommand: 'ruby --version',
    toolCacheName: 'Ruby',
    stores: ({ env, home }) => [join(env.RBENV_ROOT || join(home, '.rbenv'), 'versions'), join(home, '.rubies')],
    manager: ['RBENV_VERSION', 'rbenv version-name'],
  },
  {
    program: 'java',
    title: 'Java',
    files: [['.java-version'], ['.sdkmanrc', /^java=(\S+)/m]],
    asdfNames: ['java'],
    seriesLength: 1,
    versionCommand: 'java -version 2>&1',
    toolCacheName: 'Java_',
    stores: ({ home }) => ['/usr/lib/jvm', join(home, '.sdkman/candidates/java')],
    select: (home) => ({ PATH: join(home, 'bin'), JAVA_HOME: home }),
  },
];

export function toolchainOf(program: string): PinnedToolchain | undefined {
  return TOOLCHAINS.find((toolchain) => toolchain.program === program);
}
