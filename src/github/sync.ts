// Changes to what GitHub already has are made in two rounds: every reconciler reads, and then every one writes.
// The client sends each round as one GraphQL request.
import type { ForgeCache } from '../machine/forge-cache.ts';
import type { View } from '../machine/view.ts';
import type { GitHub } from './client.ts';

/** One pass that brings GitHub in line with a view. */
export interface Sync {
  github: GitHub;
  view: View;
  cache: ForgeCache;
  /** The keys of what is new, and so is posted without first searching for an earlier copy. */
  fresh: readonly string[];
  report(what: string, error: unknown): void;
}

/** An edit must request its mutations before any `await`, which keeps them in the shared request and in order. */
export type Edit = () => Promise<void>;

export interface PlannedEdit {
  /** Null if nothing has to change. */
  edit: Promise<Edit | null>;
  onError(error: unknown): void;
}

export async function applyEdits(planned: readonly PlannedEdit[]): Promise<void> {
  const edits = await Promise.all(planned.map(({ edit, onError }) => edit.catch((error) => void onError(error))));
  await Promise.all(planned.map(({ onError }, index) => edits[index]?.().catch(onError)));
}
