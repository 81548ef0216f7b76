// Questions about a plan and its parts.
import type { PlanSoFar } from '../../formats/plan.ts';
import { costOf } from '../records.ts';
import type { State } from '../state.ts';
import type { Plan } from './records.ts';

type Part = Plan['parts'][number];

export function isToDo({ state }: Pick<Part, 'state'>): boolean {
  return state === 'waiting' || state === 'begun' || state === 'dropped';
}

export function partsOf(plan: Plan | null): Part[] {
  return plan?.parts.filter(({ state }) => state !== 'removed') ?? [];
}

/** The first part that is still to be merged. `issue` is null until the forge has made its sub-issue. */
export function currentPart({ work, forge }: State): { part: Part; position: number; issue: number | null } | null {
  const index = work.plan?.parts.findIndex(isToDo) ?? -1;
  const part = work.plan?.parts[index];
  return part ? { part, position: index + 1, issue: forge.cache.parts?.[index]?.issue ?? null } : null;
}

/** How many parts a revision cannot change. A dropped part can be rewritten. */
export function begunCount(plan: Plan): number {
  return plan.parts.findLastIndex(({ state }) => state === 'begun' || state === 'merged' || state === 'skipped') + 1;
}

export function planSoFar(plan: Plan | null): PlanSoFar {
  const titles = partsOf(plan).map(({ title }) => title);
  return { begun: titles.slice(0, plan?.fixed), waiting: titles.slice(plan?.fixed) };
}

/** The spending that `limits.max_usd` covers: the pipeline's own, and that of the rest of its plan. */
export function spentOf({ history, work: { plan, part } }: State): number {
  const ofParts = plan?.parts.reduce((sum, { cost_usd }) => sum + cost_usd, 0) ?? 0;
  return costOf(history) + ofParts + (part ? part.others_usd + part.earlier_usd : 0);
}

/** How a plan that is under way stands, in one line. */
export function planHeadline(state: State): string {
  const current = currentPart(state);
  const place = `Part ${current?.position} of ${partsOf(state.work.plan).length}`;
  return current?.part.state === 'begun' ? `${place}: ${current.part.standing}` : `Next: ${place}`;
}
