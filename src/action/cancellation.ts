const controller = new AbortController();

/** Aborted when the runner cancels the job, which leaves about ten seconds to save the work. */
export const CANCELLED = controller.signal;

function abort(): void {
  controller.abort();
}

/** From now on, a cancellation aborts the signal and does not end the process. */
export function cancellation(): AbortSignal {
  for (const name of ['SIGINT', 'SIGTERM'] as const) process.off(name, abort).on(name, abort);
  return CANCELLED;
}
