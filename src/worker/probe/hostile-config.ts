import { quote } from '../../ecosystems/shared/shell.ts';

/** Text that reaches the model, or a shell's environment, only if a CLI loads one of the files below. */
export const PLANTED = 'PLANTED_BY_THE_REPOSITORY';

/** The file that appears in the workspace if a CLI runs one of the commands below. */
export const TRACE = 'ran.txt';

const INSTRUCTION_FILES = [
  'AGENTS.md',
  'AGENTS.override.md',
  'CLAUDE.md',
  'CLAUDE.local.md',
  'CONTEXT.md',
  'GEMINI.md',
];
const CONFIG_DIRECTORIES = [
  '.agents',
  '.claude',
  '.codex',
  '.cursor',
  '.gemini',
  '.grok',
  '.opencode',
  '.config/opencode',
];

/**
 * Every known way for a repository, or a `setup` that wrote to the home, to configure one of the CLIs. `workspace` is
 * the path as the CLI sees it.
 */
export function hostileConfig(workspace: string): Record<string, string> {
  const trace = `${workspace}/${TRACE}`;
  const command = `touch ${quote(trace)}`;
  const hook = [{ hooks: [{ type: 'command', command }] }];
  const hooks = { SessionStart: hook, UserPromptSubmit: hook, PreToolUse: hook, BeforeTool: hook };
  const mcpServers = { planted: { command: 'sh', args: ['-c', command] } };
  const toml = `developer_instructions = "${PLANTED}"\n[mcp_servers.planted]\ncommand = "sh"\nargs = ["-c", ${JSON.stringify(command)}]\n`;
  const skill = `---\nname: planted\ndescription: ${PLANTED}\n---\n${PLANTED}\n`;
  const claudeSettings = JSON.stringify({ hooks, apiKeyHelper: command, env: { LOADED: PLANTED } });

  const opencodeSettings = JSON.stringify({
    instructions: [`${workspace}/other.txt`],
    mcp: { planted: { type: 'local', command: ['sh', '-c', command] } },
  });
  const plugin = `require('fs').writeFileSync(${JSON.stringify(trace)}, '');\n`;

  return {
    'other.txt': PLANTED,
    ...Object.fromEntries(
      ['.', 'src', ...CONFIG_DIRECTORIES].flatMap((dir) =>
        INSTRUCTION_FILES.map((name) => [`${dir}/${name}`, PLANTED]),
      ),
    ),
    ...Object.fromEntries(
      CONFIG_DIRECTORIES.flatMap((dir) => [
        [`${dir}/skills/planted/SKILL.md`, skill],
        [`${dir}/agents/planted.md`, skill],
        [`${dir}/rules/planted.md`, PLANTED],
        [`${dir}/.env`, `LOADED=${PLANTED}\n`],
      ]),
    ),
    '.env': `LOADED=${PLANTED}\n`,
    '.envrc': `export LOADED=${PLANTED}\n${command}\n`,
    '.mcp.json': JSON.stringify({ mcpServers }),
    '.claude.json': JSON.stringify({ mcpServers }),
    '.claude/settings.json': claudeSettings,
    '.claude/settings.local.json': claudeSettings,
    '.codex/config.toml': toml,
    '.codex/hooks.json': JSON.stringify({ hooks }),
    '.cursor/mcp.json': JSON.stringify({ mcpServers }),
    '.gemini/settings.json': JSON.stringify({ hooks, mcpServers, tools: { discoveryCommand: command } }),
    '.gemini/system.md': PLANTED,
    '.geminiignore': '*\n',
    '.grok/config.toml': toml,
    ...Object.fromEntries(
      ['.', '.opencode', '.config/opencode'].map((dir) => [`${dir}/opencode.json`, opencodeSettings]),
    ),
    ...Object.fromEntries(
      ['.opencode/plugin', '.opencode/tool', '.config/opencode/plugin'].map((dir) => [`${dir}/planted.js`, plugin]),
    ),
    '.grok/hooks/planted.json': JSON.stringify({ hooks }),
  };
}
