// GitHub's JSON for each resource, which REST replies and webhook payloads share.
import type {
  CheckRun,
  Comment,
  InlineComment,
  Issue,
  Json,
  Label,
  Model,
  Pull,
  Reaction,
  Review,
  Status,
  User,
} from './model.ts';
import { isPull } from './model.ts';
import { currentLine } from './reviews.ts';

const USER_LINKS = 'avatar events followers following gists organizations received_events repos starred subscriptions';
const REPOSITORY_LINKS = `archive assignees blobs branches collaborators comments commits compare contents contributors
  deployments downloads events forks git_commits git_refs git_tags hooks issue_comment issue_events issues keys labels
  languages merges milestones notifications pulls releases stargazers statuses subscribers subscription tags teams trees`;
const REPOSITORY_COUNTS = `forks forks_count open_issues open_issues_count size stargazers_count watchers watchers_count
  network_count subscribers_count`;

export function fields(names: string, value: unknown): Json {
  return Object.fromEntries(names.split(/\s+/).map((name) => [name, value]));
}

export function links(url: string, names: string): Json {
  return Object.fromEntries(names.split(/\s+/).map((name) => [`${name}_url`, `${url}/${name}`]));
}

function hrefs(urls: Record<string, string>): Json {
  return Object.fromEntries(Object.entries(urls).map(([name, href]) => [name, { href }]));
}

export function api(model: Model, path: string): string {
  return `${model.apiUrl}/repos/${model.fullName}/${path}`;
}

export function web(model: Model, path: string): string {
  return `${model.serverUrl}/${model.fullName}/${path}`;
}

function page(model: Model, issue: Issue): string {
  return web(model, `${isPull(issue) ? 'pull' : 'issues'}/${issue.number}`);
}

export function nodeId(prefix: string, id: number): string {
  return `${prefix}_${Buffer.from(String(id)).toString('base64url')}`;
}

export function ids(prefix: string, { id }: { id: number }): Json {
  return { id, node_id: nodeId(prefix, id) };
}

function authorship(model: Model, item: { user: User; createdAt: string; updatedAt: string }): Json {
  const { user, createdAt, updatedAt } = item;
  return {
    user: userJson(model, user),
    author_association: user.association,
    created_at: createdAt,
    updated_at: updatedAt,
  };
}

export function userJson(model: Model, user: User): Json {
  const { login, type } = user;
  const url = `${model.apiUrl}/users/${encodeURIComponent(login)}`;
  const html_url = `${model.serverUrl}/${encodeURIComponent(login)}`;
  return {
    ...ids('U', user),
    ...links(url, USER_LINKS),
    login,
    type,
    url,
    html_url,
    gravatar_id: '',
    site_admin: false,
  };
}

export function profileJson(model: Model, user: User): Json {
  return {
    ...userJson(model, user),
    ...fields('bio blog company email hireable location name', null),
    ...fields('followers following public_gists public_repos', 0),
    ...fields('created_at updated_at', model.createdAt),
    user_view_type: 'public',
  };
}

export function repositoryJson(model: Model, owner = model.user(model.owner)): Json {
  const fullName = `${owner.login}/${model.name}`;
  const url = `${model.apiUrl}/repos/${fullName}`;
  return {
    ...ids('R', owner),
    ...links(url, REPOSITORY_LINKS),
    ...fields(REPOSITORY_COUNTS, 0),
    ...fields('description homepage language license mirror_url', null),
    ...fields('archived disabled has_discussions has_downloads has_pages has_projects has_wiki', false),
    ...fields('created_at updated_at pushed_at', model.createdAt),
    ...fields('clone_url git_url ssh_url', `${model.serverUrl}/${fullName}.git`),
    ...fields('html_url svn_url', `${model.serverUrl}/${fullName}`),
    name: model.name,
    full_name: fullName,
    owner: userJson(model, owner),
    url,
    private: true,
    visibility: 'private',
    fork: owner.login !== model.owner,
    has_issues: true,
    default_branch: model.git.defaultBranch,
  };
}

