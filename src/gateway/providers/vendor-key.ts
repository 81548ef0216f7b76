// A vendor's own API, with the key that the workflow or the environment gives.

import type { Vendor } from '../../config/schema.ts';
import { baseUrlName, keyName, setKeys, WORKSPACE_NAME } from '../../config/vendors.ts';
import { BatonError } from '../../util/failure.ts';
import { codeSpan } from '../../util/text.ts';
import { wording } from '../../util/wording.ts';
import { PROTOCOLS } from '../protocols/index.ts';
import type { Credential, Headers, Provider, ProviderContext } from '../provider.ts';
import { checkedKey, keyAccess, namedKey } from './shared/keys.ts';
import { providerAdvice, settingName } from './shared/settings.ts';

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
