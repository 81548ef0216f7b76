// Runs before each step. It assigns the step's agents, or skips to another stage if the flow's route says so.
import { hasProposed } from './candidates.ts';
import type { EventOf } from './events.ts';
import type { Exit } from './flows/flow.ts';
import { edgeOf, follow, setSteps } from './follow.ts';
import { publicName } from './stages.ts';
import { flowOf, pendingSteps, type State } from './state.ts';

/** A commit counts as gated only for the checks that passed on it. Some flows review a commit whose gate failed. */
function isGated(state: State, checks: readonly string[]): boolean {
  const { gate, commits } = state.work;
  if (gate?.commit !== state.branch.head) return false;
  if (!gate.result.passed) return flowOf(state).route.gate?.rejected?.to === 'review';
  const passed = commits.find(({ id }) => id === gate.commit)?.checks ?? [];
  return checks.every((check) => passed.includes(check));
}

/** Keeps the opinions that an interrupted round has paid for, and returns the reviewers who are still to run. */
function remainingReviewers({ review, branch }: State, reviewers: readonly string[]): string[] {
  const given = review.panel.filter(({ commit, agent }) => commit === branch.head && reviewers.includes(agent));
  review.panel = given.length < reviewers.length ? given : [];
  return reviewers.filter((agent) => !review.panel.some((opinion) => opinion.agent === agent));
}

/** Candidates compete once in a pipeline. After that, one of them goes on alone. */
function planImplementers(state: State, agents: readonly string[]): Exit | string[] {
  const { work } = state;
  if (agents.length > 1 && !work.selection) {
    const remaining = agents.filter((agent) => !hasProposed(state, agent));
    if (remaining.length === 0) return 'candidatesReady';
    return edgeOf(state, 'severalAgents') ? 'severalAgents' : remaining;
  }
  // The config rule that named the candidates may no longer hold, as when `/retry` has reset the attempt count.
  if (work.candidates.some(({ agent }) => hasProposed(state, agent))) return 'candidatesReady';
  if (edgeOf(state, 'oneAgent')) return 'oneAgent';
  work.candidates = [];
  return work.selection && agents.includes(work.selection.winner) ? [work.selection.winner] : agents.slice(0, 1);
}

/** The exit to take, or else the agents that run the step. */
function decide(state: State, agents: readonly string[], checks: readonly string[]): Exit | string[] {
  if (edgeOf(state, 'ungated')) return isGated(state, checks) ? remainingReviewers(state, agents) : 'ungated';
  if (edgeOf(state, 'candidatesReady')) return planImplementers(state, agents);
  return agents.length === 0 && edgeOf(state, 'skipped') ? 'skipped' : [...agents];
}

export function plan(state: State, event: EventOf<'plan'>): void {
  const [step, ...later] = pendingSteps(state.progress);
  const configured = step && step.instruction === undefined && event.agents[publicName(step.stage)];
  if (!configured) return;
  const decision = decide(state, configured, event.checks);
  if (Array.isArray(decision)) {
    setSteps(state, [{ ...step, agents: decision }, ...later]);
    return;
  }
  follow(state, decision);
  plan(state, event);
}
