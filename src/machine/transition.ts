// The state machine's only entry point. Commands are in commands/, and the routes between stages are in flows/.

import type { Wording } from '../util/wording.ts';
import { addCandidate, hasProposed } from './candidates.ts';
import type { Event, EventOf, TransitionContext } from './events.ts';
import { finishMember } from './finish.ts';
import type { Exit } from './flows/flow.ts';
import { edgeOf, follow, notify, setSteps, stopFlow } from './follow.ts';
import { applyFromInbox, dueCommand, receive } from './inbox.ts';
import {
  awaitsOutcome,
  flowOf,
  isUnderWay,
  ownsPullRequest,
  pendingSteps,
  runningTaskId,
  withoutSideTasks,
} from './queries.ts';
import type { Lease } from './records.ts';
import { dropInbox } from './replies.ts';
import { isRestricted } from './restricted.ts';
import { situationOf } from './situation.ts';
import { publicName } from './stages.ts';
import { shownLabelOf, standingOf } from './standing.ts';
import type { State } from './state.ts';
import { endTask, enqueueMessage, setWarnings, upsertHistory } from './updates.ts';

/** A refused command is still remembered as seen. A refused event of any other kind leaves the state as it was. */
export interface TransitionResult {
  state: State;
  refusal: Wording | null;
}

/** How long a run may hold the lease between steps, while it updates the forge. */
const IDLE_LEASE_MS = 10 * 60_000;
const LABEL_CHANGES = 40;
const KEPT_HOSTS = 500;
const LEASE_LOST = 'The lease is no longer held.';
const NOT_PENDING = 'No step is pending.';

function finish(state: State, lease: Lease, event: EventOf<'finish'>, now: Date): void {
  const { task, entry, blockedHosts, warnings, result } = event;
  if (entry) upsertHistory(state, entry);
  state.progress.agentSeconds += entry?.seconds ?? 0;
  const [step] = pendingSteps(state.progress);
  // The members of a larger group each have their own warnings.
  const agent = lease.task !== task && lease.members.find((member) => member.task === task)?.agent;
  setWarnings(state, [step && publicName(step.stage), agent].filter(Boolean).join(' '), warnings);
  const hosts = [...new Set(blockedHosts)].filter((host) => !state.work.blockedHosts.includes(host));
  if (hosts.length > 0) {
    state.work.blockedHosts.push(...hosts);
    // The notice advises `network.allow`, which the narrower sandbox ignores.
    if (!flowOf(state).postsOnlyResult && !isRestricted(state)) enqueueMessage(state, { kind: 'blocked', hosts });
  }
  const uses = new Map([...state.work.hosts, ...(event.hosts ?? [])].map((use) => [JSON.stringify(use), use]));
  state.work.hosts = [...uses.values()].slice(0, KEPT_HOSTS);
  if (event.baseChecks) {
    state.work.baseChecks = event.baseChecks;
    state.work.baseGate = { commit: event.baseChecks.commit, passed: event.baseChecks.passed };
  }
  finishMember(state, lease, task, result, now);
}

/** Records a run's cost, which needs no lease. The run's patch is kept only if no later work has replaced it. */
function record(state: State, { pipelineId, entry, attempt, candidate }: EventOf<'record'>): string | null {
  if (pipelineId !== state.id) return 'The pipeline was started over.';
  const known = state.history.find(({ task }) => task === entry.task);
  if (known && known.failure?.code !== 'interrupted') return 'The work has been judged.';
  upsertHistory(state, entry);
  const running = runningTaskId(state);
  const isCurrent = running ? running === entry.task : state.history.at(-1) === entry && !isUnderWay(state);
  const [step] = pendingSteps(state.progress);
  if (attempt && isCurrent && step?.stage === entry.step) state.work.attempt = attempt;
  const isAwaited = step?.stage === 'candidate' && step.agents.includes(entry.agent);
  const isOwnTurn = !running || awaitsOutcome(state, entry.task);
  if (candidate && isAwaited && isOwnTurn && !hasProposed(state, entry.agent)) addCandidate(state, candidate);
  return null;
}

