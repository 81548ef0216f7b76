// What Baton was worth. The report, `baton status` and the digest all take their figures from here.
import type { CommandName } from '../machine/command.ts';
import { mainProgress } from '../machine/queries.ts';
import { type HistoryEntry, isUnmetered } from '../machine/records.ts';
import type { State } from '../machine/state.ts';
import { groupBy, median, totalOf } from './figures.ts';
import { mergedAt, type ReportedPipeline } from './pipelines.ts';

const WEEK_MS = 7 * 24 * 60 * 60_000;

/** The runs that are no work on a change. */
const OTHER_STEPS: readonly HistoryEntry['step'][] = ['ask', 'relay', 'learn', 'triage', 'reproduce'];
const INTERVENTIONS: readonly CommandName[] = ['revise', 'fix', 'review', 'retry', 'cancel'];

/** `usd` is null if no run was metered, and a lower bound if only some were. */
export interface Money {
  usd: number | null;
  estimated: boolean;
  unmetered_runs: number;
}

/** `of` counts the cases in which the answer is known. With none, `count` is null. */
export interface Tally {
  count: number | null;
  of: number;
}

/** The field names are those of `baton status --json`. */
export interface Figures {
  merged: number;
  not_merged: number;
  open: number;
  unedited: Tally;
  reverted: Tally;
  interventions: Tally;
  seconds_to_merge: { median: number | null; of: number };
  cost_per_merge: Money;
  cost_not_merged: Money;
  cost_open: Money;
}

export interface Worth extends Figures {
  cost_other: Money;
  /** `agent` is null for the pipelines that no implementer has worked on. */
  by_agent: (Figures & { agent: string | null })[];
}

/** One try at one pull request of Baton's own. */
interface Change {
  state: State;
  ending: 'merged' | 'not_merged' | 'open';
  endedAt: string;
  runs: HistoryEntry[];
  commands: State['commands'];
}

/** A person wrote the commits that an adopted pull request begins with. A relay or a question alone has no branch. */
function makesChange(state: State): boolean {
  const { branch, work } = state;
  return mainProgress(state).flow === 'issue' && branch.name !== null && !branch.adopted && !work.plan;
}

function ownRuns({ history }: State): HistoryEntry[] {
  return history.filter(({ step }) => !OTHER_STEPS.includes(step));
}

function changeOf({ state, standing, since, replacedAt }: ReportedPipeline): Change {
  const own = { state, runs: ownRuns(state), commands: state.commands };
  if (state.branch.merged) return { ...own, ending: 'merged', endedAt: mergedAt(state) ?? since };
  const hasEnded = standing === 'closed' || state.branch.closed || mainProgress(state).status === 'CANCELLED';
  if (hasEnded) return { ...own, ending: 'not_merged', endedAt: since };
  return { ...own, ending: replacedAt ? 'not_merged' : 'open', endedAt: replacedAt ?? since };
}

/** A plan has no pull request. Its parts share its cost, and the first takes the commands that reach no part. */
function sharePlan({ state, replacedAt }: ReportedPipeline, changes: readonly Change[]): void {
  const parts = changes
    .filter(({ state: { work } }) => work.part?.issue === state.subject.number)
    .filter(({ state: { createdAt } }) => createdAt >= state.createdAt && (!replacedAt || createdAt < replacedAt))
    // `pipelinesOf` lists the newest first.
    .reverse();
  const [first] = parts;
  if (!first) return;
  const shares = ownRuns(state).map((run) => ({ ...run, cost_usd: run.cost_usd / parts.length }));
  for (const { runs } of parts) runs.push(...shares);
  const kept = state.commands.filter(
    ({ name, at }) => name === 'revise' || name === 'cancel' || at < first.state.createdAt,
  );
  first.commands = [...kept, ...first.commands];
}

/** The agent whose commit came last or, without a commit, the last that tried. */
function implementerOf({ state: { work, history } }: Change): string | null {
  const author = work.commits.findLast(({ author }) => author)?.author;
  return author ?? work.selection?.winner ?? history.findLast(({ step }) => step === 'implement')?.agent ?? null;
}

