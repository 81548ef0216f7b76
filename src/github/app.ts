// A GitHub App's installation on the repository, and the tokens that it gives.
import { createPrivateKey } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { createAppAuth } from '@octokit/auth-app';
import { z } from 'zod';
import { BatonError, messageOf } from '../util/failure.ts';
import { codeSpan } from '../util/text.ts';
import type { Connection } from './client.ts';
import { explainError, failedReply, HOW_TO_GRANT_APP, isRateLimit } from './errors.ts';
import { createOctokit, waitMs, withToken } from './octokit.ts';

export interface AppCredentials {
  id: string;
  key: string;
}

/** `workflows` is only for a push that GitHub has refused without that permission. */
export type TokenPurpose = 'ordinary' | 'workflows';

export interface Installation {
  /** The login of the App's bot, such as `acme-baton[bot]`. */
  login: string;
  mayChangeWorkflows: boolean;
  mint(purpose: TokenPurpose): Promise<{ token: string; expiresAt: number }>;
  /** The id of the App's bot. It waits until GitHub knows a new token, which can take seconds. */
  botId(token: string): Promise<number>;
}

type Server = Pick<Connection, 'apiUrl' | 'owner' | 'repo' | 'log'> & { env: NodeJS.ProcessEnv };

const REQUIRED = { contents: 'write', issues: 'write', pull_requests: 'write', statuses: 'write' } as const;
const OPTIONAL = { actions: 'read', checks: 'read' } as const;
/** All permissions that Baton's ordinary token uses. */
export const APP_PERMISSIONS = { ...REQUIRED, ...OPTIONAL };
const UNKNOWN_TOKEN_RETRIES = 4;

const Installed = z.object({
  id: z.int(),
  app_slug: z.string(),
  permissions: z.record(z.string(), z.string()),
  suspended_at: z.string().nullish(),
});

const NEW_KEY = "Generate a private key in the App's settings, and store the whole `.pem` file as the secret.";

function fault(reason: string, remedy: string): BatonError {
  return new BatonError('github_setting', reason, remedy);
}

/** Rebuilds the PEM key, whose line breaks may have been lost or escaped in the secret. */
function privateKeyOf(given: string): string {
  const [, kind, body = ''] = /-----BEGIN ([A-Z ]+)-----(.*?)-----END/s.exec(given) ?? [];
  const base64 = body.replace(/\\[rn]|\s/g, '');
  try {
    const key = createPrivateKey(
      `-----BEGIN ${kind}-----\n${base64.replace(/.{1,64}/g, '$&\n')}-----END ${kind}-----\n`,
    );
    if (key.asymmetricKeyType === 'rsa') return key.export({ type: 'pkcs8', format: 'pem' }).toString();
  } catch {
    // OpenSSL's error message would not help the user, so the one below replaces it.
  }
  throw fault('The input `app-private-key` is not an RSA private key in PEM format.', NEW_KEY);
}

function appIdOf({ id, key }: AppCredentials): string | number {
  if (!id || !key) {
    const [given, empty] = id ? ['app-id', 'app-private-key'] : ['app-private-key', 'app-id'];
    throw fault(
      `The input \`${given}\` is set, and \`${empty}\` is empty.`,
      'Set both or neither, and check the names of the variable and the secret in the workflow.',
    );
  }
  if (/^[\w.]{1,64}$/.test(id)) return /^\d+$/.test(id) ? Number(id) : id;
  // The value is not quoted, because it may be the private key.
  throw fault('The input `app-id` is not the id of an App.', "Use the App ID or the Client ID of the App's settings.");
}

function explainRefusal(error: unknown, route: string, { owner, repo }: Server): unknown {
  const status = isRateLimit(error) ? null : failedReply(error)?.status;
  const said = codeSpan(messageOf(error).replace(/ - https?:\S+$/, ''));
  if (status === 401 || (status === 404 && /Integration not found/i.test(said))) {
    const reason = `GitHub does not accept \`app-private-key\` as a key of the App in \`app-id\`: ${said}.`;
    return fault(reason, `Check \`app-id\`. If the key was deleted or is another App's: ${NEW_KEY}`);
  }
  if (status === 404)
    return fault(
      `The App is not installed on \`${owner}/${repo}\`.`,
      "Press **Install App** in the App's settings, and choose this repository.",
    );
  if (status === 403 || status === 422)
    return fault(
      `GitHub gives the App no token: ${said}.`,
      "Check the App's installation in the repository's settings.",
    );
  return explainError(error, route);
}

function requirePermissions({ app_slug, permissions, suspended_at }: z.infer<typeof Installed>): void {
  const app = `The App ${codeSpan(app_slug)}`;
  if (suspended_at) throw fault(`${app} is suspended.`, 'Unsuspend it in the settings of its installation.');
  const missing = Object.keys(REQUIRED).filter((name) => permissions[name] !== 'write');
  if (missing.length === 0) return;
  throw fault(
    `${app} lacks ${missing.map((name) => `\`${name.replace('_', '-')}: write\``).join(', ')}.`,
    HOW_TO_GRANT_APP,
  );
}

async function botId({ apiUrl, env, log }: Server, username: string, token: string): Promise<number> {
  const octokit = createOctokit(withToken(token), apiUrl, env, log);
  for (let retry = 1; ; retry++) {
    try {
      return z.object({ id: z.int() }).parse((await octokit.request('GET /users/{username}', { username })).data).id;
    } catch (error) {
      if (failedReply(error)?.status !== 401 || retry > UNKNOWN_TOKEN_RETRIES) throw explainError(error, 'GET /users');
      await sleep(waitMs(retry));
    }
  }
}

/** Throws a BatonError that says what is wrong with the inputs or the installation. */
export async function findInstallation(credentials: AppCredentials, server: Server): Promise<Installation> {
  const { apiUrl, owner, repo, env, log } = server;
  const options = { appId: appIdOf(credentials), privateKey: privateKeyOf(credentials.key), log: { warn: log.info } };
  const octokit = createOctokit(({ request }) => createAppAuth({ ...options, request }), apiUrl, env, log);

  async function ask<T>(route: string, params: Record<string, unknown>, reply: z.ZodType<T>): Promise<T> {
    try {
      return reply.parse((await octokit.request(route, params)).data);
    } catch (error) {
      throw explainRefusal(error, route, server);
    }
  }

  const installed = await ask('GET /repos/{owner}/{repo}/installation', { owner, repo }, Installed);
  requirePermissions(installed);
  const optional = Object.entries(OPTIONAL).filter(([name]) => installed.permissions[name]);
  const permissions: Record<TokenPurpose, object> = {
    ordinary: { ...REQUIRED, ...Object.fromEntries(optional) },
    workflows: { contents: 'write', workflows: 'write' },
  };
  const login = `${installed.app_slug}[bot]`;
  return {
    login,
    mayChangeWorkflows: installed.permissions.workflows === 'write',
    async mint(purpose) {
      const { token, expires_at } = await ask(
        'POST /app/installations/{installation_id}/access_tokens',
        { installation_id: installed.id, repositories: [repo], permissions: permissions[purpose] },
        z.object({ token: z.string(), expires_at: z.string() }),
      );
      return { token, expiresAt: Date.parse(expires_at) };
    },
    botId: (token) => botId(server, login, token),
  };
}
