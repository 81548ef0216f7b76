import { outOfScope } from '../formats/evidence.ts';
import { changesBetween, lfsPaths, MODE, readBlobs, undoChanges } from '../git/objects.ts';
import type { Repository } from '../git/repository.ts';
import { refuseTooManyFiles, withNewContent } from '../git/size.ts';
import type { Task } from '../machine/task.ts';
import { type Failure, type FailureCode, failure } from '../util/failure.ts';
import type { FileChange } from '../util/file-change.ts';
import { redact, SecretSearch } from '../util/redact.ts';
import { codeSpan, listSome } from '../util/text.ts';
import { commandHint, commandName, perForge, wording } from '../util/wording.ts';
import { caseCollisions, strayFiles, unfitForWindows } from './file-names.ts';
import { onlyDisputes, readDisputes } from './implement/disputes.ts';
import { STAGES } from './registry.ts';
import { protectedMatcher, type Start } from './start.ts';

export interface CheckedChanges {
  /** The tree without the changes that are not allowed. */
  tree: string;
  changes: FileChange[];
  failure: Failure | null;
  /** A Markdown sentence about the stray files that were left out, if there were any. */
  warning?: string;
}

export interface CheckContext {
  repo: Repository;
  task: Task;
  start: Start;
  secrets: readonly string[];
  /** The answer of the step's agent, if it has one. */
  answer?: string | undefined;
}

/** Changes that are not allowed. `reason` is given their paths. */
interface Breach {
  changes: FileChange[];
  code: FailureCode;
  reason: (paths: string) => string;
  remedy: string;
}

const CONFLICT_MARKER = /^(<{7}|>{7}) [0-9a-f]{40}/m;
/** Nobody needs to be told that a tool's cache was left out. */
const CACHE = /cache_*(\/|$)/;
const NAMED_PATHS = 10;

function names(paths: readonly string[]): string {
  return listSome(paths.map(codeSpan), NAMED_PATHS);
}

/** A symlink in place of a directory would redirect the protected paths below it. */
function shadowsProtected(task: Task, { path, after }: FileChange): boolean {
  const prefix = `${path.toLowerCase()}/`;
  return after?.mode === MODE.symlink && task.protected.some((pattern) => pattern.toLowerCase().startsWith(prefix));
}

async function holdsSecret(
  repo: Repository,
  { path, after }: FileChange,
  secrets: readonly string[],
): Promise<boolean> {
  const search = new SecretSearch(secrets);
  search.add(`${path}\n`);
  await repo.scan(after?.blob ?? '', (piece) => search.add(piece.toString('latin1')));
  return search.isFound;
}

async function breachesOf(
  { repo, task, start, secrets }: CheckContext,
  tree: string,
  changes: FileChange[],
  strays: FileChange[],
): Promise<Breach[]> {
  const written = changes.filter(({ after }) => after && after.mode !== MODE.gitlink);
  const paths = written.map(({ path }) => path);
  const attributesChanged = changes.some(({ path }) => path.endsWith('.gitattributes'));
  const [hasSecret, ...lfs] = await Promise.all([
    Promise.all(written.map((change) => holdsSecret(repo, change, secrets))),
    lfsPaths(repo, tree, paths),
    attributesChanged ? lfsPaths(repo, start.tree, paths) : [],
  ]);
  const matchesProtected = protectedMatcher(task);
  // Baton writes the stage's own file itself, over anything that the agent put there.
  const ownFile = STAGES[task.step.stage].file?.path(task);
  const isProtected = (path: string): boolean => path !== ownFile && matchesProtected(path);
  const inLfs = new Set(lfs.flat());
  const kept = STAGES[task.step.stage].output === 'tree' ? changes.filter((change) => !strays.includes(change)) : [];
  const rename = 'Say in your notes what to call the file instead.';
  const byHand = 'A person has to make such a change.';
  return [
    {
      changes: written.filter((_, index) => hasSecret[index]),
      code: 'secret_in_change',
      reason: (named) => `A secret of this run is in ${named}.`,
      remedy: 'Find out how it got there, and replace the secret.',
    },
    {
      changes: changes.filter((change) => isProtected(change.path) || shadowsProtected(task, change)),
      code: 'protected_path',
      reason: (named) => `The change touches what is protected: ${named}.`,
      remedy: byHand,
    },
    {
      changes: changes.filter(({ after }) => after?.mode === MODE.gitlink),
      code: 'unsupported_change',
      reason: (named) => `The change adds or moves a submodule: ${named}.`,
      remedy: byHand,
    },
    {
      changes: written.filter(({ path }) => inLfs.has(path)),
      code: 'unsupported_change',
      reason: (named) => `Git LFS tracks ${named}, and Baton cannot upload to it.`,
      remedy: byHand,
    },
    {
      changes: await unfitForWindows(repo, start.tree, kept),
      code: 'unsupported_change',
      reason: (paths) => `Windows cannot check out a file with the name ${paths}.`,
      remedy: rename,
    },
    {
      changes: await caseCollisions(repo, { before: start.tree, after: tree }, kept),
      code: 'unsupported_change',
      reason: (paths) =>
        `The path ${paths} differs from another only in letter case or Unicode form, so Windows or macOS cannot check out both.`,
      remedy: rename,
    },
  ];
}

