// The changes to the state of the issue that has a plan. Its parts are pipelines of their own, which `moves.ts` steers.
import type { PlanText } from '../../formats/plan.ts';
import { failure } from '../../util/failure.ts';
import { codeSpan } from '../../util/text.ts';
import { capitalisedHint, commandHint, type Wording, wording } from '../../util/wording.ts';
import type { Command } from '../command.ts';
import { setStatus, stopFlow } from '../follow.ts';
import { stopOf } from '../queries.ts';
import type { State } from '../state.ts';
import { enqueueNote } from '../updates.ts';
import { begunCount, currentPart, isToDo } from './parts.ts';
import type { PartReport, Plan } from './records.ts';

const UNSTARTED = { state: 'waiting', standing: '', cost_usd: 0, pull: null } as const;

function orderOf({ id, by, name, notes }: Command, goes_on: boolean): Plan['order'] {
  return { id, by, goes_on, notes: name === 'retry' ? notes : '' };
}

function complete(state: State, isClosed: boolean): void {
  setStatus(state, { status: 'COMPLETED' });
  if (isClosed || state.startOptions.part) return;
  const text = 'No part of the plan is left to do. No pull request has closed this issue, so close it if it is done.';
  enqueueNote(state, state.subject.number, text);
}

/** Has the plan go on. A dropped part gets another turn. */
export function resumePlan(state: State, plan: Plan, command: Command): undefined {
  plan.order = orderOf(command, true);
  for (const part of plan.parts) if (part.state === 'dropped') part.state = 'waiting';
  if (plan.parts.some(isToDo)) setStatus(state, { status: 'AWAITING_PARTS' });
  else complete(state, false);
}

export function stopPlan({ work: { plan } }: State, command: Command): void {
  if (plan) plan.order = orderOf(command, false);
}

/** Why a revision no longer fits the plan: a part that it rewrites was taken up again meanwhile. */
export function outdatedRevision({ work: { plan } }: State): Wording | null {
  if (!plan || begunCount(plan) <= plan.fixed) return null;
  return wording`Part ${String(plan.fixed + 1)} has gone on since this revision was written. ${capitalisedHint('revise')} for one that leaves it as it is.`;
}

/** Makes `given` the parts that follow those which have begun. */
export function approvePlan(
  state: State,
  { intro, parts: given }: PlanText,
  limit_usd: number,
  command: Command,
): undefined {
  const { work, branch, review } = state;
  const { parts: old = [], fixed = 0, first_approved_at = command.at } = work.plan ?? {};
  // What was spent at a position stays there, whatever the part becomes.
  const coming = given.map(({ title, text }, index) => ({
    ...{ ...UNSTARTED, title, text },
    cost_usd: old[fixed + index]?.cost_usd ?? 0,
  }));
  const surplus = old.slice(fixed + given.length).map((part) => ({ ...part, state: 'removed' as const }));
  const parts = [...old.slice(0, fixed), ...coming, ...surplus];
  work.plan = { intro, parts, fixed, limit_usd, first_approved_at, order: orderOf(command, true) };
  if (branch.pullRequest) {
    const text = 'Each part of the approved plan gets a pull request of its own. Close this one without merging it.';
    enqueueNote(state, branch.pullRequest, text);
  }
  branch.pullRequest = null;
  review.lastRound = null;
  resumePlan(state, work.plan, command);
}

function stopForDropped(state: State, position: number, issue: number | null): void {
  const reason = `Part ${position} was cancelled or could not start, or its pull request was closed. The later parts wait for it.`;
  const remedy = wording`To leave it out, close issue ${String(issue)} and then ${commandHint('retry')} here.`;
  stopFlow(state, failure('part_dropped', reason, remedy));
}

/** Stores how the current part stands, and stops, resumes or ends the plan accordingly. */
export function recordPart(state: State, { facts, closes, limit_usd }: PartReport): void {
  const { plan, approval } = state.work;
  const current = currentPart(state);
  if (!plan || !current) return;
  Object.assign(current.part, facts);
  plan.limit_usd = limit_usd;
  if (!approval) return;
  // The last merge closes the issue, and that event may have cancelled the plan a moment ago.
  if (!plan.parts.some(isToDo)) complete(state, closes || state.progress.status === 'CANCELLED');
  else if (facts.state !== 'dropped') {
    if (stopOf(state.progress)?.failure.code === 'part_dropped') setStatus(state, { status: 'AWAITING_PARTS' });
  } else if (state.progress.status === 'AWAITING_PARTS') stopForDropped(state, current.position, current.issue);
}

/** For the task of a pipeline that replaces one with a plan. */
export function partsMerged({ work: { plan } }: State): string {
  const merged = plan?.parts.filter(({ state }) => state === 'merged') ?? [];
  if (merged.length === 0) return '';
  const list = merged.map(({ title, pull }) => `- ${codeSpan(title)}, in pull request ${pull}\n`).join('');
  return `\n# Earlier work on this issue\n\nThese parts of an earlier plan are merged. Do only what is still missing.\n\n${list}`;
}

/** Tells the sub-issues that are left of `old`'s plan that the pipeline `fresh` has replaced it. */
export function noteAbandonedParts(old: State, fresh: State): void {
  const text = `Issue ${old.subject.number} was started over, so this part no longer belongs to a plan. You can close it.`;
  for (const [index, { issue }] of (old.forge.cache.parts ?? []).entries()) {
    const part = old.work.plan?.parts[index];
    if (part && isToDo(part)) enqueueNote(fresh, issue, text);
  }
}
