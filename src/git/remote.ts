import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { BatonError } from '../util/failure.ts';
import { perForge } from '../util/wording.ts';
import type { Repository } from './repository.ts';

class MissingBranchError extends BatonError {
  constructor(branch: string, options: ErrorOptions) {
    super('github_setting', `The repository has no branch \`${branch}\`.`, 'Push a commit to it.', options);
  }
}

/** The tip that a fetch of a branch gives, or null if there is no such branch. */
export function findBranch(fetching: Promise<string | null>): Promise<string | null> {
  return fetching.catch((error: unknown) => {
    if (error instanceof MissingBranchError) return null;
    throw error;
  });
}

/** The depths of successive fetches when searching a history. Together they reach 16 commits, then 64, and so on. */
const DEPTHS = [16, 49, 193, 769, 3073, 12_289];
/** The ancestors that Baton looks for are its own commits, which are never far from the tip. */
const ANCESTOR_DEPTHS = [16, 64, 256, 1024];
const FETCH = ['fetch', '--quiet', '--no-recurse-submodules', '--no-write-fetch-head'];
const UNAUTHENTICATED = /returned error: 401|Authentication failed|could not read Username/i;
const NOT_FOUND = /returned error: 404|repository.* not found/i;
const FORBIDDEN = /Permission to .* denied|access to repository not granted/i;
/** These retries take about four seconds in all. */
const TOKEN_RETRIES = 4;
const THROTTLED = /rate limit|returned error: 429/i;
const PERMANENT =
  /not our ref|couldn.t find remote ref|does not appear to be a git repository|invalid refspec|transport '\w+' not allowed|SSL certificate problem|certificate verification failed/i;

/** A fetch or a push failed with a transient error, such as an outage, on every attempt. */
export class TransferError extends Error {
  readonly verb: 'read' | 'write';

  constructor(message: string, verb: 'read' | 'write') {
    super(message);
    this.verb = verb;
  }
}

function remedyOnGitHub({ settings }: Repository, stderr: string, verb: 'read' | 'write'): string {
  if (settings.bot)
    return 'Check that the App is still installed on this repository, and may write its contents. If so, GitHub may be having an outage.';
  if (UNAUTHENTICATED.test(stderr))
    return "GitHub did not accept the token. If you give `github-token`, it may have expired: renew it, or for an App's token use `app-id` instead. If not, GitHub may be having an outage.";
  return `Give the workflow, or the token in \`github-token\`, the permission \`contents: ${verb}\`.`;
}

function denial(repo: Repository, stderr: string, verb: 'read' | 'write'): BatonError {
  return new BatonError(
    'github_setting',
    `Git was not allowed to ${verb} the repository: ${stderr.trim().split('\n').at(-1)}`,
    [
      perForge(
        remedyOnGitHub(repo, stderr, verb),
        'Check the address, and that `git fetch` and `git push --dry-run` work with it.',
      ),
    ],
  );
}

function describeFailure(stderr: string, verb: 'read' | 'write'): string {
  return `git ${verb === 'read' ? 'fetch' : 'push'} failed: ${stderr.trim()}`;
}

/** Throws if a retry cannot succeed. */
export function throwIfFinal(repo: Repository, tries: number, stderr: string, verb: 'read' | 'write'): void {
  // GitHub sometimes refuses a valid token, and learns of a new one with a delay. Submodules are not retried for this.
  const { token, server } = repo.settings;
  const mayRetry = Boolean(token) && !server && tries < TOKEN_RETRIES;
  const isUnknown = UNAUTHENTICATED.test(stderr) || NOT_FOUND.test(stderr);
  if (FORBIDDEN.test(stderr) || (isUnknown && !mayRetry)) throw denial(repo, stderr, verb);
  if (PERMANENT.test(stderr)) throw new Error(describeFailure(stderr, verb));
}

/** A transfer is retried for about 15 seconds, or for two minutes under a rate limit. */
export function hasTriesLeft(tries: number, stderr: string): boolean {
  return tries < (THROTTLED.test(stderr) ? 9 : 6);
}

