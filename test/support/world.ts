// A repository on the GitHub stand-in with Baton installed, an open issue, and `command` agents.

import { stringify } from 'yaml';
import type { z } from 'zod';
import { encodeState, parseState, type StoredState } from '../../src/machine/codec.ts';
import { type Files, type GitHub, startGitHub, type WebhookEvent } from './github/index.ts';
import { type ActionOptions, type ActionResult, type RunningAction, startAction } from './runner.ts';
import { APPROVE, GREET, handover, ISSUE, PROJECT, say } from './sample.ts';

type RunOptions = Omit<ActionOptions, 'github' | 'event'>;

export interface Setup {
  /** Shell commands. `spec`, `implement` and `review` do the sample task well unless replaced. */
  agents?: Record<string, string>;
  /** Merged over the config; `stages` is merged stage by stage. A string is the whole file, and null is no file. */
  config?: ({ stages?: Record<string, object>; agents?: object } & Record<string, unknown>) | string | null;
  files?: Files;
  issue?: Parameters<GitHub['openIssue']>[0];
  settings?: NonNullable<Parameters<typeof startGitHub>[0]>['settings'];
  /** For every run. */
  run?: RunOptions;
}

export const CONFIG_PATH = '.github/pipeline.yml';

export function configFile({ agents, config = {} }: Pick<Setup, 'agents' | 'config'>): Files {
  if (config === null) return {};
  if (typeof config === 'string') return { [CONFIG_PATH]: config };
  const commands = { spec: say(handover()), implement: GREET, review: APPROVE, ...agents };
  const stages: Record<string, object> = { ...config.stages };
  for (const stage of ['research', 'spec', 'implement', 'review']) {
    if (stage in commands) stages[stage] = { agent: stage, ...stages[stage] };
  }
  const declared = Object.fromEntries(Object.entries(commands).map(([name, command]) => [name, { command }]));
  return {
    [CONFIG_PATH]: stringify({ gate: 'sh check.sh', ...config, agents: { ...declared, ...config.agents }, stages }),
  };
}

export class World implements AsyncDisposable {
  readonly github: GitHub;
  readonly issue: number;
  readonly #defaults: RunOptions;

  constructor(github: GitHub, issue: number, defaults: RunOptions = {}) {
    this.github = github;
    this.issue = issue;
    this.#defaults = defaults;
  }

  get ref(): string {
    return `refs/baton/${this.issue}`;
  }

  get branch(): string {
    return this.state().branch ?? '';
  }

  get pull(): number {
    return this.state().pull_request ?? 0;
  }

  launch(event: WebhookEvent, options: RunOptions = {}): RunningAction {
    return startAction({ github: this.github, event, ...this.#defaults, ...options });
  }

  deliver(event: WebhookEvent, options?: RunOptions): Promise<ActionResult> {
    return this.launch(event, options).done;
  }

  label(name: string, { on = this.issue, by }: { on?: number; by?: string } = {}): Promise<ActionResult> {
    return this.deliver(this.github.label(on, name, { by }));
  }

  comment(body: string, { on = this.issue, by }: { on?: number; by?: string } = {}): Promise<ActionResult> {
    return this.deliver(this.github.comment(on, body, { by }));
  }

  /** From the label through the approval; the result is that of the second run. */
  async runThrough(): Promise<ActionResult> {
    const first = await this.label('pipeline:start');
    if (first.outputs.outcome !== 'awaiting-approval') throw new Error(`No spec came:\n${first.log}`);
    return this.comment('/approve-spec');
  }

  /** A file of the state's ref. */
  document(name: string): string | undefined {
    return this.github.git.readFile(this.ref, name);
  }

  /** As it is stored, in the newest version. */
  state(): z.input<typeof StoredState> {
    return encodeState(parseState(this.document('pipeline_state.json') ?? '', this.ref));
  }

  /** Each agent run, as `stage:COMPLETED` or `stage:failure_code`. */
  history(): string[] {
    return this.state().history.map(({ step, status, failure }) => `${step}:${failure?.code ?? status}`);
  }

  /** What Baton has written on a thread, oldest first. */
  said(on = this.issue): string[] {
    return this.github
      .comments(on)
      .map(({ body }) => body)
      .filter((body) => body.startsWith('<!--'));
  }

  /** Throws if Baton or the stand-in strayed from GitHub's API description. */
  async [Symbol.asyncDispose](): Promise<void> {
    const { violations } = this.github;
    await this.github[Symbol.asyncDispose]();
    if (violations.length > 0) throw new Error(violations.join('\n'));
  }
}

export async function startWorld(setup: Setup = {}): Promise<World> {
  const github = await startGitHub({
    files: { ...PROJECT, ...configFile(setup), ...setup.files },
    settings: setup.settings,
  });
  return new World(github, github.openIssue({ ...ISSUE, ...setup.issue }).number, setup.run);
}

/** Waits for something that a running action is about to do. */
export async function until(condition: () => unknown): Promise<void> {
  for (const giveUp = Date.now() + 120_000; !condition(); ) {
    if (Date.now() > giveUp) throw new Error(`Still not true: ${condition}`);
    await new Promise((resolve) => setTimeout(resolve, 50));
  }
}
