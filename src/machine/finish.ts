// Records each member of a step as it finishes, so that a crash loses no finished work, and moves on after the last.
import { passedChecks } from '../formats/gate.ts';
import { failure, isObjection } from '../util/failure.ts';
import { commandHint, wording } from '../util/wording.ts';
import { addCandidate, hasProposed, hasSetupFailure } from './candidates.ts';
import type { Result, StepResult } from './events.ts';
import { recordDisputes } from './findings.ts';
import { edgeOf, enter, follow, setSteps, stopFlow } from './follow.ts';
import type { GateRecord } from './message.ts';
import { hasProblem, isApproved } from './problems.ts';
import { pendingSteps } from './queries.ts';
import type { ChangeDescription, Lease, StepFailure } from './records.ts';
import { closeRequests, openRequests } from './requests.ts';
import { closeRound } from './review-round.ts';
import type { Step } from './stages.ts';
import type { State } from './state.ts';
import { gateStatus, reviewStatus } from './statuses.ts';
import { recordTriage } from './triage.ts';
import { endTask, enqueueMessage } from './updates.ts';

const KEPT_COMMITS = 100;

function recordGate(state: State, gate: GateRecord, author: string | null = null): void {
  const { work } = state;
  const known = work.commits.find(({ id }) => id === gate.commit);
  const commit = { id: gate.commit, author: known?.author ?? author, checks: passedChecks(gate.result) };
  work.commits = [...work.commits.filter((other) => other !== known), commit].slice(-KEPT_COMMITS);
  work.gate = gate;
  enqueueMessage(state, { kind: 'status', ...gateStatus(gate) });
}

/** Keeps the step's worst failure. A failure that is not retryable outranks one that is. */
function noteFailure(lease: Lease, failed: StepFailure): void {
  if (!lease.failed || (lease.failed.failure.retryable && !failed.failure.retryable)) lease.failed = failed;
}

function failed(state: State, result: Result<'failed'>): void {
  const { work } = state;
  work.attempt = result.attempt ?? work.attempt;
  if (result.seenTree) work.seenTrees.push(result.seenTree);
  const commit = state.branch.pendingMerge ?? state.branch.baseCommit;
  if (result.basePassed !== null) work.baseGate = { commit, passed: result.basePassed };
  if (result.gate) recordGate(state, result.gate);
}

function specified(state: State, { blob, spec }: Result<'specified'>, now: Date): void {
  const { work, branch } = state;
  const revision = (work.spec?.revision ?? 0) + 1;
  branch.head = spec.commit || branch.head;
  if (spec.commit) branch.baseCommit = branch.pendingMerge ?? branch.baseCommit;
  branch.pendingMerge = null;
  work.attempt = null;
  work.spec = { path: spec.path, blob, revision, published_at: now.toISOString(), noted_edit: null };
  if (spec.path) work.spec.commit = spec.commit;
  if (spec.plan) work.spec.is_plan = true;
  if (spec.base_gate) work.baseGate = { commit: branch.baseCommit, passed: spec.base_gate.passed };
  enqueueMessage(state, { kind: 'spec', ...spec, revision });
}

/** A later round's description replaces the text, and the pull request keeps the first round's title. */
function describe({ work }: State, given: ChangeDescription): void {
  const [first] = work.descriptions;
  if (given.is_first_round || !first) work.descriptions = [given];
  else if (given.description) work.descriptions = [{ ...first, commit: given.commit, description: given.description }];
}

function gated(state: State, { gate, tree, description, author, isCleanUp, isOnlyMerge }: Result<'gated'>): void {
  const { work, branch, review } = state;
  const approval = isOnlyMerge && isApproved(state) && edgeOf(state, 'cleanMerge') && review.lastRound;
  if (gate.commit !== branch.head && !isCleanUp) {
    branch.baseCommit = branch.pendingMerge ?? branch.baseCommit;
    branch.pendingMerge = null;
    work.attempt = null;
  }
  branch.head = gate.commit;
  work.seenTrees.push(tree);
  if (description) describe(state, description);
  recordGate(state, gate, author);
  if (!approval) return;
  // The change is the one that was reviewed, so its approval moves to the merge.
  review.lastRound = { ...approval, commit: gate.commit, base: branch.base, base_commit: branch.baseCommit };
  enqueueMessage(state, { kind: 'status', ...reviewStatus(review.lastRound) });
}

