import { APP_ROUTES } from './apps.ts';
import { ATTACHMENT_ROUTES } from './attachments.ts';
import type { Call, Prepared, Reply } from './call.ts';
import { COMMIT_ROUTES } from './commits.ts';
import { type Json, type Model, Refusal, sameName, type Token } from './model.ts';
import { checkBody, checkParameters, checkReply } from './openapi.ts';
import type { Request } from './request.ts';
import { ROUTES } from './routes.ts';
import { RULESET_ROUTES } from './rulesets.ts';
import { SUB_ISSUE_ROUTES } from './sub-issues.ts';
import { ACTIONS_ROUTES } from './workflow-runs.ts';

const MATCHERS = Object.entries({
  ...ROUTES,
  ...SUB_ISSUE_ROUTES,
  ...ACTIONS_ROUTES,
  ...APP_ROUTES,
  ...COMMIT_ROUTES,
  ...RULESET_ROUTES,
  ...ATTACHMENT_ROUTES,
}).map(([route, handler]) => {
  const pattern = route.replace(/\{(\w+)\}/g, (_, name) => `(?<${name}>${name === 'ref' ? '.+' : '[^/]+'})`);
  return { route, handler, pattern: new RegExp(`^${pattern}$`) };
});

export function refusalReply({ status, cause, errors }: Refusal): Reply {
  return { status, body: { message: cause, errors, status: String(status) } };
}

function validate(route: string, call: Call, { model, params }: Request): void {
  const record = (violation: string | undefined): boolean =>
    violation !== undefined && model.violations.push(violation) > 0;
  if (record(checkParameters(route, 'path', params))) throw new Refusal(404, 'Not Found');
  // GitHub ignores what it does not know, so a misspelt key is recorded and the request goes on.
  record(checkParameters(route, 'query', call.query));
  if (!record(checkBody(route, call.body, true))) return;
  const problem = checkBody(route, call.body, false);
  if (problem) throw new Refusal(422, `Invalid request.\n\n${problem}`);
}

export function prepareRest(model: Model, token: Token, method: string, url: URL, body: unknown): Prepared {
  const path = model.apiPath(url);
  const line = `${method} ${path}`;
  const match = MATCHERS.find(({ pattern }) => pattern.test(line));
  const query = Object.fromEntries(url.searchParams);
  const write = method !== 'GET';
  const call: Call = { kind: 'rest', write, method, path, route: match?.route, query, body, login: token.user.login };

  function answer(): Reply {
    const groups = Object.entries(match?.pattern.exec(line)?.groups ?? {});
    const params = Object.fromEntries(groups.map(([name, value]) => [name, decodeURIComponent(value)]));
    if (!match || (params.owner && !sameName(`${params.owner}/${params.repo}`, model.fullName))) {
      model.violations.push(`${line}: unknown route`);
      throw new Refusal(404, 'Not Found');
    }
    const request = { model, token, write, url, params, body: (body ?? {}) as Json };
    validate(match.route, call, request);
    const reply = match.handler(request);
    const violation = checkReply(match.route, reply.status, reply.body);
    if (violation) model.violations.push(violation);
    return reply;
  }

  function perform(): Reply {
    try {
      return answer();
    } catch (error) {
      if (error instanceof Refusal) return refusalReply(error);
      throw error;
    }
  }

  return { call, perform };
}
