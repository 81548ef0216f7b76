import { summariseUpdates } from '../../formats/dependency-updates.ts';
import { describeEvidence } from '../../formats/evidence.ts';
import { describeProofRun } from '../../formats/finding-proof.ts';
import { describeUncovered, unmetPins } from '../../formats/gate.ts';
import { PROOF_LIMITS } from '../../formats/proof.ts';
import { DOCUMENT } from '../../machine/documents.ts';
import type { GateRecord, MessageOf, TrackedFinding } from '../../machine/message.ts';
import { stanceOf } from '../../machine/verdict.ts';
import type { View } from '../../machine/view.ts';
import { sanitizeLine, sanitizeMarkdown } from '../../markdown/sanitize.ts';
import { withoutInvisible } from '../../util/invisible.ts';
import { formatBytes } from '../../util/limits.ts';
import { codeBlock, codeSpan, count, head, listSome } from '../../util/text.ts';
import { renderCriteria, renderEarlier, renderOtherCriteria, renderRequests } from './answers.ts';
import { gateDetail, gateOutcome, onlyCommand, proofLines, unmetChecksDetail } from './gate.ts';
import {
  alert,
  bullets,
  commitLink,
  fileUrl,
  fit,
  folded,
  type OptionalText,
  paragraphs,
  placeLink,
  type Room,
  withheldNote,
} from './layout.ts';

type Review = MessageOf<'review'>;

/** About what fits in a model's context beside the rest of its task. */
const LARGE_DIFF_BYTES = 400 * 1024;
const DISPUTE_BYTES = 1000;
const NAMED_HOSTS = 10;
/** A longer comment on a line is shortened, and its suggestions become plain code. */
const MAX_INLINE_LENGTH = 60_000;

const SEVERITY: Record<TrackedFinding['severity'], string> = {
  blocker: '🔴 **Blocker**',
  major: '🟠 **Major**',
  minor: '🟡 **Minor**',
};

function wholeReport(view: View, repoUrl: string): string {
  return `[Read the whole report](${fileUrl(repoUrl, view.stateCommit, DOCUMENT.audit)}).`;
}

/** `inline` are the findings that are posted on their lines. */
export function renderReview(view: View, review: Review, inline: readonly TrackedFinding[], repoUrl: string): string {
  const { evidence, gate, opinions } = review;
  const rest = review.findings.filter((finding) => !inline.includes(finding));
  const pull = review.pull_request ?? view.pull.number;
  const notable = describeEvidence(evidence);
  const only = gate && onlyCommand(gate.result);
  const size = `${count(evidence.files, 'file')}, +${evidence.additions} −${evidence.deletions}`;
  // An author has seen the gate's details in the first round, and needs them again only if it fails.
  const isFollowUp = review.for_author !== undefined && review.round > 1;
  const details = isFollowUp && gate?.result.passed ? null : gate;
  const areCriteriaMet = opinions.every((opinion) => opinion.criteria.every(({ met }) => met));
  return fit(wholeReport(view, repoUrl), (room) => [
    `### ${headline(review)}`,
    gate && room.line(describeUncovered(gate.result)),
    room.line([...(review.decision?.reasons ?? []), review.consequence].join(' ')),
    ...(review.for_author ? opinions.map(({ prose }) => room.text(prose)) : []),
    bullets([
      ...opinions.map((opinion) => opinionLine(opinion, review)),
      gate &&
        `${gate.result.passed ? '✅' : '❌'} **Gate** ${gateOutcome(gate.result)}${only ? ` · ${room.line(codeSpan(only))}` : ''}`,
      withheldNote(review),
      ciLine(review, `${repoUrl}/pull/${pull}/checks`, room),
      evidence.updates && `📦 **Updates** ${room.line(summariseUpdates(evidence.updates))}`,
      ...(gate ? unmetPins(gate.result).map((sentence) => `⚠️ ${room.line(sentence)}`) : []),
      ...(gate ? proof(gate, review, repoUrl, room) : []),
      findingsLine(review.findings, inline.length),
      ...room.items(review.earlier).map((finding) => disagreement(finding, room)),
    ]),
    evidence.diff_bytes > LARGE_DIFF_BYTES &&
      alert('WARNING', [
        `The diff is ${formatBytes(evidence.diff_bytes)}, too large for a model to read at once. The reviewer was given it as a file, but may not have read all of it.`,
      ]),
    room.notice,
    unchecked(review, room),
    renderRequests(review, pull === null ? null : `${repoUrl}/pull/${pull}`, room),
    ...room
      .items(rest)
      .flatMap((finding) => [
        findingTitle(finding, review.commit, repoUrl),
        room.text(finding.text),
        proofOutput(finding, room.log),
      ]),
    !(review.for_author && areCriteriaMet) && renderCriteria(review, room),
    renderOtherCriteria(review, room),
    renderEarlier(review, room),
    dismissed(review, room),
    notable.length > 0 &&
      folded(`⚠️ ${count(notable.length, 'change')} to look at yourself`, [room.text(notable.join('\n'))], true),
    ...(review.for_author ? [] : opinions).map(({ agent, prose }) =>
      folded(`Report by ${agent.replace(/[^\p{L}\p{N}._]+/gu, ' ')}`, [room.text(prose)]),
    ),
    details && unmetChecksDetail(details.result, room),
    details && !only && gateDetail('What the gate ran', details.result, room),
    review.for_author &&
      !view.hasStatusComment &&
      folded('Warnings for maintainers', room.items(maintainerWarnings(view)).map(room.text)),
    `<sub>Round ${review.round} · commit ${commitLink(repoUrl, review.commit)} · ${size}</sub>`,
    `VERDICT: ${review.verdict}`,
  ]);
}

