import { existsSync } from 'node:fs';
import { chmod, mkdir, mkdtemp, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import type { CliName } from '../config/schema.ts';
import { exec, registryEnvironment } from '../host/exec.ts';
import { BatonError, messageOf } from '../util/failure.ts';
import type { Log } from '../util/log.ts';
import { shortLine } from '../util/text.ts';
import { perForge, wording } from '../util/wording.ts';
import { type Cli, PLATFORM } from './cli.ts';
import { CLIS } from './registry.ts';

const INSTALL_MS = 10 * 60_000;

export interface InstallHost {
  toolCache: string;
  env: NodeJS.ProcessEnv;
  log: Log;
}

export interface InstalledCli {
  directory: string;
  executable: string;
}

interface Download {
  done: Promise<void>;
  controller: AbortController;
  waiting: number;
}

const downloads = new Map<string, Download>();

/** One version of a CLI, and the directory that it belongs in. */
interface Release {
  cli: Cli;
  version: string;
  directory: string;
}

/** Installs a CLI unless the tool cache has it. Callers share one download, which ends when all have aborted. */
export async function installCli(
  host: InstallHost,
  name: CliName,
  signal: AbortSignal,
  version = CLIS[name].version,
): Promise<InstalledCli> {
  signal.throwIfAborted();
  const cli = CLIS[name];
  const directory = resolve(host.toolCache, `${name}-${version}-${PLATFORM}`);
  const executable = executableIn(directory, cli);
  if (!existsSync(executable)) await wait(shareDownload(host, { cli, version, directory }), signal);
  return { directory, executable };
}

/** The exact version of each package that a version of the CLI needs on this platform. */
export function packagesOf(cli: Cli, version: string): Record<string, string> {
  return { [cli.package]: version, ...cli.companions };
}

function executableIn(directory: string, cli: Cli): string {
  return join(directory, 'node_modules', cli.executable);
}

function shareDownload(host: InstallHost, release: Release): Download {
  const current = downloads.get(release.directory);
  if (current && !current.controller.signal.aborted) return current;
  const controller = new AbortController();
  const done = install(host, release, controller.signal)
    .catch((error: unknown) => {
      throw installFault(release, error);
    })
    .finally(() => controller.abort());
  const download = { done, controller, waiting: 0 };
  downloads.set(release.directory, download);
  return download;
}

function wait(download: Download, signal: AbortSignal): Promise<void> {
  download.waiting++;
  return new Promise((done, fail) => {
    function leave(): void {
      if (--download.waiting === 0) download.controller.abort();
      fail(signal.reason);
    }
    signal.addEventListener('abort', leave, { once: true });
    download.done.then(done, fail).finally(() => signal.removeEventListener('abort', leave));
  });
}

/** Installs in a staging directory and then renames it, so that no process ever sees a partial install. */
async function install(host: InstallHost, release: Release, signal: AbortSignal): Promise<void> {
  const { cli, version, directory } = release;
  host.log.info(`Installing ${cli.title} ${version}`);
  await mkdir(dirname(directory), { recursive: true });
  const staging = await mkdtemp(`${directory}.partial-`);
  try {
    await runNpm(host.env, release, staging, signal);
    const executable = executableIn(staging, cli);
    if (existsSync(dirname(executable))) await cli.unpack?.(executable, signal);
    // A platform's build is an optional package, which npm silently skips if anything is wrong with it.
    const companions = Object.keys(cli.companions ?? {}).map((name) => join(staging, 'node_modules', name));
    if (![executable, ...companions].every(existsSync)) {
      throw new Error(
        `npm installed no build for ${PLATFORM}. There is none, or its download failed or had a wrong hash.`,
      );
    }
    await chmod(staging, 0o755);
    await rename(staging, directory).catch((error: unknown) => {
      // Another process may have finished first.
      if (existsSync(executableIn(directory, cli))) return;
      throw new Error(`${directory} is damaged and must be deleted (${messageOf(error)})`);
    });
  } finally {
    await rm(staging, { recursive: true, force: true, maxRetries: 3 });
  }
}

/** A lockfile has only the platforms' builds that the registry served when it was written. */
function hasLockedBuild({ lock, executable }: Cli): boolean {
  return Object.keys(lock.packages).some((path) => `node_modules/${executable}`.startsWith(`${path}/`));
}

async function runNpm(
  env: NodeJS.ProcessEnv,
  { cli, version }: Release,
  staging: string,
  signal: AbortSignal,
): Promise<void> {
  // The staging directory gets its own package.json, so that no `.npmrc` of the user's repository chooses the registry.
  const isLocked = version === cli.version && hasLockedBuild(cli);
  const manifest = isLocked ? cli.lock.packages[''] : { dependencies: packagesOf(cli, version) };
  await writeFile(join(staging, 'package.json'), JSON.stringify(manifest));
  if (isLocked) await writeFile(join(staging, 'package-lock.json'), JSON.stringify(cli.lock));
  const flags = ['--ignore-scripts', '--include=optional', '--no-audit', '--no-fund', '--loglevel=error'];
  await exec('npm', [isLocked ? 'ci' : 'install', `--prefix=${staging}`, ...flags], {
    cwd: staging,
    env: registryEnvironment(env),
    limit: { ms: INSTALL_MS, signal },
  });
}

function installFault({ cli, version }: Release, error: unknown): BatonError {
  const reason = shortLine(messageOf(error).replace(/^Command failed: .*\n(?=.)/, ''), 600);
  const checkVersion = version === cli.version ? '' : 'Check that `agents.NAME.version` names a version that exists. ';
  return new BatonError(
    'install_failed',
    `${cli.title} (\`${cli.package}@${version}\`) could not be installed: ${reason}`,
    wording`${checkVersion}Check that ${perForge('the runner', 'this machine')} has \`npm\` on its \`PATH\`, can reach its npm registry, and has 1 GB of free disk space.`,
    { cause: error },
  );
}
