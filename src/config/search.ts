// Which stages and agents can have the vendor's web search.
import { codeSpan } from '../util/text.ts';
import { type Complaint, keyPathText } from './problems.ts';
import type { AgentSettings, Config } from './schema.ts';

/** Why the agent has no web search, or null if it has one. */
export function lackOfSearch(agent: AgentSettings): string | null {
  if (!('cli' in agent)) return 'only a CLI has one, and this agent is a `command`';
  if (agent.cli === 'opencode') return 'OpenCode searches only at a third party';
  return agent.provider?.type === 'bedrock' ? 'Bedrock offers none' : null;
}

/** `stages` has its default agents filled in. */
export function checkSearch({ stages, agents, rules }: Pick<Config, 'stages' | 'agents' | 'rules'>): Complaint[] {
  const about = (stage: string, key: string, problem: string): Complaint => {
    const path = ['stages', stage, key];
    return { path, text: `${keyPathText(path)} ${problem}` };
  };
  const lacking = (names: string[]): { name: string; lack: string }[] =>
    [...new Set(names)].flatMap((name) => {
      const lack = agents[name] && lackOfSearch(agents[name]);
      return lack ? { name: codeSpan(name), lack } : [];
    });
  const { research, review, ...others } = stages;
  // A `command` agent that researches has to bring its own search.
  const researchers = research.agents.filter((name) => 'cli' in (agents[name] ?? {}));
  const complaints = lacking(researchers).map(({ name, lack }) =>
    about('research', 'agent', `names ${name}, which has no web search: ${lack}.`),
  );
  if (research.search === false) {
    complaints.push(about('research', 'search', 'cannot be off, because research is a search. Remove the key.'));
  }
  if (review.search) {
    const reason = 'the change under review could make its reviewer send the code out. Remove the key.';
    complaints.push(about('review', 'search', `cannot be on, because ${reason}`));
  }
  for (const [stage, settings] of Object.entries(others).filter(([, { search }]) => search)) {
    const byRule = stage === 'implement' ? rules.flatMap((rule) => rule.implement ?? []) : [];
    for (const { name, lack } of lacking([...settings.agents, ...byRule])) {
      const problem = `is on, but the agent ${name} has no web search: ${lack}. Turn it off, or choose another agent.`;
      complaints.push(about(stage, 'search', problem));
    }
  }
  return complaints;
}
