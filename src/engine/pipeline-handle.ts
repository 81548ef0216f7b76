import { randomUUID } from 'node:crypto';
import { undeliverable } from '../desk/model/messages.ts';
import { fetchBranch, findBranch } from '../git/remote.ts';
import type { PullReport, SyncResult } from '../machine/forge.ts';
import { mainFlowOf } from '../machine/queries.ts';
import type { State } from '../machine/state.ts';
import type { Outcome, TaskGroup } from '../machine/task.ts';
import { type View, view } from '../machine/view.ts';
import { type Snapshot, stateRef } from '../store/state-store.ts';
import type { Failure } from '../util/failure.ts';
import { memo } from '../util/memo.ts';
import type { Engine } from './engine.ts';
import { refusedBranch, refusedState } from './push-refusals.ts';
import { Transaction } from './transaction.ts';

/**
 * Caches the forge's answers for each command. When many pipelines compete for the ledger, a transaction is repeated
 * several times from the same state, and asking again each time would use up the forge's rate limit.
 */
function withCachedForge(engine: Engine): Engine {
  const { forge } = engine;
  const pulls = new Map<string | null, PullReport>();
  return {
    ...engine,
    forge: {
      ...forge,
      conversation: memo(forge.conversation, (_view, command) => command.id),
      surroundings: forge.surroundings && memo(forge.surroundings, (number) => number),
      openThreads: forge.openThreads && memo(forge.openThreads),
      async inspectPull(view) {
        const report = pulls.get(view.head) ?? (await forge.inspectPull(view));
        // CI may end before the next try, and its event would find no verdict to update.
        if (!report.checks?.is_awaited) pulls.set(view.head, report);
        return report;
      },
      pullBase: memo(forge.pullBase, (view) => view.pull.number),
    },
  };
}

const SWAP_TRIES = 200;
const MAX_PAUSE_MS = 60_000;

export interface UpdateOptions {
  /** Start from what this run last saw. The swap still fails if the state has moved since. */
  cached?: boolean;
  /** The state to start from where there is none. */
  create?: () => Promise<State | null>;
}

/**
 * A random backoff after a conflict. All of a repository's pipelines compete for the ledger. The pause is a multiple of
 * the time that one try took, so it suits any speed of machine and network.
 */
function pauseMs(tries: number, tryMs: number): number {
  return Math.random() * Math.min(tryMs * Math.min(4 ** tries - 1, 16), MAX_PAUSE_MS);
}

/** The pipeline's id and its waiting messages' keys. */
function namesIn(state: State | null): string[] {
  return state ? [state.id, ...state.forge.outbox.map(({ key }) => key)] : [];
}

/** One run's access to one pipeline: the snapshot that the run last read, and `update` to change the state. */
export class PipelineHandle {
  readonly engine: Engine;
  leaseId: string = randomUUID();
  /** The remote as this run last saw it. */
  snapshot: Snapshot | null = null;
  /** What the forge last reported, until it is stored along with the next change. */
  lastSync: SyncResult | null = null;
  /** Whether the forge may differ from what the state says was shown. */
  repair = false;
  /** The pipeline id and message keys that this run has created since the last sync. See `SyncOptions`. */
  fresh: string[] = [];
  /** The command's acknowledgement, which is sent in parallel with the first sync. It never rejects. */
  acknowledging: Promise<void> | null = null;
  /** The errors of the last sync. */
  syncErrors: string[] = [];
  /** The outcomes of the running task, or of its members, to be kept if publishing breaks off. */
  outcomes: Outcome[] = [];
  /** Called with a group while it is being pushed, when another run may still win the push. */
  onGroupPlanned: ((group: TaskGroup) => void) | null = null;
  /** Called before the worker gets a group that this run has begun. It must not throw. */
  beforeWork: (() => Promise<void>) | null = null;

  constructor(engine: Engine) {
    this.engine = engine;
  }

  get state(): State | null {
    return this.snapshot?.state ?? null;
  }

  get view(): View | null {
    const { snapshot } = this;
    if (!snapshot?.state || !snapshot.commit) return null;
    const { state, commit, desk } = snapshot;
    return { ...view(state, commit), undeliverable: undeliverable(desk, state.id, this.engine.clock.now()) };
  }

  get hasLease(): boolean {
    return this.state?.coordination.lease?.nonce === this.leaseId;
  }

  /** With `project`, the default branch comes in the same fetch, for a run that is about to need it. */
  async refresh({ project = false } = {}): Promise<Snapshot> {
    this.snapshot = await this.engine.store.read(project ? this.engine.project.branch : undefined);
    return this.snapshot;
  }

  /**
   * Adds the branch of a person's pull request to the snapshot, for `/fix`. The store fetches only Baton's branches.
   */
  async #withPullBranch(snapshot: Snapshot): Promise<Snapshot> {
    const name = snapshot.state && mainFlowOf(snapshot.state).branch === 'theirs' && snapshot.state.branch.name;
    if (!name || snapshot.tips.has(`refs/heads/${name}`)) return snapshot;
    const tip = await findBranch(fetchBranch(this.engine.repo, name));
    return tip ? { ...snapshot, tips: new Map(snapshot.tips).set(`refs/heads/${name}`, tip) } : snapshot;
  }

  /**
   * Runs a transaction and pushes it, and repeats both while another run pushes first. Returns undefined if there is no
   * state to change.
   */
  async update<T>(edit: (tx: Transaction) => Promise<T>, options: UpdateOptions = {}): Promise<T | undefined> {
    let base = (options.cached && this.snapshot) || (await this.refresh());
    let branchRefusal: Failure | null = null;
    let engine = withCachedForge(this.engine);
    let began = performance.now();
    for (let tries = 0; tries < SWAP_TRIES; tries += 1) {
      const state = base.state ?? (await options.create?.());
      if (!state) return undefined;
      base = await this.#withPullBranch(base);
      const tx: Transaction = new Transaction(engine, base, state, this.leaseId, branchRefusal);
      if (this.lastSync) tx.apply({ type: 'synced', ...this.lastSync });
      const result = await edit(tx);
      const change = tx.finish();
      if (!change) return result;

      const written = await this.engine.store.write(base, change, () => tx.group && this.onGroupPlanned?.(tx.group));
      if (written.kind === 'written') {
        const known = namesIn(base.state);
        this.fresh.push(...namesIn(written.snapshot.state).filter((name) => !known.includes(name)));
        this.snapshot = written.snapshot;
        this.lastSync = null;
        return result;
      }
      if (written.kind === 'conflict') {
        await this.engine.clock.sleep(pauseMs(tries, performance.now() - began));
        began = performance.now();
        const { commit } = base;
        base = await this.refresh();
        if (base.commit !== commit) engine = withCachedForge(this.engine);
      } else if (change.branch && !branchRefusal) {
        branchRefusal = refusedBranch(
          change.branch.name,
          written.reason,
          !base.tips.has(`refs/heads/${change.branch.name}`),
        );
      } else {
        throw refusedState(stateRef(state.subject.number), written.reason);
      }
    }
    throw new Error(`The state changed under this run ${SWAP_TRIES} times in a row.`);
  }
}
