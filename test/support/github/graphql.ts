import { createRequire } from 'node:module';
import type { GraphQLError } from 'graphql';
import type { Call, Prepared, Reply } from './call.ts';
import { CONVERSATION_SCHEMA, pageNode, resolveThread } from './graphql-conversation.ts';
import { EDITS_SCHEMA, editMutations, findNode, repositoryFields } from './graphql-edits.ts';
import { LISTS_SCHEMA, listFields } from './graphql-lists.ts';
import { SEARCH_SCHEMA, search } from './graphql-search.ts';
import type { Json, Model, Token } from './model.ts';
import { demand, isPull, Refusal, sameName } from './model.ts';

/** The part of GitHub's schema that is served. Asking for anything else is a violation. */
const SCHEMA = `
  scalar DateTime
  scalar URI
  scalar BigInt
  enum CommentAuthorAssociation { COLLABORATOR CONTRIBUTOR FIRST_TIMER FIRST_TIME_CONTRIBUTOR MANNEQUIN MEMBER NONE OWNER }
  type Query { viewer: User!, repository(owner: String!, name: String!): Repository }
  type Mutation {
    markPullRequestReadyForReview(input: MarkPullRequestReadyForReviewInput!): PullRequestPayload
    convertPullRequestToDraft(input: ConvertPullRequestToDraftInput!): PullRequestPayload
  }
  input MarkPullRequestReadyForReviewInput { pullRequestId: ID!, clientMutationId: String }
  input ConvertPullRequestToDraftInput { pullRequestId: ID!, clientMutationId: String }
  type PullRequestPayload { pullRequest: PullRequest, clientMutationId: String }
  interface Actor { login: String! }
  type User implements Actor { login: String! }
  type Bot implements Actor { login: String! }
  type Repository { pullRequest(number: Int!): PullRequest, issueOrPullRequest(number: Int!): IssueOrPullRequest }
  ${CONVERSATION_SCHEMA}
  ${EDITS_SCHEMA}
  ${LISTS_SCHEMA}
  ${SEARCH_SCHEMA}
`;

type Input = { input: { pullRequestId: string; clientMutationId?: string } };

// Vitest and Node resolve the package to different builds; `require` gives both the same one.
const graphql: typeof import('graphql') = createRequire(import.meta.url)('graphql');
const schema = graphql.buildSchema(SCHEMA);

function root(model: Model, token: Token): Json {
  function setDraft({ input }: Input, draft: boolean): Json {
    const pull = findNode(model.issues.filter(isPull), 'PR', input.pullRequestId);
    demand(token, ['pull-requests'], true);
    demand(token, ['contents'], true);
    if (draft && !model.settings.drafts)
      throw new Refusal(422, 'Draft pull requests are not supported in this repository.');
    if (pull.draft !== draft) {
      pull.draft = draft;
      model.emit({ kind: 'pull', action: draft ? 'drafted' : 'ready', pull });
    }
    return { pullRequest: pageNode(model, token, pull), clientMutationId: input.clientMutationId };
  }
  function pullRequest({ number }: { number: number }): Json {
    demand(token, ['pull-requests'], false);
    if (model.lagsOn(`pull ${number}`))
      throw new Refusal(404, `Could not resolve to a PullRequest with the number of ${number}.`);
    return pageNode(model, token, model.pull(number));
  }
  function issueOrPullRequest({ number }: { number: number }): Json {
    const issue = model.issues[number - 1];
    if (!issue || issue.gone || (isPull(issue) && model.lagsOn(`pull ${number}`))) {
      throw new Refusal(404, `Could not resolve to an issue or pull request with the number of ${number}.`);
    }
    demand(token, [isPull(issue) ? 'pull-requests' : 'issues'], false);
    return pageNode(model, token, issue);
  }
  return {
    viewer: { login: token.user.login },
    search: (request: Parameters<typeof search>[2]) => search(model, token, request),
    repository: ({ owner, name }: { owner: string; name: string }) => {
      if (sameName(`${owner}/${name}`, model.fullName))
        return { pullRequest, issueOrPullRequest, ...repositoryFields(model, token), ...listFields(model, token) };
      throw new Refusal(404, `Could not resolve to a Repository with the name '${owner}/${name}'.`);
    },
    ...editMutations(model, token),
    resolveReviewThread: ({ input }: { input: { threadId: string } }) => resolveThread(model, token, input.threadId),
    markPullRequestReadyForReview: (input: Input) => setDraft(input, false),
    convertPullRequestToDraft: (input: Input) => setDraft(input, true),
  };
}

export function prepareGraphql(model: Model, token: Token, body: unknown): Prepared {
  const { query = '', variables } = (body ?? {}) as { query?: string; variables?: Json };
  const write = /^\s*mutation\b/m.test(query);
  const call: Call = {
    kind: 'graphql',
    write,
    method: 'POST',
    path: '/graphql',
    query: {},
    body,
    login: token.user.login,
  };

  function describe(error: GraphQLError): Json {
    const cause = error.originalError;
    if (!(cause instanceof Refusal)) {
      model.violations.push(`POST /graphql: ${error.message}`);
      return { ...error.toJSON() };
    }
    return { ...error.toJSON(), type: { 403: 'FORBIDDEN', 404: 'NOT_FOUND' }[cause.status] ?? 'UNPROCESSABLE' };
  }

  function perform(): Reply {
    const rootValue = root(model, token);
    const { data, errors } = graphql.graphqlSync({ schema, source: query, variableValues: variables, rootValue });
    return { status: 200, body: { data, errors: errors?.map(describe) } };
  }

  return { call, perform };
}
