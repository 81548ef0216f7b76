// What a base branch shows of finished pipelines: merges of which no event told, as in a clone, and reverts.
import { type BranchHistory, changedLines, historySince, type LoggedCommit } from '../git/branch-history.ts';
import { isEditedSince } from '../git/interdiff.ts';
import { changesBetween } from '../git/objects.ts';
import { fetchBranch, fetchCommits, fetchTips, findBranch } from '../git/remote.ts';
import type { Repository } from '../git/repository.ts';
import { isUnderWay, mainProgress, withoutSideTasks } from '../machine/queries.ts';
import { isFromTerminal } from '../machine/standing.ts';
import type { State } from '../machine/state.ts';
import { committedDocuments } from '../machine/task.ts';
import { memo } from '../util/memo.ts';

/** How many commits to the same files are tried as the squashed form of a change. */
const SQUASH_CANDIDATES = 10;

/** The commits that a clone's branch has pointed at, oldest first. */
type ReadMoves = (branch: string) => Promise<{ commit: string; at: string }[]>;

interface Base extends BranchHistory {
  repo: Repository;
  /** The digest of the lines that change between two commits. */
  linesOf(range: readonly [from: string, to: string]): Promise<string | null>;
}

/** Where a change is on the base's mainline. A rebase or a fast-forward leaves several commits there. */
interface Landing {
  before: string;
  last: LoggedCommit;
}

/** A squash indents the trailers of the commits in it. Lessons have the pipeline's id too, and are another change. */
function isOfPipeline({ id }: State, { message }: LoggedCommit): boolean {
  return [...message.matchAll(/Pipeline-ID: (\S+)\s+Pipeline-Stage: (\S+)/g)].some(
    ([, pipeline, stage]) => pipeline === id && stage !== 'learn',
  );
}

/** Whether GitHub's own subject for a merge or a squash names the pull request. */
function namesPull({ branch: { pullRequest } }: State, { message }: LoggedCommit): boolean {
  const [, merged, squashed] = /^Merge pull request #(\d+) |^.*\(#(\d+)\)(?:\n|$)/.exec(message) ?? [];
  return Number(merged ?? squashed) === pullRequest;
}

/** The first commit that has the whole change, whatever its message says. */
async function findSquash({ repo, mainline }: Base, state: State, head: string): Promise<LoggedCommit | undefined> {
  const { baseCommit: base } = state.branch;
  const start = mainline.findIndex(({ id }) => id === base);
  if (start === 0) return undefined;
  await fetchCommits(repo, [head, base]);
  const documents = committedDocuments(state);
  const changed = (await changesBetween(repo, base, head)).filter(({ path }) => !documents.includes(path));
  const candidates = mainline
    .slice(0, start < 0 ? undefined : start)
    .filter(({ paths }) => changed.length > 0 && changed.every(({ path }) => paths.includes(path)));
  for (const commit of candidates.reverse().slice(0, SQUASH_CANDIDATES)) {
    // Merging the change into a commit that has it already changes nothing.
    if (!(await isEditedSince(repo, { commit: head, base }, { commit: commit.id, base: commit.id }, documents)))
      return commit;
  }
  return undefined;
}

async function findLanding(base: Base, state: State, tip: string | undefined): Promise<Landing | null> {
  const { mainline, broughtBy } = base;
  const { head, merged, merge } = state.branch;
  const isLocal = isFromTerminal(state);
  // On GitHub, commits that someone has cherry-picked leave the pull request open.
  const own = merged || isLocal ? mainline.filter((commit) => isOfPipeline(state, commit)) : [];
  // A round that followed an earlier merge is still to be merged.
  const workedAt = state.history.findLast(({ step }) => step === 'implement')?.at ?? '';
  const isCurrent = ({ at }: LoggedCommit): boolean => merged || at.slice(0, 19) >= workedAt.slice(0, 19);
  const last =
    [merge?.commit, tip, head].map((commit) => broughtBy.get(commit ?? '')).find(Boolean) ??
    mainline.findLast((commit) => namesPull(state, commit)) ??
    own.slice(0, 1).find(isCurrent) ??
    (isLocal && head ? await findSquash(base, state, head) : undefined);
  if (!last) return null;
  const first = own.findLast((commit) => mainline.indexOf(commit) > mainline.indexOf(last)) ?? last;
  const [before] = first.parents;
  return before ? { before, last } : null;
}

