// Runs the jobs of .github/workflows/stages.yml as GitHub would: each with its own token, keys and directory.
import { cpSync, existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parse } from 'yaml';
import type { ActionOptions, ActionResult, RunningAction } from './runner.ts';

type StartJob = (options: ActionOptions) => RunningAction;
type Values = Record<string, string>;
type Overrides = Pick<ActionOptions, 'inputs' | 'runId' | 'attempt'>;

const FOR_WORK = /-(api-key|base-url|workspace-id|keys)$/;

/** GitHub skips a job after a failure of one that it needs, unless its `if:` has such a status function. */
function runsAfterFailure(job: string): boolean {
  const { jobs } = parse(readFileSync(join(import.meta.dirname, '../../.github/workflows/stages.yml'), 'utf8'));
  return /always\(\)|!cancelled\(\)/.test(jobs[job].if);
}

function pick(inputs: Values, wanted: (name: string) => boolean): Values {
  return Object.fromEntries(Object.entries(inputs).filter(([name]) => wanted(name)));
}

/** One workflow run, job by job. A job may be run again, as in a re-run. */
export class StageRun implements Disposable {
  readonly #root = mkdtempSync(join(tmpdir(), 'baton-artifacts-'));
  /** The artifacts, as they lie between two jobs. */
  readonly taskFile = join(this.#root, 'task.json');
  readonly outcomeFile = join(this.#root, 'outcome.json');
  claimed: Values = {};
  digest = '';
  #hasClaimFailed = false;
  readonly #needs: Record<string, { outputs: Values }> = {};
  readonly #options: ActionOptions;
  readonly #startJob: StartJob;

  constructor(options: ActionOptions, startJob: StartJob) {
    this.#options = { ...options };
    this.#startJob = startJob;
  }

  claim(overrides: Overrides = {}): RunningAction {
    return this.#start('claim', { inputs: this.#control() }, overrides, ({ outputs, exitCode }, exchange) => {
      this.claimed = outputs;
      this.#hasClaimFailed = exitCode !== 0;
      if (outputs.ticket) cpSync(join(exchange, 'task.json'), this.taskFile);
    });
  }

