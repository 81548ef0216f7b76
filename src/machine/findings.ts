import { describeProofRun } from '../formats/finding-proof.ts';
import type { Finding } from '../formats/results.ts';
import { codeBlock, codeSpan } from '../util/text.ts';
import type { MessageOf, Opinion, TrackedFinding } from './message.ts';
import type { KeptFinding } from './records.ts';
import type { State } from './state.ts';

export type Dispute = NonNullable<TrackedFinding['dispute']> & { id: string };

/** How many fixed findings the state keeps. Open and dismissed findings are all kept. */
const KEPT_FIXED = 300;
const RANK: Record<Finding['severity'], number> = { minor: 0, major: 1, blocker: 2 };

/** True if the finding rules out an approval while it is open. */
export function isBlocking({ severity }: Pick<Finding, 'severity'>): boolean {
  return severity !== 'minor';
}

/** Caches each finding's normalised text, because it is compared with hundreds of others. */
const WORDS = new WeakMap<Finding, string>();

function wordsOf(finding: Finding): string {
  const words = WORDS.get(finding) ?? finding.text.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, '');
  WORDS.set(finding, words);
  return words;
}

function repeats(first: Finding, second: Finding): boolean {
  return first.file === second.file && wordsOf(first) === wordsOf(second);
}

/** A finding that is reported twice has the higher of the two severities. */
function raise(finding: Finding, { severity }: Finding): void {
  if (RANK[severity] > RANK[finding.severity]) finding.severity = severity;
}

/**
 * Updates an earlier finding from the panel's answers. It stays open if any reviewer says that it is not fixed. While
 * its proof fails, only a withdrawal with a reason closes it.
 */
function settle(
  { open: _open, upheld: _upheld, rerun: _rerun, ...known }: KeptFinding,
  panel: readonly Opinion[],
): MessageOf<'review'>['earlier'][number] {
  const answers = panel.flatMap((opinion) => opinion.earlier.filter(({ id }) => id === known.id));
  const said = answers.length === 0 ? null : answers.every((answer) => answer.fixed);
  const reruns = panel.flatMap(({ reruns = [] }) => reruns.filter(({ id }) => id === known.id));
  const rerun = reruns.find(({ result }) => result === 'fails') ?? reruns[0];
  const stillFails = rerun?.result === 'fails';
  const withdrawal = said && answers.find(({ withdrawn, note }) => withdrawn && (!stillFails || note.trim() !== ''));
  const isContradicted = stillFails && said !== false && !withdrawal;
  // If the proof is disputed and no reviewer stands by it, another round could only force a wrong change.
  const fixed = isContradicted ? (known.dispute ? null : false) : said;
  const finding = {
    ...known,
    fixed,
    note: (withdrawal || answers.find((answer) => answer.fixed === fixed))?.note ?? '',
    ...(rerun && { rerun: { result: rerun.result, output: rerun.output } }),
    ...(withdrawal && { withdrawn: true as const }),
  };
  for (const again of panel.flatMap(({ findings }) => findings).filter((other) => repeats(other, known))) {
    finding.fixed = false;
    raise(finding, again);
  }
  return finding;
}

function afterRound({ dispute, ...finding }: KeptFinding, now: MessageOf<'review'>['earlier'][number]): KeptFinding {
  const { severity, fixed, rerun } = now;
  const disputed = dispute && (fixed === null ? { dispute } : !fixed && { upheld: true as const });
  return { ...finding, severity, open: !fixed, ...(rerun && { rerun }), ...disputed };
}

/** Numbers the round's new findings and updates the earlier ones, without duplicates. `kept` is the list to store. */
export function trackFindings(
  known: readonly KeptFinding[],
  panel: readonly Opinion[],
): Pick<MessageOf<'review'>, 'findings' | 'earlier'> & { kept: KeptFinding[] } {
  const earlier = known.filter(({ open }) => open).map((finding) => settle(finding, panel));
  const standing = earlier.filter(({ fixed }) => !fixed);
  const settled = [...standing, ...known.filter(({ dismissed_by }) => dismissed_by)];
  const findings: TrackedFinding[] = [];
  let count = Number(known.at(-1)?.id.slice(1) ?? 0);
  for (const { agent, findings: reported } of panel) {
    for (const finding of reported.filter((each) => !settled.some((other) => repeats(other, each)))) {
      const twin = findings.find((other) => other.line === finding.line && repeats(other, finding));
      if (twin) {
        raise(twin, finding);
        continue;
      }
      const hasThread = standing.some(
        ({ inline, file, line }) => inline && file === finding.file && line === finding.line,
      );
      count += 1;
      // Only a finding with a thread of its own can be dismissed, so one that blocks always gets one.
      findings.push({
        ...finding,
        id: `F${count}`,
        agent,
        inline: finding.inline && (isBlocking(finding) || !hasThread),
      });
    }
  }
  const all: KeptFinding[] = [
    ...known.map((finding) => {
      const now = earlier.find(({ id }) => id === finding.id);
      return now ? afterRound(finding, now) : finding;
    }),
    ...findings.map((finding) => ({ ...finding, open: true })),
  ];
  const kept = all.filter(({ open, dismissed_by }, index) => open || dismissed_by || index >= all.length - KEPT_FIXED);
  return { findings, earlier, kept };
}

export function recordDisputes({ review }: State, disputes: readonly Dispute[]): void {
  for (const { id, ...dispute } of disputes) {
    const finding = review.findings.find((each) => each.open && each.id === id);
    if (finding) finding.dispute = dispute;
  }
}

/** Lists findings in Markdown for agents, who refer to each by its id. */
function describe(findings: readonly KeptFinding[]): string {
  return findings
    .map((finding) => {
      const { id, severity, file, line, text, upheld } = finding;
      const place = [file, line].filter(Boolean).join(':');
      const run = finding.rerun ?? finding.proof;
      const parts = [
        text,
        run && `(${describeProofRun(finding)}, on the commit that was last reviewed)`,
        run?.output && codeBlock(run.output, 'text'),
        upheld && '(The implementer has disputed this finding, and a review has stood by it.)',
      ];
      const body = parts.filter(Boolean).join('\n\n').replaceAll('\n', '\n  ');
      return `- ${id} [${severity}] ${place && `${codeSpan(place)} `}${body}\n`;
    })
    .join('');
}

export function disputedFindings({ review }: State): string {
  return review.findings
    .flatMap(({ id, open, dispute }) => (open && dispute ? `## ${id}\n\n${codeBlock(dispute.reason, 'text')}\n` : []))
    .join('\n');
}

export function openFindings({ review }: State): string {
  return describe(review.findings.filter((finding) => finding.open));
}

export function dismissedFindings({ review }: State): string {
  return describe(review.findings.filter((finding) => finding.dismissed_by));
}
