// Azure OpenAI and Microsoft Foundry. A model is called by the name of its deployment.

import type { ProtocolApi } from '../protocol.ts';
import { PROTOCOLS } from '../protocols/index.ts';
import type { Access, Provider, ProviderContext } from '../provider.ts';
import { keyAccess, namedKey, onlyModel, providerAdvice, servedAs, settingName } from './shared/settings.ts';
import { type Grant, SignIn } from './shared/sign-in.ts';

const SCOPE = 'https://ai.azure.com/.default';
/** The portal shows an endpoint with or without these. */
const API_PATH = /(\/(openai|anthropic)(\/.*)?)?\/*$/;

const ERRORS: ProtocolApi['errors'] = [
  ['unknown_model', /"DeploymentNotFound"/i],
  ['bad_key', /Tenant provided in token does not match/],
];

async function obtain({ settings }: ProviderContext, signIn: SignIn): Promise<Grant<string>> {
  const { ClientAssertionCredential, DefaultAzureCredential } = await import('@azure/identity');
  const { tenant_id = '', client_id = '' } = settings;
  const credential = signIn.federates
    ? new ClientAssertionCredential(tenant_id, client_id, () => signIn.idToken('api://AzureADTokenExchange'))
    : new DefaultAzureCredential({ tenantId: settings.tenant_id });
  const { token, expiresOnTimestamp } = await credential.getToken(SCOPE);
  return { value: token, expiresAt: expiresOnTimestamp };
}

function accessOf(context: ProviderContext, api: ProtocolApi): Access {
  const { settings, identity, env } = context;
  const key = namedKey(context);
  if (key) return keyAccess(key, api.auth);
  const application = `${settingName(settings, 'tenant_id')} and ${settingName(settings, 'client_id')}`;
  const signIn = new SignIn(context, {
    issuer: 'Microsoft Entra',
    federated: `Check ${application}, and that the application has a federated credential for this job's subject.`,
    ambient: identity.idToken
      ? `Set ${application}, or sign in to Azure in an earlier step.`
      : `Run \`az login\`, or name a key in ${settingName(settings, 'key_env')}.`,
  });
  signIn.hide(env.AZURE_CLIENT_SECRET);
  return signIn.bearer(() => obtain(context, signIn));
}

export function azure(context: ProviderContext): Provider {
  const { settings, agent, protocol } = context;
  const [domain, path] = protocol === 'anthropic' ? ['services.ai', '/anthropic'] : ['openai', '/openai/v1'];
  const baseUrl = `https://${settings.resource ?? 'RESOURCE'}.${domain}.azure.com`;
  const api = servedAs(PROTOCOLS[protocol], {
    name: 'Azure',
    baseUrl,
    errors: ERRORS,
    ...(protocol !== 'anthropic' && onlyModel(agent)),
  });
  const { origin, pathname } = new URL(settings.url ?? baseUrl);
  return {
    api,
    url: origin + pathname.replace(API_PATH, '') + path,
    access: accessOf(context, api),
    advice: providerAdvice(settings, {
      bad_key: "Give the application the role `Cognitive Services User` on the resource, in the resource's own tenant.",
      unknown_model:
        "Set the agent's `model` to the name of a deployment in the resource, and `base_model` to the model behind it.",
      wrong_url: `Check ${settingName(settings, settings.url ? 'url' : 'resource')}.`,
      quota: "Raise the deployment's quota, or check the subscription.",
      too_large: "Raise the deployment's tokens per minute.",
    }),
  };
}
