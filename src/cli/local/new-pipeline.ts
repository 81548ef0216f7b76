import { GitStateStore, type Snapshot } from '../../store/state-store.ts';

/** Another terminal began a pipeline under this number first. */
export class NumberTaken extends Error {}

/**
 * The store for a new pipeline. It throws if another terminal has taken the number, so as not to replace that state.
 */
export class NewPipelineStore extends GitStateStore {
  #ownId: string | undefined;

  override async read(along?: string): Promise<Snapshot> {
    const snapshot = await super.read(along);
    if (snapshot.state && snapshot.state.id !== this.#ownId) throw new NumberTaken();
    return snapshot;
  }

  override write(...args: Parameters<GitStateStore['write']>): ReturnType<GitStateStore['write']> {
    const [, { steps }] = args;
    this.#ownId = steps.at(-1)?.state.id ?? this.#ownId;
    return super.write(...args);
  }
}
