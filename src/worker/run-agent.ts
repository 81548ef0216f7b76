import { stripVTControlCharacters } from 'node:util';
import type { Cli, Invocation } from '../agents/cli.ts';
import { invokeCommand } from '../agents/command.ts';
import { Monitor } from '../agents/monitor.ts';
import { CLIS } from '../agents/registry.ts';
import { protocolOf } from '../config/models.ts';
import { CLI_VENDOR, type CliAgent, type RunLimits } from '../config/schema.ts';
import { LIMIT_REMEDY } from '../formats/gate.ts';
import type { AgentRun, RunLimit } from '../formats/results.ts';
import type { SandboxSession } from '../sandbox/sandbox.ts';
import { BatonError, type Failure, failure } from '../util/failure.ts';
import { redactTokens } from '../util/tokens.ts';
import type { AgentRequest, WorkerHost } from './agent-request.ts';
import { type CliPlace, inPlace, sessionSpec } from './cli-place.ts';
import { hostsOf, judgeRefusal, readLogin } from './login.ts';

export interface AgentResult {
  /** Present on failure too, with the cost and the agent's last message. */
  run: AgentRun;
  failure: Failure | null;
  blockedHosts: string[];
}

type AgentExit = Omit<AgentResult, 'run'> & { reachedHosts?: string[]; cutShortBy?: RunLimit | null };

const INTERRUPTED = failure('interrupted', 'The agent was stopped before it finished.', 'Nothing needs fixing.');

/** Runs one agent to its end. Every expected fault comes back as the result's `failure`. */
export async function runAgent(host: WorkerHost, request: AgentRequest): Promise<AgentResult> {
  const resumes = request.conversation?.hasBegun;
  const result = await runOnce(host, request);
  const { usage, tools = {} } = result.run;
  const neverBegan = result.failure?.code === 'agent_error' && usage.turns === 0 && Object.keys(tools).length === 0;
  if (!resumes || !neverBegan) return result;
  host.log.info('The agent could not go on with its conversation, and begins a new one.');
  return runOnce(host, request);
}

async function runOnce(host: WorkerHost, request: AgentRequest): Promise<AgentResult> {
  const started = performance.now();
  const { agent } = request;
  const monitor = new Monitor('cli' in agent ? CLIS[agent.cli] : null, host.log, request.hasForm);
  const running = 'cli' in agent ? runCli(host, request, agent, monitor) : runCommand(host, request, agent, monitor);
  const {
    reachedHosts = [],
    cutShortBy,
    ...ending
  } = await running.catch((error: unknown): AgentExit => {
    if (request.signal.aborted) return { failure: INTERRUPTED, blockedHosts: [] };
    if (error instanceof BatonError) return { failure: error.failure, blockedHosts: [] };
    throw error;
  });
  const { transcript, usage } = monitor;
  const run = {
    // A program that colours its output would otherwise hide its headings and its verdict.
    answer: redactTokens(stripVTControlCharacters(transcript.answer)),
    session_id: transcript.sessionId?.slice(0, 200) ?? null,
    usage,
    ...(monitor.models && { models: monitor.models }),
    ...(cutShortBy && { cut_short_by: cutShortBy }),
    ...(request.conversation?.hasBegun && { resumable: true }),
    seconds: Math.round(performance.now() - started) / 1000,
    denied_tools: [...transcript.denied],
    // Baton sees no tool of a `command` agent, and no connection that is made outside its sandbox.
    ...('cli' in agent && { tools: Object.fromEntries(transcript.tools) }),
    ...(host.sandbox.confined && { reached_hosts: reachedHosts }),
  };
  return { run, ...ending };
}

async function runCommand(
  host: WorkerHost,
  request: AgentRequest,
  agent: { command: string },
  monitor: Monitor,
): Promise<AgentExit> {
  await using session = await host.sandbox.open(sessionSpec(request));
  return await execute(session, invokeCommand(agent.command, request.prompt), request, monitor, []);
}

/** Loads the gateway on demand, so that a job that runs no CLI does not load its large price table. */
export function loadGateway(): Promise<typeof import('../gateway/server.ts')> {
  return import('../gateway/server.ts');
}

