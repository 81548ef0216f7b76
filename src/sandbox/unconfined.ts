import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { type AddressInfo, createServer, type Server } from 'node:net';
import { constants, homedir, tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import type { Registries } from '../ecosystems/ecosystem.ts';
import { type Environment, pathEntries, pick } from '../host/exec.ts';
import { allowedEnvironment, environmentWarnings, toolchainHomes } from './environment.ts';
import { forwardTo, trackConnections } from './network/bridge.ts';
import { BUNDLE_VARIABLES } from './network/certificates.ts';
import { configurePackageManagers, fallbackScripts, registriesFor, writeScripts } from './package-managers.ts';
import { PinnedToolchains } from './pinned-toolchains.ts';
import type { ProcessExit, Sandbox, SandboxCommand, SandboxOptions, SandboxSession, SessionSpec } from './sandbox.ts';
import { awaitExit } from './sandbox.ts';
import { openStdio } from './stdio.ts';

/** Without Baton's proxy, commands need the machine's own proxy and certificate settings. */
const MACHINE_SETTINGS = [
  ...['USER', 'SHELL', 'TMPDIR', 'NODE_EXTRA_CA_CERTS', ...BUNDLE_VARIABLES],
  ...['HTTP_PROXY', 'HTTPS_PROXY', 'NO_PROXY', 'http_proxy', 'https_proxy', 'no_proxy'],
];

/** Descriptor 3 closes when Baton exits for any reason, and this script then kills the whole process group. */
const SUPERVISOR = '(read -r _ <&3; kill -KILL 0) >/dev/null 2>&1 & exec "$@" 3<&-';

/** Keeps secrets out of the environment and the home, and enforces nothing else: commands can do whatever the user can. */
export async function startUnconfined(options: SandboxOptions): Promise<Sandbox> {
  const base = {
    ...pick(options.env, MACHINE_SETTINGS),
    ...allowedEnvironment(options),
    BATON_RUNNER_PATH: pathEntries(options.env).join(delimiter),
    RUSTUP_HOME: options.env.RUSTUP_HOME || join(options.env.HOME || homedir(), '.rustup'),
  };
  const warnings = environmentWarnings(options);
  if (options.config.network.registries.length > 0) {
    warnings.push('`network.registries` needs the sandbox. Without it, no token is added to requests.');
  }
  for (const warning of warnings) options.log.warn(warning);
  const pinned = new PinnedToolchains(options);
  let registries: Promise<Registries[]> | undefined;

  async function open(spec: SessionSpec): Promise<SandboxSession> {
    const { pins, env: selected } = await pinned.forSession(spec);
    const allowed = allowedEnvironment({ ...options, env: selected });
    const env: Environment = { ...base, ...allowed, ...toolchainHomes(selected), HOME: spec.home };
    const scratch = await mkdtemp(join(tmpdir(), 'baton-unconfined-'));
    const path = [...pathEntries(selected), join(scratch, 'last')];
    await writeScripts(join(scratch, 'last'), fallbackScripts(options));
    if (spec.network === 'registries') {
      registries ??= registriesFor(options);
      const settings = configurePackageManagers(await registries, spec.home, { home: spec.home, proxy: null });
      Object.assign(env, settings.env);
      path.push(...settings.path.map((entry) => join(spec.workspace, entry)));
    }
    env.PATH = path.join(delimiter);
    const connections = trackConnections();
    const servers: Server[] = [];
    const services: Record<string, string> = {};
    for (const [name, path] of Object.entries(spec.services ?? {})) {
      const server = connections.serve(createServer(), forwardTo({ path })).listen(0, '127.0.0.1');
      await once(server, 'listening');
      servers.push(server);
      services[name] = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    }
    return {
      inside: { workspace: spec.workspace, home: spec.home, services },
      pins,
      run: (command) => run({ ...command, env: { ...env, ...command.env } }, spec.workspace, scratch),
      blockedHosts: () => [],
      reachedHosts: () => [],
      async [Symbol.asyncDispose]() {
        for (const server of servers) server.close();
        connections.destroy();
        await rm(scratch, { recursive: true, force: true });
      },
    };
  }
  return { confined: false, warnings, open };
}

async function run(command: SandboxCommand, cwd: string, scratch: string): Promise<ProcessExit> {
  using stdio = await openStdio(command, scratch);
  const child = spawn('/bin/sh', ['-c', SUPERVISOR, 'sh', ...command.argv], {
    cwd,
    env: command.env,
    detached: true,
    stdio: [...stdio.descriptors, 'pipe'],
  });
  const gone = Promise.allSettled([stdio.handOver(), once(child, 'close')]);
  const kill = (): void => {
    try {
      if (child.pid) process.kill(-child.pid, 'SIGKILL');
    } catch {
      // The process group has already exited.
    }
  };
  const exited = once(child, 'exit').then(
    ([code, signal]) => code ?? 128 + constants.signals[signal as NodeJS.Signals],
  );
  const exit = await awaitExit(command, exited, kill);
  kill();
  // A daemon that left the group may keep the output open for ever.
  await Promise.race([gone, once(AbortSignal.timeout(2000), 'abort')]);
  return exit;
}
