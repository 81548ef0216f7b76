// An agent can stop its stage with a question, or by saying that nothing should change. Neither skips a check.

import type { Task } from '../machine/task.ts';
import { type Failure, failure } from '../util/failure.ts';
import { codeSpan, joinLines, splitLines } from '../util/text.ts';
import { commandHint, commandName, perForge, wording } from '../util/wording.ts';
import { hasNewDispute } from './implement/disputes.ts';
import { lastLineValue } from './last-line.ts';

export const OBJECTION_PROMPT = [
  'Two other endings stop the work until a maintainer answers. If you cannot go on without a decision that only a maintainer',
  'can make, or a fact that only the reporter has, and a wrong guess would waste the work, ask one clear question with the',
  'choices that you see, and end with the line `OUTCOME: QUESTION`. If nothing should change, because the behaviour is right',
  'or is fixed already, give your evidence, and end with the line `OUTCOME: NO_CHANGE`.',
].join(' ');

/** The stop that an answer's last line asks for, if any. */
export function objectionIn(task: Task, answer: string): Failure | null {
  const outcome = lastLineValue(answer, 'outcome');
  const agent = `The agent ${codeSpan(task.step.agent ?? '')}`;
  if (outcome === 'question') {
    const remedy = wording`${perForge('Answer in a comment and then ', 'To answer, ')}${commandHint('retry')}${perForge(', or put your answer after that command', ' with your answer')}.`;
    return failure('question', `${agent} has a question.`, remedy);
  }
  // The reviewer decides on a dispute before a person has to.
  if (outcome !== 'nochange' || hasNewDispute(task, answer)) return null;
  const remedy = wording`If you agree, end the pipeline with ${commandName('cancel')}. If not, ${commandHint('retry')} with your reasons.`;
  return failure('no_change', `${agent} finds that nothing should change.`, remedy);
}

/** An agent's question or objection, without its final `OUTCOME:` line. */
export function objectionText(answer: string): string {
  return joinLines(splitLines(answer.trimEnd()).slice(0, -1));
}
