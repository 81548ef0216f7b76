// No run hears of a commit in a clone, and an older workflow hears of none on GitHub. So a reader asks git itself.
import { observeGit } from '../../engine/look.ts';
import { fetchBranch, findBranch } from '../../git/remote.ts';
import { isFromTerminal, standingOf } from '../../machine/standing.ts';
import { ownsPullRequest, type State } from '../../machine/state.ts';
import type { Catalog } from '../../store/catalog.ts';
import { memo } from '../../util/memo.ts';
import type { Source } from './open.ts';

/** Returns a function that adds to a finished pipeline's state what has happened to its branch and its base since. */
export function stateRefresher({ repo, checkout }: Source): (state: State) => Promise<State> {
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

export async function refreshCatalog(source: Source, catalog: Catalog): Promise<Catalog> {
  const refresh = stateRefresher(source);
  const pipelines: Catalog['pipelines'] = [];
  for (const pipeline of catalog.pipelines) pipelines.push({ ...pipeline, state: await refresh(pipeline.state) });
  return { ...catalog, pipelines };
}
