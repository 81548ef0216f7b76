import { createReadStream, createWriteStream } from 'node:fs';
import { rm } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { createBrotliDecompress } from 'node:zlib';
import { type Cli, COMMAND_SECONDS, type Invocation, type Launch, PLATFORM, resumeFlag, serverTables } from './cli.ts';
import lock from './locks/grok/package-lock.json' with { type: 'json' };
import { readMessagesEvent } from './messages-stream.ts';

export const grok: Cli = {
  title: 'Grok Build',
  package: '@xai-official/grok',
  version: lock.version,
  lock,
  executable: `@xai-official/grok-${PLATFORM}/bin/grok`,
  unpack,
  conversations: 'sessions',
  // Grok gets no `--model`, because it refuses any name that is newer than it is.
  realModel: (_asked, model) => model,
  invoke,
  read: readMessagesEvent,
  probeCalls: (path, command) => [
    { name: 'read_file', input: { target_file: path } },
    { name: 'run_terminal_command', input: { command, description: 'Probe' } },
  ],
};

async function unpack(executable: string, signal: AbortSignal): Promise<void> {
  const packed = `${executable}.br`;
  const decompress = createBrotliDecompress({ chunkSize: 1 << 20 });
  await pipeline(createReadStream(packed), decompress, createWriteStream(executable, { mode: 0o755 }), { signal });
  await rm(packed);
}

const WRITING_TOOLS = ['run_terminal_cmd', 'search_replace', 'write'];
/** Grok's model reaches MCP tools only through these two. */
const MCP_TOOLS = ['search_tool', 'use_tool'];
const UNWANTED_TOOLS = [
  ...['scheduler_create', 'scheduler_delete', 'scheduler_list', 'monitor', 'workflow'],
  ...['enter_plan_mode', 'exit_plan_mode', 'ask_user_question', 'send_feedback'],
  ...['image_gen', 'image_edit', 'image_to_video', 'reference_to_video', 'web_fetch'],
];

function invoke(launch: Launch): Invocation {
  const writing = launch.access === 'write';
  // Unwanted tools are removed one by one, since naming X search in a `--tools` list brings back every tool.
  const removed = [
    ...UNWANTED_TOOLS,
    ...(serverTables(launch) ? [] : MCP_TOOLS),
    ...(writing ? [] : WRITING_TOOLS),
    ...(launch.search ? [] : ['web_search']),
  ];
  return {
    argv: [
      launch.executable,
      '--no-auto-update',
      `--prompt-file=${launch.configDir}/prompt.md`,
      '--verbatim',
      '--output-format=streaming-messages-json',
      '--always-approve',
      `--disallowed-tools=${removed.join(',')}`,
      ...(writing ? [] : ['--deny=Bash']),
      // These flags also forbid subagents, so in Baton's sandbox the read-only mount prevents writing instead.
      ...(writing || launch.confined ? [] : ['--deny=Edit', '--deny=Write']),
      ...(launch.confined ? [] : [`--sandbox=${writing ? 'workspace' : 'read-only'}`]),
      `--effort=${launch.effort === 'max' ? 'xhigh' : launch.effort}`,
      ...resumeFlag(launch),
    ],
    env: {
      // Grok reads other CLIs' settings in the home. Its commands get the real home back, with the package caches.
      HOME: launch.configDir,
      GROK_HOME: launch.configDir,
      GROK_XAI_API_BASE_URL: `${launch.origin}/v1`,
      XAI_API_KEY: launch.key,
      GROK_MAX_RETRIES: '2',
      GROK_TURN_TRANSIENT_RETRY: '0',
    },
    stdin: '',
    files: { 'prompt.md': launch.prompt, 'AGENTS.md': launch.instructions, 'config.toml': settings(launch) },
  };
}

/** Grok loads nothing from a workspace that it was not told to trust. */
function settings(launch: Launch): string {
  return `[features]
backend_tools = ${launch.search}
telemetry = false
feedback = false
turn_summary = false
title_refresh = false
session_recap = false
remote_fetch = false
managed_config = false
codebase_indexing = false

[session]
load_envrc = false

[toolset.bash]
login_shell_capture = false
# A slow test run stays in front, since each look at a background job costs a turn.
auto_background_on_timeout = false
timeout_secs = ${COMMAND_SECONDS}

[shell_environment_policy]
exclude = ["XAI_API_KEY"]
set = { HOME = ${JSON.stringify(launch.home)} }
${serverTables(launch)}`;
}
