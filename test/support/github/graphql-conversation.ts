// The part of GitHub's GraphQL API that holds what people wrote on issues and pull requests.
import { renderHtml } from './attachments.ts';
import { labelNode } from './graphql-edits.ts';
import type { Authored, InlineComment, Issue, Json, Model, Pull, Review, Thread, Token, User } from './model.ts';
import { demand, found, isPull } from './model.ts';
import { followBranches, issuesClosedBy } from './pulls.ts';
import { currentLine } from './reviews.ts';
import { nodeId, web } from './shapes.ts';

const PAGED = 'first: Int, last: Int, after: String, before: String';
const COMMENT = `id: ID!, author: Actor, authorAssociation: CommentAuthorAssociation!
  body: String!, bodyHTML: HTML!, createdAt: DateTime!, lastEditedAt: DateTime`;
const POST = `${COMMENT}, fullDatabaseId: BigInt`;
const PAGE = `${POST}, number: Int!, url: URI!, title: String!, editor: Actor, comments(${PAGED}): IssueCommentConnection!
  labels(${PAGED}): LabelConnection`;

function connectionType(name: string): string {
  return `type ${name}Connection { nodes: [${name}], pageInfo: PageInfo!, totalCount: Int! }`;
}

export const CONVERSATION_SCHEMA = `
  scalar HTML
  type AutoMergeRequest { enabledAt: DateTime }
  type Ref { target: GitObject }
  type PageInfo { hasNextPage: Boolean!, hasPreviousPage: Boolean!, startCursor: String, endCursor: String }
  interface Comment { ${COMMENT} }
  union IssueOrPullRequest = Issue | PullRequest
  type Issue implements Comment {
    ${PAGE}
    closedByPullRequestsReferences(${PAGED}): PullRequestConnection
    timelineItems(${PAGED}, itemTypes: [IssueTimelineItemsItemType!]): IssueTimelineItemsConnection!
  }
  type PullRequest implements Comment {
    ${PAGE}, isDraft: Boolean!, state: PullRequestState!, headRefName: String!, headRefOid: GitObjectID!, baseRefName: String!
    headRef: Ref, autoMergeRequest: AutoMergeRequest
    timelineItems(${PAGED}, itemTypes: [PullRequestTimelineItemsItemType!]): PullRequestTimelineItemsConnection!
    reviews(${PAGED}): PullRequestReviewConnection
    reviewThreads(${PAGED}): PullRequestReviewThreadConnection!
  }
  enum IssueTimelineItemsItemType { RENAMED_TITLE_EVENT }
  enum PullRequestTimelineItemsItemType { RENAMED_TITLE_EVENT }
  union IssueTimelineItems = RenamedTitleEvent
  union PullRequestTimelineItems = RenamedTitleEvent
  type RenamedTitleEvent { createdAt: DateTime!, actor: Actor }
  type IssueComment implements Comment { ${POST}, isMinimized: Boolean! }
  enum PullRequestReviewState { APPROVED CHANGES_REQUESTED COMMENTED DISMISSED PENDING }
  type PullRequestReview implements Comment {
    ${POST}, isMinimized: Boolean!, state: PullRequestReviewState!, submittedAt: DateTime
  }
  enum PullRequestState { CLOSED MERGED OPEN }
  enum DiffSide { LEFT RIGHT }
  type PullRequestReviewThread {
    id: ID!, isResolved: Boolean!, resolvedBy: User, isOutdated: Boolean!, path: String!, diffSide: DiffSide!
    line: Int, originalLine: Int, originalStartLine: Int
    comments(${PAGED}): PullRequestReviewCommentConnection!
  }
  type PullRequestReviewComment implements Comment {
    ${POST}, isMinimized: Boolean!, diffHunk: String!, pullRequestReview: PullRequestReview
  }
  ${['IssueComment', 'PullRequestReview', 'PullRequestReviewThread', 'PullRequestReviewComment'].map(connectionType).join('\n')}
  ${['Label', 'PullRequest', 'IssueTimelineItems', 'PullRequestTimelineItems'].map(connectionType).join('\n')}
  extend type Mutation { resolveReviewThread(input: ResolveReviewThreadInput!): ResolveReviewThreadPayload }
  input ResolveReviewThreadInput { threadId: ID!, clientMutationId: String }
  type ResolveReviewThreadPayload { thread: PullRequestReviewThread, clientMutationId: String }
`;

type Page = { first?: number; last?: number; after?: string | null; before?: string | null };

export function connection<T>(items: T[], render: (item: T) => Json): (page: Page) => Json {
  return ({ first, last, after, before }) => {
    const size = first ?? last;
    if (size === undefined)
      throw new Error('You must provide a `first` or `last` value to properly paginate the connection.');
    if (size > 100) throw new Error(`Requesting ${size} records on the connection exceeds the limit of 100 records.`);
    const [low, high] = [after ? Number(after) + 1 : 0, before ? Number(before) : items.length];
    const start = first === undefined ? Math.max(high - size, low) : low;
    const end = Math.min(start + size, high);
    const pageInfo = {
      hasPreviousPage: start > 0,
      hasNextPage: end < items.length,
      startCursor: end > start ? String(start) : null,
      endCursor: end > start ? String(end - 1) : null,
    };
    return { nodes: items.slice(start, end).map(render), pageInfo, totalCount: items.length };
  };
}

