import { duration } from '../util/display.ts';

/** How long the gateway waits for a vendor. */
export interface Timeouts {
  /** The delay before each retry, unless the vendor names one. */
  retryDelaysMs: readonly number[];
  /** The wait for the headers of a stream. */
  headersMs: number;
  /** The wait for the next byte. */
  silenceMs: number;
  /** The wait for the next content, in a stream that sends only keep-alives. */
  pingsMs: number;
}

/**
 * A model may think for minutes with no output, and giving up loses that work. docs/reference/costs.md states these.
 */
export const TIMEOUTS: Timeouts = {
  retryDelaysMs: [1000, 2000, 4000, 8000, 15_000, 30_000, 30_000, 30_000],
  headersMs: 5 * 60_000,
  silenceMs: 10 * 60_000,
  pingsMs: 20 * 60_000,
};

/** The gateway timed out waiting for the vendor. */
export class Stall extends Error {
  constructor(what: string, ms: number) {
    super(`it sent ${what} for ${duration(ms / 1000)}`);
  }
}
