// A GitHub App: its JWT, its installation and the tokens that it gives.
import { generateKeyPairSync, randomBytes, verify } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { type Json, type Model, type Permissions, Refusal, type Token, timestamp } from './model.ts';
import { type Handler, ok } from './request.ts';
import type { Ruleset } from './rulesets.ts';
import { profileJson, userJson } from './shapes.ts';

export type App = {
  id: number;
  clientId: string;
  slug: string;
  publicKey: string;
  isInstalled: boolean;
  isSuspended: boolean;
  permissions: Permissions;
  tokenSeconds: number;
};

/** Plain data, which `Model.copy` clones. */
export type Apps = {
  app: App;
  rulesets: Ruleset[];
  /** As on an Enterprise Server without web commit signing. */
  signsNothing: boolean;
  /** The commits that GitHub has signed. */
  signed: string[];
  /** Apps that a person has confirmed, by the code that is still to be exchanged. */
  confirmed: Record<string, { name: string; owner: string; permissions: Permissions }>;
  /** The repository's owner is a person, and not an organisation. */
  isPersonal: boolean;
  /** As on an Enterprise Server in private mode, nothing can be read without a token. */
  isPrivateMode: boolean;
};

const INSTALLATION = 4711;
const AS_APP = /^\/(repos\/[^/]+\/[^/]+\/installation|app\/installations\/[^/]+\/access_tokens)$/;
let keys: { publicKey: string; privateKey: string } | undefined;

/** Returns the action's inputs. The key is PKCS #1, as GitHub hands it out. */
export function installApp(model: Model, changes: Partial<App> = {}): { 'app-id': string; 'app-private-key': string } {
  keys ??= generateKeyPairSync('rsa', {
    modulusLength: 2048,
    publicKeyEncoding: { type: 'spki', format: 'pem' },
    privateKeyEncoding: { type: 'pkcs1', format: 'pem' },
  });
  const app: App = {
    id: 123_456,
    clientId: 'Iv23liExample',
    slug: 'acme-baton',
    publicKey: keys.publicKey,
    isInstalled: true,
    isSuspended: false,
    permissions: { contents: 'write', issues: 'write', 'pull-requests': 'write', statuses: 'write' },
    tokenSeconds: 3600,
    ...changes,
  };
  model.apps.app = app;
  model.setUser(`${app.slug}[bot]`, 'none');
  return { 'app-id': String(app.id), 'app-private-key': keys.privateKey };
}

/** The App's tokens that still work. */
export function liveTokens(model: Model): string[] {
  return [...model.tokens].filter(([, { user }]) => user.login === `${model.apps.app?.slug}[bot]`).map(([key]) => key);
}

function checkJwt(app: App | undefined, authorization: string): App {
  const [, header, claims = '', signature = ''] = /^bearer ([\w-]+)\.([\w-]+)\.([\w-]+)$/i.exec(authorization) ?? [];
  const undecoded = new Refusal(401, 'A JSON web token could not be decoded');
  if (!header) throw undecoded;
  const { iss, iat, exp } = JSON.parse(String(Buffer.from(claims, 'base64url')));
  if (!app || (iss !== app.id && iss !== app.clientId)) throw new Refusal(404, 'Integration not found');
  if (!verify('sha256', Buffer.from(`${header}.${claims}`), app.publicKey, Buffer.from(signature, 'base64url')))
    throw undecoded;
  const now = Date.now() / 1000;
  if (!(iat <= now && exp > now && exp <= now + 600))
    throw new Refusal(401, "'Expiration time' claim ('exp') is too far in the future");
  return app;
}

/** Who calls a route that takes only an App's JWT; undefined for any other route. */
export function callerAsApp(model: Model, request: IncomingMessage, url: URL): Token | undefined {
  if (!AS_APP.test(model.apiPath(url))) return undefined;
  const { slug } = checkJwt(model.apps.app, request.headers.authorization ?? '');
  return { user: model.user(`${slug}[bot]`), permissions: {} };
}

function installed({ apps: { app } }: Model): App {
  if (!app?.isInstalled) throw new Refusal(404, 'Not Found');
  return app;
}

export function respelt(permissions: object, from: string, to: string): Json {
  return Object.fromEntries(Object.entries(permissions).map(([name, level]) => [name.replace(from, to), level]));
}

const getInstallation: Handler = ({ model }) => {
  const app = installed(model);
  const owner = model.user(model.owner);
  return ok({
    id: INSTALLATION,
    app_id: app.id,
    app_slug: app.slug,
    // The description wants the fields of a user and of an enterprise at once.
    account: { ...userJson(model, owner), name: owner.login, slug: owner.login, created_at: null, updated_at: null },
    target_id: owner.id,
    target_type: 'Organization',
    repository_selection: 'all',
    access_tokens_url: `${model.apiUrl}/app/installations/${INSTALLATION}/access_tokens`,
    repositories_url: `${model.apiUrl}/installation/repositories`,
    html_url: `${model.serverUrl}/settings/installations/${INSTALLATION}`,
    permissions: { ...respelt(app.permissions, '-', '_'), metadata: 'read' },
    events: [],
    single_file_name: null,
    created_at: model.createdAt,
    updated_at: model.createdAt,
    suspended_by: null,
    suspended_at: app.isSuspended ? model.createdAt : null,
  });
};

const mint: Handler = ({ model, token: { user }, params, body }) => {
  const app = installed(model);
  if (Number(params.installation_id) !== INSTALLATION) throw new Refusal(404, 'Not Found');
  if (app.isSuspended) throw new Refusal(403, 'This installation has been suspended');
  const { repositories = [], permissions: asked } = body as { repositories?: string[]; permissions?: Json };
  if (repositories.some((name) => name !== model.name))
    throw new Refusal(
      422,
      'There is at least one repository that does not exist or is not accessible to the parent installation.',
    );
  const granted: Json = app.permissions;
  const permissions = asked ? respelt(asked, '_', '-') : granted;
  if (Object.entries(permissions).some(([name, level]) => granted[name] !== 'write' && granted[name] !== level))
    throw new Refusal(422, 'The permissions requested are not granted to this installation.');
  const token = `ghs_${app.id}_${[30, 240, 64].map((size) => randomBytes(size).toString('base64url')).join('.')}`;
  const expires_at = timestamp(new Date(Date.now() + app.tokenSeconds * 1000));
  model.tokens.set(token, { user, permissions });
  setTimeout(() => model.tokens.delete(token), Date.parse(expires_at) - Date.now()).unref();
  return ok({ token, expires_at, permissions: respelt(permissions, '-', '_') }, 201);
};

const revoke: Handler = ({ model, token }) => {
  if (token.user.type !== 'Bot') throw new Refusal(403, 'You must authenticate with an installation access token');
  for (const [secret, known] of model.tokens) if (known === token) model.tokens.delete(secret);
  return { status: 204 };
};

export const APP_ROUTES: Record<string, Handler> = {
  'GET /repos/{owner}/{repo}/installation': getInstallation,
  'POST /app/installations/{installation_id}/access_tokens': mint,
  'DELETE /installation/token': revoke,
  'GET /users/{username}': ({ model, params }) => ok(profileJson(model, model.user(params.username ?? ''))),
};
