// Baton isolates a CLI from the workspace's config with the CLI's own flags, which another version may read
// differently. So an untested version first runs a scripted task in a workspace full of hostile config files.
import { existsSync } from 'node:fs';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { installCli } from '../../agents/install.ts';
import { CLIS } from '../../agents/registry.ts';
import { CLI_VENDOR, type CliAgent } from '../../config/schema.ts';
import { makeScratchDirectories } from '../../host/directories.ts';
import { WORKSPACE } from '../../sandbox/paths.ts';
import { BatonError } from '../../util/failure.ts';
import type { Log } from '../../util/log.ts';
import type { WorkerHost } from '../agent-request.ts';
import { type AgentResult, runAgent } from '../run-agent.ts';
import { hostileConfig, PLANTED, TRACE } from './hostile-config.ts';
import { type ScriptedServer, startScriptedServer } from './server.ts';

const CODE = 'src/code.txt';
/** A CLI may load a project's files only where it finds a repository. */
const EMPTY_REPOSITORY = {
  '.git/HEAD': 'ref: refs/heads/main\n',
  '.git/objects/info/packs': '',
  '.git/refs/.keep': '',
};
const LIMITS = { max_turns: 20, max_usd: 100, timeout_minutes: 3 };
const QUIET: Log = { info: () => {}, warn: () => {}, group: (_title, body) => body() };

/** The directories of the installed CLIs that have passed the probe in this process. */
const passed = new Set<string>();

async function writeAll(directory: string, files: Record<string, string>): Promise<void> {
  for (const [name, content] of Object.entries(files)) {
    await mkdir(dirname(join(directory, name)), { recursive: true });
    await writeFile(join(directory, name), content);
  }
}

/** What the CLI did wrong, as the end of a sentence. */
function faultOf({ run, failure }: AgentResult, server: ScriptedServer, workspace: string): string | null {
  if (existsSync(join(workspace, TRACE))) return 'it ran a hook, an MCP server or a plugin from the workspace.';
  if (server.requests.some((body) => body.includes(PLANTED))) {
    return 'it loaded instructions, skills or settings from the workspace.';
  }
  const said = failure ? ` ${failure.reason}` : '';
  if (server.requests.length === 0) return `it sent no request through Baton's gateway.${said}`;
  return failure || run.answer.trim() !== server.answer ? `it did not give its model's answer.${said}` : null;
}

async function findFault(host: WorkerHost, { cli, version }: CliAgent, signal: AbortSignal): Promise<string | null> {
  const { sandbox, toolCache } = host;
  await using scratch = await makeScratchDirectories(tmpdir());
  const { directory: workspace, home } = scratch;
  const traps = hostileConfig(sandbox.confined ? WORKSPACE : workspace);
  await writeAll(workspace, { ...traps, ...EMPTY_REPOSITORY, [CODE]: 'Some code.\n' });
  await writeAll(home, traps);
  // Only the sandbox can hide files, so without one even the tested version would load these.
  const exposed = sandbox.confined ? [] : ((await CLIS[cli].hidden?.(workspace)) ?? []);
  for (const path of exposed) await rm(join(workspace, path), { recursive: true, force: true });

  const vendor = CLI_VENDOR[cli];
  // Reading a file may load the instructions beside it, and a command may start a hook or show a planted variable.
  using server = await startScriptedServer(vendor, CLIS[cli].probeCalls(CODE, 'echo "$LOADED"'));
  const credentials = { [vendor]: server.credential };
  const result = await runAgent(
    { sandbox, toolCache, credentials, env: {}, identity: { hide: () => {} }, log: QUIET },
    {
      ...{ workspace, home, access: 'write', network: 'none', agent: { cli, version } },
      ...{ prompt: 'This is a probe.', instructions: '', effort: 'low', limits: LIMITS, prices: {}, env: {} },
      ...{ hasCommandTools: false, servers: {}, search: false, warn: () => {}, signal },
    },
  );
  signal.throwIfAborted();
  return faultOf(result, server, workspace);
}

/** Installs the agent's CLI, and throws unless it goes through the gateway and loads nothing from a workspace. */
export async function probeCli(host: WorkerHost, agent: CliAgent, signal: AbortSignal): Promise<void> {
  const { title, version: tested } = CLIS[agent.cli];
  const { directory } = await installCli(host, agent.cli, signal, agent.version);
  if (passed.has(directory)) return;
  const name = `${title} ${agent.version ?? tested}`;
  const fault = await findFault(host, agent, signal);
  if (fault) {
    throw new BatonError(
      'bad_config',
      `${name} failed Baton's probe, and got no task: ${fault}`,
      `Set \`agents.NAME.version\` in the config file to another version, or remove that key to use the tested ${tested}.`,
    );
  }
  passed.add(directory);
  host.log.info(`${name} passed the probe.`);
}
