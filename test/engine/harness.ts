// The real engine in this process. The test is its clock, its forge and its worker, so nothing waits for real time.

import { expect, vi } from 'vitest';
import { PipelineHandle } from '../../src/engine/pipeline-handle.ts';
import { type RunResult, runPipeline } from '../../src/engine/run.ts';
import { commitTree, treeOf, writeFiles } from '../../src/git/objects.ts';
import { knownBranch } from '../../src/git/remote.ts';
import { Command, type CommandName } from '../../src/machine/command.ts';
import { type Conversation, NO_CONVERSATION } from '../../src/machine/conversation.ts';
import type { Forge, PullReport } from '../../src/machine/forge.ts';
import type { Message } from '../../src/machine/message.ts';
import { awaitsOutcome, pendingSteps, runningTaskId } from '../../src/machine/queries.ts';
import type { Run } from '../../src/machine/records.ts';
import { replyKey } from '../../src/machine/replies.ts';
import { standingOf } from '../../src/machine/standing.ts';
import type { State } from '../../src/machine/state.ts';
import type { Outcome, Task, WorkOptions } from '../../src/machine/task.ts';
import { type View, view } from '../../src/machine/view.ts';
import type { Clock } from '../../src/util/clock.ts';
import type { Wording } from '../../src/util/wording.ts';
import { SILENT } from '../support/log.ts';
import { MemoryStore } from './memory-store.ts';
import { outcomeOf, type Result } from './outcomes.ts';
import type { TestProject } from './project.ts';

/** With `refused` the work is good and the remote refuses its push. With `pushed` a person pushes just before it ends. */
export const STEP_RESULTS = ['ok', 'rejected', 'error', 'fatal', 'question', 'refused', 'pushed'] as const;
export type StepResult = (typeof STEP_RESULTS)[number];

/** A task that a run has been given and has not reported on, whether or not that run still has the lease. */
interface Work {
  task: Task;
  options: WorkOptions;
  /** Resolves once the run has its next task, or has ended. */
  end(outcome: Outcome | Error): Promise<void>;
}

interface Delivery {
  command: Command;
  run: Run;
}

const ROUTE = 'author: Say something.\nfirst: Answer it.';

export class Harness {
  now = new Date('2030-01-01T00:00:00Z');
  /** These three replace the config's settings, unless they are null. */
  reviewers: string[] | null = ['first'];
  implementers: string[] | null = ['author'];
  reviewerOf: Record<string, string> | null = null;
  width = 1;
  hasQueue?: true;
  /** What the next command brings along. */
  said: Partial<Conversation> = {};
  /** Where a person has retargeted the pull request. */
  pullBase: string | null = null;
  /** The failed checks of the branch's tip. */
  failedChecks: string | null = '';
  /** What the forge reports of CI and of people's reviews. */
  pull: PullReport = {};
  store = new MemoryStore();
  readonly project: TestProject;
  readonly kind: State['subject']['kind'];
  working: Work[] = [];
  readonly deliveries: Delivery[] = [];
  /** Every task that a worker was given. */
  readonly tasks: Task[] = [];
  /** Every message that the forge delivered. */
  readonly messages: Message[] = [];
  /** The label of each view that `notify-url` was told of, without its prefix. */
  readonly announced: string[] = [];
  /** How the latest run to end did so. */
  result: RunResult | Error | null = null;
  onTask = (_task: Task): void => {};
  onOutcome = (_task: Task, _outcome: Outcome): void => {};
  readonly #replies = new Map<string, Wording>();
  #pullHead: string | null = null;
  #count = 0;

  constructor(project: TestProject, kind: State['subject']['kind'] = 'issue') {
    this.project = project;
    this.kind = kind;
  }

  /** The same pipeline at the same moment, with none of its runs. */
  copy(): Harness {
    const copy = Object.assign(new Harness(this.project, this.kind), { now: this.now, store: this.store.copy() });
    copy.#count = this.#count;
    copy.#pullHead = this.#pullHead;
    return copy;
  }

