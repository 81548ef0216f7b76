import type { Undeliverable } from '../../desk/model/messages.ts';
import { candidateResult } from '../../machine/candidates.ts';
import type { CiResults } from '../../machine/observation.ts';
import { type HistoryEntry, isUnmetered } from '../../machine/records.ts';
import type { Status } from '../../machine/state.ts';
import type { View } from '../../machine/view.ts';
import { cell, sanitizeLine } from '../../markdown/sanitize.ts';
import { isObjection } from '../../util/failure.ts';
import { withoutInvisible } from '../../util/invisible.ts';
import { codeSpan, count, duration, shortLine } from '../../util/text.ts';
import { isIssueGone } from '../threads.ts';
import {
  alert,
  bullets,
  dollars,
  fileUrl,
  fit,
  folded,
  nextSteps,
  type OptionalText,
  paragraphs,
  type Room,
} from './layout.ts';
import { planStatus } from './plan.ts';

const ICON: Record<Status, string> = {
  AWAITING_EXECUTION: '⏳',
  IN_PROGRESS: '⏳',
  AWAITING_APPROVAL: '📝',
  AWAITING_PARTS: '⏳',
  COMPLETED: '✅',
  HUMAN_INTERVENTION_REQUIRED: '🛑',
  CANCELLED: '⏹️',
};

const SHOWN = 10;
const TEXT_LENGTH = 200;

function quoted(text: string): string {
  return codeSpan(shortLine(text, TEXT_LENGTH));
}

/** The newest desk messages that cannot be delivered. */
function undeliverableMessages(messages: readonly Undeliverable[]): OptionalText {
  if (messages.length === 0) return null;
  const lines = messages
    .slice(-SHOWN)
    .map(({ id, from, to, text, reason }) =>
      sanitizeLine(`${quoted(id)} from ${quoted(from)} to ${quoted(to)}: ${quoted(text)}. ${reason}`),
    );
  return `**${count(messages.length, 'undeliverable message')} on the desk** (unverified text):\n\n${bullets(lines)}`;
}

/** The status comment leaves out the state's commit, which would make every transition an edit. */
export function renderStatus(view: View, repoUrl: string): string {
  const pull = view.kind === 'issue' ? view.pull.number : null;
  const waiting = view.waiting.map(({ name, by }) => `${codeSpan(name)} from ${codeSpan(by)}`);
  const { checks } = view;
  const footnote = (view.pull.ready || checks) && checksFootnote(checks, repoUrl);
  return fit(`The whole history is in \`refs/baton/${view.number}\`.`, (room) => [
    `### ${headline(view)}`,
    view.stop && room.text(view.stop.reason),
    view.stop && room.text(view.stop.remedy),
    // The report of the checks names those that fail, with a link.
    ...view.problems.map(({ kind, reason }) => kind !== 'ci' && room.text(reason)),
    checksReport(view, repoUrl),
    warnings(view, room),
    running(view),
    planStatus(view),
    queued(view),
    waiting.length > 0 && `Waiting for this stage to end: ${waiting.join(', ')}.`,
    undeliverableMessages(view.undeliverable ?? []),
    nextSteps(view),
    links(view, pull, repoUrl),
    view.firedRules.length > 0 && `**Rules that fired**\n\n${bullets(room.items(view.firedRules).map(room.line))}`,
    settings(view, room),
    room.notice,
    history(view, room),
    footnote && `<sub>${footnote}</sub>`,
  ]);
}

function headline(view: View): string {
  if (view.standing === 'blocked') return `⚠️ ${view.headline}`;
  if (view.standing === 'awaiting-ci') return `⏳ ${view.headline}`;
  if (view.standing === 'closed') return `${ICON.CANCELLED} ${view.headline}`;
  if (view.status === 'COMPLETED' && view.label === 'pipeline:review') return `💬 ${view.headline}`;
  return `${isObjection(view.stop) ? '💬' : ICON[view.status]} ${sanitizeLine(view.headline)}`;
}

function warnings(view: View, room: Room): OptionalText {
  const gone = `Issue ${view.number} was deleted or transferred, so the pipeline goes on here. Give your commands on this pull request.`;
  const lagging =
    'GitHub still shows an older commit on the pull request than the one that was reviewed, so do not merge it yet. Comment `/status` in a few minutes to have Baton look again.';
  const lags = view.pull.ready && view.forgeCache.lagging === view.head;
  const parts = [isIssueGone(view) && gone, lags && lagging, ...room.items(view.warnings).map(room.text)];
  return parts.some(Boolean) && alert('WARNING', parts);
}

