// Which versions of the toolchains a runner has.
import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { findProgram, pick } from '../host/exec.ts';
import { isVersion, OTHER_IMPLEMENTATION, versionIn, wantedVersion } from './pins.ts';
import { Runner } from './shared/runner.ts';
import { type PinnedToolchain, TOOLCHAINS, toolchainOf } from './toolchains.ts';

export interface Installed {
  version: string | undefined;
  /** The version's directory. Null for the version on `PATH`. */
  home: string | null;
}

const MANAGER_VARIABLES = [
  'PYENV_ROOT',
  'RBENV_ROOT',
  'RUSTUP_HOME',
  ...TOOLCHAINS.flatMap(({ manager }) => manager?.[0] ?? []),
];

function namesIn(directory: string): string[] {
  try {
    return readdirSync(directory);
  } catch {
    return [];
  }
}

/** The versions that are installed beside the one on `PATH`, the newest first. */
export function otherVersions(toolchain: PinnedToolchain, runner: Runner): { version: string; home: string }[] {
  const { program, asdfNames, toolCacheName } = toolchain;
  const cache = runner.env.RUNNER_TOOL_CACHE;
  const cached = cache && toolCacheName ? namesIn(cache).filter((name) => name.startsWith(toolCacheName)) : [];
  const stores = [
    ...cached.map((name) => join(cache ?? '', name)),
    ...toolchain.stores(runner),
    ...['.asdf', '.local/share/mise'].flatMap((root) =>
      asdfNames.map((name) => join(runner.home, root, 'installs', name)),
    ),
  ];
  const found = stores.flatMap((store) =>
    namesIn(store).flatMap((name) => {
      const version = OTHER_IMPLEMENTATION.test(name) ? undefined : versionIn(name, toolchain);
      const homes = ['', process.arch, 'go'].map((inner) => join(store, name, inner));
      const home = homes.find((directory) => existsSync(join(directory, 'bin', program)));
      return version && home ? { version, home } : [];
    }),
  );
  return found.toSorted((a, b) => b.version.localeCompare(a.version, 'en', { numeric: true }));
}

/** The toolchains of one runner. Each program is asked once, and only if a pin makes that necessary. */
export class RunnerToolchains {
  readonly #runner: Runner;
  readonly #outputs = new Map<string, string>();

  constructor(env: NodeJS.ProcessEnv) {
    this.#runner = new Runner(env);
  }

  /** The output of a command that runs outside any checkout. Empty if it fails. */
  ask(command: string): string {
    if (!this.#outputs.has(command)) {
      const env = pick(this.#runner.env, ['PATH', 'HOME', ...MANAGER_VARIABLES]);
      const { status, stdout } = spawnSync('/bin/sh', ['-c', command], {
        cwd: '/',
        env,
        encoding: 'utf8',
        timeout: 60_000,
      });
      this.#outputs.set(command, status === 0 ? stdout : '');
    }
    return this.#outputs.get(command) ?? '';
  }

  /** Finds an installed version that matches, and prefers the one on `PATH`. */
  find(toolchain: PinnedToolchain, wanted: string): Installed | undefined {
    const usual = { version: versionIn(this.ask(toolchain.versionCommand), toolchain), home: null };
    return [usual, ...otherVersions(toolchain, this.#runner)].find(({ version }) => isVersion(version, wanted));
  }

  /** Whether the runner already has a program. The version is checked only for a toolchain that Baton can select. */
  readonly isInstalled = (program: string, version: string | null): boolean => {
    const toolchain = toolchainOf(program);
    if (toolchain && OTHER_IMPLEMENTATION.test(version ?? '')) return false;
    const wanted = toolchain && version ? wantedVersion(version, toolchain) : undefined;
    return Boolean(toolchain && wanted ? this.find(toolchain, wanted) : findProgram(program, this.#runner.env));
  };
}
