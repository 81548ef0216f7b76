import { z } from 'zod';
import { codeBlock } from '../util/text.ts';
import {
  type Cli,
  findFiles,
  type Invocation,
  type Launch,
  MCP_CALL_SECONDS,
  modelFlag,
  REPLY_WAIT_MS,
  resumeFlag,
} from './cli.ts';
import lock from './locks/gemini/package-lock.json' with { type: 'json' };
import type { Transcript } from './transcript.ts';

/**
 * Gemini CLI gives its current prompt to Gemini 3 and to names that do not begin with `gemini-`, and treats any later
 * Gemini as an old model. So it is given this placeholder for a later model, and the gateway replaces it.
 */
const PLACEHOLDER_MODEL = 'configured-model';

export const gemini: Cli = {
  title: 'Gemini CLI',
  package: '@google/gemini-cli',
  version: lock.version,
  lock,
  executable: '@google/gemini-cli/bundle/gemini.js',
  hidden,
  conversations: '.gemini/tmp',
  realModel: (asked, model) => (asked === PLACEHOLDER_MODEL ? model : asked),
  invoke,
  read,
  probeCalls: (path, command) => [
    { name: 'read_file', input: { file_path: path } },
    { name: 'run_shell_command', input: { command } },
  ],
};

/**
 * In an untrusted workspace the agent may not run git or `rm`, and gets no MCP server. So Baton trusts the workspace,
 * and hides the files that Gemini CLI would then load.
 */
async function hidden(workspace: string): Promise<string[]> {
  return ['.gemini', ...(await findFiles(workspace, ['GEMINI.md']))];
}

/** Only the sandbox can hide files, so without it a read-only agent stays untrusted and has no desk. */
function isTrusted(launch: Launch): boolean {
  return launch.access === 'write' || launch.confined;
}

