import { DOCUMENT } from '../machine/documents.ts';
import type { State } from '../machine/state.ts';
import { intendedBlocksOf, unfence } from '../markdown/blocks.ts';
import { escapeLine } from '../markdown/escape.ts';
import { BatonError } from '../util/failure.ts';
import { showInvisible } from '../util/invisible.ts';
import { oneLine, splitLines } from '../util/text.ts';
import { documents, type Stage, type StageAgent } from './stage.ts';

const MAX_LESSONS = 5;
const MAX_LESSON_LENGTH = 400;

/** The items of an agent's list, each whole and on one line. */
function parseLessons(answer: string): string[] {
  const lines = splitLines(answer).map(showInvisible);
  const plain = itemsOf(lines);
  return plain.length > 0 ? plain : itemsOf(unfence(lines)?.inside ?? []);
}

function itemsOf(lines: string[]): string[] {
  const items = intendedBlocksOf(lines, 'literal').filter(({ type, text }) => type === 'item' && text !== '');
  return items.map(({ text }) => oneLine(text));
}

function lessonsIn(answer: string): string[] {
  const lines = parseLessons(answer);
  if (lines.length > 0 && lines.length <= MAX_LESSONS && lines.every((line) => line.length <= MAX_LESSON_LENGTH))
    return lines;
  throw new BatonError(
    'invalid_output',
    `The answer is not a list of 1 to ${MAX_LESSONS} lessons of at most ${MAX_LESSON_LENGTH} characters each.`,
    'Lessons have to be few and short.',
  );
}

function branchFor(state: State): string {
  const asked = state.commands.filter(({ name }) => name === 'learn').length;
  return `${state.branch.name}-lessons${asked > 1 ? `-${asked}` : ''}`;
}

const agent: StageAgent = {
  settings: (config) => config.stages.spec,
  access: 'read',
  hasDependencies: false,
  effort: 'medium',
  inputs: (context) => documents(context, DOCUMENT.failures, DOCUMENT.handover, DOCUMENT.learnNotes),

  prompt: () => ({
    role: "You draw lessons from a pipeline's failures, for the instructions that every agent in this repository gets.",
    work:
      'Find what an agent would have had to know about this repository to get it right the first time. Keep only what ' +
      'will hold for other tasks, what the repository bears out, and what your instructions do not say already.',
    answer: `Make it a Markdown list of at most ${MAX_LESSONS} items, each one short line in the imperative.`,
  }),
};

export const learn: Stage = {
  agent,
  from: 'base',
  output: 'none',
  checks: ['format'],

  file: {
    path: (task) => task.instructions.path,
    render({ instructions }, answer) {
      const lines = lessonsIn(answer).map((line) => `- ${escapeLine(line)}\n`);
      const before = instructions.text.trimEnd();
      const gap = /(^|\n)- .*$/.test(before) ? '\n' : '\n\n## Lessons\n\n';
      return `${before}${gap}${lines.join('')}`.trimStart();
    },
  },

  async accept({ state, task, answer, commit }) {
    const branch = branchFor(state);
    await commit(`docs: add lessons from issue ${task.number}`, { handoverTo: 'maintainer', branch });
    return {
      result: {
        kind: 'replied',
        message: { kind: 'lessons', branch, base: task.base_branch, lines: lessonsIn(answer) },
      },
    };
  },
};
