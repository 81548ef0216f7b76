import { z } from 'zod';
import {
  type Cli,
  type Invocation,
  type Launch,
  type LoginLaunch,
  MCP_CALL_SECONDS,
  modelFlag,
  PLATFORM,
  serverTables,
} from './cli.ts';
import { catalogFor } from './codex-models.ts';
import lock from './locks/codex/package-lock.json' with { type: 'json' };
import type { Transcript } from './transcript.ts';

const CPU = process.arch === 'arm64' ? 'aarch64' : 'x86_64';
const SYSTEM = process.platform === 'darwin' ? 'apple-darwin' : 'unknown-linux-musl';

export const codex: Cli = {
  title: 'Codex',
  package: '@openai/codex',
  version: lock.version,
  lock,
  executable: `@openai/codex-${PLATFORM}/vendor/${CPU}-${SYSTEM}/bin/codex`,
  conversations: 'sessions',
  listModels: ({ executable, configDir }) => ({
    argv: [executable, 'debug', 'models', '--bundled'],
    env: { CODEX_HOME: configDir },
  }),
  invoke: (launch) => invoke(launch, throughGateway(launch)),
  login: {
    file: 'auth.json',
    hosts: ['chatgpt.com', 'auth.openai.com'],
    variable: 'CODEX_HOME',
    command: 'codex login',
    invoke: (launch, baseUrl) => invoke(launch, { baseUrl: baseUrl ?? 'https://chatgpt.com/backend-api/codex' }),
  },
  read,
  probeCalls: (path, command) => [{ name: 'exec_command', input: { cmd: `cat ${path}; ${command}` } }],
};

/** How Codex reaches its model. With a person's login there is no key, and Codex fetches the catalog itself. */
interface Route {
  baseUrl: string;
  key?: string;
  baseModel?: string | undefined;
  catalog?: string | undefined;
}

function throughGateway(launch: Launch): Route {
  const { origin, key, served } = launch;
  return { baseUrl: `${origin}/v1`, key, baseModel: served.baseModel, catalog: catalogFor(launch) };
}

function invoke(launch: LoginLaunch, route: Route): Invocation {
  const { key, catalog } = route;
  const ownSandbox = launch.access === 'write' ? 'workspace-write' : 'read-only';
  return {
    argv: [
      launch.executable,
      'exec',
      '--json',
      '--ignore-rules',
      '--strict-config',
      '--skip-git-repo-check',
      // `apply_patch` cannot be turned off, so in Baton's sandbox the read-only mount keeps a reviewer from writing.
      launch.confined ? '--dangerously-bypass-approvals-and-sandbox' : `--sandbox=${ownSandbox}`,
      ...modelFlag(launch),
      ...(launch.resume ? ['resume', launch.resume] : []),
      '-',
    ],
    env: { CODEX_HOME: launch.configDir, ...(key && { CODEX_API_KEY: key }) },
    stdin: launch.prompt,
    files: {
      'config.toml': settings(launch, route) + serverTables(launch, SERVER_SETTINGS),
      ...(catalog && { 'models.json': catalog }),
      'AGENTS.md': launch.instructions,
    },
  };
}

/** Without these, Codex starts without an MCP server that is slow to answer, and hides its tools from the model. */
const SERVER_SETTINGS = 'required = true\nomit_tools_from = ["deferred"]\ndefault_tools_approval_mode = "approve"\n';

/** A model that does not reason refuses a request that names an effort. */
function effortSetting({ model, effort, isEffortChosen }: LoginLaunch): string {
  const isKnownToReason = model === undefined || /\b(gpt-([5-9]|\d\d\b)|o\d)/.test(model);
  return isEffortChosen || isKnownToReason ? `model_reasoning_effort = "${effort}"` : '';
}