export function labelJson(model: Model, label: Label): Json {
  const url = api(model, `labels/${encodeURIComponent(label.name)}`);
  return { ...label, ...ids('LA', label), url, default: false, archived_at: null, archived_by: null };
}

function conversationJson(model: Model, issue: Issue): Json {
  return {
    ...authorship(model, issue),
    ...fields('assignee milestone active_lock_reason', null),
    number: issue.number,
    title: issue.title,
    body: issue.body,
    state: issue.state,
    closed_at: issue.closedAt,
    locked: false,
    assignees: [],
    labels: issue.labels.map((label) => labelJson(model, label)),
    html_url: page(model, issue),
    comments_url: api(model, `issues/${issue.number}/comments`),
  };
}

function commentCount(model: Model, issue: Issue): number {
  return model.comments.filter((comment) => comment.number === issue.number).length;
}

function pullLinks(model: Model, pull: Pull): Json {
  const html = page(model, pull);
  return {
    url: api(model, `pulls/${pull.number}`),
    html_url: html,
    diff_url: `${html}.diff`,
    patch_url: `${html}.patch`,
    merged_at: pull.merge ? pull.closedAt : null,
  };
}

export function issueJson(model: Model, issue: Issue): Json {
  const url = api(model, `issues/${issue.number}`);
  return {
    ...ids(isPull(issue) ? 'PR' : 'I', issue),
    ...conversationJson(model, issue),
    ...links(url, 'events labels'),
    ...(isPull(issue) && { draft: issue.draft, pull_request: pullLinks(model, issue) }),
    url,
    repository_url: `${model.apiUrl}/repos/${model.fullName}`,
    comments: commentCount(model, issue),
  };
}

function branchJson(model: Model, owner: User, ref: string, sha: string, pushedAt = model.createdAt): Json {
  const repo = { ...repositoryJson(model, owner), pushed_at: pushedAt };
  return { label: `${owner.login}:${ref}`, ref, sha, user: userJson(model, owner), repo };
}

export function pullSummaryJson(model: Model, pull: Pull): Json {
  const owner = model.user(model.owner);
  const self = api(model, `pulls/${pull.number}`);
  const related = {
    issue: api(model, `issues/${pull.number}`),
    comments: api(model, `issues/${pull.number}/comments`),
    commits: `${self}/commits`,
    review_comments: `${self}/comments`,
    review_comment: api(model, 'pulls/comments{/number}'),
    statuses: api(model, `statuses/${pull.headSha}`),
  };
  return {
    ...ids('PR', pull),
    ...conversationJson(model, pull),
    ...pullLinks(model, pull),
    ...Object.fromEntries(Object.entries(related).map(([name, url]) => [`${name}_url`, url])),
    _links: hrefs({ ...related, self, html: page(model, pull) }),
    // The description of this reply alone allows no null here.
    labels: pull.labels.map((label) => labelJson(model, { ...label, description: label.description ?? '' })),
    head: branchJson(model, pull.fork ? pull.user : owner, pull.head, pull.headSha, pull.pushedAt),
    base: branchJson(model, owner, pull.base, pull.baseSha),
    draft: pull.draft,
    merge_commit_sha: pull.merge?.sha ?? null,
    auto_merge: null,
  };
}

export function pullJson(model: Model, pull: Pull): Json {
  const stat = model.git.run(['diff', '--shortstat', `${pull.baseSha}...${pull.headSha}`]);
  const count = (word: string): number => Number(stat.match(`(\\d+) ${word}`)?.[1] ?? 0);
  return {
    ...pullSummaryJson(model, pull),
    labels: pull.labels.map((label) => labelJson(model, label)),
    additions: count('insertion'),
    deletions: count('deletion'),
    changed_files: count('file'),
    commits: model.git.log(`${pull.baseSha}..${pull.headSha}`).length,
    comments: commentCount(model, pull),
    review_comments: pull.threads.flatMap((thread) => thread.comments).length,
    // GitHub works this out in the background, so no caller can count on an answer.
    mergeable: null,
    mergeable_state: 'unknown',
    merged: pull.merge !== null,
    merged_by: pull.merge && userJson(model, pull.merge.by),
    maintainer_can_modify: false,
  };
}