async function addsNothing(repo: Repository, { documents }: Task, base: string, tree: string): Promise<boolean> {
  return (await changesBetween(repo, base, tree)).every(({ path }) => Object.values(documents).includes(path));
}

async function checkProgress(
  { repo, task, start, answer = '' }: CheckContext,
  tree: string,
  changes: FileChange[],
): Promise<Failure | null> {
  if (onlyDisputes(task, answer, changes)) return null;
  const [disputed] = tree === start.headTree && task.disputable ? readDisputes(answer).reasons.keys() : [];
  if (disputed) {
    const remedy = wording`If it is right, ${commandHint('review')} with the notes \`Dismiss ${disputed}\`. If not, ${commandHint('retry')} with your reasons.`;
    return failure('no_progress', `The implementer changed nothing, and still disputes ${disputed}.`, remedy);
  }
  const isUntouched = !task.agent && !task.attempt;
  // A saved attempt that no longer applies leaves only the merge.
  const isUnchanged = tree === start.headTree || (!task.agent && tree === start.tree);
  if (!(isUntouched && task.merge) && (isUnchanged || task.judged.includes(tree))) {
    const what = isUnchanged ? 'changed nothing' : 'arrived at files that were judged already';
    const remedy = wording`Give it more to go on in your notes, or ${perForge('push a fix', 'commit a fix to the branch')} yourself and ${commandHint('review')}.`;
    return failure('no_progress', `No progress: the implementer ${what}.`, remedy);
  }
  if (task.merge && (await addsNothing(repo, task, task.merge, tree))) {
    const reason = `Nothing is left to change: with ${codeSpan(task.base_branch)} merged in, no file differs from it.`;
    const remedy = wording`If the base has the change already, ${commandHint('cancel')}. If not, ${commandHint('retry')} with your notes.`;
    return failure('nothing_left', reason, remedy);
  }
  const conflicted = await readBlobs(
    repo,
    start.conflicts.map((path) => `${tree}:${path}`),
  );
  // A conflict over a binary or a deleted file leaves no marker.
  const unresolved = start.conflicts.filter(
    (_, index) => isUntouched || CONFLICT_MARKER.test(conflicted[index]?.toString() ?? ''),
  );
  if (unresolved.length > 0) {
    return failure(
      'invalid_output',
      `${isUntouched ? 'The base branch conflicts with' : 'Conflict markers are left in'} ${names(unresolved)}.`,
      'Merge the base branch in yourself, or say how to resolve them.',
    );
  }
  const own = [...Object.values(task.documents), ...start.conflicts];
  const outside =
    task.config.scope === 'enforce'
      ? outOfScope(
          changes.map(({ path }) => path),
          task.scope,
          own,
        )
      : [];
  if (outside.length === 0) return null;
  return failure(
    'out_of_scope',
    `The change leaves the spec's scope: ${names(outside)}.`,
    wording`Widen the scope with ${commandName('revise')}, or set \`scope: warn\`.`,
  );
}

/**
 * Runs every check of a change except the gate. The worker calls this to avoid a needless gate, and the publisher calls
 * it again because it trusts no worker.
 */
export async function checkChanges(context: CheckContext, given: string): Promise<CheckedChanges> {
  const { repo, task, start, secrets } = context;
  const found = await changesBetween(repo, start.tree, given);
  // Git shows an agent the removed documents as uncommitted deletions, which `git stash` or `git restore` undoes.
  const restored = found.filter(({ path, after }) => after && after.blob === start.removed.get(path)?.blob);
  const all = found.filter((change) => !restored.includes(change));
  const strays = STAGES[task.step.stage].output === 'tree' ? strayFiles(all, task.scope) : [];
  const tree = await undoChanges(repo, given, [...restored, ...strays]);
  refuseTooManyFiles(withNewContent(all).length);
  const breaches =
    all.length > 0 ? (await breachesOf(context, tree, all, strays)).filter(({ changes }) => changes.length > 0) : [];
  const [first] = breaches;
  if (!first) {
    const changes = all.filter((change) => !strays.includes(change));
    const mustProgress = STAGES[task.step.stage].checks.includes('progress');
    const judged = mustProgress ? await checkProgress(context, tree, changes) : null;
    const notable = strays.flatMap(({ path }) => (CACHE.test(path) ? [] : path));
    const warning = `Baton left these stray files out of the change: ${names(notable)}.`;
    return { tree, changes, failure: judged, ...(notable.length > 0 && { warning }) };
  }
  const cleaned = await undoChanges(repo, tree, [...new Set(breaches.flatMap(({ changes }) => changes))]);
  const changes = await changesBetween(repo, start.tree, cleaned);
  // Name every undone change, or the next attempt would not know why some are gone.
  const causes = breaches.map(({ reason, changes }) => reason(names(changes.map(({ path }) => redact(path, secrets)))));
  const reason = `${causes.join(' ')} That is undone, and the rest of the work is kept.`;
  return { tree: cleaned, changes, failure: failure(first.code, reason, first.remedy) };
}
