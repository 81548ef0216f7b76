// The action's main step in this process, against the GitHub stand-in. Triggers, permissions, the engine, git and the
// forge are real. The worker is scripted as in the engine's harness, so there is no sandbox.
import { cleanUp } from '../../src/action/post.ts';
import { run } from '../../src/action/run.ts';
import { readEvent } from '../../src/action/triggers/index.ts';
import { runPipeline } from '../../src/engine/run.ts';
import type { StageName } from '../../src/machine/stages.ts';
import type { Task } from '../../src/machine/task.ts';
import { outcomeOf, type Result } from '../engine/outcomes.ts';
import type { WebhookEvent } from './github/index.ts';
import { type ActionOptions, type ActionResult, mask, openJob, readValues, stepFiles } from './runner.ts';
import { type Setup, startWorld, World } from './world.ts';

/** An agent's answer, or nothing for one that does the sample task well. It may deliver other events meanwhile. */
type Answers = Partial<Record<StageName, (task: Task) => string | undefined | Promise<string | undefined>>>;
type RunOptions = Pick<ActionOptions, 'inputs' | 'permissions' | 'runId' | 'attempt'>;

/** Gives `step` the environment, the output and the exit code of a process of its own. */
async function asProcess(env: NodeJS.ProcessEnv, step: () => Promise<void>) {
  const own = { env: process.env, exitCode: process.exitCode };
  const { write } = process.stdout;
  let output = '';
  Object.assign(process, { env, exitCode: 0 });
  process.stdout.write = (text) => {
    output += text;
    return true;
  };
  try {
    await step();
    return { exitCode: Number(process.exitCode), log: mask(output) };
  } finally {
    Object.assign(process, own);
    process.stdout.write = write;
  }
}

class InProcessWorld extends World {
  /** Every task that the worker was given. */
  readonly tasks: Task[] = [];
  /** How the next tasks end. Once it is empty, they go well. */
  readonly results: Result[] = [];
  /** What each agent is said to have used. */
  spend = (_task: Task): { usd: number; seconds: number } | undefined => undefined;
  readonly #answers: Answers;
  readonly #defaults: RunOptions;

  constructor({ github, issue }: World, answers: Answers, defaults: RunOptions) {
    super(github, issue);
    this.#answers = answers;
    this.#defaults = defaults;
  }

  /** A file that the latest implementer was given; empty if it had none of that name. */
  given(name: string): string {
    const task = this.tasks.findLast(({ step }) => step.stage === 'implement');
    if (!task) throw new Error('No implementer has run.');
    return task.inputs[name] ?? '';
  }

  /** The stages whose agents were started. The state knows only of those that reported back. */
  agentRuns(): string[] {
    return this.tasks.filter(({ agent }) => agent).map(({ step }) => step.stage);
  }

  readonly #drive: Parameters<typeof run>[1] = ({ repo }, pipeline, command) => {
    const work = async (task: Task) => {
      this.tasks.push(task);
      const outcome = await outcomeOf(
        repo,
        task,
        this.results.shift() ?? 'ok',
        await this.#answers[task.step.stage]?.(task),
      );
      const spent = outcome.run && this.spend(task);
      if (!spent) return outcome;
      return {
        ...outcome,
        run: { ...outcome.run, seconds: spent.seconds, usage: { ...outcome.run.usage, cost_usd: spent.usd } },
      };
    };
    return runPipeline(pipeline, command, { prepare() {}, work }, new AbortController().signal);
  };

  /** The `post` step of a job that failed before it had a lease. */
  async cleanUp(event: WebhookEvent): Promise<void> {
    using job = openJob({ github: this.github, event, ...this.#defaults });
    await asProcess({ ...job.env, ...stepFiles(job.directory, 'post') }, () => cleanUp(undefined));
  }

  override async deliver(event: WebhookEvent, options: RunOptions = {}): Promise<ActionResult> {
    using job = openJob({ github: this.github, event, ...this.#defaults, ...options });
    const files = stepFiles(job.directory, 'main');
    const request = readEvent(job.env);
    const result = { runId: job.runId, signal: null, summary: '' };
    if (!request) return { ...result, exitCode: 0, log: '', outputs: { outcome: 'ignored' } };
    // `@actions/core` would write every job's summary to the first job's file.
    const ended = await asProcess({ ...job.env, ...files, GITHUB_STEP_SUMMARY: '' }, () => run(request, this.#drive));
    return { ...result, ...ended, outputs: readValues(files.GITHUB_OUTPUT) };
  }
}

export async function startInProcess({
  answers = {},
  results = [],
  run: defaults = {},
  ...setup
}: Omit<Setup, 'run'> & { answers?: Answers; results?: Result[]; run?: RunOptions } = {}): Promise<InProcessWorld> {
  const world = new InProcessWorld(await startWorld(setup), answers, defaults);
  world.results.push(...results);
  return world;
}
