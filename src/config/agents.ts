import { type Failure, failure } from '../util/failure.ts';
import { codeSpan } from '../util/text.ts';
import { wording } from '../util/wording.ts';
import type { ConfigFile } from './file.ts';
import { keyVendorOf, makerOf } from './models.ts';
import { providersOf } from './providers.ts';
import { type AgentSettings, CLI_VENDOR, CliName, type Config, type ProviderSettings, type Vendor } from './schema.ts';
import { setKeys } from './vendors.ts';

type Declared = ConfigFile['agents'][string];

export function resolveAgents(file: ConfigFile): Config['agents'] {
  const builtIn = Object.fromEntries(CliName.options.map((cli) => [cli, {}]));
  const all: Record<string, Declared> = { ...builtIn, ...file.agents };
  const providers = providersOf(file);
  return Object.fromEntries(Object.entries(all).map(([name, agent]) => [name, settingsOf(name, agent, providers)]));
}

function settingsOf(name: string, declared: Declared, providers: ProviderSettings[]): AgentSettings {
  const { command, cli, provider: providerName, ...rest } = declared;
  const provider = providers.find((one) => one.name === providerName);
  return command ? { command } : { cli: cli ?? CliName.parse(name), ...rest, ...(provider && { provider }) };
}

/** The agents available to a stage that names none, each with its model's maker. Those with a key come first. */
function usableAgents(
  declared: ConfigFile['agents'],
  agents: Config['agents'],
  vendors: readonly Vendor[],
): [string, string | null][] {
  const withKey = CliName.options.filter((cli) => cli !== 'opencode' && vendors.includes(CLI_VENDOR[cli]));
  const withProvider = Object.keys(declared).filter((name) => declared[name]?.provider);
  const maker = (name: string): string | null => (agents[name] && makerOf(agents[name])) ?? null;
  return [
    ...withKey.map((cli): [string, string] => [cli, maker(cli) ?? CLI_VENDOR[cli]]),
    ...withProvider.map((name): [string, string | null] => [name, maker(name)]),
  ];
}

/** Fills in the agent of each stage that names none, keeping implementer and reviewer apart where the keys allow. */
export function resolveStages(
  { stages, rules, agents: declared }: ConfigFile,
  agents: Config['agents'],
  vendors: readonly Vendor[],
): Pick<Config, 'stages' | 'reviewer_of'> {
  const usable = usableAgents(declared, agents, vendors);
  const apartFrom = (names: string[]): string[] | undefined => {
    const taken = names.map((name) => agents[name] && makerOf(agents[name]));
    const other =
      usable.find(([, maker]) => !taken.includes(maker)) ?? usable.find(([name]) => !names.includes(name)) ?? usable[0];
    return other && [other[0]];
  };
  const implementer = stages.implement.agent ?? apartFrom(stages.review.agent ?? []) ?? ['claude'];
  const implementers = [...implementer, ...rules.flatMap((rule) => rule.implement ?? [])];
  const reviewers = implementers.flatMap((name) => apartFrom([name])?.map((reviewer) => [name, reviewer]) ?? []);
  return {
    stages: {
      triage: withAgents(stages.triage, implementer.slice(0, 1)),
      research: withAgents(stages.research, []),
      spec: withAgents(stages.spec, implementer.slice(0, 1)),
      implement: withAgents(stages.implement, implementer),
      review: withAgents(stages.review, apartFrom(implementer) ?? ['claude']),
    },
    reviewer_of: stages.review.agent ? {} : Object.fromEntries(reviewers),
  };
}

/** The agents that config rules can bring in. */
export function ruleAgents({ rules }: Config): string[] {
  return rules.flatMap(({ implement = [], add_review = [] }) => [...implement, ...add_review]);
}

function withAgents({ agent, ...rest }: ConfigFile['stages']['spec'], fallback: string[]): Config['stages']['spec'] {
  return { ...rest, agents: agent ?? fallback };
}

/** Why these agents cannot run with the keys given, or null if they can. */
export function checkReady(config: Config, agents: readonly string[], vendors: readonly Vendor[]): Failure | null {
  const unknown = agents.find((name) => !Object.hasOwn(config.agents, name));
  if (unknown !== undefined) {
    const known = Object.keys(config.agents).map(codeSpan).join(', ');
    return failure(
      'bad_config',
      `There is no agent named ${codeSpan(unknown)}.`,
      `Use one of ${known}, or add it under \`agents\` in ${codeSpan(config.path)}.`,
    );
  }
  const missing = Object.entries(config.agents).flatMap(([name, agent]) => {
    const vendor = keyVendorOf(agent);
    return agents.includes(name) && vendor && !vendors.includes(vendor) && !('profile' in agent)
      ? [{ name, vendor }]
      : [];
  });
  if (missing.length === 0) return null;
  const advice = setKeys([...new Set(missing.map(({ vendor }) => vendor))]);
  return failure(
    'missing_key',
    missing
      .map(({ name, vendor }) => `The agent ${codeSpan(name)} needs an API key for ${vendor}, and none was given.`)
      .join(' '),
    vendors.length === 0
      ? wording`${advice}. An agent that you did not name follows whichever vendor's key you give.`
      : wording`${advice}, or choose another agent in ${codeSpan(config.path)}.`,
  );
}
