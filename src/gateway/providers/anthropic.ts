// Anthropic's own API, with workload identity federation in place of a key.

import { anthropic as api } from '../protocols/anthropic.ts';
import type { Provider, ProviderContext } from '../provider.ts';
import { providerAdvice, settingName, withConfiguredKey } from './shared/settings.ts';
import { type Grant, SignIn } from './shared/sign-in.ts';

const OAUTH_BETA = 'oauth-2025-04-20';

async function exchange({ settings, env }: ProviderContext, signIn: SignIn, url: string): Promise<Grant<string>> {
  const { oidcFederationProvider } = await import('@anthropic-ai/sdk/lib/credentials/oidc-federation');
  const { fetchFor } = await import('../../host/fetch.ts');
  const { token, expiresAt } = await oidcFederationProvider({
    identityTokenProvider: () => signIn.idToken(api.baseUrl),
    organizationId: settings.organization_id ?? '',
    federationRuleId: settings.federation_rule_id ?? '',
    serviceAccountId: settings.service_account,
    workspaceId: settings.workspace_id,
    baseURL: url,
    fetch: fetchFor(url, env),
  })();
  return { value: token, expiresAt: expiresAt ? expiresAt * 1000 : undefined };
}

export function anthropic(context: ProviderContext): Provider {
  const { settings } = context;
  const signIn = new SignIn(context, {
    issuer: api.name,
    federated: `Check that the rule in ${settingName(settings, 'federation_rule_id')} matches this repository, and the organization, service account and workspace beside it.`,
  });
  if (!signIn.federates) return withConfiguredKey('anthropic', context);
  const url = settings.url?.replace(/\/+$/, '') ?? api.baseUrl;
  return {
    api,
    url,
    access: signIn.bearer(
      () => exchange(context, signIn, url),
      (headers) => ({ 'anthropic-beta': [headers['anthropic-beta'], OAUTH_BETA].filter(Boolean).join(',') }),
    ),
    advice: providerAdvice(settings, {
      bad_key: "Let the rule's service account use this model in its workspace.",
      workspace: `Set ${settingName(settings, 'workspace_id')} to a workspace that the rule covers.`,
      quota: 'Add credit or raise the limit at Anthropic.',
    }),
  };
}
