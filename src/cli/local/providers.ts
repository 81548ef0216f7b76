import { isClaudeAlias } from '../../agents/claude.ts';
import { protocolOf } from '../../config/models.ts';
import { isFederated } from '../../config/providers.ts';
import type { CliAgent } from '../../config/schema.ts';
import { loadGateway } from '../../worker/run-agent.ts';
import type { Machine } from './machine.ts';

/** Checks the agent's provider and says what was checked. Throws the error that a run would stop with. */
export async function tryProvider(machine: Machine, agent: CliAgent, signal: AbortSignal): Promise<string> {
  const [{ providerFor }, { checkProvider }] = await Promise.all([loadGateway(), import('../../gateway/check.ts')]);
  const provider = providerFor(agent, machine);
  const isAlias = agent.cli === 'claude' && agent.provider?.type !== 'compatible' && isClaudeAlias(agent.model ?? '');
  const model = isAlias ? undefined : agent.model;
  await checkProvider(provider, { protocol: protocolOf(agent), model }, machine.env, signal);
  const checked = model
    ? `${provider.api.name} let an empty request for ${model} through`
    : `there are credentials for ${provider.api.name} (not tried with a model: that needs a full id in \`model\`)`;
  const federates = agent.provider && isFederated(agent.provider);
  return federates ? `${checked}. This used your own credentials: only a job can try the federation` : checked;
}