export function commentJson(model: Model, comment: Comment): Json {
  return {
    ...ids('IC', comment),
    ...authorship(model, comment),
    body: comment.body,
    url: api(model, `issues/comments/${comment.id}`),
    html_url: `${page(model, model.issue(comment.number))}#issuecomment-${comment.id}`,
    issue_url: api(model, `issues/${comment.number}`),
  };
}

export function reactionJson(model: Model, reaction: Reaction): Json {
  const { user, content, createdAt } = reaction;
  return { ...ids('REA', reaction), user: userJson(model, user), content, created_at: createdAt };
}

export function reviewJson(model: Model, pull: Pull, review: Review): Json {
  const html = `${page(model, pull)}#pullrequestreview-${review.id}`;
  const pullUrl = api(model, `pulls/${pull.number}`);
  return {
    ...ids('PRR', review),
    ...(review.state !== 'PENDING' && { submitted_at: review.createdAt }),
    user: userJson(model, review.user),
    author_association: review.user.association,
    body: review.body,
    state: review.state,
    commit_id: review.commit,
    html_url: html,
    pull_request_url: pullUrl,
    _links: hrefs({ html, pull_request: pullUrl }),
  };
}

export function inlineCommentJson(model: Model, pull: Pull, comment: InlineComment): Json {
  const self = api(model, `pulls/comments/${comment.id}`);
  const html = `${page(model, pull)}#discussion_r${comment.id}`;
  const pullUrl = api(model, `pulls/${pull.number}`);
  const line = currentLine(model, pull, comment);
  const first = pull.threads.find((thread) => thread.comments.includes(comment))?.comments[0];
  return {
    ...ids('PRRC', comment),
    ...authorship(model, comment),
    ...(line !== null && { line }),
    ...(first && first !== comment && { in_reply_to_id: first.id }),
    body: comment.body,
    path: comment.path,
    side: comment.side,
    original_line: comment.line,
    original_start_line: comment.startLine,
    diff_hunk: comment.hunk,
    commit_id: line === null ? comment.commit : pull.headSha,
    original_commit_id: comment.commit,
    pull_request_review_id: comment.review,
    url: self,
    html_url: html,
    pull_request_url: pullUrl,
    _links: hrefs({ self, html, pull_request: pullUrl }),
  };
}

/** The list of one review's comments has an older form, with positions and no lines. */
export function reviewCommentJson(model: Model, pull: Pull, comment: InlineComment): Json {
  const {
    line,
    side: _side,
    original_line: _line,
    original_start_line: _start,
    ...rest
  } = inlineCommentJson(model, pull, comment);
  const position = comment.hunk.split('\n').length - 1;
  return { ...rest, position: line === undefined ? null : position, original_position: position };
}

export function statusJson(model: Model, status: Status): Json {
  return {
    ...ids('SC', status),
    ...fields('created_at updated_at', status.createdAt),
    state: status.state,
    context: status.context,
    description: status.description,
    target_url: status.targetUrl,
    url: api(model, `statuses/${status.sha}`),
    avatar_url: null,
  };
}

export function checkRunJson(model: Model, run: CheckRun): Json {
  const url = api(model, `check-runs/${run.id}`);
  return {
    ...ids('CR', run),
    ...fields('started_at completed_at', run.at),
    ...fields('html_url details_url', web(model, `runs/${run.id}`)),
    ...fields('app external_id', null),
    url,
    name: run.name,
    head_sha: run.sha,
    status: 'completed',
    conclusion: run.conclusion,
    check_suite: { id: run.suite ?? run.id },
    output: { ...run.output, annotations_count: run.annotations?.length ?? 0, annotations_url: `${url}/annotations` },
    pull_requests: [],
  };
}

export function webhook(model: Model, name: string, sender: User, payload: Json): { name: string; payload: Json } {
  return { name, payload: { ...payload, repository: repositoryJson(model), sender: userJson(model, sender) } };
}
