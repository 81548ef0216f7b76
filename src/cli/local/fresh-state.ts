// No run hears of a commit in a clone, and an older workflow hears of none on GitHub. So a reader asks git itself.
import { observeGit } from '../../engine/look.ts';
import { fetchBranch, findBranch } from '../../git/remote.ts';
import { type CloneFacts, isFromTerminal, standingOf } from '../../machine/standing.ts';
import { ownsPullRequest, type State } from '../../machine/state.ts';
import type { Catalog } from '../../store/catalog.ts';
import { memo } from '../../util/memo.ts';
import type { Source } from './open.ts';
import { isOrphaned } from './presence.ts';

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

/** What the clone shows of each local pipeline, by pipeline id. Undefined if the source is a remote. */
export async function cloneFacts(
  { checkout }: Source,
  states: readonly State[],
): Promise<Map<string, CloneFacts> | undefined> {
  if (!checkout) return undefined;
  const local = states.filter(isFromTerminal);
  const branches = new Set(await checkout.refs('refs/heads/'));
  const mergedInto = new Map<string, string[]>();
  for (const base of new Set(local.map(({ branch }) => branch.base))) {
    const ref = `refs/heads/${base}`;
    if (branches.has(ref)) mergedInto.set(base, await checkout.refs(`--merged=${ref}`, 'refs/heads/pipeline/'));
  }
  const facts = new Map<string, CloneFacts>();
  for (const state of local) {
    const ref = `refs/heads/${state.branch.name}`;
    const kept = mergedInto.get(state.branch.base)?.includes(ref) ? 'merged' : 'open';
    facts.set(state.id, { isOrphaned: await isOrphaned(state), branch: branches.has(ref) ? kept : 'deleted' });
  }
  return facts;
}
