// Creating, listing and editing issues, and making one the sub-issue of another.
import type { Reply } from './call.ts';
import { editIssue, newIssue } from './issues.ts';
import { found, type Issue, invalid, isPull, sameName } from './model.ts';
import { type Handler, needs, ok, onIssue, paged, type Request } from './request.ts';
import { issueJson } from './shapes.ts';

const ISSUES = '/repos/{owner}/{repo}/issues';
const MAX_SUB_ISSUES = 100;

/** Every request makes a new issue, even if one just like it exists. */
function createIssue({ model, token, body }: Request): Reply {
  const issue = newIssue(model, token.user, String(body.title), body.body as string | undefined);
  model.issues.push(issue);
  return ok(issueJson(model, issue), 201);
}

/** The list has the pull requests too, and by default only what is open, the newest first. */
function listIssues(request: Request): Reply {
  const { state = 'open', since = '', direction, creator } = Object.fromEntries(request.url.searchParams);
  const theirs = request.model.issues.filter(({ user }) => !creator || sameName(user.login, creator));
  const issues = theirs.filter(
    (issue) =>
      !issue.gone && [issue.state, 'all'].includes(state) && Date.parse(issue.updatedAt) >= (Date.parse(since) || 0),
  );
  return paged(request, direction === 'asc' ? issues : issues.reverse(), (issue) => issueJson(request.model, issue));
}

/** The body names the sub-issue by its id, and not by its number. */
function addSubIssue({ model, body }: Request, parent: Issue): Reply {
  const child = found(model.issues.find((issue) => issue.id === body.sub_issue_id && !issue.gone));
  const refuse = (message: string) => invalid('Issue', { code: 'custom', field: 'sub_issue_id', message });
  if (isPull(child) || isPull(parent) || child === parent) throw refuse('Sub issue may only be another issue');
  if (child.parent === parent.number) throw refuse('Issue may not contain duplicate sub-issues');
  if (child.parent && !body.replace_parent) throw refuse('Sub issue may only have one parent');
  if (model.issues.filter((issue) => issue.parent === parent.number).length >= MAX_SUB_ISSUES)
    throw refuse(`Parent cannot have more than ${MAX_SUB_ISSUES} sub-issues`);
  child.parent = parent.number;
  return ok(issueJson(model, parent), 201);
}

export const SUB_ISSUE_ROUTES: Record<string, Handler> = {
  [`GET ${ISSUES}`]: needs(['issues'], listIssues),
  [`POST ${ISSUES}`]: needs(['issues'], createIssue),
  [`PATCH ${ISSUES}/{issue_number}`]: onIssue(({ model, token, body }, issue) => {
    editIssue(issue, body, token.user);
    return ok(issueJson(model, issue));
  }),
  [`POST ${ISSUES}/{issue_number}/sub_issues`]: onIssue(addSubIssue),
};
