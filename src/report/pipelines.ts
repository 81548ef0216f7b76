import type { Undeliverable } from '../desk/model/messages.ts';
import { type CloneFacts, isFromTerminal, STANDINGS, type StandingName } from '../machine/standing.ts';
import type { State } from '../machine/state.ts';
import { type View, view } from '../machine/view.ts';
import type { Catalog } from '../store/catalog.ts';
import { type Html, html } from './html.ts';
import type { Site } from './links.ts';
import { sinceOf } from './standing.ts';

export interface ReportedPipeline {
  /** The id of the pipeline's timeline in the page. */
  anchor: string;
  /** Null for a local pipeline even on a remote, where its number would link to an unrelated issue. */
  site: Site;
  standing: StandingName;
  since: string;
  state: State;
  view: View;
  undeliverable?: Undeliverable[];
}

/** The highest number first, and each pipeline before those that it replaced. */
export function pipelinesOf(
  catalog: Catalog,
  site: Site,
  now: Date,
  clone?: ReadonlyMap<string, CloneFacts>,
): ReportedPipeline[] {
  return catalog.pipelines
    .flatMap(({ commit, state, earlier, undeliverable }): ReportedPipeline[] => {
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
            standing: 'replaced',
          }),
        ),
        { ...current, anchor, standing: current.view.standing, undeliverable },
      ];
    })
    .reverse();
}

export function badge(standing: StandingName): Html {
  return html`<span class="badge ${standing}">${STANDINGS[standing]}</span>`;
}

export function timelineLink({ anchor, state, standing }: ReportedPipeline): Html {
  return html`<a href="#${anchor}">#${state.subject.number}${standing === 'replaced' && ' (replaced)'}</a>`;
}
