// Octokit, set up to wait out an outage or a rate limit.
import { GitHub, getUserAgentWithOrchestrationId } from '@actions/github/lib/utils';
import { retry } from '@octokit/plugin-retry';
import { type ThrottlingOptions, throttling } from '@octokit/plugin-throttling';
import type { EndpointOptions } from '@octokit/types';
import { fetchFor } from '../host/fetch.ts';
import { messageOf } from '../util/failure.ts';
import type { Log } from '../util/log.ts';
import { checkReply, isOutage, withStandardLimit } from './errors.ts';

export type Octokit = InstanceType<typeof GitHub>;

/** Octokit's `authStrategy`. Its hook runs for each attempt. */
type Authentication = (options: Pick<Octokit, 'request'>) => { hook: unknown };

const API_VERSION = '2022-11-28';

/** The waits grow from a quarter of a second to 16 seconds, and add up to 51. */
export const RETRIES = 8;
const FIRST_WAIT_MS = 250;
const CLIENT_ERRORS = Array.from({ length: 100 }, (_, index) => 400 + index);

/** After one request has used up its retries, other requests are not retried for this long. */
const NO_RETRIES_MS = 60_000;

/** Fifty pipelines at once queue for about five minutes under GitHub's limit on content. An idle lease lasts ten. */
const MAX_LIMITED_SECONDS = 480;
const MAX_LIMITED_RETRIES = 10;

/** The retry plugin's own formula, for the requests that it must not repeat. */
export function waitMs(retry: number): number {
  return retry ** 2 * FIRST_WAIT_MS;
}

/**
 * By default the throttling plugin sends a write every second and a comment every three, which would add about 40
 * seconds to a pipeline. A job makes some 10 writes, and GitHub allows 80 a minute, so this queue holds nothing back.
 */
const NO_SPACING = { key: () => ({ schedule: async () => undefined }) } as unknown as ThrottlingOptions['write'];

export function withToken(token: string | (() => Promise<string>)): Authentication {
  return () => ({
    async hook(send: Octokit['request'], request: EndpointOptions): Promise<unknown> {
      const authorization = `token ${typeof token === 'string' ? token : await token()}`;
      return send({ ...request, headers: { ...request.headers, authorization } });
    },
  });
}

export function createOctokit(authStrategy: Authentication, apiUrl: string, env: NodeJS.ProcessEnv, log: Log): Octokit {
  let noRetriesUntil = 0;
  let noWaitsUntil = 0;

  function waitsForLimit(seconds: number, _request: unknown, _octokit: unknown, retries: number): boolean {
    const isWithinLimit = retries < MAX_LIMITED_RETRIES && seconds * (retries + 1) <= MAX_LIMITED_SECONDS;
    const waits = isWithinLimit && Date.now() >= noWaitsUntil;
    if (waits) log.info(`Waiting ${seconds} s for GitHub's rate limit.`);
    else if (retries > 0) noWaitsUntil = Date.now() + NO_RETRIES_MS;
    return waits;
  }

  /** Registered before the other plugins, so it runs for each attempt. */
  function checkAttempts({ hook }: Pick<Octokit, 'hook'>): void {
    hook.wrap('request', async (send, request) => {
      try {
        return checkReply(await send(request), request);
      } catch (error) {
        if (isOutage(error)) log.info(`${request.method} ${request.url} failed: ${messageOf(error).slice(0, 200)}`);
        throw withStandardLimit(error);
      }
    });
  }

  /** Registered after the other plugins, so it runs once for each request. */
  function trackOutage({ hook }: Pick<Octokit, 'hook'>): void {
    hook.wrap('request', async (send, request) => {
      // The options are copied, because the plugins count retries on this object and requests would share it.
      request.request = { ...request.request, ...(Date.now() < noRetriesUntil && { retries: 0 }) };
      request.headers['x-github-api-version'] = API_VERSION;
      const isRetried = request.request.retries !== 0;
      try {
        const response = await send(request);
        noRetriesUntil = 0;
        return response;
      } catch (error) {
        if (isRetried && isOutage(error)) noRetriesUntil = Date.now() + NO_RETRIES_MS;
        throw error;
      }
    });
  }

  return new (GitHub.plugin(checkAttempts, throttling, retry, trackOutage))({
    authStrategy,
    baseUrl: apiUrl.replace(/\/$/, ''),
    userAgent: getUserAgentWithOrchestrationId('baton'),
    request: { fetch: fetchFor(apiUrl, env) },
    retry: { retries: RETRIES, retryAfterBaseValue: FIRST_WAIT_MS, doNotRetry: CLIENT_ERRORS },
    throttle: {
      write: NO_SPACING,
      notifications: NO_SPACING,
      onRateLimit: waitsForLimit,
      onSecondaryRateLimit: waitsForLimit,
    },
  });
}
