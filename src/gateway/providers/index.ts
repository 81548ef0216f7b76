import { keyVendorOf, protocolOf } from '../../config/models.ts';
import type { CliAgent, ProviderType } from '../../config/schema.ts';
import { setKeys } from '../../config/vendors.ts';
import { BatonError } from '../../util/failure.ts';
import { wording } from '../../util/wording.ts';
import type { Provider, ProviderContext } from '../provider.ts';
import { anthropic } from './anthropic.ts';
import { azure } from './azure.ts';
import { bedrock } from './bedrock.ts';
import { compatible } from './compatible.ts';
import { openai } from './openai.ts';
import { withVendorKey } from './shared/settings.ts';
import { vertex } from './vertex.ts';

const PROVIDERS: Record<ProviderType, (context: ProviderContext) => Provider> = {
  anthropic,
  openai,
  bedrock,
  vertex,
  azure,
  compatible,
};

/** The provider signs in at its first request, and loads its cloud's library only then. */
export function providerFor(
  agent: CliAgent,
  host: Pick<ProviderContext, 'env' | 'credentials' | 'providerKeys' | 'identity'>,
): Provider {
  const settings = agent.provider;
  if (settings) return PROVIDERS[settings.type]({ ...host, settings, agent, protocol: protocolOf(agent) });
  const vendor = keyVendorOf(agent);
  const credential = vendor && host.credentials[vendor];
  if (credential) return withVendorKey(vendor, credential);
  throw new BatonError(
    'missing_key',
    'The agent needs an API key, and none was given.',
    wording`${setKeys(vendor ? [vendor] : [])}, or choose another agent for this stage.`,
  );
}
