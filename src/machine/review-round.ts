import { failure } from '../util/failure.ts';
import { shortLine } from '../util/text.ts';
import { isBefore } from '../util/time.ts';
import { capitalisedHint, commandHint, perForge, wording } from '../util/wording.ts';
import type { CommandName } from './command.ts';
import type { Result } from './events.ts';
import { isBlocking, trackFindings } from './findings.ts';
import { follow } from './follow.ts';
import type { Decision, MessageOf } from './message.ts';
import { pendingChecks } from './observation.ts';
import { observationOf, problemsOf } from './problems.ts';
import { flowOf, ownsPullRequest, stopOf } from './queries.ts';
import { closeRequests, settleRequests } from './requests.ts';
import type { State } from './state.ts';
import { reviewStatus } from './statuses.ts';
import { enqueueMessage } from './updates.ts';
import { decideVerdict, factsOf, unmetCriteriaOf, verdictOf } from './verdict.ts';

const REQUESTS_CHANGES = 'The review requests changes.';

const QUOTED = { items: 10, chars: 400 };

/** Whether the flow has no implementer, so that a person has to make any change. */
function isLeftToAuthor(state: State): boolean {
  return flowOf(state).branch === 'read-only';
}

/** Stops for a person after a review that neither approves nor asks for a change. */
function callPerson(state: State, { result, reasons }: Decision): string {
  if (result === 'empty') {
    const remedy = wording`If something should change, ${commandHint('retry')} with your notes. If not, ${commandHint('cancel')}.`;
    follow(state, 'emptyChange', { failure: failure('no_progress', reasons.join(' '), remedy) });
    return 'A person is needed.';
  }
  const unchecked = state.review.panel.flatMap((opinion) => opinion.unchecked);
  const items = unchecked.slice(0, QUOTED.items).map((text) => `- ${shortLine(text, QUOTED.chars)}`);
  const reason = `The review is not complete, so it approves nothing. ${reasons.join(' ')}\n\n${items.join('\n')}`;
  const blocking = state.review.findings.find((finding) => finding.open && isBlocking(finding));
  const dismiss = blocking ? ` To dismiss a finding, write \`Dismiss ${blocking.id}\` in those notes.` : '';
  const remedy = wording`${capitalisedHint('review')} to have it reviewed again, with notes for the reviewer if that helps.${dismiss} Or check the rest yourself before you merge.`;
  follow(state, 'incomplete', { failure: failure('review_incomplete', reason.trim(), remedy) });
  return 'A person is needed.';
}

/** The commands that hand people's reviews to the agents. */
const BRINGS_REVIEWS: readonly CommandName[] = ['approve-spec', 'revise', 'fix', 'review', 'retry'];

/** The ids of the "Request changes" that were there at the last such command, which this round has therefore checked. */
function answeredReviews({ commands, branch }: State): number[] {
  const asked = commands.findLast(({ name }) => BRINGS_REVIEWS.includes(name));
  const requests = branch.observed?.change_requests ?? [];
  return requests.filter(({ at }) => asked && !isBefore(asked.at, at)).map(({ id }) => id);
}

/** Whether the branch or its base has changed under the review. */
function isOutdated(state: State): boolean {
  const seen = observationOf(state);
  return seen !== null && (seen.tip !== seen.commit || seen.new_base !== null);
}

function reviewAgain(state: State): string {
  const { new_base } = observationOf(state) ?? {};
  const reason = `The ${new_base ? 'base' : 'branch'} changed during the review, so the approval is out of date.`;
  const remedy = wording`${capitalisedHint('review')} to have the newest commit gated and reviewed.`;
  follow(state, 'branchMoved', { failure: { ...failure('branch_moved', reason, remedy), retryable: true } });
  return `${reason} ${stopOf(state.progress)?.failure.remedy ?? 'Baton reviews it again.'}`;
}

const EXIT_OF = { approved: 'ok', rejected: 'rejected', incomplete: 'incomplete', empty: 'emptyChange' } as const;

function ciOf(state: State): NonNullable<MessageOf<'review'>['for_author']> {
  const checks = observationOf(state)?.checks;
  return { failed: checks?.names.failed ?? [], pending: pendingChecks(checks), ended: checks?.names.ended ?? [] };
}

function readyFor(state: State, reader: string): string {
  return `${ciOf(state).pending.length > 0 ? 'Once CI passes, it' : 'It'} is ready for ${reader} to read and merge.`;
}

/** What stands between an approval and the merge. */
function afterApproval(state: State): string {
  const problems = problemsOf(state).map(({ reason }) => reason);
  if (!state.work.gate?.result.passed) problems.unshift('The gate fails.');
  if (problems.length > 0) return `It is not ready to merge yet. ${problems.join(' ')}`;
  const checks = observationOf(state)?.checks;
  if (!checks || checks.missing.includes('actions'))
    return 'Baton could not read CI, which takes `actions: read`, so a maintainer has to check it before a merge.';
  return readyFor(state, 'a maintainer');
}

