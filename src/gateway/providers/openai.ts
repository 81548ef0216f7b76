// OpenAI's own API, with workload identity federation in place of a key.
import type { WorkloadIdentityAuth } from 'openai/auth/workload-identity-auth';
import { once } from '../../util/memo.ts';
import { PROTOCOLS } from '../protocols/index.ts';
import type { Headers, Provider, ProviderContext } from '../provider.ts';
import { providerAdvice, settingName, withConfiguredKey } from './shared/settings.ts';
import { SignIn } from './shared/sign-in.ts';

const { name, baseUrl } = PROTOCOLS.openai;

async function openAuth({ settings, env }: ProviderContext, signIn: SignIn): Promise<WorkloadIdentityAuth> {
  const library = await import('openai/auth/workload-identity-auth');
  const { fetchFor } = await import('../../host/fetch.ts');
  return new library.WorkloadIdentityAuth(
    {
      identityProviderId: settings.identity_provider_id ?? '',
      serviceAccountId: settings.service_account ?? '',
      provider: { tokenType: 'jwt', getToken: () => signIn.idToken(settings.audience ?? baseUrl) },
      // An earlier renewal would run in the background, where nothing handles its failure.
      refreshBufferSeconds: 0,
    },
    fetchFor('https://auth.openai.com', env),
  );
}

export function openai(context: ProviderContext): Provider {
  const { settings, protocol } = context;
  const signIn = new SignIn(context, {
    issuer: name,
    federated: `Check that the provider in ${settingName(settings, 'identity_provider_id')} expects this \`audience\`, and maps this repository to the service account.`,
  });
  if (!signIn.federates) return withConfiguredKey('openai', context);
  const open = once(() => openAuth(context, signIn));
  async function sign(isStale: boolean): Promise<Headers> {
    const auth = await open();
    if (isStale) auth.invalidateToken();
    return { authorization: `Bearer ${signIn.hide(await signIn.attempt(() => auth.getToken()))}` };
  }
  return {
    api: { ...PROTOCOLS[protocol], name },
    url: settings.url ?? baseUrl,
    // A token may expire while its request is in flight, so a 401 is retried with a new one.
    access: { sign: () => sign(false), secondTry: () => ({ sign: () => sign(true) }), secrets: signIn.secrets },
    advice: providerAdvice(settings, {
      bad_key: 'Let the service account, and its mapping, request this model.',
      quota: 'Add credit or raise the limit at OpenAI.',
    }),
  };
}
