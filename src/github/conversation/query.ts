// Reads an issue or a pull request with all its comments, through GraphQL because REST lacks edit times and threads.
import { z } from 'zod';
import { isBefore } from '../../util/time.ts';
import type { GitHub } from '../client.ts';
import { Text, type User } from '../resources.ts';
import type { InlineThread, IssueEdit, Page, Posted } from './comments.ts';

const PER_REQUEST = 100;
const MAX_REQUESTS = 10;
/** The most comments, reviews or threads that Baton reads of one issue or pull request. The newest are read. */
export const MAX_READ = PER_REQUEST * MAX_REQUESTS;

const ACTOR = '{ __typename login }';
const POST = `fullDatabaseId body createdAt lastEditedAt authorAssociation author ${ACTOR}`;
const EARLIER = 'pageInfo { hasPreviousPage startCursor }';
const PAGE = `${POST} title editor ${ACTOR}
  timelineItems(last: 1, itemTypes: [RENAMED_TITLE_EVENT]) { nodes { ... on RenamedTitleEvent { createdAt actor ${ACTOR} } } }`;
const CLOSED_BY = `closedBy: closedByPullRequestsReferences(first: 10) { nodes { url state headRefName author ${ACTOR} } }`;
const THREAD = `id path line originalLine originalStartLine isResolved resolvedBy { login }
  comments(first: ${PER_REQUEST}) {
    totalCount
    nodes { ${POST} isMinimized diffHunk pullRequestReview { fullDatabaseId state submittedAt } }
  }`;

const Id = z.coerce.number();
const Actor = z.object({ __typename: z.string().optional(), login: z.string() }).nullish();
const PostNode = z.object({
  fullDatabaseId: Id,
  body: Text,
  createdAt: z.string(),
  lastEditedAt: z.string().nullish(),
  authorAssociation: Text,
  author: Actor,
  isMinimized: z.boolean().optional(),
});
const Submission = z.object({ fullDatabaseId: Id, state: z.string(), submittedAt: z.string().nullish() });
const InlineNode = PostNode.extend({ diffHunk: Text, pullRequestReview: Submission.nullish() });
const ThreadNode = z.object({
  id: z.string(),
  path: z.string(),
  line: z.int().nullish(),
  originalLine: z.int().nullish(),
  originalStartLine: z.int().nullish(),
  isResolved: z.boolean(),
  resolvedBy: z.object({ login: z.string() }).nullish(),
  comments: z.object({ totalCount: z.int(), nodes: z.array(InlineNode) }),
});

const ClosingPull = z.object({ url: z.string(), state: z.string(), headRefName: z.string(), author: Actor });

const PageInfo = z.object({ hasPreviousPage: z.boolean(), startCursor: z.string().nullish() });
const PageNode = PostNode.extend({
  title: z.string(),
  editor: Actor,
  headRefName: z.string().optional(),
  pullState: z.string().optional(),
  closedBy: z.object({ nodes: z.array(ClosingPull.nullable()) }).nullish(),
  timelineItems: z.object({ nodes: z.array(z.object({ createdAt: z.string(), actor: Actor })) }),
  comments: z.object({ pageInfo: PageInfo, nodes: z.array(PostNode) }).nullish(),
  reviews: z.object({ pageInfo: PageInfo, nodes: z.array(PostNode.extend(Submission.shape)) }).nullish(),
  reviewThreads: z.object({ pageInfo: PageInfo, nodes: z.array(ThreadNode) }).nullish(),
});
type PageNode = z.infer<typeof PageNode>;
const Reply = z.object({ issueOrPullRequest: PageNode });

const LISTS = ['comments', 'reviews', 'reviewThreads'] as const;

/** With `later`, the query asks for the page of each list that precedes that reply. */
function queryOf(number: number, later?: PageNode): string {
  function list(name: (typeof LISTS)[number], fields: string): string {
    const { hasPreviousPage, startCursor = null } = later?.[name]?.pageInfo ?? {};
    if (later && !hasPreviousPage) return '';
    return `${name}(last: ${PER_REQUEST}, before: ${JSON.stringify(startCursor)}) { ${EARLIER} nodes { ${fields} } }`;
  }
  const page = `${PAGE} ${list('comments', `${POST} isMinimized`)}`;
  return `issueOrPullRequest(number: ${number}) {
    ... on Issue { ${page} ${CLOSED_BY} }
    ... on PullRequest {
      ${page} headRefName pullState: state
      ${list('reviews', `${POST} isMinimized state submittedAt`)}
      ${list('reviewThreads', THREAD)}
    }
  }`;
}

