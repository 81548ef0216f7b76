// The checks that run before any money is spent on an agent.

import { checkReady } from '../config/agents.ts';
import { describeUnmetRules } from '../config/contribution-rules.ts';
import type { Config } from '../config/schema.ts';
import { refuseObstacle } from '../git/obstacles.ts';
import { comingStages, flowOf, ownsPullRequest, pendingSteps } from '../machine/queries.ts';
import type { Task } from '../machine/task.ts';
import { STAGES } from '../stages/registry.ts';
import { BatonError, remedyOf } from '../util/failure.ts';
import { codeSpan } from '../util/text.ts';
import { perForge, wording } from '../util/wording.ts';
import { checkBranchRules } from './branch-rules.ts';
import { deskWarnings } from './desk.ts';
import type { Transaction } from './transaction.ts';

/** Refuses to spend on a first stage when a later one could not run. */
export function requireReady({ state, engine }: Transaction, config: Config): void {
  const fault = engine.server?.identityFault();
  if (fault) throw new BatonError(fault.code, fault.reason, remedyOf(fault));
  const flow = flowOf(state);
  const agents = [
    ...pendingSteps(state.progress).flatMap((step) => step.agents),
    ...(flow.laterAgents?.(config, state.work.approval !== null) ?? []),
  ];
  const runsGate = Object.entries(STAGES).some(([name, { checks }]) => flow.route[name] && checks.includes('gate'));
  const unready = checkReady(config, agents, engine.vendors);
  if (unready) throw new BatonError(unready.code, unready.reason, remedyOf(unready));
  if (runsGate && !config.gate) {
    throw new BatonError(
      'bad_config',
      'Baton found no way to test this project.',
      wording`Name the command in \`${config.path}\`${perForge(' on the default branch', '')}, as in \`gate: make test\`, or write \`gate: []\` to go without.`,
    );
  }
}

/** Throws if a file that Baton will write for a coming stage would displace or garble one of the user's files. */
export async function requireRoomForFiles({ state, repo, engine }: Transaction, task: Task): Promise<void> {
  const instructions = await engine.project.instructions();
  for (const stage of comingStages(state.progress)) {
    const path = STAGES[stage].file?.path(task);
    if (!path) continue;
    await refuseObstacle(repo, task.commit, path);
    if (path === instructions.path && !instructions.isUtf8) {
      throw new BatonError('bad_config', `${codeSpan(path)} is not UTF-8 text.`, 'Save it as UTF-8.');
    }
  }
}

/** The price list is large, so it is loaded only if the config names a model. */
export async function unpricedModels(config: Config): Promise<string[]> {
  if (!Object.values(config.agents).some((agent) => 'cli' in agent && agent.model)) return [];
  return (await import('../gateway/price.ts')).priceWarnings(config);
}

/** What the project asks of a contribution, and Baton would not give. A person's pull request has their labels. */
async function contributionWarnings({ state, engine }: Transaction, config: Config): Promise<string[]> {
  if (!state.branch.name) return [];
  const checks = (await engine.server?.rules(state.branch.base))?.flatMap((rule) => rule.checks);
  const { signOff, label } = describeUnmetRules(config, checks);
  return [...signOff, ...(engine.server && ownsPullRequest(state) ? label : [])];
}

/** Warnings about the set-up. Throws if the config requires signed commits and they cannot be made. */
export async function setupWarnings(tx: Transaction, config: Config): Promise<string[]> {
  const rules = await checkBranchRules(tx, config);
  if (rules.blocker) throw new BatonError(rules.blocker.code, rules.blocker.reason, remedyOf(rules.blocker));
  const { path, isUtf8 } = await tx.engine.project.instructions();
  const garbled = `${codeSpan(path)} is not UTF-8 text, so agents get some of it garbled. Save it as UTF-8.`;
  return [
    ...config.warnings,
    ...(await unpricedModels(config)),
    ...(isUtf8 ? [] : [garbled]),
    ...deskWarnings(tx),
    ...rules.warnings,
    ...(await contributionWarnings(tx, config)),
  ];
}
