// An implementer can dispute a finding, with a line `DISPUTE F3: REASON`. The reviewer gets that as a claim to check.
import type { Task } from '../../machine/task.ts';
import { type Block, blocksOf } from '../../markdown/blocks.ts';
import type { FileChange } from '../../util/file-change.ts';
import { showInvisible } from '../../util/invisible.ts';
import { head, joinLines, narrow, splitLines } from '../../util/text.ts';

const REASON_BYTES = 4000;
const DISPUTE =
  /^[\s#]{0,9}(?:[-*+] |\d{1,3}[.)] )?[*_`]{0,3}dispute[*_` ]{1,6}(F\d{1,9}(?:(?:,|,? and|) ?F\d{1,9}){0,50})[*_`]{0,3}(?: ?:| [-–—])(?:[*_`]{1,3}(?=\s|$))?/i;
const OTHER_FIELD = /^\W{0,9}(title|round|outcome)\W{0,3}:/i;

export const DISPUTE_PROMPT = [
  'A reviewer can be wrong, and so can the proof of a finding. Check each finding before you act on it, and never make',
  'a wrong change to satisfy one. To dispute a finding, add a line of its own to your answer: `DISPUTE F3: ` and your',
  'reason, with the evidence. The reviewer gets that line, checks it, and may withdraw the finding. If you dispute every',
  'finding, you need change nothing.',
].join(' ');

function quotedOrCode(blocks: readonly Block[]): Block[] {
  return blocks.flatMap((block) =>
    ['code', 'quote', 'html'].includes(block.type) ? block : quotedOrCode(block.children),
  );
}

/** The reason for each disputed finding, which runs to the end of its paragraph, and the rest of the answer. */
export function readDisputes(answer: string): { reasons: Map<string, string>; rest: string } {
  const reasons = new Map<string, string>();
  if (!/dispute/i.test(narrow(answer))) return { reasons, rest: answer };
  const lines = splitLines(answer);
  const hidden = new Uint8Array(lines.length);
  for (const { start, end } of quotedOrCode(blocksOf(lines))) hidden.fill(1, start, end);
  const disputes: { ids: string[]; lines: string[] }[] = [];
  const rest: string[] = [];
  let isOpen = false;
  for (const [at, line] of lines.entries()) {
    const match = !hidden[at] && DISPUTE.exec(narrow(line));
    const last = disputes.at(-1);
    const awaitsReason = last?.lines.every((each) => each.trim() === '');
    isOpen &&= Boolean(line.trim() !== '' || hidden[at] || awaitsReason) && !OTHER_FIELD.test(line);
    if (match) {
      disputes.push({ ids: match[1]?.toUpperCase().match(/F\d+/g) ?? [], lines: [line.slice(match[0].length)] });
      isOpen = true;
    } else (isOpen && last ? last.lines : rest).push(line);
  }
  for (const { ids, lines } of disputes) {
    const reason = head(showInvisible(joinLines(lines).trim()), REASON_BYTES);
    if (reason) for (const id of ids) reasons.set(id, reason);
  }
  return { reasons, rest: joinLines(rest) };
}

/** Whether an answer gives the reviewer something new to decide, even if no file has changed. */
export function hasNewDispute({ disputable = [], step }: Task, answer: string): boolean {
  // A candidate that changes nothing has nothing to compare.
  if (disputable.length === 0 || step.variant) return false;
  const { reasons } = readDisputes(answer);
  return disputable.some((id) => reasons.has(id));
}

/** Whether the step has nothing to gate or to commit, so that the review takes up the same commit again. */
export function onlyDisputes(task: Task, answer: string, changes: readonly FileChange[]): boolean {
  return changes.length === 0 && !task.merge && hasNewDispute(task, answer);
}
