// Sets up the sandbox, the config directory and the MCP servers in which a CLI runs.

import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import type { LoginLaunch } from '../agents/cli.ts';
import { installCli } from '../agents/install.ts';
import type { Monitor } from '../agents/monitor.ts';
import { CLIS } from '../agents/registry.ts';
import type { CliAgent } from '../config/schema.ts';
import type { SandboxSession, SessionSpec } from '../sandbox/sandbox.ts';
import type { Failure, FailureCode } from '../util/failure.ts';
import type { AgentRequest, WorkerHost } from './agent-request.ts';
import { openMcpServers } from './mcp-servers.ts';

const RESUMED =
  'This is your next run, in the same conversation. The workspace is a new copy with the work that was kept, and the ' +
  'files in .pipeline/ have changed, so read them again. Go on from where you were. Your limits begin anew, so ' +
  'no earlier note about them holds.';

/** The failures after which a session is resumed. After any other, the session itself may be the cause. */
const RESUMABLE: readonly FailureCode[] = ['turn_limit', 'run_budget', 'timeout', 'resource_limit', 'overloaded'];

export interface CliPlace {
  config: ConfigDir;
  session: SandboxSession;
  launch: LoginLaunch;
}

export interface CliRun {
  host: WorkerHost;
  request: AgentRequest;
  agent: CliAgent;
  monitor: Monitor;
}

interface ConfigDir extends AsyncDisposable {
  /** The directory's name within the home. */
  name: string;
  write(files: Record<string, string>): Promise<void>;
}

/** Makes a directory with a random name, because `setup` may have left settings or symlinks under a predictable one. */
export async function makeConfigDir(home: string): Promise<ConfigDir> {
  const directory = await mkdtemp(join(home, '.baton-agent-'));
  return {
    name: basename(directory),
    async write(files): Promise<void> {
      for (const [name, content] of Object.entries(files)) {
        const path = join(directory, name);
        await mkdir(dirname(path), { recursive: true });
        await writeFile(path, content);
      }
    },
    // Ignore an error: files that an agent made undeletable are removed with the home, and must not fail the run.
    [Symbol.asyncDispose]: () => rm(directory, { recursive: true, force: true }).catch(() => {}),
  };
}

export function sessionSpec({ workspace, home, access, network, mounts, desk }: AgentRequest): SessionSpec {
  return { workspace, home, access, network, mounts, services: { ...desk?.services } };
}

/** Sets up the CLI and calls `run`, then saves the session if it can be resumed. `route` leads to the model. */
export async function inPlace<Ending extends { failure: Failure | null }>(
  { host, request, agent, monitor }: CliRun,
  route: Pick<SessionSpec, 'services' | 'hosts'>,
  run: (place: CliPlace) => Promise<Ending>,
): Promise<Ending> {
  const { prompt, instructions, access, search, hasCommandTools, desk, conversation, limits } = request;
  const cli = CLIS[agent.cli];
  const spec = sessionSpec(request);
  const { sandbox } = host;
  const { directory, executable } = await installCli(host, agent.cli, request.signal, agent.version);
  await using config = await makeConfigDir(request.home);
  const timeoutMs = limits.timeout_minutes * 60_000;
  await using servers = await openMcpServers({ ...request, sandbox, commands: request.servers, timeoutMs });
  await using session = await sandbox.open({
    ...spec,
    ...route,
    services: { ...spec.services, ...servers.services, ...route.services },
    // Baton's own Node runs a CLI that is written in JavaScript: the project's may be too old.
    mounts: [...(request.mounts ?? []), directory, process.execPath],
    hidden: await cli.hidden?.(request.workspace),
  });
  const conversations = join(config.name, cli.conversations);
  const resume = await conversation?.restore(request.home, conversations);
  const { workspace, home } = session.inside;
  const launch = {
    ...{ executable, configDir: `${home}/${config.name}`, workspace, home },
    ...{ instructions, access, search, hasCommandTools, resume },
    model: agent.model,
    effort: agent.effort ?? request.effort,
    isEffortChosen: agent.effort !== undefined,
    prompt: resume ? `${RESUMED}\n\n${prompt}` : prompt,
    desk: desk?.urlIn(session),
    servers: servers.commandsIn(session),
    confined: sandbox.confined,
    warn: request.warn,
  };
  const ending = await run({ config, session, launch });
  if (!ending.failure || RESUMABLE.includes(ending.failure.code)) {
    await conversation?.keep(request.home, conversations, monitor.transcript.sessionId);
  }
  return ending;
}
