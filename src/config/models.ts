// What follows from an agent's model: who made it, whose key it needs, and the protocol that reaches it.
import { type AgentSettings, CLI_VENDOR, type CliAgent, type Protocol, Vendor } from './schema.ts';

/** A model that was tuned from another has both names, so the first match in a name decides. */
const FAMILIES: Record<string, string> = {
  anthropic: 'claude|fable|opus|sonnet|haiku',
  openai: 'gpt|chatgpt|codex|o\\d',
  gemini: 'gemini|gemma',
  xai: 'grok',
  alibaba: 'qwen|qwq',
  amazon: 'nova',
  deepseek: 'deepseek',
  meta: 'llama|codellama',
  microsoft: 'phi',
  minimax: 'minimax',
  mistral: 'mistral|mixtral|devstral|codestral|magistral|ministral',
  moonshot: 'kimi',
  zhipu: 'glm',
};
const GROUPS = Object.entries(FAMILIES).map(([maker, names]) => `(?<${maker}>${names})`);
const FAMILY = new RegExp(`(?<![a-z\\d])(?:${GROUPS.join('|')})(?![a-z])`, 'i');

function familyOf(model: string | undefined): string | undefined {
  const groups = FAMILY.exec(model?.split('/').at(-1) ?? '')?.groups ?? {};
  return Object.keys(groups).find((maker) => groups[maker]);
}

/** The vendor whose own API would serve the agent's model. Undefined for an open model in OpenCode. */
function homeVendorOf({ cli, model, base_model }: CliAgent): Vendor | undefined {
  if (cli !== 'opencode' || !model) return CLI_VENDOR[cli];
  const name = base_model ?? model;
  return /gpt-oss|gemma/i.test(name) ? undefined : Vendor.safeParse(familyOf(name)).data;
}

/** The vendor whose key input the agent needs. Null if it needs none. */
export function keyVendorOf(agent: AgentSettings): Vendor | null {
  return 'cli' in agent && !agent.provider ? (homeVendorOf(agent) ?? null) : null;
}

export function protocolOf(agent: CliAgent): Protocol {
  const isOpen = agent.cli === 'opencode' && agent.provider?.type === 'compatible';
  return isOpen ? 'chat' : (homeVendorOf(agent) ?? 'chat');
}

/**
 * The company that made the agent's model, whoever hosts it. `served` is the model's name in its replies, which an
 * alias does not hide. A model of no known family counts as its own maker.
 */
export function makerOf(agent: AgentSettings, served?: string): string | null {
  if (!('cli' in agent)) return null;
  const { cli, model, base_model, provider } = agent;
  const family = base_model ? familyOf(base_model) : (familyOf(served) ?? familyOf(model));
  const isOpen = cli === 'opencode' || provider?.type === 'compatible';
  return family ?? (base_model ?? (isOpen ? model : undefined))?.toLowerCase() ?? CLI_VENDOR[cli];
}
