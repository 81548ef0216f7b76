import type { Reply } from './call.ts';
import {
  addComment,
  addLabel,
  checkLabel,
  createLabel,
  editComment,
  editIssue,
  removeLabel,
  setState,
} from './issues.ts';
import type { Issue, Json, Model, Pull, Reaction, Status } from './model.ts';
import { demand, found, invalid, isPull, limitLength, Refusal, sameName, timestamp } from './model.ts';
import { branchSha, followBranches, type NewPull, openPull, reopenPull, requestReviews } from './pulls.ts';
import {
  type Handler,
  needs,
  ok,
  onComment,
  onCommit,
  onIssue,
  onLabels,
  onPull,
  paged,
  type Request,
} from './request.ts';
import { addReply, addReview, type NewReview, threadOf } from './reviews.ts';
import * as shape from './shapes.ts';

const REPO = '/repos/{owner}/{repo}';
const ISSUE = `${REPO}/issues/{issue_number}`;
const COMMENT = `${REPO}/issues/comments/{comment_id}`;
const PULL = `${REPO}/pulls/{pull_number}`;
const COMMIT = `${REPO}/commits/{ref}`;

function newestFirst<T extends { sha: string }>(items: T[], sha: string): T[] {
  return items.filter((item) => item.sha === sha).reverse();
}

function firstOfEach<T>(items: T[], key: (item: T) => string): T[] {
  return items.filter((item) => items.find((other) => key(other) === key(item)) === item);
}

function since<T extends { updatedAt: string }>({ url }: Request, items: T[]): T[] {
  const start = Date.parse(url.searchParams.get('since') ?? '') || 0;
  return items.filter((item) => Date.parse(item.updatedAt) >= start);
}

function getUser({ model, token }: Request): Reply {
  if (token.user.type === 'Bot') throw new Refusal(403, 'Resource not accessible by integration');
  return ok(shape.profileJson(model, token.user));
}

function getPermission({ model, params }: Request): Reply {
  const user = model.user(params.username ?? '');
  const role = user.permission;
  const permission = role === 'maintain' ? 'write' : role === 'triage' ? 'read' : role;
  const role_name = role === 'none' ? '' : role;
  return ok({ permission, role_name, user: { ...shape.userJson(model, user), role_name } });
}

function labelsOf({ model }: Request, issue: Issue): Reply {
  return ok(issue.labels.map((label) => shape.labelJson(model, label)));
}

function addLabels(request: Request, issue: Issue): Reply {
  if (isPull(issue) && request.model.lagsOn(`pull ${issue.number}`)) {
    const message = `Could not resolve to a node with the global id of '${shape.nodeId('PR', issue.id)}'.`;
    throw invalid('Label', { code: 'unprocessable', field: 'data', message });
  }
  const { labels = [] } = request.body as { labels?: (string | { name: string })[] };
  const names = labels.map((label) => (typeof label === 'string' ? label : label.name));
  for (const name of names) limitLength('Label', 'name', name, 50);
  for (const name of names) addLabel(request.model, issue, name, request.token.user);
  return labelsOf(request, issue);
}

function updateLabel({ model, params, body }: Request): Reply {
  const label = found(model.label(params.name ?? ''));
  const {
    new_name: name = label.name,
    color = label.color,
    description = label.description,
  } = body as Record<string, string>;
  const updated = { id: label.id, name, color, description };
  checkLabel(model, updated);
  return ok(shape.labelJson(model, Object.assign(label, updated)));
}

function react({ model, token, body }: Request, { reactions }: { reactions: Reaction[] }): Reply {
  const known = reactions.find(({ user, content }) => user === token.user && content === body.content);
  if (known) return ok(shape.reactionJson(model, known));
  const reaction = { id: model.nextId(), user: token.user, content: String(body.content), createdAt: timestamp() };
  reactions.push(reaction);
  return ok(shape.reactionJson(model, reaction), 201);
}

function listReactions(request: Request, { reactions }: { reactions: Reaction[] }): Reply {
  const content = request.url.searchParams.get('content');
  const wanted = reactions.filter((reaction) => !content || reaction.content === content);
  return paged(request, wanted, (reaction) => shape.reactionJson(request.model, reaction));
}

function createPull({ model, token, body }: Request): Reply {
  const { title = '', body: text, head, base, draft } = body as NewPull;
  const branch = head.startsWith(`${model.owner}:`) ? head.slice(model.owner.length + 1) : head;
  demand(token, ['contents'], false);
  if (model.lagsOn(`branch ${branch}`)) throw invalid('PullRequest', { field: 'head', code: 'invalid' });
  return ok(shape.pullJson(model, openPull(model, token.user, { title, body: text, head: branch, base, draft })), 201);
}