/**
 * Waits before a failed transfer is retried, or throws if its retries are used up. Git hides `Retry-After`, so a 403
 * that gives no reason is retried too.
 */
export async function backOff(repo: Repository, tries: number, stderr: string, verb: 'read' | 'write'): Promise<void> {
  if (hasTriesLeft(tries, stderr)) return sleep(250 * 2 ** tries * (0.5 + Math.random()));
  if (!THROTTLED.test(stderr) && stderr.includes('returned error: 403')) throw denial(repo, stderr, verb);
  throw new TransferError(describeFailure(stderr, verb), verb);
}

export async function fetchObjects(
  repo: Repository,
  options: readonly string[],
  wanted: readonly string[],
  signal?: AbortSignal,
): Promise<void> {
  for (let tries = 0; ; tries += 1) {
    const { code, stderr } = await repo.transfer([...FETCH, ...options, '--', repo.remote, ...wanted], signal);
    // A shallow fetch whose patterns match no ref exits with 1, in silence.
    if (code === 0 || (code === 1 && stderr === '' && options.includes('--prune'))) return;
    throwIfFinal(repo, tries, stderr, 'read');
    await backOff(repo, tries, stderr, 'read');
  }
}

function fetch(repo: Repository, options: readonly string[], wanted: readonly string[]): Promise<void> {
  return fetchObjects(repo, ['--no-tags', ...options], wanted);
}

/** Fetches the history of the commits, so that it is `depth` commits long. */
export function deepen(repo: Repository, depth: number, commits: readonly string[]): Promise<void> {
  return fetch(repo, [`--depth=${depth}`], commits);
}

function localRef(branch: string): string {
  return `refs/bases/${Buffer.from(branch).toString('hex').slice(0, 200)}`;
}

function branchRefspec(branch: string): string {
  return `+refs/heads/${branch}:${localRef(branch)}`;
}

function mirror(ref: string): string {
  return ref.replace('refs/', 'refs/mirror/');
}

/** Whether {@link fetchTips} has found the ref on the remote. It asks the remote nothing. */
export async function hasFetched(repo: Repository, ref: string): Promise<boolean> {
  return (await repo.object(mirror(ref))) !== null;
}

function isMissingRef(error: unknown): boolean {
  return /couldn't find remote ref/.test(String(error));
}

/** The tips of those of the refs `refs/baton/NUMBER` that exist, by number. The fetch is shallow. */
export async function fetchNumbered(repo: Repository, numbers: readonly number[]): Promise<Map<number, string>> {
  // Git fails on a missing ref that is named exactly, and not on a pattern that matches none.
  const refspecs = numbers.map((number) => `+refs/bato*/${number}:refs/numbered/*/${number}`);
  await fetch(repo, ['--depth=1', '--prune'], refspecs);
  const listing = await repo.text(['for-each-ref', '--format=%(refname:lstrip=3) %(objectname)', 'refs/numbered/n/']);
  const tips = listing
    .split('\n')
    .map((line): [number, string] => [Number.parseInt(line, 10), line.split(' ')[1] ?? '']);
  return new Map(tips.filter(([number]) => numbers.includes(number)));
}

/**
 * Fetches the tips of the refs that begin with one of the prefixes, and returns them by name. A prefix that ends in a
 * digit does not match a longer number. Unlike `ls-remote`, this has the server list no other refs. The fetch is
 * shallow, so it must not run while anything walks those refs' history. `along` names a branch to fetch in the same
 * round trips, for {@link knownBranch}.
 */
export async function fetchTips(
  repo: Repository,
  prefixes: readonly string[],
  along?: string,
): Promise<Map<string, string>> {
  const refspecs = prefixes.flatMap((prefix) => [
    `+${prefix}*:${mirror(prefix)}*`,
    ...(/\d$/.test(prefix) ? [...'0123456789'].map((digit) => `^${prefix}${digit}*`) : []),
  ]);
  try {
    await fetch(repo, ['--depth=1', '--prune'], along ? [...refspecs, branchRefspec(along)] : refspecs);
  } catch (error) {
    // An empty repository has no such branch. The code that needs the branch reports that.
    if (along && isMissingRef(error)) return fetchTips(repo, prefixes);
    throw error;
  }
  const listing = await repo.text(['for-each-ref', '--format=%(objectname) refs/%(refname:lstrip=2)', 'refs/mirror/']);
  const tips = listing.split('\n').map((line): [string, string] => {
    const [commit = '', ref = ''] = line.split(' ');
    return [ref, commit];
  });
  return new Map(tips.filter(([ref]) => prefixes.some((prefix) => ref.startsWith(prefix))));
}

