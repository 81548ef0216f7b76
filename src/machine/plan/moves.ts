// A plan and its current part are two states, which no push moves together. This compares them, and names the command
// that brings one in line with the other. Any run can ask, any number of times, so a run that dies loses nothing.
import { isDeepStrictEqual } from 'node:util';
import { renderPlan } from '../../formats/plan.ts';
import { LIMITS } from '../../util/limits.ts';
import { codeBlock, head } from '../../util/text.ts';
import { Command } from '../command.ts';
import { hasSideTask, isUnderWay, mainProgress } from '../queries.ts';
import { costOf } from '../records.ts';
import { situationOf } from '../situation.ts';
import { STANDINGS, standingOf } from '../standing.ts';
import type { State } from '../state.ts';
import { currentPart, isToDo, partsOf, spentOf } from './parts.ts';
import type { PartFacts, PartOf, Plan } from './records.ts';

/** What a move may need beyond the two states. */
interface PlanLookups {
  /** Unique to the two states as they are now. */
  id: string;
  now: Date;
  /** The ids of the commands that this run has given. A start that has left no state was refused. */
  given?: ReadonlySet<string>;
  isClosed(issue: number): Promise<boolean>;
  limitUsd(): Promise<number | undefined>;
  /** The task of the plan's issue, with what maintainers have said since. */
  task(): Promise<string>;
}

interface Pair {
  parent: State;
  plan: Plan;
  part: Plan['parts'][number];
  position: number;
  issue: number;
  child: State | null;
}

function linkOf({ parent, plan, part, position }: Pair): PartOf {
  const isLast = !plan.parts.slice(position).some(isToDo);
  return {
    ...{ issue: parent.subject.number, position, title: part.title, text: part.text, labels: parent.labels },
    // While a plan is revised, stopped or cancelled, nobody knows which part will be the last.
    closes: isLast && mainProgress(parent).status === 'AWAITING_PARTS' && !parent.startOptions.part,
    others_usd: Number((spentOf(parent) - part.cost_usd).toFixed(6)),
    earlier_usd: 0,
  };
}

function isDropped(child: State): boolean {
  const { status } = mainProgress(child);
  return status === 'CANCELLED' || (status === 'COMPLETED' && child.branch.closed);
}

function factsOf({ child, part }: Pair): PartFacts {
  if (!child) return { state: 'dropped', standing: '', cost_usd: part.cost_usd, pull: null };
  return {
    state: child.branch.merged ? 'merged' : isDropped(child) ? 'dropped' : 'begun',
    standing: STANDINGS[standingOf(child).name],
    cost_usd: costOf(child.history) + (child.work.part?.earlier_usd ?? 0),
    pull: child.branch.pullRequest,
  };
}

async function contextOf({ parent, plan, position }: Pair, lookups: PlanLookups): Promise<string> {
  const quoted = (text: string): string => codeBlock(head(text, LIMITS.taskBytes / 2), 'markdown');
  const parts = partsOf(plan).map(({ title, text, state }, index) => ({
    title: state === 'skipped' ? `${title} (left out)` : title,
    text: index + 1 === position ? 'This is the task.' : text,
  }));
  return [
    '\n# The plan that this task belongs to',
    `The task is part ${position} of this plan. The parts before it are done. Later parts get pull requests of their own, so they are not to be done or asked for here.`,
    quoted(renderPlan({ intro: plan.intro, parts })),
    `The whole plan is for issue ${parent.subject.number}, of which only this part is asked for now. Its images are not here.`,
    `${quoted(await lookups.task())}\n`,
  ].join('\n\n');
}

/** A person may have started a pipeline on the sub-issue. The plan then takes that one over, and starts no other. */
function needsStart({ child, part }: Pair): boolean {
  if (!child?.branch.name) return true;
  if (child.branch.merged) return false;
  const isSame = child.work.part?.title === part.title && child.work.part.text === part.text;
  return !isSame && (isDropped(child) || situationOf(child) === 'human-needed');
}

