// Keeps an App's tokens fresh for as long as a job runs.

import pLimit from 'p-limit';
import type { Clock } from '../util/clock.ts';
import { type Failure, failureOf, messageOf } from '../util/failure.ts';
import type { Log } from '../util/log.ts';
import type { Installation, TokenPurpose } from './app.ts';
import { failedReply } from './errors.ts';
import { createOctokit, withToken } from './octokit.ts';

const LIFETIME_MS = 60 * 60_000;
/** Renewing after 40 minutes leaves a token valid for longer than git's longest transfer. */
const RENEW_AFTER = 2 / 3;
const PAUSE_MS = 60_000;
/** For about this long, some of GitHub's servers may not know a new token. */
const NEW_MS = 5000;

interface Held {
  token: string;
  renewAt: number;
  expiresAt: number;
}

export interface TokenOptions {
  clock: Pick<Clock, 'now'>;
  log: Log;
  /** Called with each token before it is used. */
  onToken(token: string): void;
}

export class AppTokens {
  /** Why no token can be minted at present. */
  fault: Failure | null = null;
  /** The id of the App's bot user. Null until the first token is minted. */
  botId: number | null = null;
  readonly #installation: Installation;
  readonly #options: TokenOptions;
  readonly #held = new Map<TokenPurpose, Held>();
  readonly #inTurn = pLimit(1);
  #pausedUntil = 0;
  #newUntil = 0;

  constructor(installation: Installation, options: TokenOptions) {
    this.#installation = installation;
    this.#options = options;
  }

  /** Null if no token is available. Calls are queued, so that they share one renewal. */
  get(purpose: TokenPurpose = 'ordinary'): Promise<string | null> {
    return this.#inTurn(() => this.#current(purpose));
  }

  isNew(): boolean {
    return this.#now < this.#newUntil;
  }

  /** Waits for a renewal in progress, and mints no tokens afterwards. */
  async close(): Promise<void> {
    await this.#inTurn(() => undefined);
    this.#pausedUntil = Number.POSITIVE_INFINITY;
    this.#held.clear();
  }

  get #now(): number {
    return this.#options.clock.now().getTime();
  }

  async #current(purpose: TokenPurpose): Promise<string | null> {
    if (purpose === 'workflows' && !this.#installation.mayChangeWorkflows) return null;
    const isDue = this.#now >= Math.max(this.#held.get(purpose)?.renewAt ?? 0, this.#pausedUntil);
    const failure = isDue ? await this.#renew(purpose).then(() => null, failureOf) : this.fault;
    if (isDue && failure) {
      this.#options.log.warn(`The App got no new token. ${failure.reason}`);
      this.#pausedUntil = this.#now + PAUSE_MS;
    }
    const held = this.#held.get(purpose);
    const token = held && this.#now < held.expiresAt ? held.token : null;
    if (purpose === 'ordinary') this.fault = token ? null : (failure ?? this.fault);
    return token;
  }

  async #renew(purpose: TokenPurpose): Promise<void> {
    const asked = this.#now;
    const { token, expiresAt } = await this.#installation.mint(purpose);
    this.#options.onToken(token);
    this.#newUntil = this.#now + NEW_MS;
    this.botId = await this.#installation.botId(token);
    // The runner's clock may differ from GitHub's.
    const lifetime = expiresAt > asked ? Math.min(expiresAt - asked, LIFETIME_MS) : LIFETIME_MS;
    this.#held.set(purpose, { token, renewAt: asked + lifetime * RENEW_AFTER, expiresAt: asked + lifetime });
  }
}

/** Revokes an App's tokens, and returns those that may still work. */
export async function revoke(
  tokens: readonly string[],
  apiUrl: string,
  env: NodeJS.ProcessEnv,
  log: Log,
): Promise<string[]> {
  const left = await Promise.all(
    tokens.map(async (token) => {
      try {
        const octokit = createOctokit(withToken(token), apiUrl, env, log);
        await octokit.request('DELETE /installation/token', { request: { retries: 1 } });
      } catch (error) {
        // The token has expired, or a process revoked it and died before recording that.
        if (failedReply(error)?.status === 401) return [];
        log.warn(`A token of the App could not be revoked, and expires within the hour: ${messageOf(error)}`);
        return [token];
      }
      return [];
    }),
  );
  return left.flat();
}
