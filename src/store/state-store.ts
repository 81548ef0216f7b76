import { setImmediate } from 'node:timers/promises';
import { DESK_FILE, type Desk, deskRef, readableDesk } from '../desk/model/desk.ts';
import { listFiles, readBlobs, readFile } from '../git/objects.ts';
import { type Push, pushAtomically, type RefUpdate } from '../git/push.ts';
import { fetchObjects, fetchTips } from '../git/remote.ts';
import type { Repository } from '../git/repository.ts';
import { type Files, type Revision, writeRevisions } from '../git/revisions.ts';
import { BASES_FILE, BASES_REF, parseBases, type StoredBase } from '../machine/bases.ts';
import { encodeState, parseState } from '../machine/codec.ts';
import { STATE_FILE } from '../machine/documents.ts';
import { LEDGER_FILE, LEDGER_REF, type Ledger, parseLedger } from '../machine/ledger.ts';
import type { State } from '../machine/state.ts';
import { BatonError } from '../util/failure.ts';
import { formatBytes, LIMITS } from '../util/limits.ts';
import { redact } from '../util/redact.ts';
import { capitalisedHint, wording } from '../util/wording.ts';
import { DIGEST_REF } from './digest-store.ts';
import { ledgerUpdate } from './ledger-store.ts';

/** The remote as it was at one moment. */
export interface Snapshot {
  commit: string | null;
  state: State | null;
  ledger: Ledger | null;
  /** The desk is fetched with the state, but this store never writes it. */
  desk: Desk | null;
  /** The tips of the state, the ledger, the desk, the shared bases and this issue's branches, by full ref name. */
  tips: ReadonlyMap<string, string>;
}

export interface Change {
  /** Each step becomes one commit. Text files are redacted; binary files must already have been checked for secrets. */
  steps: { subject: string; state: State; files: Files }[];
  ledger: Ledger | null;
  branch: { name: string; commit: string } | null;
  /** Replaces the results on base commits that the repository's pipelines share. */
  bases?: StoredBase[] | undefined;
}

export type Written = { kind: 'written'; snapshot: Snapshot } | Exclude<Push, { kind: 'pushed' }>;

export function stateRef(number: number): string {
  return `refs/baton/${number}`;
}

/** Pipelines that `baton run` starts are numbered apart from GitHub's issues. */
export type Series = 'issue' | 'local';

export function branchName(number: number, generation: number, series: Series = 'issue'): string {
  return `pipeline/${series}-${number}${generation > 1 ? `-${generation}` : ''}`;
}

function toJson(value: unknown): string {
  return `${JSON.stringify(value, null, 2)}\n`;
}

/** One pipeline's state, its branch and the day's ledger, which move together or not at all. */
export interface StateStore {
  readonly number: number;
  readonly series: Series;
  /** `along` names another branch to fetch in the same round trips. */
  read(along?: string): Promise<Snapshot>;
  /** Reads only the state. Unlike {@link read}, this is safe while a worker uses the branch's history. */
  peek(): Promise<State | null>;
  file(snapshot: Snapshot, path: string): Promise<Buffer | null>;
  paths(snapshot: Snapshot, directory: string): Promise<string[]>;
  bases(snapshot: Snapshot): Promise<StoredBase[]>;
  /**
   * Compare-and-swap: nothing is written if any ref that the change moves is no longer as in `base`.
   * `meanwhile` is called once the push is under way, when this process has only to wait.
   */
  write(base: Snapshot, change: Change, meanwhile?: () => unknown): Promise<Written>;
}

export class GitStateStore implements StateStore {
  readonly number: number;
  readonly series: Series;
  /** Called with the ledger each time that it has been read or written. */
  onLedger = (_ledger: Ledger | null): void => {};
  readonly #repo: Repository;
  readonly #secrets: readonly string[];

  constructor(repo: Repository, number: number, secrets: readonly string[], series: Series = 'issue') {
    this.series = series;
    this.#repo = repo;
    this.number = number;
    this.#secrets = secrets;
  }

  async read(along?: string): Promise<Snapshot> {
    const ref = stateRef(this.number);
    const branch = `refs/heads/${branchName(this.number, 1, this.series)}`;
    const prefixes = [ref, LEDGER_REF, BASES_REF, DIGEST_REF, deskRef(this.number), branch];
    const tips = await fetchTips(this.#repo, prefixes, along);
    const [commit, ledgerCommit] = [tips.get(ref) ?? null, tips.get(LEDGER_REF)];
    const [state, ledger, desk] = await readBlobs(this.#repo, [
      `${commit}:${STATE_FILE}`,
      `${ledgerCommit}:${LEDGER_FILE}`,
      `${tips.get(deskRef(this.number))}:${DESK_FILE}`,
    ]);
    const snapshot = {
      commit,
      state: commit ? parseState(state?.toString() ?? '', ref) : null,
      ledger: ledgerCommit ? parseLedger(ledger?.toString() ?? '') : null,
      desk: readableDesk(desk),
      tips,
    };
    this.onLedger(snapshot.ledger);
    return snapshot;
  }

