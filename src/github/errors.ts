// Classifies and explains GitHub's failed replies, and rewrites those that Octokit's plugins would not recognise.
import { z } from 'zod';
import { BatonError, messageOf } from '../util/failure.ts';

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

const Response = z.object({ status: z.int(), headers: z.record(z.string(), z.coerce.string()) });

/** Octokit gives the status 500, and no response, to a request that got no answer. */
const Failed = z.object({ status: z.int(), response: Response.optional() });

const GraphqlError = z.object({
  type: z.string().optional(),
  message: z.string().optional(),
  path: z.array(z.unknown()).optional(),
});
type GraphqlError = z.infer<typeof GraphqlError>;
const GraphqlErrors = z.object({ errors: z.array(GraphqlError) });

/** A GraphQL request can fail in part. The reply has the fields that worked, and its errors' paths name the others. */
const PartialReply = Response.extend({ data: GraphqlErrors.extend({ data: z.record(z.string(), z.unknown()) }) });
type PartialReply = z.infer<typeof PartialReply>;

/** GitHub publishes no list of these types. Any other, such as `SERVICE_UNAVAILABLE`, is taken for an outage. */
const STATUS_OF_GRAPHQL_ERROR: Record<string, number> = {
  FORBIDDEN: 403,
  INSUFFICIENT_SCOPES: 403,
  NOT_FOUND: 404,
  MAX_NODE_LIMIT_EXCEEDED: 422,
  UNPROCESSABLE: 422,
  RATE_LIMIT: 429,
  RATE_LIMITED: 429,
};

const TOO_QUICKLY = /was submitted too quickly/;

const ANSWERS_WITH_TEXT = /^\/markdown$|\/logs$/;

/** GitHub's errors for a commit, branch or pull request that was created a moment ago. */
const LAGGING = /No commit found for SHA|No commits between|Could not resolve to a node|"field":"head"/;

/** The status and headers of a request that Octokit reports as failed; null for any other error. */
export function failedReply(error: unknown): z.infer<typeof Response> | null {
  const failed = Failed.safeParse(error).data;
  return failed ? { status: failed.status, headers: failed.response?.headers ?? {} } : null;
}

/** True for a server or network error, after which the request may or may not have taken effect. */
export function isOutage(error: unknown): boolean {
  return (failedReply(error)?.status ?? 0) >= 500;
}

export function isLagging(error: unknown): boolean {
  return [404, 422].includes(failedReply(error)?.status ?? 0) && LAGGING.test(messageOf(error));
}

export function isRateLimit(error: unknown): boolean {
  const reply = failedReply(error);
  const message = messageOf(error);
  if (reply?.status === 403) return 'retry-after' in reply.headers || /rate limit/i.test(message);
  return reply?.status === 429 || TOO_QUICKLY.test(message);
}

function statusOf({ type = '', message = '' }: GraphqlError): number {
  if (TOO_QUICKLY.test(message)) return 429;
  // An error with no type is about the request's text, unless it says that the server failed.
  return STATUS_OF_GRAPHQL_ERROR[type] ?? (type || message.startsWith('Something went wrong') ? 502 : 422);
}

/** A transient error causes a retry of the whole request, whichever field it is about. */
function isTransient(error: GraphqlError): boolean {
  return statusOf(error) >= 429;
}

function messageIn({ type = '', message = type }: GraphqlError): string {
  return message;
}

/** The reply to a failed GraphQL request, if each of its errors is about one field. */
export function partialReply(error: unknown): PartialReply | null {
  const reply = z.object({ response: PartialReply }).safeParse(error).data?.response;
  return reply?.data.errors.every(({ path }) => path?.length) ? reply : null;
}

/** The error of one field, in the form of Octokit's errors. */
export function fieldError(response: PartialReply, alias: string): Error | null {
  const error = response.data.errors.find(({ path }) => path?.[0] === alias);
  return error ? Object.assign(new Error(messageIn(error)), { status: statusOf(error), response }) : null;
}

/** Throws for two failures that come with the status of a success: a body that was cut off, and a GraphQL error. */
export function checkReply<Reply extends { status: number; data: unknown }>(
  response: Reply,
  request: { url: string },
): Reply {
  function failure(status: number, message: string): Error {
    return Object.assign(new Error(message), { status, request, response });
  }
  const { status, data } = response;
  if (status >= 300) throw failure(status, 'It has moved.');
  const isJson = status !== 204 && !ANSWERS_WITH_TEXT.test(request.url);
  if (isJson && typeof data !== 'object') throw failure(502, 'The reply was incomplete.');
  const errors = GraphqlErrors.safeParse(data).data?.errors ?? [];
  const error = errors.find(isTransient) ?? errors[0];
  if (error) throw failure(statusOf(error), messageIn(error));
  return response;
}

/** The throttling plugin waits only if no requests remain, or if the message names a "secondary rate" limit. */
export function withStandardLimit(error: unknown): unknown {
  if (!(error instanceof Error) || !isRateLimit(error)) return error;
  const headers = failedReply(error)?.headers ?? {};
  const isPrimary = headers['x-ratelimit-remaining'] === '0' && !('retry-after' in headers);
  if (!isPrimary && !/secondary rate/i.test(error.message)) error.message += ' (secondary rate limit)';
  return Object.assign(error, { status: 429 });
}
