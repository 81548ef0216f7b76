// How the triage agent hands in its opinion: through a tool, or in the last lines of its answer.
import { z } from 'zod';
import { Claim } from '../../formats/triage.ts';
import { joinLines, narrow, splitLines } from '../../util/text.ts';
import { lastLineValue } from '../last-line.ts';
import type { ResultTool } from '../stage.ts';
import { existingLabels, MAX_LABELS } from './labels.ts';

// The tool's input. It has no unions and no nulls, because not every vendor's tool schemas allow them.
export const Opinion = z.strictObject({
  result: Claim.describe('With `bug`, leave your test in the working tree. Baton runs it.'),
  text: z
    .string()
    .trim()
    .describe('A few sentences of Markdown: the likely cause, your reasons, or your question to the reporter.'),
  duplicate_of: z.int().min(1).optional().describe('With `duplicate`: the number of the other issue or pull request.'),
  labels: z.array(z.string()).default([]).describe(`Up to ${MAX_LABELS} names from labels.json.`),
});
export type Opinion = z.infer<typeof Opinion>;

/** What makes an opinion unusable, as sentences for the agent. `number` is that of the issue. */
export function problemsOf({ result, text, duplicate_of }: Opinion, number: number): string[] {
  if (result === 'needs_info' && !text) return ['There is no question for the reporter.'];
  const lacksOriginal = result === 'duplicate' && (!duplicate_of || duplicate_of === number);
  return lacksOriginal ? ['A duplicate needs the number of another issue.'] : [];
}

export const SUBMIT_TRIAGE: ResultTool = {
  name: 'submit_triage',
  description: 'Hands in your triage of the report. Call it once, when your test, if you have one, is in place.',
  input: Opinion,

  problems(given, task) {
    const opinion = Opinion.parse(given);
    const unknown = opinion.labels.filter((name) => existingLabels(task, [name]).length === 0);
    return [
      ...problemsOf(opinion, task.number),
      ...unknown.map((name) => `${JSON.stringify(name)} is not in labels.json.`),
      ...(opinion.labels.length > MAX_LABELS ? [`Give ${MAX_LABELS} labels at most.`] : []),
    ];
  },
};

const LABELS_LINE = /^[*_`]*labels[*_`]*:[*_`]*(.*)$/i;

/** Reads an answer that ends in a `TRIAGE:` line, which a `LABELS:` line may precede. Null if it has no such end. */
export function parseOpinion(answer: string): Opinion | null {
  const [, word, number] = /^([a-z]+?)(?:(?:of)?#?(\d+))?$/.exec(lastLineValue(answer, 'triage') ?? '') ?? [];
  const result = Claim.options.find((claim) => claim.replaceAll('_', '') === word);
  if (!result) return null;
  const lines = splitLines(joinLines(splitLines(answer.trimEnd()).slice(0, -1)).trim());
  const listed = LABELS_LINE.exec(narrow(lines.at(-1)?.trim() ?? ''))?.[1];
  return {
    result,
    text: joinLines(listed === undefined ? lines : lines.slice(0, -1)).trim(),
    duplicate_of: number ? Number(number) : undefined,
    labels: listed?.split(',').map((name) => name.replaceAll('`', '').trim()) ?? [],
  };
}
