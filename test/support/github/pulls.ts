import { newIssue, setState } from './issues.ts';
import type { Issue, Model, Pull, User } from './model.ts';
import { ACTIONS_BOT, invalid, isPull, Refusal, sameName, timestamp } from './model.ts';
import { NO_COMMIT } from './repository.ts';

export type NewPull = { title: string; body?: string; head: string; base: string; draft?: boolean; forkSha?: string };

export function branchSha(model: Model, branch: string, field: 'head' | 'base'): string {
  const sha = model.git.refs()[`refs/heads/${branch}`];
  if (!sha) throw invalid('PullRequest', { field, code: 'invalid' });
  return sha;
}

function refuseDuplicate(model: Model, head: string, base: string): void {
  const open = model.issues.filter(isPull).filter((pull) => pull.state === 'open' && !pull.fork);
  if (open.some((pull) => pull.head === head && pull.base === base)) {
    throw invalid('PullRequest', { message: `A pull request already exists for ${model.owner}:${head}.` });
  }
}

export function openPull(model: Model, user: User, request: NewPull): Pull {
  const { head, base, draft = false, forkSha } = request;
  if (user.login === ACTIONS_BOT && !model.settings.actionsMayOpenPulls) {
    throw new Refusal(403, 'GitHub Actions is not permitted to create or approve pull requests.');
  }
  const baseSha = branchSha(model, base, 'base');
  const headSha = forkSha ?? branchSha(model, head, 'head');
  if (!forkSha) refuseDuplicate(model, head, base);
  const common = model.git.mergeBase(baseSha, headSha);
  if (!common) throw invalid('PullRequest', { message: `The ${head} branch has no history in common with ${base}` });
  if (common === headSha) throw invalid('PullRequest', { message: `No commits between ${base} and ${head}` });
  if (draft && !model.settings.drafts) {
    throw invalid('PullRequest', { message: 'Draft pull requests are not supported in this repository.' });
  }
  const issue = newIssue(model, user, request.title, request.body);
  const branches = { head, headSha, base, baseSha, fork: Boolean(forkSha) };
  const pull: Pull = { ...issue, ...branches, draft, merge: null, reviews: [], threads: [], reviewers: [] };
  model.issues.push(pull);
  moveHead(model, pull, headSha);
  model.emit({ kind: 'pull', action: 'opened', pull });
  return pull;
}

export function moveHead(model: Model, pull: Pull, sha: string): void {
  model.git.run(['update-ref', `refs/pull/${pull.number}/head`, sha]);
  pull.headSha = sha;
  pull.updatedAt = timestamp();
  pull.pushedAt = pull.updatedAt;
}

/** Makes open pull requests follow their branches. Deleting either branch closes one. */
export function followBranches(model: Model): void {
  const open = model.issues.filter(isPull).filter((pull) => pull.state === 'open');
  const refs = open.length > 0 ? model.git.refs() : {};
  for (const pull of open) {
    const head = pull.fork ? pull.headSha : refs[`refs/heads/${pull.head}`];
    const base = refs[`refs/heads/${pull.base}`];
    if (!head || !base) setState(model, pull, 'closed');
    else if (head !== pull.headSha && !model.settings.headsLag) moveHead(model, pull, head);
    pull.baseSha = base ?? pull.baseSha;
  }
}

export function reopenPull(model: Model, pull: Pull): void {
  if (pull.state === 'open') return;
  const refuse = (why: string): Refusal =>
    invalid('PullRequest', { field: 'state', message: `state cannot be changed. ${why}` });
  if (pull.merge) throw refuse('The pull request has been merged.');
  if (!pull.fork) {
    const head = model.git.resolve(`refs/heads/${pull.head}`);
    if (!head) throw refuse(`The ${pull.head} branch has been deleted.`);
    if (model.git.mergeBase(head, pull.headSha) !== pull.headSha) {
      throw refuse(`The ${pull.head} branch was force-pushed or recreated.`);
    }
    refuseDuplicate(model, pull.head, pull.base);
  }
  setState(model, pull, 'open');
  followBranches(model);
}

/** Moves a branch as a person's push would. No `sha` deletes it. */
export function moveBranch(model: Model, branch: string, sha: string | undefined, user: User): void {
  const ref = `refs/heads/${branch}`;
  const before = model.git.resolve(ref) ?? NO_COMMIT;
  model.git.run(sha ? ['update-ref', ref, sha] : ['update-ref', '-d', ref]);
  followBranches(model);
  model.emit({ kind: 'ref', login: user.login, ref, before, after: sha ?? NO_COMMIT });
}

export function mergePull(model: Model, pull: Pull, user: User, squash: boolean): void {
  followBranches(model);
  if (pull.draft) throw new Refusal(405, 'Pull Request is still a draft');
  const tree = pull.state === 'open' && model.git.mergeTree(pull.baseSha, pull.headSha);
  if (!tree) throw new Refusal(405, 'Pull Request is not mergeable');
  const parents = squash ? [pull.baseSha] : [pull.baseSha, pull.headSha];
  const message = squash ? `${pull.title} (#${pull.number})` : `Merge pull request #${pull.number} from ${pull.head}`;
  pull.merge = { sha: model.git.commitTree(tree, parents, user.login, message), by: user };
  setState(model, pull, 'closed');
  moveBranch(model, pull.base, pull.merge.sha, user);
  for (const issue of issuesClosedBy(model, pull)) setState(model, issue, 'closed');
}

export function issuesClosedBy(model: Model, pull: Pull): Issue[] {
  if (pull.base !== model.git.defaultBranch) return [];
  const references = [...(pull.body ?? '').matchAll(/\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? #(\d+)/gi)];
  return references.flatMap(([, number]) => model.issues[Number(number) - 1] ?? []);
}

/** Asking again for a review that is still awaited changes nothing. */
export function requestReviews(model: Model, pull: Pull, logins: string[]): void {
  for (const login of logins) {
    const user = model.users.find((known) => sameName(known.login, login));
    if (user === pull.user) throw new Refusal(422, 'Review cannot be requested from pull request author.');
    if (!user || user.permission === 'none')
      throw new Refusal(422, 'Reviews may only be requested from collaborators.');
  }
  pull.reviewers = [...new Set([...pull.reviewers, ...logins])];
}

/** A person changes the base of a pull request. */
export function retarget(model: Model, pull: Pull, base: string): void {
  Object.assign(pull, { baseSha: branchSha(model, base, 'base'), base });
}

/** Open pull requests follow, and git knows the old name no longer. */
export function renameDefaultBranch(model: Model, name: string): void {
  const { git } = model;
  git.run(['branch', '--move', git.defaultBranch, name]);
  for (const pull of model.issues.filter(isPull)) {
    if (pull.state === 'open' && pull.base === git.defaultBranch) pull.base = name;
  }
  Object.assign(git, { defaultBranch: name });
}