/** Codex's own prompt assumes a user who watches, and its shell tool hands a command back after 30 seconds at most. */
const UNATTENDED = [
  'Nobody watches this run. A question or a message to the user reaches nobody, so never wait for a reply.',
  'Each look at a running command costs one of your limited requests. To wait for one, call `write_stdin` once with no',
  'input and `yield_time_ms` of 300000: it returns as soon as the command ends.',
].join(' ');

function settings(launch: LoginLaunch, { baseUrl, key, baseModel, catalog }: Route): string {
  return `model_provider = "baton"
${catalog ? `model_catalog_json = ${JSON.stringify(`${launch.configDir}/models.json`)}` : ''}
${effortSetting({ ...launch, model: baseModel ?? launch.model })}
developer_instructions = ${JSON.stringify(UNATTENDED)}
approval_policy = "never"
check_for_update_on_startup = false
web_search = "${launch.search ? 'live' : 'disabled'}"
project_doc_max_bytes = 0
# A login shell would reset PATH, and lose the job's toolchains.
allow_login_shell = false

[projects.${JSON.stringify(launch.workspace)}]
trust_level = "untrusted"

[model_providers.baton]
name = "baton"
base_url = ${JSON.stringify(baseUrl)}
${key ? 'env_key = "CODEX_API_KEY"' : 'requires_openai_auth = true'}
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 2
supports_standalone_web_search = ${launch.search}

[analytics]
enabled = false

[agents]
enabled = true

[skills]
include_instructions = false

[features]
shell_tool = ${!launch.hasCommandTools}
plugins = false
apps = false
hooks = false
shell_snapshot = false
unbounded_connection_retries = false

# A script waits for its tools to the end, so that the model need not poll a long test run.
[features.code_mode]
default_exec_yield_time_ms = ${MCP_CALL_SECONDS * 1000}

[tools.experimental_request_user_input]
enabled = false

[shell_environment_policy]
exclude = ["CODEX_API_KEY"]
`;
}

const Item = z.discriminatedUnion('type', [
  z.object({ type: z.literal('agent_message'), text: z.string() }),
  z.object({ type: z.literal('command_execution'), command: z.string(), status: z.string() }),
  z.object({ type: z.literal('file_change'), changes: z.array(z.object({ path: z.string() })), status: z.string() }),
  z.object({ type: z.literal('mcp_tool_call'), tool: z.string() }),
  z.object({ type: z.literal('web_search'), query: z.string() }),
]);

/** `error` events are left out: they announce retries, and `turn.failed` has the last one. */
const Event = z.discriminatedUnion('type', [
  z.object({ type: z.literal('thread.started'), thread_id: z.string() }),
  z.object({ type: z.literal('item.started'), item: Item }),
  z.object({ type: z.literal('item.completed'), item: Item }),
  z.object({ type: z.literal('turn.completed') }),
  z.object({ type: z.literal('turn.failed'), error: z.object({ message: z.string() }) }),
]);

function read(json: unknown, transcript: Transcript): void {
  const event = Event.safeParse(json).data;
  if (event?.type === 'thread.started') transcript.sessionId = event.thread_id;
  if (event?.type === 'turn.completed') transcript.end(null);
  if (event?.type === 'turn.failed') transcript.end(event.error.message);
  if (event?.type === 'item.completed') readCompleted(event.item, transcript);
  if (event?.type === 'item.started' && event.item.type === 'command_execution') transcript.use('shell', event.item);
}

function readCompleted(item: z.infer<typeof Item>, transcript: Transcript): void {
  if (item.type === 'agent_message') transcript.say(item.text);
  if (item.type === 'mcp_tool_call') transcript.use(item.tool, {});
  if (item.type === 'web_search') transcript.use('web_search', item);
  if (item.type === 'command_execution' && item.status === 'declined') transcript.deny('shell', item);
  if (item.type !== 'file_change') return;
  transcript.use('apply_patch', { path: item.changes.map(({ path }) => path).join(', ') });
  if (item.status !== 'completed') for (const change of item.changes) transcript.deny('apply_patch', change);
}
