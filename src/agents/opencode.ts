import { dirname, join } from 'node:path';
import { z } from 'zod';
import type { Protocol } from '../config/schema.ts';
import {
  type Cli,
  COMMAND_SECONDS,
  findFiles,
  type Invocation,
  type Launch,
  MCP_CALL_SECONDS,
  PLATFORM,
} from './cli.ts';
import lock from './locks/opencode/package-lock.json' with { type: 'json' };
import type { Transcript } from './transcript.ts';

/** OpenCode's search tools need ripgrep, which it would otherwise download from GitHub. */
const RIPGREP = `@vscode/ripgrep-${PLATFORM}`;

export const opencode: Cli = {
  title: 'OpenCode',
  // The package `opencode-ai` would also bring the builds for other C libraries and older processors.
  package: `opencode-${PLATFORM}`,
  version: lock.version,
  lock,
  companions: { [RIPGREP]: '1.18.0' },
  executable: `opencode-${PLATFORM}/bin/opencode`,
  hidden,
  conversations: 'data/opencode',
  invoke,
  read,
  probeCalls: (path, command) => [
    { name: 'read', input: { filePath: path } },
    { name: 'bash', input: { command, description: 'Probe' } },
  ],
};

const DEFAULT_MODEL = 'claude-sonnet-5-6';
const MAX_OUTPUT_TOKENS = 32_000;
const SWITCHED_OFF = [
  ...['AUTOUPDATE', 'MODELS_FETCH', 'LSP_DOWNLOAD', 'DEFAULT_PLUGINS'],
  ...['PROJECT_CONFIG', 'CLAUDE_CODE', 'EXTERNAL_SKILLS'],
];

/** For each protocol: OpenCode's name for the provider, under which it knows the models, and its built-in client. */
const CLIENTS: Record<Protocol, { id: string; npm: string; version: string }> = {
  anthropic: { id: 'anthropic', npm: '@ai-sdk/anthropic', version: 'v1' },
  openai: { id: 'openai', npm: '@ai-sdk/openai', version: 'v1' },
  gemini: { id: 'google', npm: '@ai-sdk/google', version: 'v1beta' },
  xai: { id: 'openai', npm: '@ai-sdk/openai', version: 'v1' },
  chat: { id: 'baton', npm: '@ai-sdk/openai-compatible', version: 'v1' },
};

/**
 * No setting stops OpenCode from running the project's plugins, or from loading the instructions beside a file it
 * reads.
 */
async function hidden(workspace: string): Promise<string[]> {
  const instructions = await findFiles(workspace, ['AGENTS.md', 'CONTEXT.md']);
  return ['.opencode', 'opencode.json', 'opencode.jsonc', ...instructions.filter((path) => path.includes('/'))];
}

function invoke(launch: Launch): Invocation {
  const { executable, configDir, effort, resume } = launch;
  const directories = Object.fromEntries(
    ['config', 'data', 'state', 'cache'].map((name) => [`XDG_${name.toUpperCase()}_HOME`, `${configDir}/${name}`]),
  );
  return {
    argv: [
      ...['sh', '-c', 'PATH="$PATH:$0" exec "$@"', join(dirname(executable), '..', '..', RIPGREP, 'bin')],
      ...[executable, 'run', '--format=json', '--title=Baton', `--variant=${effort}`],
      ...(resume ? [`--session=${resume}`] : []),
    ],
    env: {
      ...directories,
      ...Object.fromEntries(SWITCHED_OFF.map((name) => [`OPENCODE_DISABLE_${name}`, '1'])),
      OPENCODE_PURE: '1',
      // OpenCode looks for `.opencode` here instead of in the home.
      OPENCODE_TEST_HOME: configDir,
      OPENCODE_EXPERIMENTAL_DISABLE_FILEWATCHER: '1',
      OPENCODE_EXPERIMENTAL_BASH_DEFAULT_TIMEOUT_MS: String(COMMAND_SECONDS * 1000),
      BASH_ENV: `${configDir}/shell.sh`,
    },
    stdin: launch.prompt,
    files: {
      'config/opencode/opencode.json': JSON.stringify(settings(launch)),
      'config/opencode/AGENTS.md': launch.instructions,
      // These two files keep OpenCode from installing its package for plugins.
      'config/opencode/node_modules/.keep': '',
      'config/opencode/package-lock.json': '{"packages":{"":{"dependencies":{"@opencode-ai/plugin":"*"}}}}',
      // Gives the agent's commands the home's directories back, with the package caches.
      'shell.sh': `unset BASH_ENV ${Object.keys(directories).join(' ')}\n`,
    },
  };
}

