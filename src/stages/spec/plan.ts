// How the spec's author hands in a plan in place of a spec: through a tool, or in an answer that ends in `OUTCOME: SPLIT`.
import { z } from 'zod';
import { parseAgentHandover } from '../../formats/handover.ts';
import { PART_FORM, type PlanSoFar, parsePlan, renderPlan, withoutBegun } from '../../formats/plan.ts';
import type { Task } from '../../machine/task.ts';
import { unfence } from '../../markdown/blocks.ts';
import { escapeHidden } from '../../markdown/escape.ts';
import { BatonError } from '../../util/failure.ts';
import { LIMITS } from '../../util/limits.ts';
import { splitLines } from '../../util/text.ts';
import { lastLineValue } from '../last-line.ts';
import { objectionText } from '../objection.ts';
import type { ResultTool } from '../stage.ts';

type ProposedPlan = ReturnType<typeof withoutBegun>;

const Submission = z.strictObject({
  summary: z.string().describe('The whole design, and any open question with the answer you assumed.'),
  parts: z.array(z.strictObject({ title: z.string(), text: z.string() })),
});

function read(markdown: string, soFar: PlanSoFar): ProposedPlan {
  return withoutBegun(parsePlan(escapeHidden(splitLines(markdown).join('\n'))), soFar);
}

function readSubmission({ summary, parts }: z.infer<typeof Submission>, soFar: PlanSoFar): ProposedPlan {
  // The tool's parts have no numbers, so only its title shows that a part has begun.
  const coming = parts.filter(({ title }, index) => title !== soFar.begun[index]);
  const plan = read(renderPlan({ intro: summary, parts: coming }, soFar.begun.length), soFar);
  if (plan.problems.length > 0) return plan;
  if (plan.parts.length !== coming.length)
    return { ...plan, problems: ['No heading in a text may begin with "Part N".'] };
  const isSingle = coming.length === 1 && soFar.begun.length + soFar.waiting.length === 0;
  return isSingle ? { ...plan, problems: ['A plan has two parts at least. For one, answer with a spec.'] } : plan;
}

export const SUBMIT_PLAN: ResultTool = {
  name: 'submit_plan',
  description: 'Hands in a plan of ordered parts in place of a spec. Only for a task too large for one pull request.',
  input: Submission,
  isOffered: (task) => task.plan !== undefined,
  problems: (given, { plan }) => (plan ? readSubmission(Submission.parse(given), plan).problems : []),
};

/** The text above the line `OUTCOME: SPLIT`, without a fence around all of it. Null if there is no such line. */
export function splitText(answer: string): string | null {
  const isSplit = (text: string): boolean => lastLineValue(text, 'outcome') === 'split';
  const unwrapped = (text: string): string => {
    const fenced = parsePlan(text).parts.length === 0 && unfence(splitLines(text));
    return fenced ? [...fenced.outside, '', ...fenced.inside].join('\n') : text;
  };
  if (isSplit(answer)) return unwrapped(objectionText(answer));
  const inside = unwrapped(answer);
  return isSplit(inside) ? objectionText(inside) : null;
}

function invalid(problems: readonly string[]): BatonError {
  const reason = `The plan is not valid:\n${problems.map((problem) => `- ${problem}`).join('\n')}`;
  return new BatonError('invalid_output', reason, 'Say in your notes how the task should be divided.');
}

/** The plan that the agent has proposed, or null if its answer is meant as a spec. Throws if the plan is invalid. */
export function proposedPlan({ plan: soFar }: Task, answer: string, submission: unknown): ProposedPlan | null {
  const text = splitText(answer);
  if (!soFar) {
    if (text === null) return null;
    const reason = 'This task cannot be split, because it is a part already or has no issue. Write one spec for it.';
    throw new BatonError('invalid_output', reason, 'Make the task smaller.');
  }
  const given = Submission.safeParse(submission).data;
  const submitted = given && readSubmission(given, soFar);
  const plan =
    submitted && (text === null || submitted.problems.length === 0) ? submitted : text !== null && read(text, soFar);
  if (plan && plan.problems.length === 0) return plan;
  const isRevision = soFar.begun.length + soFar.waiting.length > 0;
  if (text === null && !isRevision && parseAgentHandover(answer).ok) return null;
  if (plan) throw invalid(plan.problems);
  if (!isRevision && parsePlan(answer).parts.length === 0) return null;
  throw invalid([`It needs sections ${PART_FORM}, and then the last line \`OUTCOME: SPLIT\`, outside any code block.`]);
}

/** What the prompt says of plans. Empty if the task cannot be split. */
export function planPrompt({ plan, agent }: Task): string {
  if (!plan) return '';
  const first = plan.begun.length + 1;
  const when =
    first + plan.waiting.length > 1
      ? `This task has a plan, so answer with the revised plan, and not with a spec. Give only the parts from number ${first} on, or none if no more is needed; the earlier ones have begun, and stay as they are.`
      : `If the task is too large for one pull request that a person can review, answer with a plan of 2 to ${LIMITS.planParts} ordered parts instead of a spec.`;
  const form = `sections ${PART_FORM}, and end with the line \`OUTCOME: SPLIT\``;
  return [
    when,
    "Each part is merged before the next begins, and must leave the project working. A part's text is its whole spec: its goal, its files in backticks, and its acceptance criteria. It gets no images. Leave no files.",
    agent && 'cli' in agent
      ? `Hand a plan in with the tool \`${SUBMIT_PLAN.name}\` of the \`baton\` MCP server. If you cannot call it, write ${form}.`
      : `For a plan, write ${form}.`,
  ].join(' ');
}
