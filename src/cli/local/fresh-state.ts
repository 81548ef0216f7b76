// No run hears of a commit in a clone, and an older workflow hears of none on GitHub. So a reader asks git itself.

import { observeGit } from '../../engine/look.ts';
import { fetchBranch, findBranch } from '../../git/remote.ts';
import { ownsPullRequest } from '../../machine/queries.ts';
import { type CloneFacts, isFromTerminal, standingOf } from '../../machine/standing.ts';
import type { State } from '../../machine/state.ts';
import { type Catalog, statesIn, withStates } from '../../store/catalog.ts';
import { followMerges } from '../../store/merges.ts';
import { memo } from '../../util/memo.ts';
import type { Source } from './open.ts';
import { isOrphaned } from './presence.ts';

/** Returns a function that adds to a finished pipeline's state what has happened to its branch and its base since. */
function stateRefresher({ repo, checkout }: Source): (state: State) => Promise<State> {
  const tipOf = memo((branch: string) => findBranch(fetchBranch(repo, branch)));
  return async (state) => {
    const { name, observed: earlier } = state.branch;
    const hasBranchHere = isFromTerminal(state) === (checkout !== null);
    const isOpen = ['ready', 'blocked'].includes(standingOf(state).name) && ownsPullRequest(state);
    if (!name || !hasBranchHere || !isOpen) return state;
    const base = earlier?.new_base ?? state.branch.base;
    const observed = await observeGit(repo, state, { tip: await tipOf(name), base, baseTip: await tipOf(base) });
    return { ...state, branch: { ...state.branch, observed } };
  };
}

/** The catalog with what git shows now: merges, reverts, and what has happened to open branches. */
export async function refreshCatalog(source: Source, stored: Catalog): Promise<Catalog> {
  const { repo, checkout } = source;
  const movesOf = checkout?.movesOf.bind(checkout);
  const catalog = withStates(stored, await followMerges(repo, statesIn(stored), movesOf));
  const refresh = stateRefresher(source);
  const pipelines: Catalog['pipelines'] = [];
  for (const pipeline of catalog.pipelines) pipelines.push({ ...pipeline, state: await refresh(pipeline.state) });
  return { ...catalog, pipelines };
}

/** What the clone shows of each local pipeline, by pipeline id. Undefined if the source is a remote. */
export async function cloneFacts({ checkout }: Source, catalog: Catalog): Promise<Map<string, CloneFacts> | undefined> {
  if (!checkout) return undefined;
  const branches = new Set(await checkout.refs('refs/heads/'));
  const facts = new Map<string, CloneFacts>();
  for (const state of catalog.pipelines.map(({ state }) => state).filter(isFromTerminal)) {
    const isBranchDeleted = !branches.has(`refs/heads/${state.branch.name}`);
    facts.set(state.id, { isOrphaned: await isOrphaned(state), isBranchDeleted });
  }
  return facts;
}
