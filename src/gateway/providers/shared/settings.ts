import type { CliAgent, ProviderSettings } from '../../../config/schema.ts';
import { BatonError } from '../../../util/failure.ts';
import { codeSpan } from '../../../util/text.ts';
import type { ProtocolApi } from '../../protocol.ts';
import type { Advice, ProviderContext } from '../../provider.ts';
import { withModel } from '../../request.ts';

export function settingName({ name }: ProviderSettings, key: keyof ProviderSettings): string {
  return codeSpan(`providers.${name}.${key}`);
}

/** The `bad_key` remedy applies only to a provider that signs in. One with a key gets the usual advice. */
export function providerAdvice(settings: ProviderSettings, remedies: Advice['remedies'] = {}): Advice {
  const { name, key_env } = settings;
  const provider = `the provider ${codeSpan(name)}`;
  return {
    credential: `the ${key_env ? 'key' : 'credentials'} of ${provider}`,
    key: key_env ? codeSpan(key_env) : provider,
    url: settingName(settings, 'url'),
    remedies: key_env ? { ...remedies, bad_key: undefined } : remedies,
  };
}

/** A setting from the config, or else from the cloud's usual variables. It is checked because it goes into a URL. */
export function settingOr({ settings, env }: ProviderContext, key: 'region' | 'project', variables: string[]): string {
  const value = settings[key] ?? variables.map((name) => env[name]?.trim()).find(Boolean);
  if (value && /^\w[\w.:-]*$/.test(value)) return value;
  throw new BatonError(
    'bad_config',
    `The provider ${codeSpan(settings.name)} has no ${key}, and \`${variables[0]}\` names none.`,
    `Set ${settingName(settings, key)} in the config file.`,
  );
}

/** A protocol as a provider serves it. The provider's own errors are matched first. */
export function servedAs(
  api: ProtocolApi,
  changes: Partial<ProtocolApi> & Pick<ProtocolApi, 'name' | 'baseUrl'>,
): ProtocolApi {
  const noSuchHost: ProtocolApi['errors'] = [['wrong_url', /getaddrinfo ENOTFOUND/]];
  return { ...api, ...changes, errors: [...noSuchHost, ...(changes.errors ?? []), ...api.errors] };
}

/**
 * Puts the agent's model into every request. A CLI gives small jobs to other models, which the provider may lack. And some
 * models search the web by themselves, or read fields that the protocol's checks do not know.
 */
export function onlyModel({ model = '' }: CliAgent): Pick<ProtocolApi, 'adapt'> {
  return { adapt: (endpoint, body) => withModel(endpoint, body, model) };
}