/** Null if the state lacks the command that began it, and so may lack others. */
function interventionsIn({ commands }: Change): number | null {
  if (!commands.some(({ name }) => name === 'start' || name === 'quick')) return null;
  const merge = commands.findIndex(({ name }) => name === 'merge');
  const given = merge < 0 ? commands : commands.slice(0, merge);
  return given.filter(({ name, unasked }) => INTERVENTIONS.includes(name) && !unasked).length;
}

function secondsToMerge({ state }: Change): number[] {
  const at = mergedAt(state);
  return at ? [Math.max(0, Math.round((Date.parse(at) - Date.parse(state.createdAt)) / 1000))] : [];
}

function isReverted({ state: { branch } }: Change): boolean | null {
  return branch.merge?.reverted_by === undefined ? null : branch.merge.reverted_by !== null;
}

/** Without a record of the merge, a person may have pushed after Baton last saw the branch. */
function isUnedited({ state: { branch } }: Change): boolean | null {
  if (branch.isEdited) return false;
  return branch.isEdited === false && branch.merge ? true : null;
}

function tallyOf(answers: readonly (number | boolean | null)[]): Tally {
  const known = answers.filter((answer) => answer !== null).map(Number);
  return { count: known.length > 0 ? known.reduce((sum, answer) => sum + answer) : null, of: known.length };
}

function moneyOf(runs: readonly HistoryEntry[], divisor = 1): Money {
  const { usd, estimated } = totalOf(runs);
  const unmetered = new Set(runs.filter(isUnmetered).map(({ task }) => task)).size;
  const isKnown = divisor > 0 && (usd > 0 || unmetered === 0);
  return { usd: isKnown ? Number((usd / divisor).toFixed(6)) : null, estimated, unmetered_runs: unmetered };
}

function figuresOf(changes: readonly Change[]): Figures {
  const those = (wanted: Change['ending']): Change[] => changes.filter(({ ending }) => ending === wanted);
  const runsOf = (some: readonly Change[]): HistoryEntry[] => some.flatMap(({ runs }) => runs);
  const [merged, lost, open] = [those('merged'), those('not_merged'), those('open')];
  const times = merged.flatMap(secondsToMerge);
  return {
    merged: merged.length,
    not_merged: lost.length,
    open: open.length,
    unedited: tallyOf(merged.map(isUnedited)),
    reverted: tallyOf(merged.map(isReverted)),
    interventions: tallyOf([...merged, ...lost].map(interventionsIn)),
    seconds_to_merge: { median: median(times), of: times.length },
    cost_per_merge: moneyOf(runsOf(merged), merged.length),
    cost_not_merged: moneyOf(runsOf(lost)),
    cost_open: moneyOf(runsOf(open)),
  };
}

/** The start of the UTC day a week ago. Whole days keep the digest from changing by the minute. */
export function weekStart(now: Date): string {
  return `${new Date(now.getTime() - WEEK_MS).toISOString().slice(0, 10)}T00:00:00.000Z`;
}

/** The figures of the pipelines that are open or have ended since a time, by default of all. `only` picks one number. */
export function worthOf(
  pipelines: readonly ReportedPipeline[],
  { since = '', only }: { since?: string; only?: number } = {},
): Worth {
  const isChosen = ({ state }: { state: State }): boolean => only === undefined || state.subject.number === only;
  const all = pipelines.filter(({ state }) => makesChange(state)).map(changeOf);
  for (const pipeline of pipelines) if (pipeline.state.work.plan) sharePlan(pipeline, all);
  const changes = all.filter(isChosen).filter(({ ending, endedAt }) => ending === 'open' || endedAt >= since);
  const counted = new Set(all.flatMap(({ runs }) => runs.map(({ task }) => task)));
  const others = pipelines.filter(isChosen).flatMap(({ state }) => state.history);
  const byAgent = groupBy(changes, (change) => implementerOf(change) ?? '').map(([agent, group]) => ({
    agent: agent || null,
    ...figuresOf(group),
  }));
  return {
    ...figuresOf(changes),
    cost_other: moneyOf(others.filter(({ task, at }) => !counted.has(task) && at >= since)),
    by_agent: byAgent.sort((one, other) => Number(!one.agent) - Number(!other.agent) || other.merged - one.merged),
  };
}
