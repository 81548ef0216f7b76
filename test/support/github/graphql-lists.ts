// A repository's lists of issues and pull requests in GitHub's GraphQL API.
import { connection, pageNode } from './graphql-conversation.ts';
import type { Issue, Json, Model, Pull, Token } from './model.ts';
import { demand, isPull, sameName } from './model.ts';
import { followBranches } from './pulls.ts';

export const LISTS_SCHEMA = `
  enum IssueState { OPEN CLOSED }
  enum IssueOrderField { CREATED_AT UPDATED_AT }
  enum OrderDirection { ASC DESC }
  input IssueOrder { field: IssueOrderField!, direction: OrderDirection! }
  type IssueConnection { nodes: [Issue], pageInfo: PageInfo!, totalCount: Int! }
  type PullRequestChangedFile { path: String! }
  type PullRequestChangedFileConnection { nodes: [PullRequestChangedFile], pageInfo: PageInfo!, totalCount: Int! }
  extend type PullRequest { files(first: Int, after: String): PullRequestChangedFileConnection }
  extend type Repository {
    issues(first: Int, after: String, labels: [String!], states: [IssueState!], orderBy: IssueOrder): IssueConnection!
    pullRequests(
      first: Int, after: String, baseRefName: String, states: [PullRequestState!], orderBy: IssueOrder
    ): PullRequestConnection!
  }
`;

type Filter = {
  first?: number;
  labels?: string[];
  baseRefName?: string;
  states?: string[];
  orderBy?: { field: string; direction: string };
};

function select<T extends Issue>(all: T[], { states, orderBy }: Filter): T[] {
  const stateOf = (issue: Issue): string => (isPull(issue) && issue.merge ? 'MERGED' : issue.state.toUpperCase());
  const time = (issue: Issue): number =>
    Date.parse(orderBy?.field === 'UPDATED_AT' ? issue.updatedAt : issue.createdAt);
  const chosen = all.filter((issue) => !issue.gone && (!states || states.includes(stateOf(issue))));
  chosen.sort((one, other) => time(one) - time(other));
  return orderBy?.direction === 'DESC' ? chosen.reverse() : chosen;
}

export function listFields(model: Model, token: Token): Json {
  function pullNode(pull: Pull): Json {
    const range = `refs/heads/${pull.base}...${pull.headSha}`;
    const paths = (): string[] => model.git.run(['diff', '--name-only', '-z', range]).split('\0').filter(Boolean);
    return {
      ...pageNode(model, token, pull),
      files: (page: Filter) => connection(paths(), (path) => ({ path }))(page),
    };
  }
  return {
    // One of the labels is enough.
    issues(filter: Filter) {
      demand(token, ['issues'], false);
      const has = ({ labels }: Issue): boolean =>
        !filter.labels || labels.some(({ name }) => filter.labels?.some((wanted) => sameName(name, wanted)));
      const issues = model.issues.filter((issue) => !isPull(issue) && has(issue));
      return connection(select(issues, filter), (issue) => pageNode(model, token, issue))(filter);
    },
    pullRequests(filter: Filter) {
      demand(token, ['pull-requests'], false);
      followBranches(model);
      const pulls = model.issues.filter(isPull).filter(({ base }) => base === (filter.baseRefName ?? base));
      return connection(select(pulls, filter), pullNode)(filter);
    },
  };
}
