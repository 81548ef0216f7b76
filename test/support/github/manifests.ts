// Creating an App from a manifest. None of its requests has a token. The person at the browser is `admin`.
import { randomBytes } from 'node:crypto';
import { installApp, respelt } from './apps.ts';
import type { Reply } from './call.ts';
import { found, type Model, Refusal, sameName } from './model.ts';
import { checkReply } from './openapi.ts';
import { profileJson, userJson } from './shapes.ts';

const FORM = /^(?:\/organizations\/([^/]+))?\/settings\/apps\/new$/;
const MAX_NAME = 34;

/** The person accepts what the manifest proposes. */
function confirm(model: Model, organisation: string | undefined, url: URL, body: Buffer): Reply {
  const { apps } = model;
  if (organisation && (apps.isPersonal || !sameName(organisation, model.owner))) throw new Refusal(404, 'Not Found');
  const manifest = JSON.parse(new URLSearchParams(String(body)).get('manifest') ?? '{}');
  if (!manifest.url || (manifest.hook_attributes && !manifest.hook_attributes.url))
    throw new Refusal(422, '"url" wasn\'t supplied.');
  if (manifest.name.length > MAX_NAME) throw new Refusal(422, `Name cannot be longer than ${MAX_NAME} characters`);
  const code = randomBytes(20).toString('hex');
  const owner = organisation || apps.isPersonal ? model.owner : 'admin';
  const permissions = respelt(manifest.default_permissions, '_', '-');
  apps.confirmed = { ...apps.confirmed, [code]: { name: manifest.name, owner, permissions } };
  const query = new URLSearchParams({ code, state: url.searchParams.get('state') ?? '' });
  return { status: 302, headers: { location: `${manifest.redirect_url}?${query}` } };
}

/** A code works once. The App is not installed yet. */
function convert(model: Model, code: string): Reply {
  const { name, owner, permissions } = found(model.apps.confirmed?.[code]);
  delete model.apps.confirmed?.[code];
  const slug = name.toLowerCase().replace(/[^a-z\d]+/g, '-');
  const inputs = installApp(model, { slug, permissions, isInstalled: false });
  const body = {
    id: Number(inputs['app-id']),
    node_id: 'A_1',
    slug,
    name,
    owner: userJson(model, model.user(owner)),
    description: null,
    external_url: model.serverUrl,
    html_url: `${model.serverUrl}/${model.isDotCom ? 'apps' : 'github-apps'}/${slug}`,
    created_at: model.createdAt,
    updated_at: model.createdAt,
    permissions: respelt(permissions, '-', '_'),
    events: [],
    client_id: model.apps.app?.clientId,
    client_secret: 'the-client-secret',
    webhook_secret: null,
    pem: inputs['app-private-key'],
  };
  const violation = checkReply('POST /app-manifests/{code}/conversions', 201, body);
  if (violation) model.violations.push(violation);
  return { status: 201, body };
}

export function serveManifestFlow(model: Model, method: string, url: URL, body: Buffer): Reply | undefined {
  const form = FORM.exec(url.pathname);
  if (method === 'POST' && form) return confirm(model, form[1], url, body);
  const request = `${method} ${model.apiPath(url)}`;
  const code = /^POST \/app-manifests\/([^/]+)\/conversions$/.exec(request)?.[1];
  if (code) return convert(model, code);
  if (request !== `GET /users/${model.owner}`) return undefined;
  if (model.apps.isPrivateMode) throw new Refusal(401, 'Must authenticate to access this API.');
  const type = model.apps.isPersonal ? 'User' : 'Organization';
  return { status: 200, body: { ...profileJson(model, model.user(model.owner)), type } };
}