/** Ends the review of a person's pull request, and names only what its author may do. */
function leaveToAuthor(state: State, { result }: Decision): string {
  const { reviewsPushes } = state.branch;
  // Anyone can push to a fork, so its new head is reviewed only when a command or the config says so.
  const followsHead = !reviewsPushes && !observationOf(state)?.is_fork;
  if (result === 'approved' && followsHead && isOutdated(state)) return reviewAgain(state);
  follow(state, EXIT_OF[result]);
  const next = reviewsPushes
    ? 'Baton reviews the next push once its CI has ended.'
    : 'After a push, a maintainer can comment `/review` for a new review.';
  const gap = result === 'incomplete' && 'A maintainer has to check the rest.';
  return [result === 'approved' ? afterApproval(state) : gap, next].filter(Boolean).join(' ');
}

/** Routes a finished round, and says in a sentence where it went. */
function routeRound(state: State, decision: Decision): string {
  if (isLeftToAuthor(state)) return leaveToAuthor(state, decision);
  if (decision.result === 'incomplete' || decision.result === 'empty') return callPerson(state, decision);
  if (decision.result === 'rejected') {
    const remedy = wording`Read the review. Say what to do differently, or ${perForge('push a fix', 'commit a fix to the branch')} and ${commandHint('review')}.`;
    follow(state, 'rejected', { failure: failure('changes_requested', REQUESTS_CHANGES, remedy) });
    return stopOf(state.progress)
      ? 'The limit of failures is reached, so a person is needed.'
      : 'The implementer gets another round.';
  }
  if (isOutdated(state)) return reviewAgain(state);
  follow(state, 'ok');
  const problems = problemsOf(state).map(({ reason }) => reason);
  if (problems.length > 0) return `It is not ready to merge yet. ${problems.join(' ')}`;
  if (state.branch.draft === 'always' && ownsPullRequest(state)) return 'Read it, then mark it ready and merge it.';
  const pinned = !ownsPullRequest(state) ? ' After any later push, comment `/review` again.' : '';
  return readyFor(state, 'you') + pinned;
}

/** A round that no comment started would otherwise appear on the pull request for no visible reason. */
const AUTOMATIC_CAUSES: Partial<Record<CommandName, string>> = {
  'fix-ci': 'Baton started this round because CI failed.',
  update: 'Baton started this round because of a conflict with the base branch.',
};

/** Ends a round after its last reviewer: queues the panel's verdict, and follows the route. */
export function closeRound(state: State, { opinion, criteria, evidence }: Result<'reviewed'>): void {
  const { review, forge, branch } = state;
  const facts = factsOf(state, { panel: review.panel, criteria, changedFiles: evidence.files });
  const decision = decideVerdict(facts);
  const round = { round: (review.lastRound?.round ?? 0) + 1, commit: opinion.commit, verdict: verdictOf(decision) };
  const unmet_criteria = unmetCriteriaOf(facts);
  const opinions = review.panel.map(
    ({ findings: _findings, earlier: _earlier, reruns: _reruns, requests: _requests, commit: _commit, ...rest }) =>
      rest,
  );
  const { kept, ...tracked } = trackFindings(review.findings, review.panel);
  const dismissed = kept.flatMap(({ id, severity, text, dismissed_by: by }) =>
    by ? [{ id, severity, text: shortLine(text, QUOTED.chars), by }] : [],
  );
  const requests = settleRequests(state, review.panel);
  if (decision.result === 'approved') closeRequests(state);
  review.findings = kept;
  const against = { base: branch.base, base_commit: branch.baseCommit, answered: answeredReviews(state) };
  review.lastRound = { ...round, ...against, ...(unmet_criteria.length > 0 && { unmet_criteria }) };
  if (review.panel.some(({ unchecked, stated }) => unchecked.length > 0 || !stated)) review.lastRound.is_partial = true;

  // The review is posted before any stop that follows from it.
  const queued = forge.outbox.length;
  const cause = AUTOMATIC_CAUSES[state.commands.at(-1)?.name ?? 'review'];
  const consequence = [routeRound(state, decision), cause].filter(Boolean).join(' ');
  review.panel = [];
  const following = forge.outbox.splice(queued);
  const { pullRequest: pull_request } = branch;
  const details = {
    decision,
    consequence,
    criteria,
    opinions,
    ...tracked,
    dismissed,
    requests,
    evidence,
    gate: state.work.gate,
    ...(isLeftToAuthor(state) && { for_author: ciOf(state) }),
  };
  enqueueMessage(state, { kind: 'review', pull_request, ...round, ...details });
  // The commit is still the head after a change of base, where a passing status would allow the merge.
  const isPremature = decision.result === 'approved' && Boolean(observationOf(state)?.new_base);
  if (!isPremature) enqueueMessage(state, { kind: 'status', ...reviewStatus(round) });
  forge.outbox.push(...following);
}
