import {
  type Cli,
  COMMAND_SECONDS,
  type Invocation,
  type Launch,
  type LoginLaunch,
  MCP_CALL_SECONDS,
  MCP_START_SECONDS,
  modelFlag,
  PLATFORM,
  REPLY_WAIT_MS,
  resumeFlag,
} from './cli.ts';
import lock from './locks/claude/package-lock.json' with { type: 'json' };
import { readMessagesEvent } from './messages-stream.ts';

const TIMEOUT_VARIABLES = {
  API_TIMEOUT_MS: REPLY_WAIT_MS,
  CLAUDE_STREAM_FIRST_BYTE_TIMEOUT_MS: REPLY_WAIT_MS,
  API_FORCE_IDLE_TIMEOUT: '0',
};

/** Without this, Claude Code tells the model to sign the commit message and the description, which Baton writes. */
const NO_ATTRIBUTION = { commit: '', pr: '' };

export const claude: Cli = {
  title: 'Claude Code',
  package: '@anthropic-ai/claude-code',
  version: lock.version,
  lock,
  executable: `@anthropic-ai/claude-code-${PLATFORM}/claude`,
  conversations: 'projects',
  invoke: (launch) => invoke(launch, { ...routeOf(launch), ...otherModels(launch), ...TIMEOUT_VARIABLES }),
  login: {
    file: '.credentials.json',
    hosts: ['api.anthropic.com', 'platform.claude.com'],
    variable: 'CLAUDE_CONFIG_DIR',
    command: 'claude auth login',
    invoke: (launch, baseUrl) => invoke(launch, baseUrl ? { ANTHROPIC_BASE_URL: baseUrl } : {}),
  },
  read: readMessagesEvent,
  probeCalls: (path, command) => [
    { name: 'Read', input: { file_path: path } },
    { name: 'Bash', input: { command } },
  ],
};

/**
 * Claude Code's mode for each cloud leaves out what that cloud refuses. The gateway puts the real project in each path.
 */
function routeOf({ origin, key, served: { provider, region = '' } }: Launch): Record<string, string> {
  switch (provider) {
    case 'bedrock':
      return {
        CLAUDE_CODE_USE_BEDROCK: '1',
        ANTHROPIC_BEDROCK_BASE_URL: origin,
        AWS_REGION: region,
        AWS_BEARER_TOKEN_BEDROCK: key,
      };
    case 'vertex':
      return {
        CLAUDE_CODE_USE_VERTEX: '1',
        CLAUDE_CODE_SKIP_VERTEX_AUTH: '1',
        ANTHROPIC_VERTEX_BASE_URL: `${origin}/v1`,
        ANTHROPIC_VERTEX_PROJECT_ID: 'baton',
        CLOUD_ML_REGION: region,
        ANTHROPIC_AUTH_TOKEN: key,
      };
    case 'azure':
      return { CLAUDE_CODE_USE_FOUNDRY: '1', ANTHROPIC_FOUNDRY_BASE_URL: origin, ANTHROPIC_FOUNDRY_API_KEY: key };
    case 'compatible':
      return { ANTHROPIC_BASE_URL: origin, ANTHROPIC_API_KEY: key, CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS: '1' };
    default:
      return { ANTHROPIC_BASE_URL: origin, ANTHROPIC_API_KEY: key };
  }
}

/** A name that only Claude Code can turn into a model's id. */
export function isClaudeAlias(model: string): boolean {
  return /^(default|best|fable|opus|sonnet|haiku|opusplan)(\[1m\])?$/i.test(model);
}

/**
 * Points Claude Code's subagents at the agent's model, because the provider may not offer the ones that they ask for.
 */
function otherModels({ model, served: { provider } }: Launch): Record<string, string> {
  if (!model || isClaudeAlias(model) || !provider || provider === 'anthropic') return {};
  return Object.fromEntries(['OPUS', 'SONNET', 'HAIKU'].map((size) => [`ANTHROPIC_DEFAULT_${size}_MODEL`, model]));
}

function invoke(launch: LoginLaunch, route: Record<string, string>): Invocation {
  const writing = launch.access === 'write';
  const search = launch.search ? ['WebSearch'] : [];
  const tools = ['Read', 'Grep', 'Glob', 'Agent', ...(writing ? ['Write', 'Edit', 'Bash'] : []), ...search];
  // Outside Baton's sandbox, the file tools are limited to the workspace, and commands run in Claude Code's own
  // sandbox.
  const allowed = launch.confined ? tools : [...(writing ? ['Edit(./**)', 'Bash'] : []), ...search];
  const sandbox = { enabled: !launch.confined && writing, failIfUnavailable: true, allowUnsandboxedCommands: false };
  const mcpServers = { ...(launch.desk && { baton: { type: 'http', url: launch.desk } }), ...launch.servers };
  const mcpTools = Object.keys(mcpServers).map((name) => `mcp__${name}`);
  return {
    argv: [
      launch.executable,
      '--print',
      '--verbose',
      '--output-format=stream-json',
      // Both flags are needed to keep out all of the repository's hooks, servers, helpers, variables and CLAUDE.md.
      '--setting-sources=user',
      '--strict-mcp-config',
      `--mcp-config=${launch.configDir}/mcp.json`,
      '--disable-slash-commands',
      `--append-system-prompt-file=${launch.configDir}/instructions.md`,
      // `dontAsk` also refuses edits under `.claude/` and the like, which an issue may well ask for.
      `--permission-mode=${launch.confined ? 'bypassPermissions' : 'dontAsk'}`,
      `--tools=${tools.join(',')}`,
      `--effort=${launch.effort}`,
      ...modelFlag(launch),
      ...resumeFlag(launch),
    ],
    env: {
      CLAUDE_CONFIG_DIR: launch.configDir,
      ...route,
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
      CLAUDE_CODE_DISABLE_ATTACHMENTS: '1',
      CLAUDE_CODE_DISABLE_AUTO_MEMORY: '1',
      // Claude Code would wait for a background command after the answer, and then replace the answer with a report of it.
      CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: '1',
      BASH_DEFAULT_TIMEOUT_MS: String(COMMAND_SECONDS * 1000),
      CLAUDE_CODE_MAX_RETRIES: '2',
      MCP_TIMEOUT: String(MCP_START_SECONDS * 1000),
      MCP_TOOL_TIMEOUT: String(MCP_CALL_SECONDS * 1000),
      CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT: '0',
      // Without this, root may not bypass permissions.
      ...(launch.confined && { IS_SANDBOX: '1' }),
    },
    stdin: launch.prompt,
    files: {
      'instructions.md': launch.instructions,
      'settings.json': JSON.stringify({
        sandbox,
        permissions: { allow: [...allowed, ...mcpTools] },
        attribution: NO_ATTRIBUTION,
      }),
      'mcp.json': JSON.stringify({ mcpServers }),
    },
  };
}
