// What a reviewer said, whether it came through the tool or as Markdown.
import type { Finding, Verdict } from '../../formats/results.ts';
import type { Opinion } from '../../machine/message.ts';
import { codeSpan } from '../../util/text.ts';

export interface ReviewReport
  extends Pick<Opinion, 'prose' | 'criteria' | 'earlier' | 'requests' | 'changed_tests' | 'unchecked'> {
  /** The verdict that the reviewer stated, or null if it gave none. `decideVerdict` decides the round. */
  verdict: Verdict | null;
  findings: Finding[];
}

function section(title: string, items: string[]): string[] {
  if (items.length === 0) return [];
  return [`## ${title}`, items.map((item) => `- ${item.trim().replaceAll('\n', '\n  ')}`).join('\n')];
}

function findingItem({ severity, file, line, text }: Finding): string {
  return [`[${severity}]`, file && codeSpan(line ? `${file}:${line}` : file), text].filter(Boolean).join(' ');
}

/** The report in the Markdown form, for the audit report and the implementer. */
export function renderReviewReport({
  prose,
  criteria,
  findings,
  earlier,
  requests,
  changed_tests = [],
  unchecked,
  verdict,
}: ReviewReport): string {
  const not = (isSo: boolean): string => (isSo ? '' : 'not ');
  const parts = [
    prose,
    ...section(
      'Criteria',
      criteria.map(({ number, met, note }) => `${number}: ${not(met)}met. ${note}`),
    ),
    ...section('Findings', findings.map(findingItem)),
    ...section(
      'Earlier findings',
      earlier.map(
        ({ id, fixed, note, withdrawn }) => `${id}: ${withdrawn ? 'withdrawn' : `${not(fixed)}fixed`}. ${note}`,
      ),
    ),
    ...section(
      'Requests',
      requests.map(({ id, met, note }) => `${id}: ${not(met)}met. ${note}`),
    ),
    ...section(
      'Changed tests',
      changed_tests.map(({ id, met, note }) => `${id}: ${not(met)}intended. ${note}`),
    ),
    ...section('Not checked', unchecked),
    verdict && `VERDICT: ${verdict}`,
  ];
  return parts.filter(Boolean).join('\n\n');
}
