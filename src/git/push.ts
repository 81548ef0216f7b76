import { commitTree } from './objects.ts';
import { backOff, fetchObjects, fetchTips, hasTriesLeft, isAncestor, throwIfFinal } from './remote.ts';
import type { GitResult, Repository } from './repository.ts';

export interface RefUpdate {
  ref: string;
  /** Null if the ref must not exist yet. */
  expected: string | null;
  commit: string;
}

export type Push = { kind: 'pushed' } | { kind: 'conflict' } | { kind: 'refused'; reason: string };

/** Rejections that are worth a retry: another push had a ref locked, or the server failed. */
const TRANSIENT =
  /cannot lock ref|unable to lock|failed to (lock|update ref)|internal server error|error in commit_refs|timed? ?out/i;
/**
 * In an atomic push, git reports these for the other refs when one fails. They count only if there is no other reason.
 */
const GENERIC_REJECTION = /^(atomic (transaction failed|push fail\w+)|failed|failure)$/;

const PUSH = ['push', '--porcelain', '--no-verify', '--no-signed', '--no-follow-tags', '--recurse-submodules=no'];
const NEEDS_WORKFLOWS = /create or update workflow|Unable to determine if workflow/;

function isTransient(reason: string): boolean {
  if (reason.includes('exists; cannot create')) return false;
  return TRANSIENT.test(reason) || reason.split('\n').every((line) => GENERIC_REJECTION.test(line));
}

function reasonOf(stdout: string, stderr: string): string {
  const remote = stderr.split('\n').flatMap((line) => /^remote: (.*\S)/.exec(line)?.[1] ?? []);
  const rejections = [...stdout.matchAll(/\[remote rejected\] \((.*)\)/g)].map(([, why]) => why);
  return [...new Set([...remote, ...rejections])].join('\n');
}

/** With `--porcelain`, git reports the result for each ref on stdout. */
function outputOf({ stdout, stderr }: GitResult): string {
  return [stderr.trim(), ...(stdout.toString().match(/^!.*/gm) ?? [])].join('\n');
}

/** The token that may change workflows is used only if the push is refused without it. */
async function pushOnce(repo: Repository, args: readonly string[]): Promise<GitResult> {
  const result = await repo.transfer(args);
  const { token } = repo.settings;
  const isLacking = result.code !== 0 && typeof token === 'object' && NEEDS_WORKFLOWS.test(outputOf(result));
  const wider = isLacking && (await token.forWorkflows());
  return wider ? repo.transfer(args, undefined, wider) : result;
}

/** Pushes a ref that only serves to upload or keep objects. Throws if the remote refuses it. */
export async function forcePush(repo: Repository, ref: string, commit: string): Promise<void> {
  // By default git looks for what the remote has only at the same paths, and would upload a moved tree whole.
  const args = ['-c', 'pack.useSparse=false', ...PUSH, '--', repo.remote, `+${commit}:${ref}`];
  for (let tries = 0; ; tries += 1) {
    const result = await repo.transfer(args);
    if (result.code === 0) return;
    const stdout = result.stdout.toString();
    const reason = reasonOf(stdout, result.stderr);
    if (!stdout.includes('[remote rejected]')) throwIfFinal(repo, tries, result.stderr, 'write');
    else if (!isTransient(reason)) throw new Error(`The push to ${ref} was refused:\n${reason}`);
    await backOff(repo, tries, outputOf(result), 'write');
  }
}

/** Ignores a failure, so use it only for a ref that does no harm if it stays. */
async function tryDelete(repo: Repository, ref: string): Promise<void> {
  await repo.transfer([...PUSH, '--', repo.remote, `:${ref}`]);
}

/** Moves all the refs or none. If the reply is lost, the first ref shows whether the push landed. */
export async function pushAtomically(repo: Repository, updates: readonly [RefUpdate, ...RefUpdate[]]): Promise<Push> {
  // A new branch needs negotiation. Once the base has moved on, a shallow repository knows none of the remote's tips,
  // and would upload the whole tree.
  const negotiate = updates.some(({ ref, expected }) => ref.startsWith('refs/heads/') && expected === null);
  const args = [
    ...(negotiate ? ['-c', 'push.negotiate=true'] : []),
    ...[...PUSH, '--atomic'],
    ...updates.map(({ ref, expected }) => `--force-with-lease=${ref}:${expected ?? ''}`),
    ...['--', repo.remote, ...updates.map(({ ref, commit }) => `${commit}:${ref}`)],
  ];
  const [own] = updates;
  let mayHaveLanded = false;
  for (let tries = 0; ; tries += 1) {
    const result = await pushOnce(repo, args);
    if (result.code === 0) return { kind: 'pushed' };
    const stdout = result.stdout.toString();
    const reason = reasonOf(stdout, result.stderr);
    const rejected = /\[(remote )?rejected\]/.test(stdout);
    if (!rejected) throwIfFinal(repo, tries, result.stderr, 'write');
    mayHaveLanded ||= !stdout.includes('(stale info)') && (!rejected || isTransient(reason));
    if (!mayHaveLanded && stdout.includes('(stale info)')) return { kind: 'conflict' };

    const tips = await fetchTips(
      repo,
      updates.map(({ ref }) => ref),
    );
    const tip = tips.get(own.ref);
    if (mayHaveLanded && tip && tip !== own.expected && (await isAncestor(repo, own.commit, tip)))
      return { kind: 'pushed' };
    if (updates.some(({ ref, expected }) => (tips.get(ref) ?? null) !== expected)) return { kind: 'conflict' };

    const output = outputOf(result);
    const mayRetry = isTransient(reason) && hasTriesLeft(tries, output);
    if (stdout.includes('[remote rejected]') && !mayRetry) return { kind: 'refused', reason };
    await backOff(repo, tries, output, 'write');
  }
}

// For signing: uploads a tree, and fetches the commit that the remote made of it, without moving a branch.

/**
 * This ref is neither a branch nor a tag, so it starts no workflow. All pipelines share it, so crashed runs leave at
 * most one ref. Another run may move it, since the server keeps unreferenced objects for days.
 */
export const STAGING_REF = 'refs/baton-signing/tree';

/** Uploads the tree, which the remote keeps until the result is disposed of. */
export async function stageTree(repo: Repository, tree: string): Promise<AsyncDisposable> {
  // The tree is nested in a parentless commit, as GitHub refuses a new ref whose workflows are behind the default
  // branch.
  const wrapper = await repo.text(['mktree'], { input: `040000 tree ${tree}\ttree\n` });
  await forcePush(repo, STAGING_REF, await commitTree(repo, wrapper, [], 'Stage a tree for signing\n'));
  return { [Symbol.asyncDispose]: () => tryDelete(repo, STAGING_REF) };
}

/** Fetches without `--depth`, which would cut the commit off from its parents. */
export function fetchChild(repo: Repository, commit: string, parents: readonly string[]): Promise<void> {
  return fetchObjects(repo, ['--no-tags', ...parents.map((parent) => `--negotiation-tip=${parent}`)], [commit]);
}
