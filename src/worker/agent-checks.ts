// Checks to run before an agent starts, which cannot be made when the config is loaded.
import { CLIS } from '../agents/registry.ts';
import { lackOfSearch } from '../config/agent-checks.ts';
import type { AgentSettings } from '../config/schema.ts';
import type { Task } from '../machine/task.ts';
import { BatonError } from '../util/failure.ts';
import { codeSpan } from '../util/text.ts';
import type { WorkerHost } from './agent-request.ts';
import { probeCli } from './probe/probe.ts';

/** Whether the config turns the web search on for the task's own stage. A command may have chosen an agent without one. */
export function isSearchChosen({ config, step }: Task, agent: AgentSettings): boolean {
  const isOn = Object.entries(config.stages).some(([stage, { search }]) => stage === step.stage && search);
  const lack = isOn && lackOfSearch(agent);
  if (!lack) return isOn;
  throw new BatonError(
    'bad_config',
    `\`stages.${step.stage}.search\` is on, but the agent ${codeSpan(step.agent ?? '')} has no web search: ${lack}.`,
    'Turn it off, or choose another agent.',
  );
}

/** Throws if the agent's CLI is of an untested version and fails the probe. Returns a warning if it passes. */
export async function probeIfUntested(
  host: WorkerHost,
  agent: AgentSettings,
  signal: AbortSignal,
): Promise<string | null> {
  if (!('cli' in agent)) return null;
  const { title, version: tested } = CLIS[agent.cli];
  if (agent.version === undefined || agent.version === tested) return null;
  await probeCli(host, agent, signal);
  return `Baton was not tested with ${title} ${agent.version}, which passed only a short probe. The tested version is ${tested}.`;
}