function recordResult(state: State, lease: Lease, step: Step, result: StepResult, now: Date): void {
  const { work, review } = state;
  switch (result.kind) {
    case 'failed':
      failed(state, result);
      noteFailure(lease, { failure: result.failure, log: result.log });
      return;
    case 'proposed': {
      const { candidate } = result;
      addCandidate(state, candidate);
      if (candidate.failure && hasSetupFailure(candidate)) noteFailure(lease, { failure: candidate.failure, log: '' });
      return;
    }
    case 'branchMoved':
      work.attempt = result.attempt ?? work.attempt;
      return;
    case 'selected':
      work.selection = result.selection;
      work.candidates = [];
      work.attempt = result.attempt ?? work.attempt;
      return;
    case 'triaged':
      recordTriage(state, result, now);
      return;
    case 'researched':
      state.branch.head = result.commit;
      return;
    case 'specified':
      specified(state, result, now);
      return;
    case 'gated':
      gated(state, result);
      recordDisputes(state, result.disputes ?? []);
      return;
    case 'disputed':
      work.attempt = null;
      recordDisputes(state, result.disputes);
      return;
    case 'reviewed':
      // Keep the opinions in the config's order, whichever reviewer finished first.
      review.panel.push(result.opinion);
      review.panel.sort((one, other) => step.agents.indexOf(one.agent) - step.agents.indexOf(other.agent));
      return;
    case 'replied':
      enqueueMessage(state, result.message);
  }
}

/** A fork's commits may need no more work, and then go to the gate and the review as they are. */
function isAdoptedAsItIs(state: State, { failure: { code } }: StepFailure): boolean {
  const { branch, work, review } = state;
  const isUntouched = branch.adopted?.commit === branch.head && !branch.pendingMerge && !work.attempt;
  const isFirstTry = !review.lastRound && !work.gate && edgeOf(state, 'declined') !== undefined;
  return isUntouched && isFirstTry && (code === 'no_progress' || code === 'no_change');
}

function leaveFailedStep(state: State, stepFailure: StepFailure, last: StepResult): void {
  const { failure, log } = stepFailure;
  if (isDeclined(state, stepFailure)) declineRound(state, stepFailure);
  else if (isAdoptedAsItIs(state, stepFailure)) enter(state, 'adopt with nothing to add');
  else if (failure.code === 'no_progress' && edgeOf(state, 'needsAgent')) follow(state, 'needsAgent');
  else if (!failure.retryable) stopFlow(state, failure, log);
  else follow(state, last.kind === 'failed' && last.gate ? 'rejected' : 'failed', stepFailure);
}

/** A step with more agents than can run side by side stays pending until all have ended. */
function leaveStep(state: State, { agents }: Step, last: StepResult): void {
  if (last.kind === 'reviewed') {
    if (agents.every((name) => state.review.panel.some(({ agent }) => agent === name))) closeRound(state, last);
  } else if (last.kind === 'proposed') {
    if (agents.every((name) => hasProposed(state, name))) follow(state, 'ok');
  } else if (last.kind === 'branchMoved') follow(state, 'branchMoved');
  else if (last.kind === 'triaged' && !last.isFinal) follow(state, 'testWritten');
  else if (last.kind === 'gated' && last.isOnlyMerge && isApproved(state)) follow(state, 'cleanMerge');
  else if (last.kind === 'selected' && last.failed) follow(state, 'rejected', last.failed);
  else follow(state, pendingSteps(state.progress).length > 1 ? 'nextHop' : 'ok');
}

export function finishMember(state: State, lease: Lease, task: string, result: StepResult, now: Date): void {
  const steps = pendingSteps(state.progress);
  const [step] = steps;
  if (!step) throw new Error('No step is running.');
  recordResult(state, lease, step, result, now);
  lease.members = lease.members.filter((member) => member.task !== task);
  if (lease.members.length > 0) return;

  const stepFailure = lease.failed;
  endTask(lease);
  setSteps(state, steps, { hasSavedOutcome: result.kind === 'failed' && result.outcomeSaved });
  if (stepFailure) leaveFailedStep(state, stepFailure, result);
  else leaveStep(state, step, result);
}

const REMEDY = wording`The change stays as it was reviewed. If you disagree, ${commandHint('fix')} with your reasons.`;

/**
 * An implementer may find that an approved change should stay as it is, as when CI fails for a reason outside the code.
 * Changing nothing without saying so counts too, unless a maintainer asked for a change.
 */
function isDeclined(state: State, { failure: { code } }: StepFailure): boolean {
  const isSilent = code === 'no_progress' && !state.work.attempt && openRequests(state).length === 0;
  // The approval of a new spec clears the gate's result, and the old verdict says nothing of that spec.
  const hasVerdict = isApproved(state) && state.work.gate !== null;
  return (code === 'no_change' || isSilent) && hasVerdict && edgeOf(state, 'declined') !== undefined;
}

/** Returns to the verdict, and posts the agent's reasons. Whatever called for the round still shows as a problem. */
function declineRound(state: State, { failure: given, log = '' }: StepFailure): void {
  state.work.attempt = null;
  state.branch.pendingMerge = null;
  if (!hasProblem(state, 'changes-requested')) closeRequests(state);
  const reason = isObjection(given) ? given.reason : 'The implementer changed nothing.';
  enqueueMessage(state, { kind: 'stop', failure: failure('no_change', reason, REMEDY), log });
  follow(state, 'declined');
}