/** Stores what a run has seen. If that takes "ready" back or gives it again, the change is announced. */
function recordLook(state: State, { observed, isClosed, isMerged }: EventOf<'look'>): void {
  const main = withoutSideTasks(state);
  const { branch, progress } = main;
  const before = standingOf(main).name;
  branch.observed = observed;
  if (progress.status !== 'COMPLETED') return;
  branch.closed = isClosed ?? branch.closed;
  branch.merged ||= isMerged ?? false;
  const { name } = standingOf(main);
  // A person's pull request is never called ready, only done.
  const hasPassed = name === 'ready' || (before === 'awaiting-ci' && !ownsPullRequest(main));
  if (name !== before && (name === 'blocked' || hasPassed)) notify(main);
}

function apply(state: State, event: Event, context: TransitionContext): Wording | null {
  if (event.type === 'receive') return receive(state, event, context);
  if (event.type === 'record') return record(state, event);
  const { progress, coordination, branch, forge } = state;
  const { lease } = coordination;
  if (lease?.nonce !== context.leaseId) return LEASE_LOST;
  switch (event.type) {
    case 'command':
      return applyFromInbox(state, event, context.now);
    case 'observe':
      if (lease.task) return 'A step is running.';
      state.branch = { ...branch, ...event.branch };
      return null;
    case 'look':
      recordLook(state, event);
      return null;
    case 'plan':
      if (progress.status !== 'AWAITING_EXECUTION') return NOT_PENDING;
      state.maxFailures = event.maxFailures;
      branch.draft = event.draft;
      branch.pullLabels = event.pullLabels;
      setWarnings(state, 'config', event.warnings);
      state.work.firedRules = [...new Set([...state.work.firedRules, ...event.firedRules])];
      state.work.settings = event.settings;
      state.work.withheld = event.withheld;
      plan(state, event);
      // Only the step's beginning ends the wait, so that planning it again changes no label.
      if (progress.queued && state.progress.status === 'AWAITING_EXECUTION') state.progress.queued = progress.queued;
      return null;
    case 'queue':
      if (progress.status !== 'AWAITING_EXECUTION') return NOT_PENDING;
      progress.queued = event.queued;
      return null;
    case 'begin':
      if (progress.status !== 'AWAITING_EXECUTION') return NOT_PENDING;
      progress.status = 'IN_PROGRESS';
      delete progress.queued;
      coordination.lease = { ...lease, task: event.task, members: event.members, expires_at: event.deadline };
      return null;
    case 'finish':
      if (!awaitsOutcome(state, event.task)) return LEASE_LOST;
      coordination.recoveries = 0;
      finish(state, lease, event, context.now);
      return null;
    case 'outcomeSaved':
      if (lease.task !== event.task || progress.status !== 'IN_PROGRESS') return LEASE_LOST;
      progress.hasSavedOutcome = true;
      return null;
    case 'dropInbox':
      dropInbox(state);
      return null;
    case 'stop':
      if (!isUnderWay(state) && situationOf(state) !== 'awaiting-approval') return 'The pipeline is not running.';
      endTask(lease);
      stopFlow(state, event.failure);
      return null;
    case 'synced':
      forge.cache = event.forgeCache;
      forge.outbox = forge.outbox.filter((message) => !event.delivered.includes(message.key));
      branch.pullRequest ??= event.pullRequest;
      return null;
    case 'release':
      if (lease.task || dueCommand(state)) return 'Work is waiting.';
      coordination.lease = null;
      forge.outbox = forge.outbox.filter(({ kind }) => kind !== 'notification');
      return null;
  }
}

/** Applies an event to the state. It is pure, and returns the same state object if nothing changed. */
export function transition(state: State, event: Event, context: TransitionContext): TransitionResult {
  const next = structuredClone(state);
  const refusal = apply(next, event, context);
  if (JSON.stringify(next) === JSON.stringify(state)) return { state, refusal };
  next.updatedAt = context.now.toISOString();
  const label = shownLabelOf(next);
  if (label !== shownLabelOf(state)) {
    next.forge.labelChanges = [...next.forge.labelChanges, { label, at: next.updatedAt }].slice(-LABEL_CHANGES);
  }
  const { lease } = next.coordination;
  if (lease?.nonce === context.leaseId && !lease.task) {
    lease.expires_at = new Date(context.now.getTime() + IDLE_LEASE_MS).toISOString();
  }
  return { state: next, refusal };
}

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

/** Runs before each step. It assigns the step's agents, or skips to another stage if the flow's route says so. */
function plan(state: State, event: EventOf<'plan'>): void {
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