/** OpenCode assumes that an unknown model takes only text and does not reason, which is true only of open models. */
function modelSettings({ model = DEFAULT_MODEL, served, effort, isEffortChosen }: Launch): object {
  const { protocol, baseModel, contextTokens: context } = served;
  return {
    id: model,
    ...(context && { limit: { context, output: Math.min(MAX_OUTPUT_TOKENS, Math.floor(context / 4)) } }),
    ...(protocol === 'chat' && isEffortChosen && { options: { reasoningEffort: effort } }),
    ...(protocol !== 'chat' && {
      reasoning: !/\b(gpt-4|claude-3)/.test(baseModel ?? model),
      modalities: { input: ['text', 'image', 'pdf'], output: ['text'] },
    }),
  };
}

function mcpServers({ desk, servers }: Launch): object {
  const timeout = MCP_CALL_SECONDS * 1000;
  const local = Object.entries(servers).map(([name, { command, args }]) => [
    name,
    { type: 'local', command: [command, ...args], timeout },
  ]);
  return { ...(desk && { baton: { type: 'remote', url: desk, oauth: false, timeout } }), ...Object.fromEntries(local) };
}

function settings(launch: Launch): object {
  const { origin, key, served, model = DEFAULT_MODEL } = launch;
  const { id, npm, version } = CLIENTS[served.protocol];
  const name = served.baseModel ?? model;
  const writing = launch.access === 'write' ? 'allow' : 'deny';
  // The gateway buffers each reply and handles stalls itself.
  const options = { baseURL: `${origin}/${version}`, apiKey: key, timeout: false, headerTimeout: false };
  return {
    model: `${id}/${name}`,
    small_model: `${id}/${name}`,
    enabled_providers: [id],
    provider: { [id]: { npm, options, models: { [name]: modelSettings(launch) } } },
    permission: {
      '*': 'allow',
      ...{ edit: writing, bash: writing, external_directory: launch.confined ? 'allow' : 'deny' },
      ...{ webfetch: 'deny', websearch: 'deny', skill: 'deny', question: 'deny' },
    },
    mcp: mcpServers(launch),
    shell: 'bash',
    share: 'disabled',
    snapshot: false,
    formatter: false,
    lsp: false,
  };
}

const ToolState = z.object({ input: z.record(z.string(), z.unknown()).catch({}), error: z.string().optional() });
const Problem = z.object({ name: z.string(), data: z.object({ message: z.string().optional() }).optional() });

const Event = z.discriminatedUnion('type', [
  z.object({ type: z.literal('step_start'), sessionID: z.string() }),
  z.object({ type: z.literal('text'), part: z.object({ text: z.string() }) }),
  z.object({ type: z.literal('tool_use'), part: z.object({ tool: z.string(), state: ToolState }) }),
  z.object({ type: z.literal('step_finish'), part: z.object({ reason: z.string() }) }),
  z.object({ type: z.literal('error'), error: Problem }),
]);

function read(json: unknown, transcript: Transcript): void {
  const event = Event.safeParse(json).data;
  if (event?.type === 'step_start') transcript.sessionId = event.sessionID;
  if (event?.type === 'text') transcript.say(event.part.text);
  if (event?.type === 'tool_use') readTool(event.part.tool, event.part.state, transcript);
  // OpenCode has no event for the end of a run.
  if (event?.type === 'step_finish' && event.part.reason !== 'tool-calls') transcript.end(null);
  if (event?.type === 'error') transcript.end(event.error.data?.message ?? event.error.name);
}

/** OpenCode reports the call of an unavailable tool as a call of the tool `invalid`. */
function readTool(tool: string, { input, error }: z.infer<typeof ToolState>, transcript: Transcript): void {
  const name = tool === 'invalid' ? String(input.tool) : tool;
  transcript.use(name, input);
  const problem = tool === 'invalid' ? String(input.error) : (error ?? '');
  if (/unavailable tool|rule which prevents/.test(problem)) transcript.deny(name, input);
}