/** The section stays expanded until the gate has run, so that a maintainer notices a misread command early. */
function settings({ settings, pull }: View, room: Room): OptionalText {
  return folded('What Baton runs and protects', [bullets(room.items(settings).map(room.line))], pull.gate === null);
}

function running({ running }: View): OptionalText {
  if (!running) return null;
  const deadline = `${running.deadline.slice(0, 16).replace('T', ' ')} UTC`;
  const run = running.runUrl ? `[Follow the run](${running.runUrl}). ` : '';
  return `${run}If nothing has changed by ${deadline}, \`/status\` recovers it.`;
}

/** The comment is not edited when the queue moves, so the text has to stay true. */
function queued({ queued }: View): OptionalText {
  if (!queued) return null;
  const limit = codeSpan(`limits.${queued.limit}`);
  const newDay =
    "after midnight UTC, with the repository's next command or push, or by itself if you add a schedule with `baton init --schedule`";
  const why =
    queued.reason === 'day'
      ? `Too little is left of today's ${limit}. The pipeline goes on ${newDay}.`
      : `Other pipelines take up ${limit}, and this one starts by itself in its turn. If the day's limits run out first, it goes on ${newDay}.`;
  return `${why} \`/status\` updates its position.`;
}

function links(view: View, pull: number | null, repoUrl: string): string {
  const { approval, branch, specPath, failures } = view;
  const spec = branch && specPath && `[Spec](${fileUrl(repoUrl, view.specCommit ?? branch, specPath)})`;
  return [
    pull !== null && `Pull request #${pull}`,
    spec && approval ? `${spec} approved by ${codeSpan(approval.by)}` : spec,
    failures.used > 0 && view.status !== 'COMPLETED' && `${failures.used} of ${failures.max} failures used`,
  ]
    .filter(Boolean)
    .join(' · ');
}

function resultOf(view: View, entry: HistoryEntry): string {
  const candidate = candidateResult(view, entry);
  if (candidate) return `${candidate.hasWon ? '✅' : '❌'} ${cell(sanitizeLine(candidate.result))}`;
  if (entry.verdict) return entry.verdict === 'APPROVE' ? '✅ approved' : '❌ changes requested';
  if (isObjection(entry.failure)) return entry.failure?.code === 'question' ? '💬 question' : '💬 no change';
  return entry.status === 'COMPLETED' ? '✅ done' : `❌ ${entry.failure?.code.replaceAll('_', ' ') ?? 'failed'}`;
}

function history(view: View, room: Room): OptionalText {
  const { history, cost } = view;
  if (history.length === 0) return null;
  const attempts = new Map<string, number>();
  const rows = history.map((entry) => {
    const key = `${entry.step} ${entry.agent}`;
    const attempt = (attempts.get(key) ?? 0) + 1;
    attempts.set(key, attempt);
    const time = duration(entry.seconds);
    const cells = [
      entry.step,
      cell(codeSpan(entry.agent)),
      attempt,
      resultOf(view, entry),
      entry.run_url ? `[${time}](${entry.run_url})` : time,
      isUnmetered(entry) ? 'not metered' : dollars(entry.cost_usd, entry.estimated),
    ];
    return `| ${cells.join(' | ')} |`;
  });
  const time = duration(history.reduce((sum, { seconds }) => sum + seconds, 0));
  const known = `${dollars(cost.usd, cost.estimated)}${cost.unmetered > 0 ? '+' : ''}`;
  const total = cost.unmetered > 0 && cost.usd === 0 ? 'cost unknown' : known;
  const table = [
    '| Stage | Agent | Attempt | Result | Time | Cost |',
    '|---|---|--:|---|--:|--:|',
    ...room.items(rows.toReversed()).reverse(),
  ];
  return folded(`${count(history.length, 'run')} · ${time} · ${total.replace('\\', '')}`, [
    table.join('\n'),
    cost.estimated && '≈ marks an estimate: a price or a token count was assumed.',
  ]);
}

const RELEASE = 'press **Approve workflows to run** on the pull request once you have read the change.';

function listed(names: string[]): string {
  return names.map((name) => codeSpan(withoutInvisible(name))).join(', ');
}

function checksReport(view: View, repoUrl: string): OptionalText {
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
function checksFootnote(noted: CiResults | null, repoUrl: string): string {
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
