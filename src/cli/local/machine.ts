import { CLIS } from '../../agents/registry.ts';
import { ruleAgents } from '../../config/load.ts';
import { keyVendorOf } from '../../config/models.ts';
import { type Config, VARIABLES, VENDORS, type Vendor } from '../../config/schema.ts';
import { findProgram } from '../../host/exec.ts';
import { startSandbox } from '../../sandbox/bubblewrap.ts';
import type { Sandbox } from '../../sandbox/sandbox.ts';
import { startUnconfined } from '../../sandbox/unconfined.ts';
import { BatonError, failureOf } from '../../util/failure.ts';
import { codeSpan } from '../../util/text.ts';
import type { WorkerHost } from '../../worker/agent-request.ts';
import { readLogin } from '../../worker/login.ts';
import { loadGateway } from '../../worker/run-agent.ts';
import type { Terminal } from '../terminal/terminal.ts';
import { baseUrlOf, profilesOf, readCredentials, toolCacheOf } from './keys.ts';

/** What this machine gives agents. */
export interface Machine
  extends Required<Omit<WorkerHost, 'sandbox' | 'onUsage' | 'journal' | 'timeouts' | 'providerKeys'>> {
  vendors: Vendor[];
  /** Directories that no sandbox may show. */
  concealed?: readonly string[];
}

const WITHOUT_SANDBOX = 'add `--no-sandbox`, which lets agents and tests run as you';

export function openMachine(terminal: Terminal): Machine {
  const { env } = process;
  const credentials = readCredentials(env);
  terminal.secrets.push(...Object.values(credentials).map(({ key }) => key));
  return {
    credentials,
    identity: { hide: (secret) => void terminal.secrets.push(secret) },
    vendors: VENDORS.filter((vendor) => credentials[vendor]),
    toolCache: toolCacheOf(env),
    profiles: {
      directory: profilesOf(env),
      baseUrl: (vendor) => baseUrlOf(vendor, env),
      hide: (secrets) => void terminal.secrets.push(...secrets),
    },
    env,
    log: terminal,
  };
}

/** Starts the sandbox. Unlike on a runner, Baton never installs bubblewrap here. */
export async function openSandbox(
  { env, log, concealed, toolCache }: Machine,
  config: Config,
  wanted: boolean,
): Promise<Sandbox> {
  if (!wanted) return startUnconfined({ env, config, log, toolCache });
  if (process.platform !== 'linux') {
    throw new BatonError(
      'sandbox_unavailable',
      "Baton's sandbox runs only on Linux.",
      `Use Linux, or ${WITHOUT_SANDBOX}.`,
    );
  }
  if (!findProgram('bwrap', env)) {
    const remedy = `Install it, as with \`sudo apt install bubblewrap\`, or ${WITHOUT_SANDBOX}.`;
    throw new BatonError('sandbox_unavailable', "Baton's sandbox needs bubblewrap, which is not installed.", remedy);
  }
  return startSandbox({ env, config, log, concealed, toolCache }).catch((error: unknown) => {
    const { code, reason } = failureOf(error);
    if (code !== 'sandbox_unavailable') throw error;
    const allow = 'Allow user namespaces (on Ubuntu, `sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0`)';
    throw new BatonError(code, reason, `${allow}, or ${WITHOUT_SANDBOX}.`);
  });
}

/** The agents of a pipeline's stages. */
export function stageAgentNames(config: Config): string[] {
  return [...new Set([...Object.values(config.stages).flatMap(({ agents }) => agents), ...ruleAgents(config)])];
}

/** Throws unless the agent has its key, its login or its provider's settings. */
export async function requireAccess(machine: Machine, config: Config, name: string): Promise<void> {
  const agent = config.agents[name];
  if (!agent || !('cli' in agent)) return;
  if (agent.profile) return void (await readLogin(machine.profiles, agent.cli, agent.profile));
  if (agent.provider) return void (await loadGateway()).providerFor(agent, machine);
  const vendor = keyVendorOf(agent);
  if (!vendor || machine.credentials[vendor]) return;
  const { key } = VARIABLES[vendor];
  const others = VENDORS.filter((other) => other !== vendor).map((other) => VARIABLES[other].key);
  throw new BatonError(
    'missing_key',
    `The agent ${codeSpan(name)} (${CLIS[agent.cli].title}) needs \`${key}\`, which is not set.`,
    machine.vendors.length > 0
      ? `Export it, or choose another agent in ${codeSpan(config.path)}.`
      : `Export it, or give the agent a \`profile\` to use your subscription. Unless the config names agents, any of ${others.join(', ')} will do as well.`,
  );
}

export function requireGate({ gate, path }: Config): void {
  if (gate) return;
  throw new BatonError(
    'bad_config',
    'Baton found no way to test this project.',
    `Name the command in ${codeSpan(path)}, as in \`gate: make test\`, or write \`gate: []\` to go without. \`baton init\` writes that file.`,
  );
}
