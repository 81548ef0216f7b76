import type { Undeliverable } from '../desk/model/messages.ts';
import { partsOf } from '../machine/plan/parts.ts';
import { hasSideTask, isUnderWay, queuedOf } from '../machine/queries.ts';
import { type CloneFacts, isFromTerminal, STANDINGS, type StandingName, standingOf } from '../machine/standing.ts';
import type { State } from '../machine/state.ts';
import { type View, view } from '../machine/view.ts';
import type { Catalog } from '../store/catalog.ts';
import { type Html, html } from './html.ts';
import type { Site } from './links.ts';

/** Null if the change is not merged, or the time is unknown. */
export function mergedAt({ branch, commands }: State): string | null {
  return commands.findLast(({ name }) => name === 'merge')?.at ?? branch.merge?.at ?? null;
}

/** When the pipeline reached its current standing. `updatedAt` is no use for that, since even `/status` changes it. */
export function sinceOf(state: State): string {
  if (isUnderWay(state) && !queuedOf(state.progress)) return state.updatedAt;
  const merge = mergedAt(state);
  if (merge && !hasSideTask(state)) return merge;
  const { name, label } = standingOf(state);
  if (name === 'closed' && state.branch.closedAt) return state.branch.closedAt;
  const changes = state.forge.labelChanges;
  let last = changes.findLastIndex((change) => change.label === label);
  // A side task that has ended does not restart the wait.
  while (!hasSideTask(state) && changes[last - 1]?.label === 'pipeline:relay' && changes[last - 2]?.label === label)
    last -= 2;
  return changes[last]?.at ?? state.updatedAt;
}

/** Why a stalled pipeline does not go on. */
export function stallReason({ coordination: { lease } }: State): string {
  return lease
    ? 'The run that worked on it ended before it had finished.'
    : 'No run has started its next step for over an hour.';
}

export interface ReportedPipeline {
  /** The id of the pipeline's timeline in the page. */
  anchor: string;
  /** Null for a local pipeline even on a remote, where its number would link to an unrelated issue. */
  site: Site;
  standing: StandingName;
  since: string;
  state: State;
  view: View;
  /** When a restart replaced the pipeline, if one did. */
  replacedAt?: string;
  undeliverable?: Undeliverable[];
  objection?: string | undefined;
}

/** The highest number first, and each pipeline before those that it replaced. */
export function pipelinesOf(
  catalog: Catalog,
  site: Site,
  now: Date,
  clone?: ReadonlyMap<string, CloneFacts>,
): ReportedPipeline[] {
  return catalog.pipelines
    .flatMap(({ commit, state, earlier, undeliverable, objection }): ReportedPipeline[] => {
      const anchor = `pipeline-${state.subject.number}`;
      const describe = (one: State): Omit<ReportedPipeline, 'anchor' | 'standing'> => ({
        site: isFromTerminal(one) ? null : site,
        since: sinceOf(one),
        state: one,
        view: view(one, commit, { now, clone: clone?.get(one.id) }),
      });
      const current = describe(state);
      return [
        ...earlier.map(
          (old, index): ReportedPipeline => ({
            ...describe(old),
            anchor: `${anchor}-${index + 1}`,
            standing: old.branch.merged ? 'merged' : 'replaced',
            replacedAt: (earlier[index + 1] ?? state).createdAt,
          }),
        ),
        { ...current, anchor, standing: current.view.standing, undeliverable, objection },
      ];
    })
    .reverse();
}

/** Where the pipeline stands in a plan, such as "part 2 of #7". Null if it has nothing to do with one. */
export function placeInPlan({ work: { plan, part } }: State): string | null {
  if (part) return `part ${part.position} of #${part.issue}`;
  const parts = partsOf(plan);
  return plan && `plan, ${parts.filter(({ state }) => state === 'merged').length} of ${parts.length} parts merged`;
}

/** The pipeline's title, and its place in a plan. */
export function titleOf({ state }: ReportedPipeline): Html {
  const place = placeInPlan(state);
  return html`<bdi>${state.subject.title}</bdi>${place && html` <span class="meta">(${place})</span>`}`;
}

export function badge(standing: StandingName): Html {
  return html`<span class="badge ${standing}">${STANDINGS[standing]}</span>`;
}

export function timelineLink({ anchor, state, replacedAt }: ReportedPipeline): Html {
  return html`<a href="#${anchor}">#${state.subject.number}${replacedAt && ' (replaced)'}</a>`;
}
