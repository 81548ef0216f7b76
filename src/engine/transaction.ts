import type { Files } from '../git/revisions.ts';
import type { StoredBase } from '../machine/bases.ts';
import type { Event } from '../machine/events.ts';
import type { Ledger } from '../machine/ledger.ts';
import type { OpenWork } from '../machine/open-work.ts';
import { activeAgents, pendingSteps, queuedOf } from '../machine/queries.ts';
import { withPipeline } from '../machine/queue.ts';
import { publicName } from '../machine/stages.ts';
import type { State } from '../machine/state.ts';
import type { TaskGroup } from '../machine/task.ts';
import { transition } from '../machine/transition.ts';
import type { StageContext } from '../stages/stage.ts';
import type { Change, Snapshot } from '../store/state-store.ts';
import type { Failure } from '../util/failure.ts';
import type { Wording } from '../util/wording.ts';
import type { Engine } from './engine.ts';
import { findOpenWork } from './open-work.ts';

/** Transitions and documents that are pushed together. After a conflict they are discarded and computed again. */
export class Transaction implements StageContext {
  readonly engine: Engine;
  readonly base: Snapshot;
  /** The nonce of the lease that this run holds, or hopes to. */
  readonly leaseId: string;
  /** Set if the remote refused the branch on this transaction's previous try. */
  readonly branchRefusal: Failure | null;
  state: State;
  ledger: Ledger | null;
  branch: Change['branch'] = null;
  /** Set if this transaction changes the results on base commits that the repository's pipelines share. */
  bases: Change['bases'];
  /** Set if the branch was begun on a newer commit of the base than the step started from. */
  movedBase: string | null = null;
  /** The group of tasks that this transaction begins. */
  group: TaskGroup | null = null;
  readonly #steps: Change['steps'] = [];
  readonly #written: Files = {};
  #unsaved: Files = {};
  #quiet: string | null = null;

  constructor(engine: Engine, base: Snapshot, state: State, leaseId: string, branchRefusal: Failure | null) {
    this.engine = engine;
    this.base = base;
    this.leaseId = leaseId;
    this.branchRefusal = branchRefusal;
    this.state = state;
    this.ledger = base.ledger;
  }

  get repo(): Engine['repo'] {
    return this.engine.repo;
  }

  get now(): Date {
    return this.engine.clock.now();
  }

  get hasLease(): boolean {
    return this.state.coordination.lease?.nonce === this.leaseId;
  }

  /** Whether anything has happened that people should be shown. */
  get isEventful(): boolean {
    return this.#steps.length > 0;
  }

  /**
   * Applies an event, and returns the refusal if any. `files` gives the documents to write if the event is accepted.
   */
  apply(event: Event, files?: (state: State) => Files): Wording | null {
    const before = this.state;
    const { state, refusal } = transition(before, event, { now: this.now, leaseId: this.leaseId });
    if (state === before) return refusal;
    this.state = state;
    if (!refusal) this.write(files?.(state) ?? {});
    const { subject, quiet } = auditSubject(event, before, state, refusal !== null);
    if (quiet) this.#quiet = subject;
    else this.#commit(subject);
    return refusal;
  }

  write(files: Files): void {
    for (const [path, content] of Object.entries(files)) {
      // Order matters where a directory is removed and then written to.
      for (const record of [this.#unsaved, this.#written]) {
        delete record[path];
        record[path] = content;
      }
    }
  }

  readonly bytes = async (path: string): Promise<Buffer | null> => {
    const content = this.#written[path];
    if (content === undefined) return this.engine.store.file(this.base, path);
    return content === null ? null : Buffer.from(content);
  };

  readonly document = async (path: string): Promise<string> => (await this.bytes(path))?.toString() ?? '';

  readonly openWork = (): Promise<OpenWork[]> => findOpenWork(this.repo, this.engine.forge, this.state);

  async paths(directory: string): Promise<string[]> {
    const stored = this.#written[directory] === null ? [] : await this.engine.store.paths(this.base, directory);
    return [...new Set([...stored, ...Object.keys(this.#written).filter((path) => path.startsWith(`${directory}/`))])];
  }

  async sharedBases(): Promise<StoredBase[]> {
    return this.bases ?? this.engine.store.bases(this.base);
  }

  /** The change to push, or null if there is none. */
  finish(): Change | null {
    if (this.engine.hasQueue) this.ledger = withPipeline(this.ledger, this.state, this.now);
    const unsaved = Object.keys(this.#unsaved).length > 0 || (this.ledger !== this.base.ledger && !this.isEventful);
    if (this.#quiet || unsaved) this.#commit(this.#quiet ?? 'Settle the accounts');
    return this.isEventful ? { steps: this.#steps, ledger: this.ledger, branch: this.branch, bases: this.bases } : null;
  }

  #commit(subject: string): void {
    this.#steps.push({ subject, state: this.state, files: this.#unsaved });
    this.#unsaved = {};
    this.#quiet = null;
  }
}

/** `member` picks one task of the running group. */
function stepOf(state: State, member?: string): string {
  const [step] = pendingSteps(state.progress);
  const one = state.coordination.lease?.members.find(({ task }) => task === member)?.agent;
  const agents = one ?? activeAgents(state).join(', ');
  return [step && publicName(step.stage), agents && `by ${agents}`].filter(Boolean).join(' ');
}

/** The subject of an event's commit in the audit trail. A `quiet` event is stored in the next event's commit. */
function auditSubject(
  event: Event,
  before: State,
  after: State,
  isRefused: boolean,
): { subject: string; quiet: boolean } {
  const loud = (subject: string): { subject: string; quiet: boolean } => ({
    subject: `${subject} (${after.progress.status})`,
    quiet: false,
  });
  const quiet = (subject: string): { subject: string; quiet: boolean } => ({ subject, quiet: true });
  switch (event.type) {
    case 'receive': {
      const subject = `${isRefused ? 'Refuse' : 'Receive'} ${event.command.name} from ${event.command.by}`;
      return before.progress.status === after.progress.status ? quiet(subject) : loud(subject);
    }
    case 'command':
      return loud(`${isRefused ? 'Refuse' : 'Apply'} ${event.command.name} from ${event.command.by}`);
    case 'queue': {
      const subject = `Queue for limits.${event.queued.limit}`;
      return queuedOf(before.progress)?.reason === event.queued.reason ? quiet(subject) : loud(subject);
    }
    case 'begin':
      return loud(`Begin ${stepOf(after)}`);
    case 'finish':
      return loud(
        `Finish ${stepOf(before, event.task)}: ${event.result.kind === 'failed' ? event.result.failure.code : event.result.kind}`,
      );
    case 'record':
      return loud(`Record the work of ${event.entry.agent}`);
    case 'stop':
      return loud(`Stop: ${event.failure.code}`);
    case 'outcomeSaved':
      return quiet('Store the outcome');
    case 'dropInbox':
      return quiet('Drop the waiting commands');
    case 'observe':
      return quiet(`Build on ${after.branch.head ?? after.branch.baseCommit}`);
    case 'look':
      return quiet(`Look at ${event.observed.commit}`);
    case 'plan':
      return quiet(`Plan ${stepOf(after)}`);
    case 'synced':
      return quiet('Note what was shown');
    case 'release':
      return quiet('Release the lease');
  }
}