/** Unlike REST, GraphQL leaves the suffix off a bot's login. */
function userOf(actor: z.infer<typeof Actor>): User | null {
  if (!actor) return null;
  const { login, __typename: type } = actor;
  return { login: type === 'Bot' ? login.replace(/(\[bot\])?$/, '[bot]') : login, type };
}

function posted(kind: Posted['kind'], page: number, node: z.infer<typeof PostNode>): Posted {
  return {
    kind,
    id: node.fullDatabaseId,
    page,
    user: userOf(node.author),
    isOutsider: node.authorAssociation === 'NONE',
    body: node.body,
    at: node.createdAt,
    writtenAt: node.createdAt,
    editedAt: node.lastEditedAt ?? null,
    isHidden: node.isMinimized ?? false,
    review: null,
  };
}

/** Drops the posts of a pending review, which a personal token can see if its owner wrote them. */
function submitted(post: Posted, review: z.infer<typeof Submission> | null | undefined): Posted[] {
  if (!review) return [post];
  const { fullDatabaseId: id, state, submittedAt: at } = review;
  if (!at) return [];
  const asBody = post.kind === 'review' && { writtenAt: at, isHidden: post.isHidden || state === 'DISMISSED' };
  return [{ ...post, at, review: { id, state }, ...asBody }];
}

function threadOf(page: number, node: z.infer<typeof ThreadNode>): InlineThread<Posted>[] {
  const { id: nodeId, path, isResolved, originalLine: last, comments } = node;
  const [first] = comments.nodes;
  const visible = comments.nodes.flatMap((each) => submitted(posted('inline', page, each), each.pullRequestReview));
  if (!first || visible.length === 0) return [];
  const span = last ? Math.max(last - (node.originalStartLine ?? last), 0) + 1 : 0;
  const place = { path, line: node.line ?? null, span, hunk: first.diffHunk };
  return [
    { id: first.fullDatabaseId, nodeId, ...place, isResolved, resolvedBy: node.resolvedBy ?? null, comments: visible },
  ];
}

/** A new title counts as an edit of the description. */
function descriptionOf(page: number, node: PageNode): Posted {
  const description = posted('description', page, node);
  const renamedAt = node.timelineItems.nodes[0]?.createdAt;
  const isLater = renamedAt && (!description.editedAt || isBefore(description.editedAt, renamedAt));
  return isLater ? { ...description, editedAt: renamedAt } : description;
}

function editsOf({ lastEditedAt, editor, timelineItems }: PageNode): IssueEdit[] {
  const renames = timelineItems.nodes.map(
    ({ actor, createdAt }): IssueEdit => ({ kind: 'new-title', user: userOf(actor), at: createdAt }),
  );
  return lastEditedAt ? [...renames, { kind: 'new-description', user: userOf(editor), at: lastEditedAt }] : renames;
}

function hasEarlier(node: PageNode): boolean {
  return LISTS.some((name) => node[name]?.pageInfo.hasPreviousPage);
}

/** Takes one request, unless a list has more than 100 items. */
export async function readPage(github: GitHub, number: number): Promise<Page<Posted>> {
  async function request(later?: PageNode): Promise<PageNode> {
    return (await github.queryRepository(queryOf(number, later), Reply)).issueOrPullRequest;
  }

  let oldest = await request();
  const parts = [oldest];
  while (hasEarlier(oldest) && parts.length < MAX_REQUESTS) {
    oldest = await request(oldest);
    parts.unshift(oldest);
  }
  const comments = parts.flatMap((part) => part.comments?.nodes ?? []);
  const reviews = parts.flatMap((part) => part.reviews?.nodes ?? []);
  const threads = parts.flatMap((part) => part.reviewThreads?.nodes ?? []);
  return {
    number,
    title: oldest.title,
    branch: oldest.headRefName ?? null,
    pullState: oldest.pullState ?? null,
    closedBy: (oldest.closedBy?.nodes ?? []).flatMap((pull) =>
      pull?.state === 'OPEN' ? { url: pull.url, branch: pull.headRefName, user: userOf(pull.author) } : [],
    ),
    description: descriptionOf(number, oldest),
    edits: editsOf(oldest),
    comments: [
      ...comments.map((node) => posted('comment', number, node)),
      ...reviews.flatMap((node) => submitted(posted('review', number, node), node)),
    ],
    threads: threads.flatMap((node) => threadOf(number, node)),
    isCut: hasEarlier(oldest) || threads.some(({ comments }) => comments.totalCount > comments.nodes.length),
  };
}