  async peek(): Promise<State | null> {
    const ref = stateRef(this.number);
    const commit = (await fetchTips(this.#repo, [ref])).get(ref);
    return commit ? parseState(String(await readFile(this.#repo, commit, STATE_FILE)), ref) : null;
  }

  async file(snapshot: Snapshot, path: string): Promise<Buffer | null> {
    return snapshot.commit ? readFile(this.#repo, snapshot.commit, path) : null;
  }

  async paths(snapshot: Snapshot, directory: string): Promise<string[]> {
    return snapshot.commit ? [...(await listFiles(this.#repo, snapshot.commit, [directory])).keys()] : [];
  }

  async bases({ tips }: Snapshot): Promise<StoredBase[]> {
    const commit = tips.get(BASES_REF);
    return commit ? parseBases(String(await readFile(this.#repo, commit, BASES_FILE))) : [];
  }

  /** The commit has no parent, so that the ref never holds more than its one file. */
  #writeBases(bases: StoredBase[]): Promise<string> {
    const files = { [BASES_FILE]: redact(JSON.stringify(bases), this.#secrets) };
    return writeRevisions(this.#repo, null, [{ message: "Share the gate's results on base commits", files }]);
  }

  #revision({ subject, state, files }: Change['steps'][number]): Revision {
    const json = toJson(encodeState(state));
    if (Buffer.byteLength(json) > LIMITS.stateBytes) {
      const reason = `The pipeline's state has outgrown the limit of ${formatBytes(LIMITS.stateBytes)}.`;
      throw new BatonError('bad_state', reason, wording`${capitalisedHint('start')} to start over.`);
    }
    const entries = Object.entries({ ...files, [STATE_FILE]: json }).map(([path, content]) => [
      path,
      typeof content === 'string' ? redact(content, this.#secrets) : content,
    ]);
    return { message: redact(subject, this.#secrets), files: Object.fromEntries(entries) };
  }

  async write(base: Snapshot, change: Change, meanwhile: () => unknown = () => undefined): Promise<Written> {
    const ref = stateRef(this.number);
    const update = (name: string, commit: string): RefUpdate => ({
      ref: name,
      expected: base.tips.get(name) ?? null,
      commit,
    });
    const revisions = change.steps.map((step) => this.#revision(step));
    const [commit, ledger] = await Promise.all([
      writeRevisions(this.#repo, base.commit, revisions),
      change.ledger && change.ledger !== base.ledger
        ? ledgerUpdate(this.#repo, base.tips.get(LEDGER_REF) ?? null, change.ledger, `Account for ${ref}`)
        : null,
    ]);
    const updates: [RefUpdate, ...RefUpdate[]] = [update(ref, commit)];
    if (ledger) updates.push(ledger);
    if (change.bases) updates.push(update(BASES_REF, await this.#writeBases(change.bases)));
    if (change.branch) updates.push(update(`refs/heads/${change.branch.name}`, change.branch.commit));

    const [push] = await Promise.all([pushAtomically(this.#repo, updates), setImmediate().then(meanwhile)]);
    // The shared bases only save time, so a remote that refuses them must not stop the pipeline.
    if (push.kind === 'refused' && change.bases) return this.write(base, { ...change, bases: undefined });
    if (push.kind !== 'pushed') return push;
    if (ledger) this.onLedger(change.ledger);
    const tips = new Map([...base.tips, ...updates.map((moved): [string, string] => [moved.ref, moved.commit])]);
    const last = change.steps.at(-1)?.state;
    const state = last ? parseState(redact(JSON.stringify(encodeState(last)), this.#secrets), ref) : base.state;
    return { kind: 'written', snapshot: { commit, state, ledger: change.ledger, desk: base.desk, tips } };
  }
}

export interface TrailEntry {
  commit: string;
  at: string;
  subject: string;
}

/** A state's audit trail, oldest first. */
export async function readTrail(repo: Repository, tip: string): Promise<TrailEntry[]> {
  await fetchObjects(repo, ['--no-tags', '--depth=1000000'], [tip]);
  const log = await repo.text(['log', '--reverse', '--format=%H %ct %s', tip]);
  return log.split('\n').map((line) => {
    const [commit = '', seconds, ...subject] = line.split(' ');
    return { commit, at: new Date(Number(seconds) * 1000).toISOString(), subject: subject.join(' ') };
  });
}
