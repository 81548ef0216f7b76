import { type Call, json, type Services } from './service.ts';

export const TENANT = '11111111-2222-3333-4444-555555555555';
export const AZURE_KEY = 'azure-resource-key-0123456789';
export const CLIENT_SECRET = 'azure-client-secret-0123456789';

function token({ url, body, tokens }: Call): Response {
  const refuse = (error_description: string) => json({ error: 'invalid_client', error_description }, 401);
  if (url.pathname !== `/${TENANT}/oauth2/v2.0/token`) return refuse('AADSTS90002: Tenant not found.');
  const isAsserted =
    body.client_assertion_type === 'urn:ietf:params:oauth:client-assertion-type:jwt-bearer' &&
    tokens.accepts(body.client_assertion, 'api://AzureADTokenExchange');
  const isRight = body.grant_type === 'client_credentials' && body.scope.startsWith('https://ai.azure.com/.default');
  if (!isRight || !(isAsserted || body.client_secret === CLIENT_SECRET) || body.client_id.includes('untrusted')) {
    return refuse('AADSTS700213: No matching federated identity record found for presented assertion subject.');
  }
  const { token: access_token, seconds } = tokens.grant('azure', body.client_id);
  return json({ token_type: 'Bearer', access_token, expires_in: seconds, ext_expires_in: seconds });
}

function resource(vendor: 'anthropic' | 'openai'): Services[string] {
  return ({ url, headers, body, tokens, ask }) => {
    const hasKey =
      vendor === 'anthropic' ? headers['x-api-key'] === AZURE_KEY : headers.authorization === `Bearer ${AZURE_KEY}`;
    const account = hasKey ? 'key' : tokens.accountOf('azure', headers.authorization);
    if (!account || account.includes('powerless')) {
      return json(
        { error: { code: 'PermissionDenied', message: 'Principal does not have access to API/Operation.' } },
        401,
      );
    }
    if (!url.pathname.startsWith(`/${vendor}/v1/`))
      return json({ error: { code: '404', message: 'Resource not found' } }, 404);
    if (!/^team-/.test(body.model)) {
      return json(
        { error: { code: 'DeploymentNotFound', message: 'The API deployment for this resource does not exist.' } },
        404,
      );
    }
    if (headers['x-openai-internal-codex-responses-lite']) {
      return json({ error: { message: 'X-OpenAI-Internal-Codex-Responses-Lite only supports function tools.' } }, 400);
    }
    if (body.tools?.some(({ type, name }) => type === 'namespace' && name === 'collaboration')) {
      return json({ error: { message: "Invalid Value: 'tools'. Namespace 'collaboration' is reserved." } }, 400);
    }
    return ask(vendor, url.pathname.slice(vendor.length + 1), body);
  };
}

export const AZURE: Services = {
  'login.microsoftonline.com': token,
  'acme.services.ai.azure.com': resource('anthropic'),
  'acme.openai.azure.com': resource('openai'),
};