/** A later commit that says that it reverts one of the change's commits, or that undoes exactly the change's lines. */
async function findRevert(base: Base, state: State, { before, last }: Landing): Promise<string | null> {
  const { commits, mainline, broughtBy } = base;
  const start = mainline.findIndex(({ id }) => id === before);
  const landed = mainline.slice(mainline.indexOf(last), start);
  const own = [...broughtBy].flatMap(([id, by]) => (landed.includes(by) ? id : []));
  const later = commits.slice(0, commits.indexOf(last)).reverse();
  const saysSo = ({ message }: LoggedCommit): boolean =>
    [...message.matchAll(/\breverts (?:commit ([0-9a-f]{7,})|(?:[\w.-]+\/[\w.-]+)?#(\d+))/gi)].some(
      ([, commit, pull]) =>
        commit ? own.some((id) => id.startsWith(commit)) : Number(pull) === state.branch.pullRequest,
    );
  const named = later.find(saysSo);
  if (named) return named.id;
  const touched = new Set(landed.flatMap(({ paths }) => paths));
  for (const { id, parents, paths } of later) {
    const [parent] = parents;
    if (!parent || paths.length === 0 || !paths.every((path) => touched.has(path))) continue;
    const undone = await base.linesOf([id, parent]);
    if (undone && undone === (await base.linesOf([before, last.id]))) return id;
  }
  return null;
}

/** Whether the base got anything but Baton's last change. Null if that commit is gone. */
async function wasEdited({ repo, mainline }: Base, state: State, { before, last }: Landing): Promise<boolean | null> {
  const { head, baseCommit, isEdited } = state.branch;
  if (isEdited || !head) return isEdited;
  const forwarded = mainline.findIndex(({ id }) => id === head);
  const [reviewed, landed] = [
    { commit: head, base: baseCommit },
    { commit: last.id, base: before },
  ];
  const differs =
    forwarded >= 0
      ? mainline.slice(mainline.indexOf(last), forwarded).some(({ parents }) => parents.length === 1)
      : await isEditedSince(repo, reviewed, landed, committedDocuments(state)).catch(() => null);
  return differs === false ? isEdited : differs;
}

/** When the base got the change. A fast-forward makes no commit, so only the reflog knows its time. */
function arrivalOf(base: Base, state: State, { last }: Landing, moves: Awaited<ReturnType<ReadMoves>>): string | null {
  const since = base.mainline.slice(0, base.mainline.indexOf(last) + 1).map(({ id }) => id);
  const move = moves.findIndex(({ commit }) => since.includes(commit));
  // The reflog's oldest entry may follow others that have expired.
  if (move > 0) return moves[move]?.at ?? null;
  return last.id === state.branch.head ? null : last.at;
}

function mayBeOnBase(state: State): boolean {
  const { branch, work, review } = state;
  const { flow, status } = mainProgress(state);
  if (flow !== 'issue' || !branch.head) return false;
  if (branch.merged) return true;
  if (!(work.gate ?? review.lastRound) || isUnderWay(withoutSideTasks(state))) return false;
  return isFromTerminal(state) || (branch.pullRequest !== null && !branch.closed && status !== 'CANCELLED');
}

/**
 * The states with what their bases show, by pipeline id. A pipeline that is not found there is left out, so what was
 * not recorded of it stays unknown. `movesOf` is given if the remote is a clone, which has only local pipelines' bases.
 */
export async function followMerges(
  repo: Repository,
  states: readonly State[],
  movesOf?: ReadMoves,
): Promise<Map<string, State>> {
  const wanted = states.filter((state) => isFromTerminal(state) === Boolean(movesOf) && mayBeOnBase(state));
  const tips = movesOf && wanted.length > 0 ? await fetchTips(repo, ['refs/heads/pipeline/']) : null;
  const linesOf = memo(([from, to]: readonly [string, string]) => changedLines(repo, from, to));
  const found = new Map<string, State>();
  for (const name of new Set(wanted.map(({ branch }) => branch.base))) {
    const tip = await findBranch(fetchBranch(repo, name));
    if (!tip) continue;
    const onBase = wanted.filter(({ branch }) => branch.base === name);
    const [since = ''] = onBase.map(({ createdAt }) => createdAt).sort();
    const base = { ...(await historySince(repo, tip, since)), repo, linesOf };
    const moves = (await movesOf?.(name)) ?? [];
    for (const state of onBase) {
      const { branch } = state;
      // Git may have pruned the commits of a deleted branch.
      const landing = await findLanding(base, state, tips?.get(`refs/heads/${branch.name}`)).catch(() => null);
      if (!landing) continue;
      const merge = {
        at: branch.merge?.at ?? arrivalOf(base, state, landing, moves),
        commit: landing.last.id,
        reverted_by: await findRevert(base, state, landing),
      };
      // A merge of an earlier release has no record of the edits before it, so comparing could not clear it.
      const isSettled = branch.merge !== null || (branch.merged && branch.isEdited === null);
      const isEdited = isSettled ? branch.isEdited : await wasEdited(base, state, landing);
      found.set(state.id, { ...state, branch: { ...branch, merged: true, merge, isEdited } });
    }
  }
  return found;
}
