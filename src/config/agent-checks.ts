import { z } from 'zod';
import { codeSpan } from '../util/text.ts';
import { AGENT_NAME, RuleEntry, StageEntry } from './file.ts';
import { type Complaint, keyPathText, nearest } from './problems.ts';
import { CliName } from './schema.ts';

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

/** Checks what the schema cannot: how an agent's settings combine, and that stages name agents that exist. */
export function checkAgents(value: unknown): Complaint[] {
  const file = Named.catch({ agents: {}, providers: {}, mcp: {}, rules: [], stages: {} }).parse(value);
  const names = [...new Set([...CliName.options, ...Object.keys(file.agents)])];
  const declared = Object.entries(file.agents).flatMap(([name, agent]) => {
    const path = ['agents', name];
    const problem = agentProblem(name, agent) ?? providerProblem(agent, Object.keys(file.providers));
    return problem ? [{ path, text: `${keyPathText(path)} ${problem}` }] : [];
  });
  const used = Object.entries(file.stages).flatMap(([stage, { agent }]) => {
    const path = ['stages', stage, 'agent'];
    return stageProblems(stage, agent, names).map((problem) => ({ path, text: `${keyPathText(path)} ${problem}` }));
  });
  const inRules = file.rules.flatMap((rule, index) =>
    Object.entries(rule).flatMap(([key, agents]) => {
      const path = ['rules', index, key];
      const problems = stageProblems(key === 'implement' ? key : 'review', agents, names);
      return problems.map((problem) => ({ path, text: `${keyPathText(path)} ${problem}` }));
    }),
  );
  const servers = Object.keys(file.mcp)
    .filter((name) => !SERVER_NAME.test(name))
    .map((name) => ['mcp', name])
    .map((path) => ({
      path,
      text: `${keyPathText(path)} needs a name of up to 20 letters and digits, other than \`baton\`.`,
    }));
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
  return `names ${codeSpan(provider)}, which is no provider. ${hint}`;
}

function stageProblems(stage: string, agents: string[] | undefined, names: string[]): string[] {
  if (!agents) return [];
  const problems = agents
    .filter((name) => !names.includes(name))
    .map((name) => `names ${codeSpan(name)}, which is no agent. Did you mean ${codeSpan(nearest(name, names))}?`);
  if (agents.length === 0 && stage !== 'research') problems.push('names no agent.');
  if (agents.length > MAX_CANDIDATES && stage === 'implement') problems.push(`takes ${MAX_CANDIDATES} agents at most.`);
  if (agents.length > 1 && stage !== 'review' && stage !== 'implement')
    problems.push('takes one agent. Only `implement` and `review` take several.');
  else if (new Set(agents).size < agents.length) problems.push('names an agent twice.');
  return problems;
}
