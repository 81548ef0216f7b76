import { duration } from '../util/display.ts';

/** How long the gateway waits for a vendor. */
export interface Timeouts {
  /** Before each new try, where the vendor names no wait itself. */
  retryDelaysMs: readonly number[];
  /** For the headers of a stream. */
  headersMs: number;
  /** For the next byte. */
  silenceMs: number;
  /** For the next content, in a stream that sends only signs of life. */
  pingsMs: number;
}

/** docs/reference/costs.md states these. A model may think for minutes with nothing to show, and to give up loses that work. */
export const TIMEOUTS: Timeouts = {
  retryDelaysMs: [1000, 2000, 4000, 8000, 15_000, 30_000, 30_000, 30_000],
  headersMs: 5 * 60_000,
  silenceMs: 10 * 60_000,
  pingsMs: 20 * 60_000,
};

/** The gateway has given up waiting for the vendor. */
export class Stall extends Error {
  constructor(what: string, ms: number) {
    super(`it sent ${what} for ${duration(ms / 1000)}`);
  }
}