function listPulls(request: Request): Reply {
  const { model, url } = request;
  const { state = 'open', head = '', base, direction } = Object.fromEntries(url.searchParams);
  const [owner = '', branch] = head.split(':');
  followBranches(model);
  const pulls = model.issues
    .filter(isPull)
    .filter((pull) => (state === 'all' || pull.state === state) && (!base || pull.base === base))
    // GitHub ignores a head that lacks its owner.
    .filter((pull) => !branch || (pull.head === branch && sameName(owner, pull.fork ? pull.user.login : model.owner)));
  return paged(request, direction === 'asc' ? pulls : pulls.reverse(), (pull) => shape.pullSummaryJson(model, pull));
}

function updatePull({ model, body, token }: Request, pull: Pull): Reply {
  if (typeof body.base === 'string')
    Object.assign(pull, { baseSha: branchSha(model, body.base, 'base'), base: body.base });
  editIssue(pull, body, token.user);
  if (body.state === 'open') reopenPull(model, pull);
  if (body.state === 'closed') setState(model, pull, 'closed');
  model.emit({ kind: 'pull', action: 'edited', pull });
  return ok(shape.pullJson(model, pull));
}

function listInlineComments(request: Request, pull: Pull): Reply {
  const comments = pull.threads.flatMap((thread) => thread.comments).sort((a, b) => a.id - b.id);
  if (request.url.searchParams.get('direction') === 'desc') comments.reverse();
  return paged(request, since(request, comments), (comment) => shape.inlineCommentJson(request.model, pull, comment));
}

function listCommentsOfReview(request: Request, pull: Pull): Reply {
  const { comments } = found(pull.reviews.find(({ id }) => id === Number(request.params.review_id)));
  return paged(request, comments, (comment) => shape.reviewCommentJson(request.model, pull, comment));
}

function replyInThread({ model, token, params, body }: Request, pull: Pull): Reply {
  const id = Number(params.comment_id);
  // "Replies to replies are not supported."
  if (threadOf(pull, id).comments[0].id !== id) throw new Refusal(404, 'Parent comment not found');
  return ok(shape.inlineCommentJson(model, pull, addReply(model, pull, token.user, id, String(body.body))), 201);
}

function reactToInlineComment(request: Request): Reply {
  const threads = request.model.issues.filter(isPull).flatMap((pull) => pull.threads);
  const comments = threads.flatMap((thread) => thread.comments);
  return react(request, found(comments.find(({ id }) => id === Number(request.params.comment_id))));
}

function statusWithCreator(model: Model, status: Status): Json {
  return { ...shape.statusJson(model, status), creator: shape.userJson(model, status.user) };
}

function createStatus({ model, token, body }: Request, sha: string): Reply {
  const {
    state = '',
    context = 'default',
    description = null,
    target_url: targetUrl = null,
  } = body as Record<string, string>;
  limitLength('Status', 'description', description, 140);
  if (description && /[\u{10000}-\u{10ffff}]/u.test(description)) {
    throw invalid('Status', { field: 'description', message: "description doesn't accept 4-byte Unicode" });
  }
  if (targetUrl && !/^https?:\/\//.test(targetUrl)) {
    throw invalid('Status', { field: 'target_url', message: 'target_url must use http(s) scheme' });
  }
  const status = { ...model.authored(token.user), sha, state, context, description, targetUrl };
  model.statuses.push(status);
  model.emit({ kind: 'status', status });
  return ok(statusWithCreator(model, status), 201);
}

function combinedStatus(request: Request, sha: string): Reply {
  const { model } = request;
  const latest = firstOfEach(newestFirst(model.statuses, sha), (status) => status.context.toLowerCase()).reverse();
  const any = (...states: string[]): boolean => latest.some((status) => states.includes(status.state));
  const state = any('failure', 'error') ? 'failure' : any('pending') || latest.length === 0 ? 'pending' : 'success';
  const page = paged(request, latest, (status) => shape.statusJson(model, status));
  const commit = `${model.apiUrl}/repos/${model.fullName}/commits/${sha}`;
  const about = { repository: shape.repositoryJson(model), commit_url: commit, url: `${commit}/status` };
  return { ...page, body: { state, sha, total_count: latest.length, statuses: page.body, ...about } };
}

function listCheckRuns(request: Request, sha: string): Reply {
  const { check_name: name, filter, status = 'completed' } = Object.fromEntries(request.url.searchParams);
  const all = newestFirst(request.model.checkRuns, sha).filter(
    (run) => status === 'completed' && (!name || run.name === name),
  );
  const runs = filter === 'all' ? all : firstOfEach(all, (run) => run.name);
  const page = paged(request, runs, (run) => shape.checkRunJson(request.model, run));
  return { ...page, body: { total_count: runs.length, check_runs: page.body } };
}

function dispatch({ model, token, body }: Request): Reply {
  if (!model.settings.dispatch) {
    throw new Refusal(422, "Event 'repository_dispatch' is not allowed to trigger Actions workflows.");
  }
  const { event_type: action, client_payload = null } = body;
  if (Buffer.byteLength(JSON.stringify(client_payload)) >= 65_536)
    throw new Refusal(422, 'client_payload is too large.');
  const payload = { action, branch: model.git.defaultBranch, client_payload };
  model.dispatches.push(shape.webhook(model, 'repository_dispatch', token.user, payload));
  return { status: 204 };
}

