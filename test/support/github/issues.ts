import type { Comment, Issue, Label, Model, User } from './model.ts';
import { found, invalid, limitLength, MAX_BODY, sameName, timestamp } from './model.ts';

export function newIssue(model: Model, user: User, title: string, body: string | null | undefined): Issue {
  if (!title.trim()) throw invalid('Issue', { code: 'missing_field', field: 'title' });
  limitIssue({ title, body });
  const number = model.issues.length + 1;
  const blank = { closedAt: null, labels: [], reactions: [] };
  return { ...model.authored(user), ...blank, number, title, body: body || null, state: 'open' };
}

function limitIssue(text: { title?: string; body?: string | null }): void {
  limitLength('Issue', 'title', text.title, 256);
  limitLength('Issue', 'body', text.body, MAX_BODY);
}

export function editIssue(issue: Issue, text: { title?: string; body?: string | null }, by: User, at?: Date): void {
  limitIssue(text);
  const { title = issue.title, body = issue.body } = text;
  issue.updatedAt = timestamp(at);
  if (title !== issue.title) Object.assign(issue, { title, renamedAt: issue.updatedAt, renamer: by });
  if ((body || null) !== issue.body)
    Object.assign(issue, { body: body || null, editedAt: issue.updatedAt, editor: by });
}

export function setState(model: Model, issue: Issue, state: Issue['state']): void {
  if (issue.state === state) return;
  issue.state = state;
  issue.updatedAt = timestamp();
  issue.closedAt = state === 'closed' ? issue.updatedAt : null;
  model.emit({ kind: 'state', number: issue.number, state });
}

export function checkLabel(model: Model, label: Label): void {
  if (!label.name.trim()) throw invalid('Label', { code: 'missing_field', field: 'name' });
  limitLength('Label', 'name', label.name, 50);
  limitLength('Label', 'description', label.description, 100);
  if (!/^[\da-f]{6}$/i.test(label.color)) throw invalid('Label', { code: 'invalid', field: 'color' });
  const namesake = model.label(label.name);
  if (namesake && namesake.id !== label.id) throw invalid('Label', { code: 'already_exists', field: 'name' });
}

export function createLabel(model: Model, name: string, color = 'ededed', description: string | null = null): Label {
  const label = { id: model.nextId(), name, color, description };
  checkLabel(model, label);
  model.labels.push(label);
  return label;
}

export function addLabel(model: Model, issue: Issue, name: string, user: User): Label {
  const label = model.label(name) ?? createLabel(model, name);
  if (issue.labels.includes(label)) return label;
  issue.labels.push(label);
  issue.updatedAt = timestamp();
  model.emit({ kind: 'label', action: 'added', number: issue.number, name: label.name, login: user.login });
  return label;
}

export function removeLabel(model: Model, issue: Issue, name: string, user: User): Label {
  const label = found(
    issue.labels.find((other) => sameName(other.name, name)),
    'Label does not exist',
  );
  issue.labels = issue.labels.filter((other) => other !== label);
  issue.updatedAt = timestamp();
  model.emit({ kind: 'label', action: 'removed', number: issue.number, name: label.name, login: user.login });
  return label;
}

function checkComment(body: string): void {
  const details = { code: 'unprocessable', field: 'data' };
  if (!body.trim()) throw invalid('IssueComment', { ...details, message: 'Body cannot be blank' });
  if ([...body].length > MAX_BODY) {
    throw invalid('IssueComment', { ...details, message: `Body is too long (maximum is ${MAX_BODY} characters)` });
  }
}

export function addComment(model: Model, issue: Issue, body: string, user: User, at?: Date): Comment {
  checkComment(body);
  const comment = { ...model.authored(user, at), number: issue.number, body, reactions: [] };
  model.comments.push(comment);
  issue.updatedAt = timestamp();
  model.emit({ kind: 'comment', action: 'created', comment: { ...comment } });
  return comment;
}

export function editComment(model: Model, comment: Comment, body: string, at?: Date): Comment {
  checkComment(body);
  Object.assign(comment, { body, updatedAt: timestamp(at), editedAt: timestamp(at) });
  model.emit({ kind: 'comment', action: 'edited', comment: { ...comment } });
  return comment;
}

export function deleteComment(model: Model, comment: Comment): void {
  model.comments.splice(model.comments.indexOf(comment), 1);
  model.emit({ kind: 'comment', action: 'deleted', comment });
}