  get state(): State {
    const { state } = this.store.snapshot;
    if (!state) throw new Error('There is no pipeline yet.');
    return state;
  }

  get view(): View {
    return view(this.state, '');
  }

  /** The running stage, or else the label's name. */
  get place(): string {
    const { state } = this;
    return runningTaskId(state)
      ? pendingSteps(state.progress)[0].stage
      : standingOf(state).label.replace('pipeline:', '');
  }

  /** The work of the run that has the lease. */
  get current(): Work | undefined {
    return this.working.find(({ task }) => awaitsOutcome(this.store.snapshot.state, task.nonce));
  }

  wait(minutes: number): void {
    this.now = new Date(this.now.getTime() + minutes * 60_000);
  }

  /** Sleeping takes no real time. Only the watch on the lease passes a signal, and it never wakes up. */
  readonly #clock: Clock = {
    now: () => this.now,
    sleep: async (ms, signal) => {
      if (signal) await new Promise((_, reject) => signal.addEventListener('abort', reject));
      this.wait(ms / 60_000);
    },
  };

  readonly #forge: Forge = {
    sync: async ({ messages, pull }, { fresh = [] }) => {
      // GitHub would post such a message a second time.
      expect(this.messages.filter(({ kind, key }) => kind !== 'note' && fresh.includes(key))).toEqual([]);
      this.messages.push(...messages);
      for (const note of messages) if (note.kind === 'note') this.#replies.set(note.key, note.parts ?? note.text);
      const delivered = messages.map(({ key }) => key);
      return { forgeCache: {}, pullRequest: pull.wanted ? 2 : null, delivered, blocker: null, errors: [] };
    },
    reply: async (_thread, key, text) => void this.#replies.set(key, text),
    syncWithoutLease: async () => {},
    acknowledge: async () => {},
    conversation: async () => {
      const said = { ...NO_CONVERSATION, ...this.said };
      this.said = {};
      return said;
    },
    failedChecks: async () => this.failedChecks,
    inspectPull: async () => ({ base: this.pullBase ?? undefined, head: this.#pullHead ?? undefined, ...this.pull }),
    pullBase: async ({ baseBranch, pull }) => (pull.number === null ? null : (this.pullBase ?? baseBranch)),
    specCommentEdit: async () => null,
  };

  /** A person commits to the pipeline's branch, or to their own pull request. */
  async push(files: Record<string, string | Buffer> = {}): Promise<void> {
    const { repo } = this.project;
    const ref = `refs/heads/${this.store.snapshot.state?.branch.name}`;
    const parent =
      this.kind === 'issue' ? this.store.tips.get(ref) : (this.#pullHead ?? (await knownBranch(repo, 'main')));
    if (!parent) return;
    const tree = await writeFiles(repo, await treeOf(repo, parent), { 'notes.txt': `${++this.#count}\n`, ...files });
    const commit = await commitTree(repo, tree, [parent], 'Add a note');
    if (this.kind === 'issue') this.store.tips.set(ref, commit);
    else this.#pullHead = commit;
  }

  /** A new run brings a command. Resolves to Baton's reply if it is refused. */
  async send(name: CommandName, more: Partial<Command> = {}): Promise<Wording | null> {
    this.wait(1);
    if (this.kind === 'pull_request' && !this.#pullHead) await this.push();
    const id = String(++this.#count);
    const subject = {
      title: 'Add a greeting',
      text: '',
      pull: this.#pullHead && { head: this.#pullHead, base_branch: 'main' },
    };
    const given = { id, name, by: 'maintainer', at: this.now.toISOString(), thread: 1, subject, ...more };
    const command = Command.parse({
      ...((name === 'fix-ci' || name === 'update') && { commit: this.store.snapshot.state?.branch.head ?? undefined }),
      ...given,
      ...(name === 'relay' && { notes: ROUTE }),
      ...(name === 'ask' && { notes: 'Why?' }),
    });
    this.deliveries.push({ command, run: { id, attempt: 0, url: null } });
    await this.deliver(this.deliveries.at(-1));
    return this.#replies.get(replyKey(command)) ?? null;
  }

  /** The next attempt of a run. Resolves once it has a task, or has ended. */
  async deliver(delivery: Delivery): Promise<void> {
    delivery.run = { ...delivery.run, attempt: delivery.run.attempt + 1 };
    let pause = Promise.withResolvers<void>();
    const work = (task: Task, options: WorkOptions): Promise<Outcome> =>
      new Promise((resolve, reject) => {
        const end = (outcome: Outcome | Error): Promise<void> => {
          this.working = this.working.filter((other) => other.task !== task);
          pause = Promise.withResolvers();
          if (outcome instanceof Error) reject(outcome);
          else resolve(outcome);
          return pause.promise;
        };
        this.tasks.push(task);
        this.working.push({ task, options, end });
        Promise.try(this.onTask, task).then(pause.resolve, pause.reject);
      });
    const pipeline = this.#open(delivery.run);
    await pipeline.refresh();
    runPipeline(pipeline, delivery.command, { prepare() {}, work }, new AbortController().signal).then(
      (result) => {
        this.result = result;
        pause.resolve();
      },
      (error) => {
        this.result = error;
        if (error instanceof Crash) pause.resolve();
        else pause.reject(error);
      },
    );
    await pause.promise;
  }

  #open(run: Run): PipelineHandle {
    const { repo } = this.project;
    const { project } = this.project;
    const config = async () => {
      const loaded = await project.config();
      const review = { ...loaded.stages.review, agents: this.reviewers ?? loaded.stages.review.agents };
      const implement = { ...loaded.stages.implement, agents: this.implementers ?? loaded.stages.implement.agents };
      return {
        ...loaded,
        reviewer_of: this.reviewerOf ?? loaded.reviewer_of,
        stages: { ...loaded.stages, implement, review },
      };
    };
    return new PipelineHandle({
      ...{ repo, run, store: this.store, project: { ...project, config }, forge: this.#forge, clock: this.#clock },
      ...{ vendors: ['openai', ...this.project.vendors], secrets: [], log: SILENT, chains: true, width: this.width },
      hasQueue: this.hasQueue,
      announce: async ({ label }) => void this.announced.push(label.replace('pipeline:', '')),
    });
  }

  /** Ends a task, by default the running one. `more` is merged over its outcome. */
  async finish(result: StepResult = 'ok', work = this.current, more: Partial<Outcome> = {}): Promise<void> {
    this.wait(1);
    if (result === 'pushed') await this.push();
    if (result === 'refused') this.store.refusal = 'push declined due to repository rule violations';
    const plain: Result = result === 'pushed' || result === 'refused' ? 'ok' : result;
    const outcome = { ...(await outcomeOf(this.project.repo, work.task, plain)), ...more };
    this.onOutcome(work.task, outcome);
    const ending = work.end(outcome);
    // While other members of its group are at work, the run neither begins a task nor ends.
    const isLast = !work.task.group || !this.working.some(({ task }) => task.group === work.task.group);
    const isPublished = () =>
      this.state.history.some(({ task }) => task === work.task.nonce) || this.state.id !== work.task.pipeline_id;
    await (isLast ? ending : vi.waitUntil(isPublished, { interval: 1, timeout: 60_000 }));
    this.store.refusal = null;
  }

  /** The running agent is done, and its work is saved while the gate is still to come. */
  async checkpoint({ task, options } = this.current): Promise<void> {
    await options.checkpoint({ ...(await outcomeOf(this.project.repo, task, 'ok')), gate: null });
  }

  /** The run with the lease meets an error outside any stage. */
  async crash({ task: { group, nonce } } = this.current): Promise<void> {
    const members = this.working.filter(({ task }) => task.nonce === nonce || (group && task.group === group));
    await members.map((work) => work.end(new Crash('It broke.'))).at(-1);
  }

  /** Each word of the script is a command, or the result of the running step. */
  async play(script: string): Promise<this> {
    for (const word of script.split(' ')) {
      await (STEP_RESULTS.some((result) => result === word) ? this.finish(word) : this.send(word));
    }
    return this;
  }
}

class Crash extends Error {}