export const ROUTES: Record<string, Handler> = {
  'GET /user': getUser,
  [`GET ${REPO}`]: ({ model }) => ok(shape.repositoryJson(model)),
  [`GET ${REPO}/collaborators/{username}/permission`]: getPermission,
  [`POST ${REPO}/dispatches`]: needs(['contents'], dispatch),

  [`GET ${REPO}/labels`]: onLabels((request) =>
    paged(request, request.model.labels, (label) => shape.labelJson(request.model, label)),
  ),
  [`POST ${REPO}/labels`]: onLabels(({ model, body }) => {
    const { name = '', color, description } = body as Record<string, string>;
    return ok(shape.labelJson(model, createLabel(model, name, color, description)), 201);
  }),
  [`GET ${REPO}/labels/{name}`]: onLabels(({ model, params }) =>
    ok(shape.labelJson(model, found(model.label(params.name ?? '')))),
  ),
  [`PATCH ${REPO}/labels/{name}`]: onLabels(updateLabel),

  [`GET ${COMMENT}`]: onComment(({ model }, comment) => ok(shape.commentJson(model, comment))),
  [`PATCH ${COMMENT}`]: onComment(({ model, body }, comment) =>
    ok(shape.commentJson(model, editComment(model, comment, String(body.body)))),
  ),
  [`GET ${COMMENT}/reactions`]: onComment(listReactions),
  [`POST ${COMMENT}/reactions`]: onComment(react),

  [`GET ${ISSUE}`]: onIssue(({ model }, issue) => ok(shape.issueJson(model, issue))),
  [`GET ${ISSUE}/labels`]: onIssue((request, issue) =>
    paged(request, issue.labels, (label) => shape.labelJson(request.model, label)),
  ),
  [`POST ${ISSUE}/labels`]: onIssue(addLabels),
  [`DELETE ${ISSUE}/labels/{name}`]: onIssue((request, issue) => {
    removeLabel(request.model, issue, request.params.name ?? '', request.token.user);
    return labelsOf(request, issue);
  }),
  [`GET ${ISSUE}/comments`]: onIssue((request, issue) => {
    const comments = request.model.comments.filter((comment) => comment.number === issue.number);
    return paged(request, since(request, comments), (comment) => shape.commentJson(request.model, comment));
  }),
  [`POST ${ISSUE}/comments`]: onIssue(({ model, token, body }, issue) =>
    ok(shape.commentJson(model, addComment(model, issue, String(body.body), token.user)), 201),
  ),
  [`GET ${ISSUE}/reactions`]: onIssue(listReactions),
  [`POST ${ISSUE}/reactions`]: onIssue(react),

  [`GET ${REPO}/pulls`]: needs(['pull-requests'], listPulls),
  [`POST ${REPO}/pulls`]: needs(['pull-requests'], createPull),
  [`GET ${PULL}`]: onPull(({ model }, pull) => ok(shape.pullJson(model, pull))),
  [`PATCH ${PULL}`]: onPull(updatePull),
  [`GET ${PULL}/requested_reviewers`]: onPull(({ model }, { reviewers }) =>
    ok({ users: reviewers.map((login) => shape.userJson(model, model.user(login))), teams: [] }),
  ),
  [`POST ${PULL}/requested_reviewers`]: onPull(({ model, body }, pull) => {
    requestReviews(model, pull, body.reviewers as string[]);
    return ok(shape.pullSummaryJson(model, pull), 201);
  }),
  [`GET ${PULL}/reviews`]: onPull((request, pull) =>
    paged(request, pull.reviews, (review) => shape.reviewJson(request.model, pull, review)),
  ),
  [`POST ${PULL}/reviews`]: onPull(({ model, token, body }, pull) =>
    ok(shape.reviewJson(model, pull, addReview(model, pull, token.user, body as NewReview))),
  ),
  [`GET ${PULL}/reviews/{review_id}/comments`]: onPull(listCommentsOfReview),
  [`GET ${PULL}/comments`]: onPull(listInlineComments),
  [`POST ${PULL}/comments/{comment_id}/replies`]: onPull(replyInThread),
  [`POST ${REPO}/pulls/comments/{comment_id}/reactions`]: needs(['pull-requests'], reactToInlineComment),

  [`POST ${REPO}/statuses/{sha}`]: onCommit('statuses', createStatus),
  [`GET ${COMMIT}/statuses`]: onCommit('statuses', (request, sha) =>
    paged(request, newestFirst(request.model.statuses, sha), (status) => statusWithCreator(request.model, status)),
  ),
  [`GET ${COMMIT}/status`]: onCommit('statuses', combinedStatus),
  [`GET ${COMMIT}/check-runs`]: onCommit('checks', listCheckRuns),
};
