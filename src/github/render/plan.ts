import { parsePlan } from '../../formats/plan.ts';
import type { MessageOf } from '../../machine/message.ts';
import { partsOf } from '../../machine/plan/parts.ts';
import type { Plan } from '../../machine/plan/records.ts';
import type { View } from '../../machine/view.ts';
import { cell, plainLine, sanitizeLine } from '../../markdown/sanitize.ts';
import { count } from '../../util/text.ts';
import { alert, dollars, fit, type OptionalText, paragraphs, type Room } from './layout.ts';

type Part = Plan['parts'][number];

const MAX_TITLE = 256;

const STATES: Record<Exclude<Part['state'], 'begun'>, string> = {
  waiting: 'Waiting',
  dropped: 'Cancelled or closed',
  merged: '✅ Merged',
  skipped: 'Left out: its issue is closed',
  removed: 'Taken out of the plan',
};

export function renderSubIssue(
  view: View,
  part: Part,
  position: number,
  repoUrl: string,
): { title: string; text: string } {
  const about =
    part.state === 'removed'
      ? `**This part was taken out of the plan in #${view.number}.** You can close it.`
      : `Part ${position} of the plan in #${view.number}. Baton starts it once the parts before it are merged.`;
  return {
    title: plainLine(part.title, MAX_TITLE, repoUrl.split('/').at(-2)) || `Part ${position}`,
    text: fit(`The plan in #${view.number} has all of it.`, (room) => [
      about,
      room.notice,
      room.text(part.text),
      `<sub>Agents get this part as it was approved, so editing it here changes nothing. To change it before it begins, comment \`/revise NOTES\` on #${view.number}.</sub>`,
    ]),
  };
}

function spending(spent: number, limit: number): string {
  return `The whole plan stops at ${dollars(limit)} (\`limits.max_usd\`), of which ${dollars(spent)} is spent.`;
}

/** A proposed plan, for the comment that asks for its approval. */
export function proposedParts(view: View, { text, plan }: MessageOf<'spec'>, room: Room): OptionalText[] {
  if (!plan) return [];
  const { intro, parts } = parsePlan(text);
  const begun = partsOf(view.plan).slice(0, view.plan?.fixed);
  const total = count(begun.length + parts.length, 'part');
  return [
    room.text(intro),
    `**${total}, each with a sub-issue and a pull request.** A merge starts the next part, and only the last closes this issue. ${spending(view.spentUsd, plan.limit_usd)}`,
    plan.ignored.length > 0 &&
      alert('WARNING', [`The agent also rewrote part ${plan.ignored.join(', ')}, which has begun and stays as it is.`]),
    ...begun.map(({ title }, index) => `**Part ${index + 1}: ${room.line(title)}** has begun, and stays as it is.`),
    ...parts.flatMap((part) => [`#### Part ${part.number}: ${room.line(part.title)}`, room.text(part.text)]),
  ];
}

/** The parts as they stand, for the status comment. On a part's own issue, it is the way to the plan. */
export function planStatus({ plan, part, forgeCache, spentUsd }: View): OptionalText {
  if (part) return `This is part ${part.position} of the plan in #${part.issue}.`;
  if (!plan) return null;
  const rows = plan.parts.map(({ title, state, standing, pull, cost_usd }, index) => {
    const issue = forgeCache.parts?.[index]?.issue;
    const cells = [
      `${index + 1}. ${cell(sanitizeLine(title))}`,
      issue ? `#${issue}` : '',
      pull ? `#${pull}` : '',
      state === 'begun' ? standing : STATES[state],
      cost_usd > 0 ? dollars(cost_usd) : '',
    ];
    return `| ${cells.join(' | ')} |`;
  });
  const table = ['| Part | Issue | Pull request | State | Cost |', '|---|---|---|---|--:|', ...rows].join('\n');
  const current = forgeCache.parts?.[plan.parts.findIndex(({ state }) => state === 'begun')]?.issue;
  const where = current ? `#${current} has the details of the current part, and takes its commands.` : null;
  return paragraphs([table, where, spending(spentUsd, plan.limit_usd)]);
}
