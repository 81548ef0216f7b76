import { TransferError } from '../git/remote.ts';
import type { Engine } from './engine.ts';

const PAUSE_MS = 3000;

/** How long to retry a fetch and a push. A push that fails while fetches work is less likely to be an outage. */
const GO_ON_MS = { read: 10 * 60_000, write: 45_000 };

/** Longer retries for the last push of a run that gives up, which may hold the only copy of paid work. */
export const SAVE_MS = { read: 10 * 60_000, write: 10 * 60_000 };

/** Repeats `action` while git cannot reach the remote, so that a short outage stops no pipeline and loses no work. */
export async function retryWhileUnreachable<T>(
  { clock, log }: Pick<Engine, 'clock' | 'log'>,
  action: () => Promise<T>,
  limits = GO_ON_MS,
): Promise<T> {
  for (const began = clock.now().getTime(); ; await clock.sleep(PAUSE_MS)) {
    try {
      return await action();
    } catch (error) {
      if (!(error instanceof TransferError) || clock.now().getTime() - began >= limits[error.verb]) throw error;
      log.info(`The repository cannot be reached. Trying again. ${error.message}`);
    }
  }
}
