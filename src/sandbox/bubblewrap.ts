import { mkdir, mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Environment } from '../host/exec.ts';
import { exec } from '../host/exec.ts';
import { messageOf } from '../util/failure.ts';
import { CHROMIUM_VARIABLES, chromiumScripts } from './chromium.ts';
import { allowedEnvironment, environmentWarnings } from './environment.ts';
import { replacementMounts, supportIn, systemMounts, USER_ID, workspaceMounts } from './filesystem.ts';
import { ensureBubblewrap, unavailable } from './install.ts';
import { launch } from './launch.ts';
import { planNetwork } from './network/network.ts';
import { fallbackScripts, writeScripts } from './package-managers.ts';
import { HOME, SUPPORT, WORKSPACE } from './paths.ts';
import { PinnedToolchains } from './pinned-toolchains.ts';
import { reserveDisk } from './resources/disk.ts';
import { machineLimits } from './resources/limits.ts';
import type { Sandbox, SandboxOptions, SandboxSession, SessionSpec } from './sandbox.ts';
import { findToolchains, type Toolchains } from './toolchains.ts';

export { ensureBubblewrap };

const ISOLATION = [
  ...['--unshare-all', '--unshare-user', '--uid', USER_ID, '--gid', USER_ID, '--hostname', 'sandbox'],
  ...['--cap-drop', 'ALL', '--die-with-parent', '--new-session'],
];

export async function startSandbox(options: SandboxOptions): Promise<Sandbox> {
  const usual = environmentFor(options);
  // Finding the toolchains walks through every directory on PATH, so it is done once for each set of pins.
  const environments = new Map([['[]', usual]]);
  const pinned = new PinnedToolchains(options);
  const warnings = environmentWarnings(options);
  for (const warning of warnings) options.log.warn(warning);
  const identity = { HOME, USER: 'agent', SHELL: '/bin/bash', BATON_RUNNER_PATH: usual.toolchains.env.PATH ?? '' };
  const scripts = { first: chromiumScripts(usual.toolchains.env), last: fallbackScripts(options) };
  const openNetwork = planNetwork(options);
  const bwrap = await ensureBubblewrap(options.env, options.log);
  const supports = await optionsOf(bwrap);
  const isolation = supports('--disable-userns') ? [...ISOLATION, '--disable-userns'] : ISOLATION;
  const limits = { ...machineLimits(), ...options.limits };
  const withSize = (word: string): string[] =>
    word === '--tmpfs' && supports('--size') ? ['--size', `${limits.temporaryBytes}`, word] : [word];

  async function open(spec: SessionSpec): Promise<SandboxSession> {
    const { pins, env: selected } = await pinned.forSession(spec);
    const key = JSON.stringify(pins);
    const environment = environments.get(key) ?? environmentFor({ ...options, env: selected });
    environments.set(key, environment);
    const { allowed, toolchains } = environment;
    const scratch = await mkdtemp(join(tmpdir(), 'baton-sandbox-'));
    const removeScratch = (): Promise<void> => rm(scratch, { recursive: true, force: true });
    try {
      for (const [name, set] of Object.entries(scripts)) await writeScripts(join(supportIn(scratch), name), set);
      const system = await systemMounts(toolchains, spec, scratch);
      const network = await openNetwork(spec, supportIn(scratch));
      system.push(...(await replacementMounts(toolchains, network.replaced, scratch)));
      const path = [
        `${SUPPORT}/first`,
        toolchains.env.PATH,
        `${SUPPORT}/last`,
        ...network.path.map((entry) => join(WORKSPACE, entry)),
      ];
      const env = {
        ...toolchains.env,
        ...CHROMIUM_VARIABLES,
        ...allowed,
        ...network.env,
        ...identity,
        PATH: path.join(':'),
      };
      return {
        inside: { workspace: WORKSPACE, home: HOME, services: network.services },
        pins,
        async run(command) {
          using workspace = workspaceMounts(spec, scratch);
          const mounts = [...system, ...workspace.args].flatMap(withSize);
          const args = [...isolation, ...mounts, '--remount-ro', '/', '--chdir', WORKSPACE];
          await using _reserve = await reserveDisk(spec.home);
          const writable = [spec.home, spec.workspace];
          return await launch({ bwrap, args, env, ports: network.ports, scratch, limits, writable }, command);
        },
        blockedHosts: network.blockedHosts,
        reachedHosts: network.reachedHosts,
        [Symbol.asyncDispose]() {
          spec.onEnd?.(network);
          network[Symbol.dispose]();
          return removeScratch();
        },
      };
    } catch (error) {
      await removeScratch();
      throw error;
    }
  }

  await selfTest(open);
  return { confined: true, warnings, open };
}

function environmentFor(options: SandboxOptions): { allowed: Environment; toolchains: Toolchains } {
  const { env, config, concealed } = options;
  return { allowed: allowedEnvironment(options), toolchains: findToolchains(env, config.sandbox.mounts, concealed) };
}

/**
 * Ubuntu 22.04's bubblewrap lacks some options. The seccomp filter and the watchdog then enforce those limits alone.
 */
async function optionsOf(bwrap: string): Promise<(option: string) => boolean> {
  const help = await exec(bwrap, ['--help'], { env: {} }).catch((error) => {
    throw unavailable(messageOf(error));
  });
  return (option) => help.includes(`${option} `);
}

/** Starts a command exactly as an agent's would be started, and checks that it is confined. */
async function selfTest(open: Sandbox['open']): Promise<void> {
  const root = await mkdtemp(join(tmpdir(), 'baton-self-test-'));
  try {
    const home = join(root, 'home');
    await mkdir(home);
    const services = { unused: join(root, 'socket') };
    await using session = await open({
      workspace: root,
      home,
      access: 'read',
      network: 'none',
      services,
      pins: 'none',
    });
    let stderr = '';
    const { code } = await session.run({
      argv: ['/bin/sh', '-c', `[ $PPID = 1 ] && [ ! -w ${WORKSPACE} ] && grep -q '^CapEff:.0*$' /proc/self/status`],
      timeoutMs: 60_000,
      onStderr: (text) => {
        stderr += text;
      },
    });
    if (code !== 0) throw unavailable(`its self-test failed. ${stderr}`);
  } finally {
    await rm(root, { recursive: true, force: true });
  }
}