/** A router's model name is not valid in a URL path, so it is simplified here and restored by the gateway. */
function nameInPath({ model, served }: Launch): string | undefined {
  return served.provider === 'compatible' ? model?.replace(/^.*\//, '').replace(/[^\w.-]/g, '-') : model;
}

/** The number in the name of a Gemini model, or 0 for any other name. */
function generationOf({ model = '', served }: Launch): number {
  return Number(/\bgemini-(\d+)/.exec(served.baseModel ?? model)?.[1] ?? 0);
}

function nameForCli(launch: Launch): string | undefined {
  return generationOf(launch) > 3 ? PLACEHOLDER_MODEL : nameInPath(launch);
}

function invoke(launch: Launch): Invocation {
  const writing = launch.access === 'write';
  return {
    argv: [
      process.execPath,
      launch.executable,
      '--output-format=stream-json',
      // Unlike the other ways to trust a workspace, this flag takes effect only after the settings have been read.
      ...(isTrusted(launch) ? ['--skip-trust'] : []),
      ...(writing ? ['--approval-mode=yolo'] : []),
      ...modelFlag({ ...launch, model: nameForCli(launch) }),
      ...resumeFlag(launch),
    ],
    env: {
      GEMINI_CLI_HOME: launch.configDir,
      ...(launch.served.provider === 'vertex'
        ? { GOOGLE_GENAI_USE_VERTEXAI: 'true', GOOGLE_VERTEX_BASE_URL: launch.origin, GOOGLE_API_KEY: launch.key }
        : { GOOGLE_GEMINI_BASE_URL: launch.origin, GEMINI_API_KEY: launch.key }),
      GEMINI_API_HEADERS_TIMEOUT_MS: REPLY_WAIT_MS,
      GEMINI_CLI_NO_RELAUNCH: 'true',
      ...(!isTrusted(launch) && { GEMINI_RESTRICTED_MODE: 'true' }),
    },
    stdin: launch.prompt,
    files: {
      '.gemini/settings.json': JSON.stringify(settings(launch)),
      '.gemini/GEMINI.md': fenced(launch.instructions),
    },
  };
}

/** Tools are listed explicitly, because with the plan-mode tools a model can approve everything for itself. */
function tools(launch: Launch): string[] {
  return [
    ...['read_file', 'list_directory', 'glob', 'grep_search'],
    ...['invoke_agent', 'complete_task'],
    ...(launch.access === 'write' ? ['write_file', 'replace', 'run_shell_command'] : []),
    ...(launch.search ? ['google_web_search'] : []),
    ...['baton', ...Object.keys(launch.servers)].map((name) => `mcp_${name}_*`),
  ];
}

function mcpServers({ desk, servers }: Launch): object {
  const all = Object.entries({ ...(desk && { baton: { httpUrl: desk } }), ...servers });
  return Object.fromEntries(
    all.map(([name, server]) => [name, { ...server, trust: true, timeout: MCP_CALL_SECONDS * 1000 }]),
  );
}

/** A model that Gemini CLI does not know would get no thinking level. This gives it the settings of Gemini 3. */
function aliases(launch: Launch): object {
  const model = nameForCli(launch);
  return model && generationOf(launch) >= 3 ? { [model]: { extends: 'chat-base-3', modelConfig: { model } } } : {};
}

/** Gemini CLI defaults to the highest thinking level. Models before Gemini 3 have no levels, and ignore this alias. */
function thinking({ effort }: Launch): object[] {
  if (effort !== 'low' && effort !== 'medium') return [];
  const generateContentConfig = { thinkingConfig: { thinkingLevel: effort.toUpperCase() } };
  return [{ match: { model: 'chat-base-3' }, modelConfig: { generateContentConfig } }];
}

function settings(launch: Launch): object {
  return {
    security: {
      auth: { selectedType: launch.served.provider === 'vertex' ? 'vertex-ai' : 'gemini-api-key' },
      // In restricted mode, turning this off only drops the check that ends a headless run in an untrusted folder.
      folderTrust: { enabled: isTrusted(launch) },
      toolSandboxing: !launch.confined,
    },
    privacy: { usageStatisticsEnabled: false },
    general: {
      enableAutoUpdate: false,
      enableAutoUpdateNotification: false,
      // Otherwise the system prompt demands calls of `update_topic`, which is only useful to a watching user.
      topicUpdateNarration: false,
      maxAttempts: 2,
    },
    advanced: { ignoreLocalEnv: true },
    // Git ignores `.pipeline/`, and a `.geminiignore` could hide a change from its reviewer.
    context: { fileFiltering: { respectGitIgnore: false, respectGeminiIgnore: false } },
    tools: { core: tools(launch), shell: { enableInteractiveShell: false } },
    mcpServers: mcpServers(launch),
    modelConfigs: { customAliases: aliases(launch), customOverrides: thinking(launch) },
    skills: { enabled: false },
    hooksConfig: { enabled: false },
    experimental: { enableAgents: true },
  };
}

/** Outside a code block, Gemini takes any `@word` in its instructions for a file to import. */
function fenced(text: string): string {
  return text && `Follow the project's instructions:\n\n${codeBlock(text, '')}\n`;
}

const Problem = z.object({ type: z.string(), message: z.string() });

const Event = z.discriminatedUnion('type', [
  z.object({ type: z.literal('init'), session_id: z.string() }),
  z.object({ type: z.literal('message'), role: z.literal('assistant'), content: z.string() }),
  z.object({ type: z.literal('tool_use'), tool_name: z.string(), parameters: z.record(z.string(), z.unknown()) }),
  z.object({ type: z.literal('tool_result'), tool_id: z.string(), error: Problem }),
  z.object({ type: z.literal('error'), severity: z.literal('error'), message: z.string() }),
  z.object({ type: z.literal('result'), status: z.string(), error: Problem.optional() }),
]);

const REFUSALS = ['tool_not_registered', 'policy_violation'];

function read(json: unknown, transcript: Transcript): void {
  const event = Event.safeParse(json).data;
  if (event?.type === 'init') transcript.sessionId = event.session_id;
  if (event?.type === 'message') transcript.append(event.content);
  if (event?.type === 'tool_use') transcript.use(event.tool_name, event.parameters);
  if (event?.type === 'tool_result' && REFUSALS.includes(event.error.type)) {
    transcript.deny(event.tool_id.replace(/__.*/s, ''));
  }
  if (event?.type === 'error') transcript.end(event.message);
  if (event?.type === 'result') {
    transcript.end(event.status === 'success' ? null : (event.error?.message ?? transcript.ending?.error ?? 'error'));
  }
}