async function runCli(host: WorkerHost, request: AgentRequest, agent: CliAgent, monitor: Monitor): Promise<AgentExit> {
  if (agent.profile) return runLoggedIn(host, request, { ...agent, profile: agent.profile }, monitor);
  const { startGateway, providerFor } = await loadGateway();
  const provider = providerFor(agent, host);
  const { model, base_model } = agent;
  const cli = CLIS[agent.cli];
  // A compatible server's one model is in every request already.
  const realModel = agent.provider?.type === 'compatible' ? undefined : cli.realModel;
  let started = performance.now();
  await using gateway = await startGateway({
    provider,
    alias: model && base_model ? { name: model, model: base_model } : undefined,
    rename: model && realModel ? (asked) => realModel(asked, model) : undefined,
    env: host.env,
    search: request.search,
    maxTurns: request.limits.max_turns,
    maxUsd: request.limits.max_usd,
    notes: {
      limits: request.limits,
      sent: request.conversation?.notes ?? [],
      minutesUsed: () => (performance.now() - started) / 60_000,
      isDone: request.isDone,
    },
    prices: request.prices,
    timeouts: host.timeouts,
    onPossibleUsage: (usage) => host.journal?.noteUsage(usage),
    onUsage: (usage) => {
      monitor.usage = usage;
      host.onUsage?.(usage);
    },
  });
  const route = { services: { model: gateway.socket } };
  return await inPlace({ host, request, agent, monitor }, route, async (place) => {
    const { config, session, launch } = place;
    const origin = session.inside.services.model as string;
    const served = {
      ...{ protocol: protocolOf(agent), provider: agent.provider?.type, region: provider.region },
      ...{ baseModel: base_model, contextTokens: agent.context_tokens },
    };
    const modelList = await listModels(cli, place, request.signal);
    const invocation = cli.invoke({ ...launch, origin, key: gateway.dummyKey, served, modelList });
    await config.write(invocation.files);
    // Installing the CLI does not count towards the agent's time.
    started = performance.now();
    const ending = await execute(session, invocation, request, monitor, [gateway.stopped]);

    const metered = await gateway.finish(ending.failure);
    monitor.usage = metered.usage;
    monitor.models = metered.models;
    for (const tool of metered.refusedTools) monitor.transcript.deny(tool);
    if (ending.failure === INTERRUPTED) return ending;
    // Use the gateway's failure: it saw the vendor's own reply, which a CLI often garbles.
    return { ...ending, failure: metered.failure, cutShortBy: metered.concludedAt };
  });
}

async function listModels(cli: Cli, { session, launch }: CliPlace, signal: AbortSignal): Promise<string | undefined> {
  if (!cli.listModels) return undefined;
  const output: string[] = [];
  await session.run({ ...cli.listModels(launch), timeoutMs: 60_000, signal, onStdout: (text) => output.push(text) });
  return output.join('');
}

/** With a person's own login there is no gateway: the CLI holds the login, reaches its vendor, and is not metered. */
async function runLoggedIn(
  host: WorkerHost,
  request: AgentRequest,
  agent: CliAgent & { profile: string },
  monitor: Monitor,
): Promise<AgentExit> {
  if (!host.profiles)
    throw new BatonError('bad_config', 'A `profile` is only for `baton` in a terminal.', 'Use an API key.');
  const { login, text, keepRenewal } = await readLogin(host.profiles, agent.cli, agent.profile);
  const baseUrl = host.profiles.baseUrl(CLI_VENDOR[agent.cli]);
  const route = { hosts: hostsOf(login, baseUrl) };
  return inPlace({ host, request, agent, monitor }, route, async ({ config, session, launch }) => {
    await using _renewal = { [Symbol.asyncDispose]: () => keepRenewal(request.home, config.name) };
    const invocation = login.invoke(launch, baseUrl);
    await config.write({ ...invocation.files, [login.file]: text });
    const ending = await execute(session, invocation, request, monitor, []);
    return { ...ending, failure: ending.failure && judgeRefusal(ending.failure, agent.profile) };
  });
}

async function execute(
  session: SandboxSession,
  { argv, env, stdin }: Omit<Invocation, 'files'>,
  request: AgentRequest,
  monitor: Monitor,
  stops: AbortSignal[],
): Promise<AgentExit> {
  request.signal.throwIfAborted();
  const exit = await session.run({
    argv,
    env: { ...request.env, ...(request.desk && { PIPELINE_DESK_URL: request.desk.urlIn(session) }), ...env },
    stdin,
    timeoutMs: request.limits.timeout_minutes * 60_000,
    signal: AbortSignal.any([request.signal, monitor.overflowed, ...stops]),
    onStdout: (text) => monitor.stdout(text),
    onStderr: (text) => monitor.stderr(text),
  });
  const own = monitor.close(exit);
  const hosts = { blockedHosts: session.blockedHosts(), reachedHosts: session.reachedHosts() };
  if (exit.ended === 'timeout') return { failure: timedOut(request.limits), ...hosts };
  if (exit.ended === 'aborted' && request.signal.aborted) return { failure: INTERRUPTED, ...hosts };
  if (exit.exceeded) return { failure: hitLimit(exit.exceeded), ...hosts };
  return { failure: own, ...hosts };
}

function hitLimit(cause: string): Failure {
  return failure(
    'resource_limit',
    `The agent's run, with the commands that it started, ended because ${cause}.`,
    LIMIT_REMEDY,
  );
}

function timedOut({ timeout_minutes }: RunLimits): Failure {
  return failure(
    'timeout',
    `The agent did not finish within its ${Number(timeout_minutes.toFixed(2))}-minute limit.`,
    "Raise the stage's `timeout_minutes`, or make the task smaller.",
  );
}
