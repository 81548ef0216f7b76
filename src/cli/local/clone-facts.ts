import { type CloneFacts, isFromTerminal } from '../../machine/standing.ts';
import type { State } from '../../machine/state.ts';
import type { Source } from './open.ts';
import { isOrphaned } from './presence.ts';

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
