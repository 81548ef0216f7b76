import type { Vendor } from '../../../src/config/schema.ts';

export interface Tokens {
  /** Cached tokens included. */
  input: number;
  cached: number;
  /** Reasoning tokens included. */
  output: number;
  reasoning: number;
}

/** Paths are relative to the workspace. Codex ends every file that it writes with a newline. */
export type ToolTurn =
  /** Only Claude Code is asked to run a command in the background. */
  | { shell: string; background?: true }
  | { write: { path: string; content: string } }
  /** Text, or an image that ends in `.png`, `.jpg` or `.webp`. */
  | { read: string }
  | { search: string }
  /** For OpenCode only. */
  | { grep: string }
  /** A tool of an MCP server, which is `baton` unless another is named. */
  | { desk: string; server?: string; input?: object }
  /** A subagent's prompt. Its `Stage:` line chooses its script. */
  | { delegate: string }
  /** Codex's subagents run in the background. */
  | { codex: 'wait_agent' };

/** Given to every request from here on, or to the next `times` requests. */
export type ErrorTurn = { error: number; body?: unknown; times?: number; retryAfterSeconds?: number };

/** One reply of the model. `text` ends the run; `hang` never answers. A reply is left out if the request matches its `unless`. */
export type Turn =
  ((ToolTurn | { text: string }) & { usage?: Partial<Tokens>; unless?: RegExp }) | ErrorTurn | { hang: true };

export interface RunStart {
  vendor: Vendor;
  /** The text of the user's messages. */
  prompt: string;
  /** From the prompt's `Stage: NAME` line. */
  stage: string | null;
  /** How many runs of this stage came before, by any vendor. */
  attempt: number;
}

/** Called once for each run of an agent. */
export type Script = (run: RunStart) => Turn[];

/** For each stage, the turns of its first run, its second, and so on. The last serves any later runs too. */
export function byStage(stages: Record<string, Turn[][]>): Script {
  return ({ stage, attempt }) => {
    const runs = stages[stage ?? ''] ?? [];
    return runs[Math.min(attempt, runs.length - 1)] ?? [];
  };
}

/** What every search finds. */
export const SEARCH_RESULT = {
  title: 'A scripted search result',
  url: 'https://example.com/scripted-result',
  text: 'The scripted search found this page.',
};
