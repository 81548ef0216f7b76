// Anthropic's and OpenAI's own APIs with federation, and a router in front of every protocol.
import { type Call, json, type Services } from './service.ts';

export const ROUTER_KEY = 'router-key-0123456789abcdef';

function anthropic({ url, headers, body, tokens, ask }: Call): Response | Promise<Response> {
  const refuse = (status: number, type: string) =>
    json({ type: 'error', error: { type, message: 'Authentication failed' } }, status);
  const betas = String(headers['anthropic-beta']).split(',');
  if (url.pathname === '/v1/oauth/token') {
    const isRight =
      body.grant_type === 'urn:ietf:params:oauth:grant-type:jwt-bearer' &&
      body.organization_id &&
      tokens.accepts(body.assertion, 'https://api.anthropic.com');
    if (!isRight || body.federation_rule_id.includes('untrusted')) return refuse(401, 'authentication_error');
    const { token, seconds } = tokens.grant('anthropic', body.federation_rule_id);
    return json({ access_token: token, token_type: 'Bearer', expires_in: seconds });
  }
  const account = tokens.accountOf('anthropic', headers.authorization);
  if (!account || headers['x-api-key'] || !betas.includes('oauth-2025-04-20'))
    return refuse(401, 'authentication_error');
  return account.includes('powerless') ? refuse(403, 'permission_error') : ask('anthropic', url.pathname, body);
}

function openaiToken({ body, tokens }: Call): Response {
  const isRight =
    body.grant_type === 'urn:ietf:params:oauth:grant-type:token-exchange' &&
    body.subject_token_type === 'urn:ietf:params:oauth:token-type:jwt' &&
    body.identity_provider_id &&
    tokens.accepts(body.subject_token, 'https://api.openai.com/v1');
  if (!isRight || body.service_account_id.includes('untrusted')) {
    return json({ error: 'invalid_grant', error_description: 'No mapping matches the subject token.' }, 401);
  }
  const { token, seconds } = tokens.grant('openai', body.service_account_id);
  return json({ access_token: token, token_type: 'Bearer', expires_in: seconds });
}

function openai({ url, headers, body, tokens, ask }: Call): Response | Promise<Response> {
  const account = tokens.accountOf('openai', headers.authorization);
  if (account && !account.includes('powerless')) return ask('openai', url.pathname, body);
  return json({ error: { message: 'You have insufficient permissions for this operation.' } }, 401);
}

/** OpenRouter's 404s for a model that it lists, by a word in the model's name. */
const NO_ENDPOINTS = {
  toolless: 'No endpoints found that support tool use. To learn more about provider routing, visit the guide.',
  training: 'No endpoints found matching your data policy (Free model training).',
  guarded: 'No endpoints available matching your guardrail restrictions and data policy.',
  retired: 'No endpoints found for acme/retired.',
};

function router({ url, headers, body, ask }: Call): Response | Promise<Response> {
  if (headers.authorization !== `Bearer ${ROUTER_KEY}`)
    return json({ error: { message: 'No auth credentials found' } }, 401);
  const [, path] = /^\/api(\/v1(?:beta)?\/.*)/.exec(url.pathname) ?? [];
  if (!path) return json({ error: { message: 'Not Found' } }, 404);
  if (path.startsWith('/v1beta')) return ask('gemini', path.replace('/models/google/', '/models/'), body);
  if (!/^\w+\/(?!missing)/.test(body.model))
    return json({ error: { message: `No endpoints found for model ${body.model}.` } }, 404);
  const message = NO_ENDPOINTS[body.model.split('/')[1]];
  if (message) return json({ error: { message, code: 404 } }, 404);
  if (path.startsWith('/v1/messages')) return ask('anthropic', path, body);
  return ask(
    headers['x-grok-conv-id'] === undefined && !/grok/.test(headers['user-agent']) ? 'openai' : 'xai',
    path,
    body,
  );
}

export const VENDORS: Services = {
  'api.anthropic.com': anthropic,
  'auth.openai.com': openaiToken,
  'api.openai.com': openai,
  'router.example.com': router,
};