/** Unlike REST, GraphQL leaves `[bot]` off an author's login. */
function actor(user: User): Json {
  return { __typename: user.type, login: user.login.replace(/\[bot\]$/, '') };
}

function postNode(model: Model, prefix: string, post: Authored & { body: string | null }): Json {
  return {
    id: nodeId(prefix, post.id),
    // A BigInt is sent as a string.
    fullDatabaseId: String(post.id),
    author: actor(post.user),
    authorAssociation: post.user.association,
    body: post.body ?? '',
    bodyHTML: () => renderHtml(model, post.body ?? '', true),
    createdAt: post.createdAt,
    lastEditedAt: post.editedAt ?? null,
    isMinimized: post.minimized ?? false,
  };
}

function reviewNode(model: Model, review: Review): Json {
  const submittedAt = review.state === 'PENDING' ? null : review.createdAt;
  return { ...postNode(model, 'PRR', review), state: review.state, submittedAt };
}

function threadNode(model: Model, pull: Pull, { comments, resolved, resolvedBy }: Thread): Json {
  const [first] = comments;
  const line = currentLine(model, pull, first);
  const commentNode = (comment: InlineComment): Json => ({
    ...postNode(model, 'PRRC', comment),
    diffHunk: comment.hunk,
    pullRequestReview: reviewNode(model, found(pull.reviews.find(({ id }) => id === comment.review))),
  });
  return {
    id: nodeId('PRRT', first.id),
    path: first.path,
    diffSide: first.side,
    line,
    originalLine: first.line,
    originalStartLine: first.startLine,
    isOutdated: line === null,
    isResolved: resolved,
    // The field's type is User, so here a bot keeps its suffix.
    resolvedBy: resolvedBy && { login: resolvedBy.login },
    comments: connection(comments, commentNode),
  };
}

/** A pending review and its threads are shown to their author alone. */
function pullFields(model: Model, { user }: Token, pull: Pull): Json {
  followBranches(model);
  const reviews = pull.reviews.filter((review) => review.state !== 'PENDING' || review.user === user);
  const drafts = reviews.filter(({ state }) => state === 'PENDING').flatMap((review) => review.comments);
  const threads = [...pull.threads, ...drafts.map((comment): Thread => ({ comments: [comment], resolved: false }))];
  return {
    isDraft: pull.draft,
    autoMergeRequest: pull.autoMergeAt && { enabledAt: pull.autoMergeAt },
    state: pull.merge ? 'MERGED' : pull.state.toUpperCase(),
    headRefName: pull.head,
    headRefOid: pull.headSha,
    headRef() {
      const oid = pull.fork ? pull.headSha : model.git.resolve(`refs/heads/${pull.head}`);
      return oid ? { target: { __typename: 'Commit', oid } } : null;
    },
    baseRefName: pull.base,
    reviews: connection(reviews, (review) => reviewNode(model, review)),
    reviewThreads: connection(threads, (thread) => threadNode(model, pull, thread)),
  };
}

/** An issue or a pull request. */
export function pageNode(model: Model, token: Token, issue: Issue): Json {
  const comments = model.comments.filter(({ number }) => number === issue.number);
  const closing = model.issues
    .filter(isPull)
    .filter((pull) => (pull.state === 'open' || pull.merge) && issuesClosedBy(model, pull).includes(issue));
  const renames = issue.renamedAt ? [issue.renamedAt] : [];
  return {
    __typename: isPull(issue) ? 'PullRequest' : 'Issue',
    ...postNode(model, isPull(issue) ? 'PR' : 'I', issue),
    number: issue.number,
    url: web(model, `${isPull(issue) ? 'pull' : 'issues'}/${issue.number}`),
    closedByPullRequestsReferences: connection(closing, (pull) => pageNode(model, token, pull)),
    title: issue.title,
    editor: issue.editor && actor(issue.editor),
    labels: connection(issue.labels, labelNode),
    comments: connection(comments, (comment) => postNode(model, 'IC', comment)),
    timelineItems: connection(renames, (createdAt) => ({
      __typename: 'RenamedTitleEvent',
      createdAt,
      actor: issue.renamer && actor(issue.renamer),
    })),
    ...(isPull(issue) && pullFields(model, token, issue)),
  };
}

export function resolveThread(model: Model, token: Token, threadId: string): Json {
  const all = model.issues.filter(isPull).flatMap((pull) => pull.threads.map((thread) => ({ pull, thread })));
  const { pull, thread } = found(
    all.find(({ thread }) => nodeId('PRRT', thread.comments[0].id) === threadId),
    `Could not resolve to a node with the global id of '${threadId}'`,
  );
  demand(token, ['pull-requests'], true);
  demand(token, ['contents'], true);
  if (!thread.resolved) Object.assign(thread, { resolved: true, resolvedBy: token.user });
  return { thread: threadNode(model, pull, thread) };
}
