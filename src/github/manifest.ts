// The requests that create a GitHub App from a manifest. None of them needs a token.
import { z } from 'zod';
import { BatonError, messageOf } from '../util/failure.ts';
import type { Log } from '../util/log.ts';
import { APP_PERMISSIONS } from './app.ts';
import type { Connection } from './client.ts';
import { createOctokit } from './octokit.ts';

export type HostedRepository = Pick<Connection, 'serverUrl' | 'apiUrl' | 'owner' | 'repo'>;
export type OwnerKind = 'organisation' | 'user';

const MAX_NAME = 34;

const CreatedApp = z.object({
  id: z.int(),
  slug: z.string().regex(/^[\w-]+$/),
  html_url: z.url(),
  owner: z.object({ login: z.string().optional() }).nullish(),
  pem: z.string(),
});
export type CreatedApp = z.infer<typeof CreatedApp>;

/** Null if the address is not that of a repository's page. */
export function repositoryAt(page: string): HostedRepository | null {
  const { origin, hostname, pathname } = new URL(page);
  const [, owner, repo] = /^\/([\w.-]+)\/([\w.-]+)$/.exec(pathname) ?? [];
  if (!owner || !repo) return null;
  if (/^(ssh\.|www\.)?github\.com$/i.test(hostname))
    return { serverUrl: 'https://github.com', apiUrl: 'https://api.github.com', owner, repo };
  const apiUrl = hostname.endsWith('.ghe.com') ? `https://api.${hostname}` : `${origin}/api/v3`;
  return { serverUrl: origin, apiUrl, owner, repo };
}

/** The manifest has no `hook_attributes`, so the App gets no webhook. */
export function manifestFor({ serverUrl, owner, repo }: HostedRepository, redirectUrl: string): object {
  return {
    // The name has to be unique on the server. The person can change it before confirming.
    name: `baton-${owner}-${repo}`.slice(0, MAX_NAME),
    url: `${serverUrl}/${owner}/${repo}`,
    redirect_url: redirectUrl,
    public: false,
    default_permissions: APP_PERMISSIONS,
  };
}

/** Where a browser posts the manifest. A private App can be installed only on the account that owns it. */
export function formUrl({ serverUrl, owner }: HostedRepository, kind: OwnerKind, state: string): string {
  return `${serverUrl}${kind === 'organisation' ? `/organizations/${owner}` : ''}/settings/apps/new?state=${state}`;
}

async function request(apiUrl: string, route: string, params: Record<string, unknown>, log: Log): Promise<unknown> {
  const anonymous = (): { hook: unknown } => ({ hook: (send: (sent: object) => unknown, sent: object) => send(sent) });
  return (await createOctokit(anonymous, apiUrl, process.env, log).request(route, params)).data;
}

/** Whether the owner is an organisation or a user. Returns both if the server does not say, as in private mode. */
export async function ownerKinds({ apiUrl, owner }: HostedRepository, log: Log): Promise<OwnerKind[]> {
  try {
    const reply = await request(apiUrl, 'GET /users/{username}', { username: owner, request: { retries: 0 } }, log);
    return [z.object({ type: z.string() }).parse(reply).type === 'Organization' ? 'organisation' : 'user'];
  } catch {
    return ['organisation', 'user'];
  }
}

/** GitHub gives the private key once, for a code that is less than an hour old. */
export async function exchangeCode({ apiUrl }: HostedRepository, code: string, log: Log): Promise<CreatedApp> {
  try {
    return CreatedApp.parse(await request(apiUrl, 'POST /app-manifests/{code}/conversions', { code }, log));
  } catch (cause) {
    throw new BatonError(
      'github_setting',
      `GitHub did not hand over the App's key: ${messageOf(cause)}`,
      'Look under Settings > Developer settings > GitHub Apps. If the App is there, generate a private key on its page, or delete it. Otherwise run `baton init --app` again.',
      { cause },
    );
  }
}
