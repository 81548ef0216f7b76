import { z } from 'zod';
import { codeSpan } from '../util/text.ts';
import { AGENT_NAME, RuleEntry, StageEntry } from './file.ts';
import { about, type Complaint, nearest } from './problems.ts';
import { type AgentSettings, CliName, type Config } from './schema.ts';

/** The CLIs build tool names from a server's name, each with its own separator and length limit. */
const SERVER_NAME = /^(?!baton$)[a-z][a-z\d]{0,19}$/i;

/** Each candidate runs every other's tests, so the time grows with the square of their number. */
const MAX_CANDIDATES = 5;

/** Only what {@link checkAgents} needs, so that a mistake elsewhere in the file hides none of its findings. */
const Named = z.object({
  agents: z.record(z.string(), z.looseObject({})).catch({}),
  providers: z.record(z.string(), z.unknown()).catch({}),
  mcp: z.record(z.string(), z.unknown()).catch({}),
  rules: z
    .array(z.object({ implement: RuleEntry.shape.implement, add_review: RuleEntry.shape.add_review }).catch({}))
    .catch([]),
  stages: z.record(z.string(), z.object({ agent: StageEntry.shape.agent }).catch({})).catch({}),
});

/** Why the agent has no web search, or null if it has one. */
export function lackOfSearch(agent: AgentSettings): string | null {
  if (!('cli' in agent)) return 'only a CLI has one, and this agent is a `command`';
  if (agent.cli === 'opencode') return 'OpenCode searches only at a third party';
  return agent.provider?.type === 'bedrock' ? 'Bedrock offers none' : null;
}

/** Checks which stages and agents can have the vendor's web search. `stages` has its default agents filled in. */
export function checkSearch({ stages, agents, rules }: Pick<Config, 'stages' | 'agents' | 'rules'>): Complaint[] {
  const lacking = (names: string[]): { name: string; lack: string }[] =>
    [...new Set(names)].flatMap((name) => {
      const lack = agents[name] && lackOfSearch(agents[name]);
      return lack ? { name: codeSpan(name), lack } : [];
    });
  const { research, review, ...others } = stages;
  // A `command` agent that researches has to bring its own search.
  const researchers = research.agents.filter((name) => 'cli' in (agents[name] ?? {}));
  const complaints = lacking(researchers).map(({ name, lack }) =>
    about(['stages', 'research', 'agent'], `names ${name}, which has no web search: ${lack}.`),
  );
  if (research.search === false) {
    complaints.push(
      about(['stages', 'research', 'search'], 'cannot be off, because research is a search. Remove the key.'),
    );
  }
  if (review.search) {
    const reason = 'the change under review could make its reviewer send the code out. Remove the key.';
    complaints.push(about(['stages', 'review', 'search'], `cannot be on, because ${reason}`));
  }
  for (const [stage, settings] of Object.entries(others).filter(([, { search }]) => search)) {
    const byRule = stage === 'implement' ? rules.flatMap((rule) => rule.implement ?? []) : [];
    for (const { name, lack } of lacking([...settings.agents, ...byRule])) {
      const problem = `is on, but the agent ${name} has no web search: ${lack}. Turn it off, or choose another agent.`;
      complaints.push(about(['stages', stage, 'search'], problem));
    }
  }
  return complaints;
}

/** Checks what the schema cannot: how an agent's settings combine, and that stages name agents that exist. */
export function checkAgents(value: unknown): Complaint[] {
  const file = Named.catch({ agents: {}, providers: {}, mcp: {}, rules: [], stages: {} }).parse(value);
  const names = [...new Set([...CliName.options, ...Object.keys(file.agents)])];
  const declared = Object.entries(file.agents).flatMap(([name, agent]) => {
    const problem = agentProblem(name, agent) ?? providerProblem(agent, Object.keys(file.providers));
    return problem ? about(['agents', name], problem) : [];
  });
  const used = Object.entries(file.stages).flatMap(([stage, { agent }]) =>
    stageProblems(stage, agent, names).map((problem) => about(['stages', stage, 'agent'], problem)),
  );
  const inRules = file.rules.flatMap((rule, index) =>
    Object.entries(rule).flatMap(([key, agents]) => {
      const problems = stageProblems(key === 'implement' ? key : 'review', agents, names);
      return problems.map((problem) => about(['rules', index, key], problem));
    }),
  );
  const servers = Object.keys(file.mcp)
    .filter((name) => !SERVER_NAME.test(name))
    .map((name) => about(['mcp', name], 'needs a name of up to 20 letters and digits, other than `baton`.'));
  return [...declared, ...used, ...inRules, ...servers];
}

function agentProblem(name: string, agent: Record<string, unknown>): string | null {
  if (!AGENT_NAME.test(name)) return 'needs a name of up to 40 letters, digits, `.`, `_` and `-`.';
  if (agent.command && (agent.cli || agent.model)) return 'has a `command`, so it can have no `cli` or `model`.';
  const forCli = agent.command
    ? ['version', 'profile', 'effort', 'provider', 'base_model', 'context_tokens'].find((key) => agent[key])
    : undefined;
  if (forCli) return `has a \`command\`, so it can have no \`${forCli}\`.`;
  if (!agent.command && !agent.cli && !CliName.safeParse(name).success) return 'needs a `cli` or a `command`.';
  if (agent.context_tokens && (agent.cli ?? name) !== 'opencode')
    return 'has `context_tokens`, which only OpenCode takes.';
  if (agent.base_model && !agent.model) return 'has a `base_model`, so it needs the `model` that stands for it.';
  return null;
}

function providerProblem({ provider, profile }: Record<string, unknown>, names: string[]): string | null {
  if (typeof provider !== 'string') return null;
  if (profile) return 'has a `profile`, so it can have no `provider`.';
  if (names.includes(provider)) return null;
  const hint = names.length > 0 ? `Did you mean ${codeSpan(nearest(provider, names))}?` : 'Add it under `providers`.';
  return `names ${codeSpan(provider)}, which is not a provider. ${hint}`;
}

function stageProblems(stage: string, agents: string[] | undefined, names: string[]): string[] {
  if (!agents) return [];
  const problems = agents
    .filter((name) => !names.includes(name))
    .map((name) => `names ${codeSpan(name)}, which is not an agent. Did you mean ${codeSpan(nearest(name, names))}?`);
  if (agents.length === 0 && stage !== 'research') problems.push('names no agent.');
  if (agents.length > MAX_CANDIDATES && stage === 'implement') problems.push(`takes ${MAX_CANDIDATES} agents at most.`);
  if (agents.length > 1 && stage !== 'review' && stage !== 'implement')
    problems.push('takes one agent. Only `implement` and `review` take several.');
  else if (new Set(agents).size < agents.length) problems.push('names an agent twice.');
  return problems;
}