export function renderInlineFinding(view: View, finding: TrackedFinding, repoUrl: string): string {
  const text = sanitizeMarkdown(finding.text, { suggestions: true });
  const whole = paragraphs([findingName(finding), text, proofOutput(finding, (log) => codeBlock(log, 'text'))]);
  if (whole.length <= MAX_INLINE_LENGTH) return whole;
  return fit(wholeReport(view, repoUrl), (room) => [findingName(finding), room.text(finding.text), room.notice]);
}

/** What the status comment and the notices would have said, where a review is the only message. */
function maintainerWarnings({ warnings, blockedHosts }: View): string[] {
  const blocked = `The sandbox blocked connections to ${listSome(blockedHosts.map(codeSpan), NAMED_HOSTS)}.`;
  return [...warnings, ...(blockedHosts.length > 0 ? [blocked] : [])];
}

function ciLine({ for_author }: Review, page: string, room: Room): OptionalText {
  const { failed = [], pending = [], ended = [] } = for_author ?? {};
  const named = (names: string[]): string =>
    room.line(names.map((name) => codeSpan(withoutInvisible(name))).join(', '));
  if (failed.length > 0) return `❌ **CI** [fails](${page}): ${named(failed)}`;
  if (pending.length > 0) return `⏳ **CI** has not ended: ${named(pending)}`;
  return ended.length > 0 && '✅ **CI** has no failure';
}

function headline({ verdict, decision, gate, for_author }: Review): string {
  if (decision?.result === 'incomplete') return '⚠️ Not approved: the review is not complete';
  if (decision?.result === 'empty') return '⚠️ Not approved: the change is empty';
  if (verdict !== 'APPROVE') return for_author ? '💬 Thank you. Some changes are requested' : '❌ Changes requested';
  if (gate?.result.passed === false) return '⚠️ Approved, but the gate fails';
  if (for_author?.failed.length) return '⚠️ Not ready: CI fails';
  return gate?.result.uncovered ? '⚠️ Approved, but a part of the change is not tested' : '✅ Approved';
}

function opinionLine(opinion: Review['opinions'][number], review: Review): string {
  const { text, isOverruled } = stanceOf(opinion, review);
  const mark = opinion.verdict === 'APPROVE' ? '✅' : '❌';
  return `${isOverruled ? '➖' : mark} **Reviewer** ${codeSpan(opinion.agent)} ${text}`;
}

