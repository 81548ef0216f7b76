// What the status comment says of the repository's own checks.

import type { CiResults } from '../../machine/observation.ts';
import type { View } from '../../machine/view.ts';
import { withoutInvisible } from '../../util/invisible.ts';
import { codeSpan } from '../../util/text.ts';
import { alert, type OptionalText, paragraphs } from './layout.ts';

const RELEASE = 'press **Approve workflows to run** on the pull request once you have read the change.';

function listed(names: string[]): string {
  return names.map((name) => codeSpan(withoutInvisible(name))).join(', ');
}

export function checksReport(view: View, repoUrl: string): OptionalText {
  if (!view.checks) return null;
  const { failed, held, skipped, running } = view.checks.names;
  const page = `${repoUrl}/pull/${view.pull.number}/checks`;
  const wasDraft = view.kind === 'issue' && view.pull.draft !== 'never';
  // A held run keeps the event that started it, which says that the pull request is a draft.
  const heldAsDraft = wasDraft
    ? ' If your CI skips drafts, that run passes without testing anything: then close and reopen the pull request once it is ready.'
    : '';
  const problems = [
    failed && `**[CI fails](${page}):** ${listed(failed)}.`,
    held && `**CI is held:** ${listed(held)}. To start it, ${RELEASE}${heldAsDraft}`,
  ];
  const mayBeForDraft = skipped && view.pull.draft !== 'never';
  return paragraphs([
    problems.some(Boolean) && alert('WARNING', problems),
    mayBeForDraft &&
      `**CI was skipped:** ${listed(skipped)}. If that is because it skips drafts, close and reopen the pull request once it is ready, or set \`pull_request.draft: never\`.`,
    running && `[CI was still running](${page}) when Baton last looked: ${listed(running)}. \`/status\` looks again.`,
  ]);
}

function howToStartChecks(repoUrl: string): string {
  const { hostname } = new URL(repoUrl);
  const isEnterpriseServer = hostname !== 'github.com' && !hostname.endsWith('.ghe.com');
  return isEnterpriseServer
    ? "On GitHub Enterprise Server, a workflow's token starts no other workflow. If the pull request's own checks have not run when Baton is done, read the change, then close the pull request and reopen it. If Baton acts as a GitHub App, they start by themselves."
    : `If the pull request's own checks wait, ${RELEASE} GitHub holds the workflows that a workflow's token would start.`;
}

/** General advice about CI, shown while Baton has seen no check or lacks permission to see them all. */
export function checksFootnote(noted: CiResults | null, repoUrl: string): string {
  const missing = noted?.missing.map((name) => `\`${name}: read\``) ?? [];
  const hasSeen = noted !== null && Object.keys(noted.names).length > 0 && !noted.missing.includes('actions');
  return [
    !hasSeen && howToStartChecks(repoUrl),
    missing.length > 0 &&
      `To show failed checks here and pass them on to \`/fix\`, Baton needs ${missing.join(' and ')} in its workflow's \`permissions:\`.`,
  ]
    .filter(Boolean)
    .join(' ');
}
