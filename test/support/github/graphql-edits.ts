// The part of GitHub's GraphQL API that holds labels and commit statuses, and edits comments and pull requests.
import { addLabel, checkLabel, createLabel, editComment, editIssue, removeLabel } from './issues.ts';
import type { Issue, Json, Label, Model, Token } from './model.ts';
import { demand, found, isPull, Refusal } from './model.ts';
import { nodeId } from './shapes.ts';

const MUTATIONS = {
  AddLabelsToLabelable: 'labelableId: ID!, labelIds: [ID!]!',
  RemoveLabelsFromLabelable: 'labelableId: ID!, labelIds: [ID!]!',
  CreateLabel: 'repositoryId: ID!, name: String!, color: String!, description: String',
  UpdateLabel: 'id: ID!, color: String, description: String',
  UpdateIssueComment: 'id: ID!, body: String!',
  UpdatePullRequest: 'pullRequestId: ID!, title: String, body: String',
};

function mutationType([name, input]: [string, string]): string {
  return `input ${name}Input { ${input}, clientMutationId: String }
    type ${name}Payload { clientMutationId: String ${name.endsWith('Label') ? 'label: Label' : ''} }
    extend type Mutation { ${name.charAt(0).toLowerCase()}${name.slice(1)}(input: ${name}Input!): ${name}Payload }`;
}

export const EDITS_SCHEMA = `
  scalar GitObjectID
  type Label { id: ID!, name: String!, color: String!, description: String }
  interface GitObject { oid: GitObjectID! }
  type Commit implements GitObject { oid: GitObjectID!, status: Status }
  type Status { contexts: [StatusContext!]! }
  enum StatusState { ERROR EXPECTED FAILURE PENDING SUCCESS }
  type StatusContext { context: String!, state: StatusState!, description: String }
  extend type Repository { id: ID!, label(name: String!): Label, object(oid: GitObjectID): GitObject }
  ${Object.entries(MUTATIONS).map(mutationType).join('\n')}
`;

type Input<T> = { input: T };
type Labelling = Input<{ labelableId: string; labelIds: string[] }>;
type Looks = { color?: string; description?: string };

export function labelNode(label: Label): Json {
  return { ...label, id: nodeId('LA', label.id) };
}

function unresolved(id: string): string {
  return `Could not resolve to a node with the global id of '${id}'`;
}

export function findNode<T extends { id: number }>(items: T[], prefix: string, id: string): T {
  return found(
    items.find((item) => nodeId(prefix, item.id) === id),
    unresolved(id),
  );
}

function repositoryId(model: Model): string {
  return nodeId('R', model.user(model.owner).id);
}

function commitNode(model: Model, token: Token, oid: string): Json | null {
  if (!/^[\da-f]{40}$/.test(oid)) throw new Error(`Expected type 'GitObjectID', and found "${oid}".`);
  demand(token, ['contents'], false);
  if (!model.git.resolve(oid)) return null;
  function status(): Json | null {
    demand(token, ['statuses'], false);
    const all = model.statuses.filter(({ sha }) => sha === oid);
    const newest = new Map(
      all.map((each) => [each.context.toLowerCase(), { ...each, state: each.state.toUpperCase() }]),
    );
    return newest.size > 0 ? { contexts: [...newest.values()] } : null;
  }
  return { __typename: 'Commit', oid, status };
}

export function repositoryFields(model: Model, token: Token): Json {
  return {
    id: repositoryId(model),
    label({ name }: { name: string }) {
      demand(token, ['issues', 'pull-requests'], false);
      const label = model.label(name);
      return label && labelNode(label);
    },
    object: ({ oid }: { oid: string }) => commitNode(model, token, oid),
  };
}

export function editMutations(model: Model, token: Token): Json {
  function mayEdit(issue: Issue, id: string): Issue {
    if (issue.gone) throw new Refusal(404, unresolved(id));
    demand(token, [isPull(issue) ? 'pull-requests' : 'issues'], true);
    return issue;
  }
  function labelling({ input: { labelableId: id, labelIds } }: Labelling): { issue: Issue; labels: Label[] } {
    const ofPull = id.startsWith('PR_');
    const issue = findNode(
      model.issues.filter((each) => isPull(each) === ofPull),
      ofPull ? 'PR' : 'I',
      id,
    );
    if (ofPull && model.lagsOn(`node ${id}`)) throw new Refusal(404, unresolved(id));
    return { issue: mayEdit(issue, id), labels: labelIds.map((label) => findNode(model.labels, 'LA', label)) };
  }
  return {
    addLabelsToLabelable(input: Labelling) {
      const { issue, labels } = labelling(input);
      for (const { name } of labels) addLabel(model, issue, name, token.user);
      return {};
    },
    // Unlike REST, it takes a label that is not there for removed.
    removeLabelsFromLabelable(input: Labelling) {
      const { issue, labels } = labelling(input);
      for (const label of labels) if (issue.labels.includes(label)) removeLabel(model, issue, label.name, token.user);
      return {};
    },
    createLabel({ input }: Input<Looks & { repositoryId: string; name: string }>) {
      if (input.repositoryId !== repositoryId(model)) throw new Refusal(404, unresolved(input.repositoryId));
      demand(token, ['issues'], true);
      return { label: labelNode(createLabel(model, input.name, input.color, input.description)) };
    },
    updateLabel({ input: { id, ...looks } }: Input<Looks & { id: string }>) {
      const label = findNode(model.labels, 'LA', id);
      demand(token, ['issues'], true);
      checkLabel(model, { ...label, ...looks });
      return { label: labelNode(Object.assign(label, looks)) };
    },
    updateIssueComment({ input: { id, body } }: Input<{ id: string; body: string }>) {
      const comment = findNode(model.comments, 'IC', id);
      mayEdit(model.issue(comment.number), id);
      editComment(model, comment, body);
      return {};
    },
    updatePullRequest({ input }: Input<{ pullRequestId: string; title?: string; body?: string }>) {
      const pull = findNode(model.issues.filter(isPull), 'PR', input.pullRequestId);
      demand(token, ['contents'], false);
      editIssue(mayEdit(pull, input.pullRequestId), input, token.user);
      model.emit({ kind: 'pull', action: 'edited', pull });
      return {};
    },
  };
}
