import { messageOf } from '../util/failure.ts';
import type { Log } from '../util/log.ts';
import { createOctokit, withToken } from './octokit.ts';
import { failedReply } from './replies.ts';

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