  work(overrides: Overrides = {}): RunningAction {
    const inputs = pick(this.#options.inputs ?? {}, (name) => name.startsWith(`${this.claimed.vendor}-`));
    const job = { inputs, permissions: { contents: 'read' }, download: 'task.json' } as const;
    return this.#start('work', job, overrides, ({ outputs, post }, exchange) => {
      // A runner that died hands nothing on.
      this.digest = (post && outputs.digest) || '';
      if (this.digest) cpSync(join(exchange, 'outcome.json'), this.outcomeFile);
    });
  }

  /** As the matrix of stages.yml runs it. `work` and `publish` are of a copied workflow that has none. */
  members(): RunningAction[] {
    const started = Object.entries<number[]>(JSON.parse(this.claimed.members ?? '{}')).filter(
      ([vendor]) => !this.#hasClaimFailed || runsAfterFailure(`work-${vendor}`),
    );
    return started.flatMap(([vendor, members]) =>
      members.map((member) => {
        const keys = pick(this.#options.inputs ?? {}, (name) => name.startsWith(`${vendor}-`));
        const job = {
          inputs: { ...keys, member: String(member) },
          permissions: { contents: 'read' },
          download: 'task.json',
          salvages: true,
        } as const;
        return this.#start('work', job, {}, ({ outputs: { digest }, post }, exchange) => {
          if (!post || !digest) return;
          const outputs = { ...this.#needs[`work-${vendor}`]?.outputs, [`digest-${member}`]: digest };
          this.#needs[`work-${vendor}`] = { outputs };
          cpSync(join(exchange, `outcome-${digest}.json`), join(this.#root, 'outcomes', `outcome-${digest}.json`));
        });
      }),
    );
  }

  publishMembers({ attempt }: Overrides = {}): RunningAction {
    const inputs = { ...this.#control(), ticket: this.claimed.ticket ?? '', needs: JSON.stringify(this.#needs) };
    return this.#start('publish', { inputs }, { attempt, inputs: { exchange: join(this.#root, 'outcomes') } });
  }

  publish(overrides: Overrides = {}): RunningAction {
    const inputs = { ...this.#control(), ticket: this.claimed.ticket ?? '', digest: this.digest };
    return this.#start('publish', { inputs, download: 'outcome.json' }, overrides);
  }

  #control(): Values {
    const { inputs = {} } = this.#options;
    const vendors = Object.keys(inputs).flatMap((name) => (inputs[name] && /^(.+)-api-key$/.exec(name)?.[1]) || []);
    return { vendors: vendors.join(', '), ...pick(inputs, (name) => !FOR_WORK.test(name)) };
  }

  #start(
    step: string,
    { download, ...job }: Pick<ActionOptions, 'inputs' | 'permissions' | 'salvages'> & { download?: string },
    overrides: Overrides,
    upload?: (result: ActionResult, exchange: string) => void,
  ): RunningAction {
    const exchange = mkdtempSync(join(this.#root, 'exchange-'));
    if (download && existsSync(join(this.#root, download)))
      cpSync(join(this.#root, download), join(exchange, download));
    const inputs = { ...job.inputs, step, exchange, ...overrides.inputs };
    const running = this.#startJob({ ...this.#options, ...job, ...overrides, job: step, inputs });
    this.#options.runId ??= running.runId;
    running.done = running.done.then((result) => {
      upload?.(result, exchange);
      return result;
    });
    return running;
  }

  [Symbol.dispose](): void {
    rmSync(this.#root, { recursive: true, force: true });
  }
}

/**
 * Delivers an event, and every dispatch that follows from it. Signals go to the newest job.
 * The result is that of the last job that could write, with the logs of all.
 */
export function startSplit(options: ActionOptions, startJob: StartJob): RunningAction {
  const jobs: RunningAction[] = [];
  const newest = (): RunningAction => jobs.at(-1) as RunningAction;

  /** A job that dispatches waits for the run that it asked for, so that one starts beside it. */
  async function control(start: (attempt?: number) => RunningAction, attempt?: number): Promise<ActionResult> {
    const job = start(attempt);
    jobs.push(job);
    const following: Promise<ActionResult>[] = [];
    while (await Promise.race([job.done.then(() => false), sleep(25, true)])) {
      const event = options.github.dispatches.shift();
      if (event) following.push(deliver({ ...options, event, runId: undefined, attempt: 1 }));
    }
    const results = await Promise.all([job.done, ...following]);
    if (options.beforeRerun && results[0].signal === 'SIGKILL') {
      options.beforeRerun(results[0]);
      return control(start, (attempt ?? 1) + 1);
    }
    return results.findLast(({ outputs }) => outputs.outcome !== 'queued' && outputs.outcome !== 'ignored') ?? job.done;
  }

  async function deliver(run: ActionOptions): Promise<ActionResult> {
    using stage = new StageRun(run, startJob);
    const claimed = await control((attempt) => stage.claim({ attempt, inputs: { matrix: 'true' } }), run.attempt);
    if (!stage.claimed.ticket) return claimed;
    const members = stage.members();
    jobs.push(...members);
    await Promise.all(members.map(({ done }) => done));
    return await control((attempt) => stage.publishMembers({ attempt }), run.attempt);
  }

  const done = deliver(options).then(async (last) => {
    const all = await Promise.all(jobs.map((job) => job.done));
    return { ...last, runId, log: all.map(({ log }) => log).join('') };
  });
  const { runId } = newest();
  return {
    runId,
    done,
    get pid() {
      return newest().pid;
    },
    get stdout() {
      return jobs.map((job) => job.stdout).join('');
    },
    kill: (signal) => newest().kill(signal),
    cancel: () => newest().cancel(),
    die: () => newest().die(),
  };
}
