// A remote that lives in memory. It keeps the state as stored text, and swaps it under the same conditions as git does.
import { TransferError } from '../../src/git/remote.ts';
import type { StoredBase } from '../../src/machine/bases.ts';
import { encodeState, parseState } from '../../src/machine/codec.ts';
import { STATE_FILE } from '../../src/machine/documents.ts';
import { LEDGER_REF, type Ledger } from '../../src/machine/ledger.ts';
import type { Change, Snapshot, StateStore, Written } from '../../src/store/state-store.ts';

const REF = 'refs/baton/1';
type Tree = ReadonlyMap<string, Buffer>;

export class MemoryStore implements StateStore {
  readonly number = 1;
  readonly series = 'issue';
  tips = new Map<string, string>();
  /** What the remote answers to the next push of a branch, in place of taking it. */
  refusal: string | null = null;
  /** Push protection refuses a state whose documents hold this text. */
  protectedText: string | null = null;
  isAway = (): boolean => false;
  /** Sees each commit of the state. */
  onCommit = (_step: Change['steps'][number]): void => {};
  sharedBases: StoredBase[] = [];
  #trees: Tree[] = [];
  #ledger: Ledger | null = null;

  copy(): MemoryStore {
    const copy = new MemoryStore();
    copy.tips = new Map(this.tips);
    copy.sharedBases = this.sharedBases;
    copy.#trees = [...this.#trees];
    copy.#ledger = this.#ledger;
    return copy;
  }

  #tree(commit: string | null | undefined): Tree {
    return this.#trees[Number(commit)] ?? new Map();
  }

  document(name: string): string | undefined {
    return this.#tree(this.tips.get(REF)).get(name)?.toString();
  }

  get snapshot(): Snapshot {
    const text = this.document(STATE_FILE);
    const state = text ? parseState(text, REF) : null;
    return { commit: this.tips.get(REF) ?? null, state, ledger: this.#ledger, desk: null, tips: new Map(this.tips) };
  }

  /** Commits documents, as a person with write access could. */
  commit(files: Change['steps'][number]['files']): void {
    const tree = new Map(this.#tree(this.tips.get(REF)));
    for (const [path, content] of Object.entries(files)) {
      for (const known of tree.keys()) if (known === path || known.startsWith(`${path}/`)) tree.delete(known);
      if (content !== null) tree.set(path, Buffer.from(content));
    }
    this.tips.set(REF, String(this.#trees.push(tree) - 1));
  }

  #connect(): void {
    if (this.isAway()) throw new TransferError('The remote answered 503.', 'read');
  }

  async read(): Promise<Snapshot> {
    this.#connect();
    return this.snapshot;
  }

  async peek() {
    return (await this.read()).state;
  }

  async file({ commit }: Snapshot, path: string) {
    return commit === null ? null : (this.#tree(commit).get(path) ?? null);
  }

  async paths({ commit }: Snapshot, directory: string) {
    return commit === null ? [] : [...this.#tree(commit).keys()].filter((path) => path.startsWith(`${directory}/`));
  }

  async bases() {
    return this.sharedBases;
  }

  async write(base: Snapshot, { steps, ledger, branch, bases }: Change): Promise<Written> {
    this.#connect();
    const movesLedger = ledger !== base.ledger;
    const refs = [REF, ...(movesLedger ? [LEDGER_REF] : []), ...(branch ? [`refs/heads/${branch.name}`] : [])];
    if (refs.some((ref) => base.tips.get(ref) !== this.tips.get(ref))) return { kind: 'conflict' };
    if (branch && this.refusal) {
      const reason = this.refusal;
      this.refusal = null;
      return { kind: 'refused', reason };
    }
    const { protectedText } = this;
    const contents = steps.flatMap(({ files }) => Object.values(files));
    if (protectedText && contents.some((content) => String(content).includes(protectedText)))
      return { kind: 'refused', reason: 'GH013: Push cannot contain secrets' };
    for (const step of steps) {
      this.commit({ ...step.files, [STATE_FILE]: JSON.stringify(encodeState(step.state)) });
      this.onCommit(step);
    }
    this.sharedBases = bases ?? this.sharedBases;
    if (branch) this.tips.set(`refs/heads/${branch.name}`, branch.commit);
    if (movesLedger) this.tips.set(LEDGER_REF, String(this.#trees.length));
    this.#ledger = ledger;
    // Like git's store, the writer learns only of the refs that it moved.
    const tips = new Map([...base.tips, ...refs.map((ref) => [ref, this.tips.get(ref) ?? ''] as const)]);
    return { kind: 'written', snapshot: { ...this.snapshot, tips } };
  }
}