/** What a maintainer's order to the plan means for the part. `status` only notes that the part has had the order. */
async function obeying(pair: Pair, lookups: PlanLookups): Promise<Partial<Command>> {
  const { parent, plan, part, child } = pair;
  const { by, goes_on, notes } = plan.order;
  // During a side task, `/cancel` would end only that.
  if (!goes_on && child && hasSideTask(child)) return { name: 'close', by };
  if (!goes_on) return ['done', 'cancelled'].includes(situationOf(child)) ? { name: 'status' } : { name: 'cancel', by };
  if (needsStart(pair)) {
    const subject = { title: part.title, text: part.text, pull: null };
    const start = { subject, part_of: linkOf(pair), context: await contextOf(pair, lookups) };
    return { name: 'quick', by: parent.work.approval?.by ?? by, base: parent.startOptions.base, ...start };
  }
  if (!child || child.branch.merged || !isDropped(child)) return { name: 'status' };
  if (mainProgress(child).status === 'CANCELLED') return { name: 'retry', by, notes };
  // A round opens a closed pull request again.
  return { name: notes ? 'fix' : 'review', by, notes };
}

async function forPart(pair: Pair, lookups: PlanLookups): Promise<Partial<Command> | null> {
  const { parent, plan, part, position, child } = pair;
  if (part.state === 'waiting') return null;
  const id = `${parent.id}-${position}-${plan.order.id}`;
  const isObeyed = child ? child.coordination.seenCommands.includes(id) : !plan.order.goes_on || lookups.given?.has(id);
  if (!isObeyed) return { id, ...(await obeying(pair, lookups)) };
  if (!child || child.branch.merged) return null;
  const [link, known] = [linkOf(pair), child.work.part];
  const isKnown = known?.closes === link.closes && known.others_usd === link.others_usd;
  return isKnown ? null : { name: 'status', part_of: link };
}

/** The facts of a part whose turn it is. Closing its sub-issue leaves it out. */
async function takeTurn(pair: Pair, lookups: PlanLookups): Promise<PartFacts> {
  const { child, part, issue } = pair;
  if (child?.branch.merged) return factsOf(pair);
  const state = (await lookups.isClosed(issue)) ? 'skipped' : 'begun';
  return { state, standing: STANDINGS.running, cost_usd: part.cost_usd, pull: part.pull };
}

async function forParent(pair: Pair, lookups: PlanLookups): Promise<Partial<Command> | null> {
  const { parent, plan, part, position, child } = pair;
  // The run that ends the parent's own work asks again.
  if (isUnderWay(parent) || hasSideTask(parent)) return null;
  if (part.state === 'waiting' && parent.progress.status !== 'AWAITING_PARTS') return null;
  const facts = part.state === 'waiting' ? await takeTurn(pair, lookups) : factsOf(pair);
  // The cost is left until the part comes to rest, or each of its steps would update the plan.
  const isAtWork = child && isUnderWay(child) && facts.state === part.state && facts.standing === part.standing;
  if (isAtWork || isDeepStrictEqual({ ...part, ...facts }, part)) return null;
  const closes = facts.state === 'merged' && Boolean(child?.work.part?.closes);
  return {
    name: 'part',
    report: { position, order: plan.order.id, facts, closes, limit_usd: (await lookups.limitUsd()) ?? plan.limit_usd },
  };
}

/** The next command, for the pipeline of the issue `thread`. Null if the two agree. `child` is the current part's. */
export async function nextMove(parent: State, child: State | null, lookups: PlanLookups): Promise<Command | null> {
  const { plan } = parent.work;
  const current = currentPart(parent);
  if (!plan || !current?.issue) return null;
  const pair = { ...current, issue: current.issue, parent, plan, child };
  const common = { id: `plan-${lookups.id}`, by: 'Baton', at: lookups.now.toISOString() };
  const toPart = await forPart(pair, lookups);
  if (toPart) return Command.parse({ ...common, thread: pair.issue, ...toPart });
  const toParent = await forParent(pair, lookups);
  return toParent && Command.parse({ ...common, thread: parent.subject.number, ...toParent });
}
