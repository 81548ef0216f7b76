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

/** Another push had a ref locked, or the server stumbled. Any other rejection is the server's last word. */
const PASSING =
  /cannot lock ref|unable to lock|failed to (lock|update ref)|internal server error|error in commit_refs|timed? ?out/i;
/** Said of the other refs whatever befell one of them, so it tells nothing unless it is all that is said. */
const BYSTANDER = /^(atomic (transaction failed|push fail\w+)|failed|failure)$/;

const PUSH = ['push', '--porcelain', '--no-verify', '--no-signed', '--no-follow-tags', '--recurse-submodules=no'];
const NEEDS_WORKFLOWS = /create or update workflow|Unable to determine if workflow/;

function isPassing(reason: string): boolean {
  if (reason.includes('exists; cannot create')) return false;
  return PASSING.test(reason) || reason.split('\n').every((line) => BYSTANDER.test(line));
}

function reasonOf(stdout: string, stderr: string): string {
  const remote = stderr.split('\n').flatMap((line) => /^remote: (.*\S)/.exec(line)?.[1] ?? []);
  const rejections = [...stdout.matchAll(/\[remote rejected\] \((.*)\)/g)].map(([, why]) => why);
  return [...new Set([...remote, ...rejections])].join('\n');
}

/** With `--porcelain`, git gives the fate of each ref on stdout. */
function outputOf({ stdout, stderr }: GitResult): string {
  return [stderr.trim(), ...(stdout.toString().match(/^!.*/gm) ?? [])].join('\n');
}

/** The right to change workflows is taken only for a push that cannot do without it. */
async function pushOnce(repo: Repository, args: readonly string[]): Promise<GitResult> {
  const result = await repo.transfer(args);
  const { token } = repo.settings;
  const isLacking = result.code !== 0 && typeof token === 'object' && NEEDS_WORKFLOWS.test(outputOf(result));
  const wider = isLacking && (await token.forWorkflows());
  return wider ? repo.transfer(args, undefined, wider) : result;
}

/** For a ref that only serves to upload objects. Throws if the remote refuses it. */
async function forcePush(repo: Repository, ref: string, commit: string): Promise<void> {
  // By default git looks for what the remote has only at the same paths, and would upload a moved tree whole.
  const args = ['-c', 'pack.useSparse=false', ...PUSH, '--', repo.remote, `+${commit}:${ref}`];
  for (let tries = 0; ; tries += 1) {
    const result = await repo.transfer(args);
    if (result.code === 0) return;
    const stdout = result.stdout.toString();
    const reason = reasonOf(stdout, result.stderr);
    if (!stdout.includes('[remote rejected]')) throwIfFinal(repo, tries, result.stderr, 'write');
    else if (!isPassing(reason)) throw new Error(`The push to ${ref} was refused:\n${reason}`);
    await backOff(repo, tries, outputOf(result), 'write');
  }
}

/** For a ref that does no harm if it stays. */
async function tryDelete(repo: Repository, ref: string): Promise<void> {
  await repo.transfer([...PUSH, '--', repo.remote, `:${ref}`]);
}

/** Moves all the refs or none. The first ref is the one by which a push whose reply was lost is recognised. */
export async function pushAtomically(repo: Repository, updates: readonly [RefUpdate, ...RefUpdate[]]): Promise<Push> {
  // A shallow repository knows none of the remote's tips once the base has moved on, and would upload the whole tree.
  // A branch that exists is such a tip.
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
    mayHaveLanded ||= !stdout.includes('(stale info)') && (!rejected || isPassing(reason));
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
    const mayPass = isPassing(reason) && hasTriesLeft(tries, output);
    if (stdout.includes('[remote rejected]') && !mayPass) return { kind: 'refused', reason };
    await backOff(repo, tries, output, 'write');
  }
}

// Gets a tree to the remote, and a commit that the remote made of it back, without moving a branch.

/**
 * No branch and no tag, so it starts no workflow. All pipelines share it, so runs that die leave one ref at most.
 * None minds if another moves it, since a server keeps for days what no ref holds.
 */
export const STAGING_REF = 'refs/baton-signing/tree';

/** The remote has the tree until the result is disposed of. */
export async function stageTree(repo: Repository, tree: string): Promise<AsyncDisposable> {
  // One level down and with no parent: GitHub refuses any new ref whose workflows are behind the default branch's.
  const wrapper = await repo.text(['mktree'], { input: `040000 tree ${tree}\ttree\n` });
  await forcePush(repo, STAGING_REF, await commitTree(repo, wrapper, [], 'Stage a tree for signing\n'));
  return { [Symbol.asyncDispose]: () => tryDelete(repo, STAGING_REF) };
}

/** With no depth, which would cut the commit off from its parents. */
export function fetchChild(repo: Repository, commit: string, parents: readonly string[]): Promise<void> {
  return fetchObjects(repo, ['--no-tags', ...parents.map((parent) => `--negotiation-tip=${parent}`)], [commit]);
}
