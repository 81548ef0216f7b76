import type { CliAgent } from '../../../config/schema.ts';
import type { ProtocolApi } from '../../protocol.ts';
import { withModel } from '../../request.ts';

/**
 * Puts the agent's model into every request. A CLI gives small jobs to other models, which the provider may lack. And some
 * models search the web by themselves, or read fields that the protocol's checks do not know.
 */
export function onlyModel({ model = '' }: CliAgent): Pick<ProtocolApi, 'adapt'> {
  return { adapt: (endpoint, body) => withModel(endpoint, body, model) };
}
