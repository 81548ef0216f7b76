// Rulesets on branches: what GitHub reports of them, and which pushes they refuse.
import picomatch from 'picomatch';
import { isSigned } from './commits.ts';
import type { Model, RefUpdate } from './model.ts';
import { NO_COMMIT } from './repository.ts';
import { type Handler, paged } from './request.ts';

type Parameters = { operator?: string; pattern?: string; negate?: boolean; do_not_enforce_on_create?: boolean };
type Rule = { type: string; parameters?: Parameters & Record<string, unknown> };

/** `branches` is a glob, and `bypass` has logins. */
export type Ruleset = { name: string; branches: string; rules: Rule[]; bypass?: string[] };

type Commit = { sha: string; parents: string; author: string; committer: string; message: string };
type Push = { model: Model; branch: string; isNew: boolean; commits: Commit[] };

function breaks({ operator, pattern = '', negate = false }: Parameters, text: string): boolean {
  if (operator === 'regex') return new RegExp(pattern).test(text) === negate;
  const method = operator === 'starts_with' ? 'startsWith' : operator === 'ends_with' ? 'endsWith' : 'includes';
  return text.trimEnd()[method](pattern) === negate;
}

function ofCommits(field: keyof Commit): (push: Push, parameters: Parameters) => boolean {
  return ({ commits }, parameters) => commits.some((commit) => breaks(parameters, commit[field]));
}

const ENFORCED: Record<string, [message: string, (push: Push, parameters: Parameters) => boolean]> = {
  creation: ['Cannot create ref due to creations being restricted.', ({ isNew }) => isNew],
  update: ['Cannot update this protected ref.', ({ isNew }) => !isNew],
  pull_request: ['Changes must be made through a pull request.', ({ isNew }) => !isNew],
  required_status_checks: [
    'Required status check is expected.',
    ({ isNew }, { do_not_enforce_on_create }) => !(isNew && do_not_enforce_on_create),
  ],
  required_signatures: [
    'Commits must have verified signatures.',
    ({ model, commits }) => commits.some(({ sha }) => !isSigned(model, sha)),
  ],
  required_linear_history: [
    'This branch must not contain merge commits.',
    ({ commits }) => commits.some(({ parents }) => parents.includes(' ')),
  ],
  branch_name_pattern: [
    'Branch name must match a given pattern.',
    (push, given) => push.isNew && breaks(given, push.branch),
  ],
  commit_message_pattern: ['Commit message must match a given pattern.', ofCommits('message')],
  commit_author_email_pattern: ['Commit author email must match a given pattern.', ofCommits('author')],
  committer_email_pattern: ['Committer email must match a given pattern.', ofCommits('committer')],
};

function rulesOf({ apps }: Model, branch: string): { rule: Rule; id: number; bypass: string[] }[] {
  return (apps.rulesets ?? []).flatMap(({ branches, rules, bypass = [] }, index) =>
    picomatch.isMatch(branch, branches) ? rules.map((rule) => ({ rule, id: index + 1, bypass })) : [],
  );
}

/** What GitHub says against the update, whose objects have to be in the repository. */
export function violationsOf(model: Model, login: string, { ref, before, after }: RefUpdate): string[] {
  const branch = /^refs\/heads\/(.+)/.exec(ref)?.[1];
  const rules = branch && after !== NO_COMMIT ? rulesOf(model, branch) : [];
  if (!branch || rules.length === 0) return [];
  const log = model.git.run(['log', '-z', '--format=%H%n%P%n%ae%n%ce%n%B', after, '--not', '--branches']);
  const commits = log
    .split('\0')
    .filter(Boolean)
    .map((entry) => {
      const [sha = '', parents = '', author = '', committer = '', ...lines] = entry.split('\n');
      return { sha, parents, author, committer, message: lines.join('\n') };
    });
  const push = { model, branch, isNew: before === NO_COMMIT, commits };
  return rules.flatMap(({ rule, bypass }) => {
    const [message, isBroken] = ENFORCED[rule.type] ?? [];
    if (!message || !isBroken) throw new Error(`The stand-in cannot enforce ${rule.type}`);
    return !bypass.includes(login) && isBroken(push, rule.parameters ?? {}) ? message : [];
  });
}

export const RULESET_ROUTES: Record<string, Handler> = {
  'GET /repos/{owner}/{repo}/rules/branches/{branch}': (request) =>
    paged(request, rulesOf(request.model, request.params.branch ?? ''), ({ rule, id }) => ({
      ...rule,
      ruleset_source_type: 'Repository',
      ruleset_source: request.model.fullName,
      ruleset_id: id,
    })),
};
