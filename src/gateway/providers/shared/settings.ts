// What providers take from their settings: a fixed API key to sign requests with, and the names to give in advice.
import type { CliAgent, ProviderSettings, Vendor } from '../../../config/schema.ts';
import { baseUrlName, keyName, setKeys, WORKSPACE_NAME } from '../../../config/vendors.ts';
import { BatonError } from '../../../util/failure.ts';
import { codeSpan } from '../../../util/text.ts';
import { perForge, type Wording, wording } from '../../../util/wording.ts';
import { type Auth, BEARER, type ProtocolApi } from '../../protocol.ts';
import { PROTOCOLS } from '../../protocols/index.ts';
import type { Access, Advice, Credential, Headers, Provider, ProviderContext } from '../../provider.ts';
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

function urlOf(vendor: Vendor, { baseUrl }: Credential): string {
  const { name, baseUrl: usual } = PROTOCOLS[vendor];
  const text = baseUrl?.trim() || usual;
  if (/^https?:\/\//i.test(text) && URL.canParse(text)) return text;
  throw new BatonError(
    'bad_config',
    `The base URL for ${name} is not an HTTP or HTTPS URL.`,
    wording`Write ${baseUrlName(vendor)} in the form \`${usual}\`, or leave it out.`,
  );
}

function workspaceHeader({ workspaceId }: Credential): Headers {
  const id = workspaceId?.trim();
  if (!id) return {};
  if (/^[\w-]+$/.test(id)) return { 'anthropic-workspace-id': id };
  throw new BatonError(
    'bad_config',
    'The id of the Anthropic workspace holds a character that no id has.',
    wording`Write ${WORKSPACE_NAME} in the form \`wrkspc_…\`, or leave it out.`,
  );
}

/** A vendor's own API, with the key that the workflow or the environment gives. */
export function withVendorKey(vendor: Vendor, credential: Credential): Provider {
  const api = PROTOCOLS[vendor];
  const url = urlOf(vendor, credential);
  const key = checkedKey(credential.key, `The ${api.name} API key`, [keyName(vendor)]);
  const mayWantBearer = api.bearerElsewhere && new URL(url).origin !== new URL(api.baseUrl).origin;
  return {
    api,
    url,
    access: keyAccess(key, api.auth, { mayWantBearer, more: workspaceHeader(credential) }),
    advice: { credential: 'the API key', key: keyName(vendor), url: baseUrlName(vendor) },
  };
}

/** A vendor's own API without federation: with the key in `key_env`, or else with the vendor's usual one. */
export function withConfiguredKey(vendor: Vendor, context: ProviderContext): Provider {
  const { settings, credentials, protocol } = context;
  const named = namedKey(context);
  const usual = credentials[vendor];
  const key = named ?? usual?.key;
  if (!key) {
    throw new BatonError(
      'missing_key',
      `The provider ${codeSpan(settings.name)} has no key, and cannot federate here.`,
      wording`${setKeys([vendor])}, or name a variable in ${settingName(settings, 'key_env')}.`,
    );
  }
  const own = named ? undefined : usual;
  const credential = {
    key,
    baseUrl: settings.url ?? own?.baseUrl,
    workspaceId: settings.workspace_id ?? own?.workspaceId,
  };
  const provider = withVendorKey(vendor, credential);
  const api = { ...PROTOCOLS[protocol], name: provider.api.name };
  return { ...provider, api, ...(named && { advice: providerAdvice(settings) }) };
}

/** `owner` begins a sentence, and `place` is where the key is kept. */
function checkedKey(text: string, owner: string, place: Wording): string {
  const key = text.trim();
  if (/^[ -~]+$/.test(key)) return key;
  throw new BatonError(
    'bad_key',
    `${owner} is empty, or holds a line break or a character outside ASCII.`,
    wording`Copy the key again into ${perForge('the secret behind ', '')}${place}.`,
  );
}

/** The key that the provider's `key_env` names. Undefined if it names none. */
export function namedKey({ settings: { name, key_env }, env, providerKeys }: ProviderContext): string | undefined {
  if (!key_env) return undefined;
  const [variable, key] = [codeSpan(key_env), providerKeys?.[key_env] || env[key_env]];
  if (key) return checkedKey(key, `The key of the provider ${codeSpan(name)}`, variable);
  throw new BatonError('missing_key', `The provider ${codeSpan(name)} needs a key in ${variable}, which is not set.`, [
    perForge(
      `Give \`provider-keys\` in the workflow the line \`${key_env}=\${{ secrets.${key_env} }}\`.`,
      'Export it.',
    ),
  ]);
}

/** With `mayWantBearer`, a server that refuses the usual header is offered the key as a Bearer token. */
export function keyAccess(key: string, usual: Auth, { mayWantBearer = false, more = {} as Headers } = {}): Access {
  let auth = usual;
  const headersFor = async ({ header, prefix }: Auth): Promise<Headers> => ({ ...more, [header]: prefix + key });
  return {
    sign: () => headersFor(auth),
    secondTry() {
      if (!mayWantBearer || auth === BEARER) return null;
      return {
        sign: () => headersFor(BEARER),
        onAccepted() {
          auth = BEARER;
        },
      };
    },
    secrets: [key],
  };
}
