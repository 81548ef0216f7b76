import type { Finding } from '../formats/results.ts';
import { codeSpan } from '../util/text.ts';
import type { MessageOf, Opinion, TrackedFinding } from './message.ts';
import type { KeptFinding } from './records.ts';
import type { State } from './state.ts';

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

/** Updates an earlier finding from the panel's answers. It stays open if any reviewer says that it is not fixed. */
function settle(
  { open: _open, ...known }: KeptFinding,
  panel: readonly Opinion[],
): MessageOf<'review'>['earlier'][number] {
  const answers = panel.flatMap((opinion) => opinion.earlier.filter(({ id }) => id === known.id));
  const fixed = answers.length === 0 ? null : answers.every((answer) => answer.fixed);
  const finding = { ...known, fixed, note: answers.find((answer) => answer.fixed === fixed)?.note ?? '' };
  for (const again of panel.flatMap(({ findings }) => findings).filter((other) => repeats(other, known))) {
    finding.fixed = false;
    raise(finding, again);
  }
  return finding;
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
      return now ? { ...finding, severity: now.severity, open: !now.fixed } : finding;
    }),
    ...findings.map((finding) => ({ ...finding, open: true })),
  ];
  const kept = all.filter(({ open, dismissed_by }, index) => open || dismissed_by || index >= all.length - KEPT_FIXED);
  return { findings, earlier, kept };
}

/** Lists findings in Markdown for agents, who refer to each by its id. */
function describe(findings: readonly TrackedFinding[]): string {
  return findings
    .map(({ id, severity, file, line, text }) => {
      const place = [file, line].filter(Boolean).join(':');
      return `- ${id} [${severity}] ${place && `${codeSpan(place)} `}${text.replaceAll('\n', '\n  ')}\n`;
    })
    .join('');
}

export function openFindings({ review }: State): string {
  return describe(review.findings.filter((finding) => finding.open));
}

export function dismissedFindings({ review }: State): string {
  return describe(review.findings.filter((finding) => finding.dismissed_by));
}
