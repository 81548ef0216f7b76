import { z } from 'zod';
import { BatonError, messageOf } from '../util/failure.ts';
import { failedReply, isOutage, isRateLimit } from './replies.ts';

/** GitHub refused a request. */
export class GitHubError extends Error {
  readonly status: number;

  constructor(status: number, message: string, options?: ErrorOptions) {
    super(message, options);
    this.status = status;
  }
}

export function isGitHubError(error: unknown, ...statuses: number[]): error is GitHubError {
  return error instanceof GitHubError && statuses.includes(error.status);
}

/** True if the resource never existed, was deleted, or was moved to another repository. */
export function isGone(error: unknown): boolean {
  return isGitHubError(error, 301, 404, 410);
}

/** A `catch` handler for callers to which a missing resource is not an error. */
export function nullIfGone(error: unknown): null {
  if (isGone(error)) return null;
  throw error;
}

/** The permission that a route needs, for replies that do not name it. The first match wins. */
const PERMISSIONS: [RegExp, string][] = [
  [/\/dispatches$|\/git\//, 'contents'],
  [/\/actions\//, 'actions'],
  [/\/status(es)?\b/, 'statuses'],
  [/\/check-runs\b/, 'checks'],
  [/\/pulls\b/, 'pull-requests'],
  [/\/(issues|labels)\b/, 'issues'],
];

export const HOW_TO_GRANT_APP =
  "Add that under **Permissions & events** in the App's settings, then accept the change on its installation.";
const HOW_TO_GRANT =
  "Add it under `permissions:` in Baton's workflow, or grant it to the token given as `github-token`.";

/** The error to throw once a request's retries are used up. `needs` is its permission, if the route does not tell. */
export function explainError(error: unknown, route: string, needs?: string, isApp = false): unknown {
  const options = { cause: error };
  if (error instanceof z.ZodError) {
    const field = error.issues[0]?.path.filter((key) => typeof key === 'string').join('.');
    const problem = field ? `has no usable \`${field}\`` : 'is not of the kind that Baton expects';
    return new Error(`GitHub's reply to ${route} ${problem}.`, options);
  }
  const reply = failedReply(error);
  // An error from the look-up inside `create` has been explained already.
  if (!reply || error instanceof GitHubError) return error;
  // A gateway's error is a whole page of HTML.
  const message =
    messageOf(error)
      .replace(/^\s*<.*/s, '')
      .slice(0, 1000) || `HTTP ${reply.status}`;
  if (isOutage(error)) return new Error(`GitHub keeps failing on ${route}: ${message}`, options);
  if (isRateLimit(error)) return new Error(`GitHub's rate limit holds up ${route}: ${message}`, options);
  if (reply.status === 403 && /Resource not accessible by/i.test(message)) {
    const reason = `GitHub refused Baton's token, which lacks ${permissionsOf(route, reply.headers, needs)}.`;
    return new BatonError('github_setting', reason, isApp ? HOW_TO_GRANT_APP : HOW_TO_GRANT, options);
  }
  return new GitHubError(reply.status, `GitHub refused ${route}: ${message}`, options);
}

function permissionsOf(route: string, headers: Record<string, string>, needs?: string): string {
  const accepted = headers['x-accepted-github-permissions']?.match(/\w+(?==)/g);
  const known = needs ?? PERMISSIONS.find(([pattern]) => pattern.test(route))?.[1];
  // Asks for `write` even after a refused read, because Baton would need it next.
  const spell = (name: string): string =>
    `\`${name.replaceAll('_', '-')}: ${['checks', 'actions'].includes(name) ? 'read' : 'write'}\``;
  // GraphQL's reply names no permission. Changing a pull request's draft state needs both of these.
  const names = accepted ?? (known ? [known] : ['contents', 'pull-requests']);
  return [...new Set(names)].map(spell).join(' or ');
}