export async function fetchBranch(repo: Repository, branch: string): Promise<string> {
  const { code } = await repo.tryRun(['check-ref-format', `refs/heads/${branch}`]);
  try {
    if (code !== 0) throw new Error('That is no name of a branch.');
    await fetch(repo, ['--depth=1'], [branchRefspec(branch)]);
  } catch (cause) {
    if (code === 0 && !isMissingRef(cause)) throw cause;
    throw new MissingBranchError(branch, { cause });
  }
  return repo.resolve(localRef(branch));
}

/** The branch's tip as it was last fetched, or as it is now if it never was. */
export async function knownBranch(repo: Repository, branch: string): Promise<string> {
  return (await repo.object(localRef(branch)))?.id ?? fetchBranch(repo, branch);
}

/** The name of a branch that was fetched with this commit as its tip. */
export async function branchFetchedAt(repo: Repository, commit: string): Promise<string | null> {
  const args = ['for-each-ref', '--count=1', `--points-at=${commit}`, '--format=%(refname:lstrip=2)', 'refs/bases/'];
  return Buffer.from(await repo.text(args), 'hex').toString() || null;
}

/** Fetches any of the commits that are missing, with their trees but without their history. */
export async function fetchCommits(repo: Repository, commits: readonly (string | null | undefined)[]): Promise<void> {
  const wanted = [...new Set(commits)].filter((commit) => typeof commit === 'string');
  const found = await Promise.all(wanted.map((commit) => repo.object(commit)));
  const missing = wanted.filter((_, index) => !found[index]);
  if (missing.length > 0) await fetch(repo, ['--depth=1'], missing);
}

/** The commits at which the fetched history of a range of `rev-list` ends, though it goes on. */
async function cutOffAt(repo: Repository, range: readonly string[]): Promise<string[]> {
  const shallow = await readFile(join(repo.directory, 'shallow'), 'utf8').catch(() => '');
  if (shallow === '') return [];
  const ends = await repo.text(['rev-list', '--max-parents=0', '--ignore-missing', ...range]);
  return ends.split('\n').filter((commit) => commit && shallow.includes(commit));
}

/** The merge base of two commits, or null if they have none. It fetches only as much history as that takes. */
export async function mergeBase(repo: Repository, first: string, second: string): Promise<string | null> {
  if (first === second) return first;
  await fetchCommits(repo, [first, second]);
  for (let look = 0; ; look += 1) {
    const found = (await repo.tryRun(['merge-base', first, second])).stdout.toString().trim() || null;
    if (found === first || found === second || look === DEPTHS.length) return found;
    // A merge commit can lead to an old merge base, while a newer one lies beyond the fetched history.
    // Deepen from where the history ends, because one of the two commits may not have been pushed yet.
    const ends = await cutOffAt(repo, [first, second, ...(found ? [`^${found}`] : [])]);
    if (ends.length === 0) return found;
    await fetch(repo, [`--depth=${DEPTHS[look]}`], ends);
  }
}

/** `commit` has been fetched; `ancestor` need not exist on either side. */
export async function isAncestor(repo: Repository, ancestor: string, commit: string): Promise<boolean> {
  if (ancestor === commit) return true;
  for (let look = 0; ; look += 1) {
    if ((await repo.tryRun(['merge-base', '--is-ancestor', ancestor, commit])).code === 0) return true;
    if (look === ANCESTOR_DEPTHS.length || (await cutOffAt(repo, [commit, `^${ancestor}`])).length === 0) return false;
    await fetch(repo, [`--depth=${ANCESTOR_DEPTHS[look]}`], [commit]);
  }
}
