// Changes to what GitHub already has are made in two rounds: every reconciler reads, and then every one writes.
// The client sends each round as one GraphQL request.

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
