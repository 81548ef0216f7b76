import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { startSandbox } from '../../src/sandbox/bubblewrap.ts';
import type { Sandbox } from '../../src/sandbox/sandbox.ts';
import type { Log } from '../../src/util/log.ts';
import type { AgentRequest, WorkerHost } from '../../src/worker/agent-request.ts';
import { runAgent } from '../../src/worker/run-agent.ts';
import { TOOL_CACHE } from '../support/tool-cache.ts';

export const LIMITS = { max_turns: 20, max_usd: 10, timeout_minutes: 3 };

export function recordingLog(lines: string[] = []): Log {
  return { info: (line) => lines.push(line), warn: (line) => lines.push(line), group: (_, body) => body() };
}

let sandbox: Promise<Sandbox> | undefined;

/** A throwaway repository and home, in which to run agents under the real sandbox. */
export function workbench(files: Record<string, string | Buffer> = {}, homeFiles: Record<string, string> = {}) {
  const root = mkdtempSync(join(tmpdir(), 'baton-agents-'));
  const workspace = join(root, 'workspace');
  const home = join(root, 'home');
  const log: string[] = [];
  execFileSync('git', ['init', '--quiet', workspace]);
  writeAll(workspace, { '.git/info/exclude': '.pipeline/\n', '.pipeline/task.md': 'The task.\n', ...files });
  writeAll(home, { '.npm/cached': '', ...homeFiles });

  async function run(request: Pick<AgentRequest, 'agent'> & Partial<AgentRequest>, host: Partial<WorkerHost> = {}) {
    const config = { sandbox: { mounts: [], env: [], ports: [] }, network: { allow: [], registries: [] } };
    sandbox ??= startSandbox({ env: process.env, config, log: recordingLog() });
    return runAgent(
      {
        sandbox: await sandbox,
        credentials: {},
        identity: { hide: () => {} },
        toolCache: TOOL_CACHE,
        env: process.env,
        log: recordingLog(log),
        ...host,
      },
      {
        workspace,
        home,
        access: 'write',
        network: 'none',
        prompt: 'Stage: implement\nDo the task.',
        instructions: '',
        effort: 'high',
        hasCommandTools: false,
        servers: {},
        warn: (text) => log.push(text),
        search: false,
        limits: LIMITS,
        prices: {},
        env: { PIPELINE_STAGE: 'implement' },
        signal: new AbortController().signal,
        ...request,
      },
    );
  }

  return {
    workspace,
    home,
    log,
    run,
    read: (path: string) => readFileSync(join(workspace, path), 'utf8'),
    /** The paths that git would show as new. */
    untracked: () =>
      execFileSync('git', ['ls-files', '-oz', '--exclude-standard'], { cwd: workspace, encoding: 'utf8' })
        .split('\0')
        .filter(Boolean),
    [Symbol.dispose]: () => rmSync(root, { recursive: true, force: true }),
  };
}

function writeAll(directory: string, files: Record<string, string | Buffer>) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(directory, name)), { recursive: true });
    writeFileSync(join(directory, name), content);
  }
}
