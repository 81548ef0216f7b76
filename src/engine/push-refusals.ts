import { BatonError, type Failure, failure } from '../util/failure.ts';
import { codeBlock, codeSpan } from '../util/text.ts';
import { capitalisedHint, perForge, type Wording, wording } from '../util/wording.ts';

export const HOW_TO_SIGN =
  "GitHub signs for the workflow's token and for an App, and not for a personal token. On Enterprise Server, an administrator has to turn on web commit signing.";

const WORKFLOWS = /create or update workflow/;

const REMEDIES: readonly [RegExp, string][] = [
  [
    WORKFLOWS,
    'The token may not push a merge that brings in changed workflows. Press **Update branch** on the pull request.',
  ],
  [
    /Unable to determine if workflow/,
    "GitHub's check of the workflow files timed out, which it does now and then in large repositories. Try again.",
  ],
  [
    /exists; cannot create|directory file conflict/,
    'A branch named `pipeline` is in the way of all under it. Rename it.',
  ],
  [/must have verified signatures/i, `Set \`pull_request.sign\` to \`true\`. ${HOW_TO_SIGN}`],
  [
    /push cannot contain secrets/i,
    'Push protection found what looks like a secret. Allow it as GitHub says above, or ask in your notes to have it left out.',
  ],
];

const GENERAL_REMEDY = perForge(
  'Let the token push there: see the rulesets and the branch protection of the repository.',
  'If the branch is checked out, switch to another.',
);

function remedyFor(gitOutput: string, branch?: string): Wording {
  const known = REMEDIES.find(([pattern]) => pattern.test(gitOutput));
  if (known) return known[1];
  if (!branch || !/\bGH013\b/.test(gitOutput)) return [GENERAL_REMEDY];
  const target = codeSpan(branch.startsWith('pipeline/') ? 'pipeline/*' : branch);
  return `GitHub names the rule above. In the repository's rulesets, exclude ${target} from the target branches, or give Baton a GitHub App and put that on the bypass list.`;
}

export function refusedBranch(branch: string, gitOutput: string, isNew: boolean): Failure {
  const reason = `The push to \`${branch}\` was refused. The work is kept, and no agent will be paid for it again.`;
  const isBehind = isNew && WORKFLOWS.test(gitOutput);
  const remedy = isBehind
    ? wording`A workflow has just changed on the base branch. ${capitalisedHint('retry')} to have the work put on top of that.`
    : remedyFor(gitOutput, branch);
  return failure('push_refused', `${reason}\n\n${codeBlock(gitOutput, 'text')}`, remedy);
}

export function refusedState(ref: string, gitOutput: string): BatonError {
  const reason = `The push to \`${ref}\`, where Baton keeps its state, was refused. An implementer's files are kept if GitHub accepts them with \`[redacted]\` in place of each token. The rest of that push is lost.`;
  return new BatonError('push_refused', `${reason}\n\n${codeBlock(gitOutput, 'text')}`, remedyFor(gitOutput));
}
