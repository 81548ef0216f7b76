import * as issues from './issues.ts';
import type { Authored, Comment, Issue, Json, Model, Pull, Role, User, WebhookEvent } from './model.ts';
import { found, isPull, timestamp } from './model.ts';
import { followBranches, mergePull, moveBranch, moveHead, openPull, reopenPull, retarget } from './pulls.ts';
import { type Files, readDirectory } from './repository.ts';
import { addReply, addReview, type NewReview, threadOf } from './reviews.ts';
import * as shape from './shapes.ts';

/** Who acts: a login, by default `maintainer`. */
type By = { by?: string };
/** `at` sets the time of the act. */
type ByAt = By & { at?: Date };
type Text = { title?: string; body?: string | null };
type CommitOptions = By & { message?: string };
type PullOptions = By & {
  title?: string;
  body?: string;
  head?: string;
  base?: string;
  draft?: boolean;
  fork?: boolean;
  files?: Files;
};

export const MAINTAINER = 'maintainer';

/** What people do on GitHub. An act that a workflow can listen to returns the event that GitHub would deliver. */
export class People {
  readonly model: Model;

  constructor(model: Model) {
    this.model = model;
  }

  #user({ by = MAINTAINER }: By): User {
    return this.model.user(by);
  }

  #event(issue: Issue, action: string, who: By, extra: Json = {}): WebhookEvent {
    const { model } = this;
    if (!isPull(issue)) {
      return shape.webhook(model, 'issues', this.#user(who), {
        action,
        issue: shape.issueJson(model, issue),
        ...extra,
      });
    }
    const payload = { action, number: issue.number, pull_request: shape.pullJson(model, issue), ...extra };
    return shape.webhook(model, 'pull_request', this.#user(who), payload);
  }

  #commentEvent(comment: Comment, action: string, who: By, extra: Json = {}): WebhookEvent & { id: number } {
    const { model } = this;
    const issue = shape.issueJson(model, model.issue(comment.number));
    const payload = { action, issue, comment: shape.commentJson(model, comment), ...extra };
    return { ...shape.webhook(model, 'issue_comment', this.#user(who), payload), id: comment.id };
  }

  #reviewEvent(name: string, pull: Pull, who: By, payload: Json): WebhookEvent {
    const pull_request = shape.pullSummaryJson(this.model, pull);
    return shape.webhook(this.model, name, this.#user(who), { ...payload, pull_request });
  }

  /** A comment, a review or an inline comment. */
  #post(id: number): Authored & { body: string } {
    const reviews = this.model.issues.filter(isPull).flatMap((pull) => pull.reviews);
    const posts = [...this.model.comments, ...reviews, ...reviews.flatMap((review) => review.comments)];
    return found(posts.find((post) => post.id === id));
  }

  /** Adds a user or changes one's rights. A login that ends in `[bot]` is a bot's. */
  addUser(login: string, options: { permission?: Role; association?: string } = {}): void {
    this.model.setUser(login, options.permission ?? 'none', options.association);
  }

  openIssue(options: By & Text & { labels?: string[] } = {}): WebhookEvent & { number: number } {
    const user = this.#user(options);
    const issue = issues.newIssue(this.model, user, options.title ?? 'An issue', options.body);
    this.model.issues.push(issue);
    for (const name of options.labels ?? []) issues.addLabel(this.model, issue, name, user);
    return { ...this.#event(issue, 'opened', options), number: issue.number };
  }

  editIssue(number: number, options: By & Text & { at?: Date }): WebhookEvent {
    const issue = this.model.issue(number);
    const edited = (['title', 'body'] as const).filter((key) => options[key] !== undefined);
    const changes = Object.fromEntries(edited.map((key) => [key, { from: issue[key] ?? '' }]));
    issues.editIssue(issue, options, this.#user(options), options.at);
    return this.#event(issue, 'edited', options, { changes });
  }

  label(number: number, name: string, who: By = {}): WebhookEvent {
    const issue = this.model.issue(number);
    const label = issues.addLabel(this.model, issue, name, this.#user(who));
    return this.#event(issue, 'labeled', who, { label: shape.labelJson(this.model, label) });
  }

  unlabel(number: number, name: string, who: By = {}): WebhookEvent {
    const issue = this.model.issue(number);
    const label = issues.removeLabel(this.model, issue, name, this.#user(who));
    return this.#event(issue, 'unlabeled', who, { label: shape.labelJson(this.model, label) });
  }

  /** Comments on an issue or a pull request. */
  comment(number: number, body: string, options: ByAt = {}): WebhookEvent & { id: number } {
    const comment = issues.addComment(this.model, this.model.issue(number), body, this.#user(options), options.at);
    return this.#commentEvent(comment, 'created', options);
  }

  editComment(id: number, body: string, who: ByAt = {}): WebhookEvent {
    const comment = this.model.comment(id);
    const changes = { body: { from: comment.body } };
    return this.#commentEvent(issues.editComment(this.model, comment, body, who.at), 'edited', who, { changes });
  }

  /** Edits a review's body or an inline comment. */
  editInReview(id: number, body: string, at?: Date): void {
    Object.assign(this.#post(id), { body, updatedAt: timestamp(at), editedAt: timestamp(at) });
  }

  /** Hides a comment, a review or an inline comment, as spam or as outdated. */
  minimize(id: number): void {
    this.#post(id).minimized = true;
  }

  deleteComment(id: number, who: By = {}): WebhookEvent {
    const comment = this.model.comment(id);
    issues.deleteComment(this.model, comment);
    return this.#commentEvent(comment, 'deleted', who);
  }

  close(number: number, who: By = {}): WebhookEvent {
    const issue = this.model.issue(number);
    issues.setState(this.model, issue, 'closed');
    return this.#event(issue, 'closed', who);
  }

  /** Deletes an issue, or transfers it to another repository. Its comments go with it. */
  removeIssue(number: number, how: NonNullable<Issue['gone']>): void {
    const { model } = this;
    model.issue(number).gone = how;
    for (const comment of model.comments.filter((each) => each.number === number)) issues.deleteComment(model, comment);
  }

  reopen(number: number, who: By = {}): WebhookEvent {
    const issue = this.model.issue(number);
    if (isPull(issue)) reopenPull(this.model, issue);
    else issues.setState(this.model, issue, 'open');
    return this.#event(issue, 'reopened', who);
  }

  /** Merges in git, and closes the issues that the description says it closes. */
  merge(number: number, options: By & { squash?: boolean } = {}): WebhookEvent {
    const pull = this.model.pull(number);
    mergePull(this.model, pull, this.#user(options), options.squash ?? false);
    return this.#event(pull, 'closed', options);
  }

  /** Opens a pull request, after committing `files` to its branch. A fork's branch exists only as `refs/pull/N/head`. */
  openPull(options: PullOptions): WebhookEvent & { number: number; sha: string } {
    const { git } = this.model;
    const { title = 'A change', head = 'topic', base = git.defaultBranch, body, draft, fork, files } = options;
    const user = this.#user(options);
    const forkSha = fork ? git.commitFiles(files ?? {}, git.resolve(base), user.login, title) : undefined;
    if (files && !fork) this.commit(head, files, { by: user.login, message: title, from: base });
    const pull = openPull(this.model, user, { title, body, head, base, draft, forkSha });
    return { ...this.#event(pull, 'opened', options), number: pull.number, sha: pull.headSha };
  }

  review(number: number, options: ByAt & NewReview): WebhookEvent & { id: number } {
    followBranches(this.model);
    const pull = this.model.pull(number);
    const review = addReview(this.model, pull, this.#user(options), { event: 'COMMENT', ...options }, options.at);
    const json = { ...shape.reviewJson(this.model, pull, review), state: review.state.toLowerCase() };
    return {
      ...this.#reviewEvent('pull_request_review', pull, options, { action: 'submitted', review: json }),
      id: review.id,
    };
  }

  dismissReview(number: number, id: number, who: By = {}): WebhookEvent {
    const pull = this.model.pull(number);
    const review = Object.assign(found(pull.reviews.find((each) => each.id === id)), { state: 'DISMISSED' });
    const json = { ...shape.reviewJson(this.model, pull, review), state: 'dismissed' };
    return this.#reviewEvent('pull_request_review', pull, who, { action: 'dismissed', review: json });
  }

  retarget(number: number, base: string, who: By = {}): WebhookEvent {
    const pull = this.model.pull(number);
    const changes = { base: { ref: { from: pull.base }, sha: { from: pull.baseSha } } };
    retarget(this.model, pull, base);
    return this.#event(pull, 'edited', who, { changes });
  }

  /** The event of the last push to a branch. */
  pushed(branch: string): WebhookEvent {
    const ref = `refs/heads/${branch}`;
    const moves = this.model.changes.flatMap((change) => (change.kind === 'ref' && change.ref === ref ? change : []));
    const { before, after, login } = found(moves.at(-1));
    return shape.webhook(this.model, 'push', this.model.user(login), {
      ref,
      before,
      after,
      deleted: /^0+$/.test(after),
    });
  }

  /** Starts a thread on a line of the diff, or answers in the thread of the comment `replyTo`. */
  reviewComment(
    number: number,
    options: ByAt & { body: string } & ({ path: string; line: number } | { replyTo: number }),
  ): WebhookEvent & { id: number } {
    const { model } = this;
    const pull = model.pull(number);
    const user = this.#user(options);
    followBranches(model);
    const comment =
      'replyTo' in options
        ? addReply(model, pull, user, options.replyTo, options.body, options.at)
        : found(addReview(model, pull, user, { event: 'COMMENT', comments: [options] }, options.at).comments[0]);
    const payload = { action: 'created', comment: shape.inlineCommentJson(model, pull, comment) };
    return { ...this.#reviewEvent('pull_request_review_comment', pull, options, payload), id: comment.id };
  }

  resolveThread(number: number, commentId: number, who: By = {}): void {
    Object.assign(threadOf(this.model.pull(number), commentId), { resolved: true, resolvedBy: this.#user(who) });
  }

  /** Reports a finished check run on a commit or branch; a failure, unless `conclusion` says otherwise. */
  checkRun(
    revision: string,
    run: { name: string; conclusion?: string; title?: string; summary?: string; text?: string },
  ): void {
    const { name, conclusion = 'failure', title = null, summary = null, text = null } = run;
    const sha = found(this.model.git.resolve(revision));
    this.model.checkRuns.push({
      id: this.model.nextId(),
      sha,
      name,
      conclusion,
      at: timestamp(),
      output: { title, summary, text },
    });
  }

  /** Commits files, or a directory's, and returns the commit. A new branch starts at `from` or the default branch. */
  commit(branch: string, files: Files | string, options: CommitOptions & { from?: string } = {}): string {
    const { git } = this.model;
    const user = this.#user(options);
    const parent = git.resolve(`refs/heads/${branch}`) ?? git.resolve(options.from ?? git.defaultBranch);
    const content = typeof files === 'string' ? readDirectory(files) : files;
    const sha = git.commitFiles(content, parent, user.login, options.message ?? 'Change files');
    moveBranch(this.model, branch, sha, user);
    return sha;
  }

  /** Commits to a pull request's branch, in a fork too. */
  commitToPull(number: number, files: Files, options: CommitOptions = {}): string {
    const pull = this.model.pull(number);
    if (!pull.fork) return this.commit(pull.head, files, options);
    const sha = this.model.git.commitFiles(files, pull.headSha, pull.user.login, options.message ?? 'Change files');
    moveHead(this.model, pull, sha);
    return sha;
  }

  /** Resets a branch to a revision, with one new commit on top if there are `files`. */
  forcePush(branch: string, revision: string, options: CommitOptions & { files?: Files } = {}): string {
    const { git } = this.model;
    const user = this.#user(options);
    const start = found(git.resolve(revision));
    const sha = options.files ? git.commitFiles(options.files, start, user.login, options.message ?? 'Rewrite') : start;
    moveBranch(this.model, branch, sha, user);
    return sha;
  }

  /** Nobody sends a schedule's event. */
  schedule(): WebhookEvent {
    const { sender: _, ...payload } = shape.webhook(this.model, '', this.#user({}), {
      schedule: '13 */4 * * *',
    }).payload;
    return { name: 'schedule', payload };
  }

  deleteBranch(branch: string, who: By = {}): void {
    moveBranch(this.model, branch, undefined, this.#user(who));
  }
}