function unchecked({ opinions }: Review, room: Room): string {
  const items = opinions.flatMap(({ agent, unchecked }) => unchecked.map((text) => ({ agent, text })));
  const lines = room
    .items(items)
    .map(({ agent, text }) => `${opinions.length > 1 ? `${codeSpan(agent)}: ` : ''}${room.line(text)}`);
  return folded('⚠️ Not checked', [bullets(lines)], true);
}

function dismissed({ dismissed }: Review, room: Room): string {
  const lines = room
    .items(dismissed)
    .map(
      ({ id, severity, by, text }) =>
        `${SEVERITY[severity]} · ${sanitizeLine(id)} · dismissed by ${codeSpan(by)} · ${room.line(text)}`,
    );
  return folded(`${count(dismissed.length, 'finding')} ${dismissed.length === 1 ? 'was' : 'were'} dismissed`, [
    bullets(lines),
  ]);
}

function proof(gate: GateRecord, { opinions }: Review, repoUrl: string, room: Room): string[] {
  const answer = (id: string): string => {
    const answers = opinions.flatMap(({ changed_tests = [] }) => changed_tests.filter((each) => each.id === id));
    const given = answers.find(({ met }) => !met) ?? answers[0];
    if (!given) return '**The review does not account for it.**';
    return `The review calls that ${given.met ? 'intended' : '**not intended**'}${given.note ? `: ${room.line(given.note)}` : '.'}`;
  };
  // A list of this length shrinks with the room that is left.
  const named = room.items(Array.from({ length: PROOF_LIMITS.changed })).length;
  return proofLines(gate, repoUrl, { named, answer, clean: room.line });
}

function findingsLine(findings: readonly TrackedFinding[], inline: number): OptionalText {
  const all = findings.length;
  const tally = Object.keys(SEVERITY).flatMap((kind) => {
    const { length } = findings.filter(({ severity }) => severity === kind);
    return length > 0 ? [kind === 'blocker' ? count(length, kind) : `${length} ${kind}`] : [];
  });
  const confirmed = findings.filter(({ proof }) => proof?.result === 'fails').length;
  const where = [inline > 0 && `${inline} in the diff`, all > inline && `${all - inline} below`].filter(Boolean);
  return (
    all > 0 &&
    `💬 **Findings:** ${tally.join(', ')} (${where.join(', ')})${confirmed > 0 ? `; ${confirmed} confirmed by a proof` : ''}`
  );
}

function findingName(finding: TrackedFinding): string {
  const { severity, id, agent } = finding;
  return [SEVERITY[severity], sanitizeLine(id), codeSpan(agent), describeProofRun(finding)].filter(Boolean).join(' · ');
}

function proofOutput({ proof }: TrackedFinding, log: Room['log']): string {
  return folded("The proof's output", [proof?.output && log(proof.output)]);
}

/** A dispute, or a withdrawal against a failing proof, is for the maintainer to see without unfolding anything. */
function disagreement(finding: Review['earlier'][number], room: Room): OptionalText {
  const { id, dispute, withdrawn, fixed, rerun, note } = finding;
  const isAgainstProof = withdrawn && rerun?.result === 'fails';
  if (!dispute && !isAgainstProof) return false;
  const claim = dispute && `${codeSpan(dispute.by)} disputes it: ${room.line(head(dispute.reason, DISPUTE_BYTES))}`;
  const undecided = fixed === null ? 'does not decide' : fixed ? 'calls it fixed' : 'stands by it';
  const answer = `The review ${withdrawn ? 'withdraws it' : undecided}${isAgainstProof ? ', although its proof still fails' : ''}`;
  const sides = [claim, `${answer}${note ? `: ${room.line(head(note, DISPUTE_BYTES))}` : '.'}`];
  return `${isAgainstProof ? '⚠️' : '⚖️'} **${sanitizeLine(id)}** · ${sides.filter(Boolean).join(' — ')}`;
}

function findingTitle(finding: TrackedFinding, commit: string, repoUrl: string): string {
  const { file, line } = finding;
  if (!file) return findingName(finding);
  const place = codeSpan(line ? `${file}:${line}` : file);
  return `${findingName(finding)} · ${placeLink(place, { file, line }, commit, repoUrl)}`;
}
