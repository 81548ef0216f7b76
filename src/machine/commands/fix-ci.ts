// The round that `auto.fix_ci` starts when CI fails.

import { type Failure, failure } from '../../util/failure.ts';
import { codeSpan, count } from '../../util/text.ts';
import { commandHint, wording } from '../../util/wording.ts';
import { DOCUMENT, prepend } from '../documents.ts';
import { enter } from '../follow.ts';
import { enqueueMessage } from '../updates.ts';
import { AUTOMATIC_ROUND, isLeftToPerson, timesSinceAPerson } from './automatic-round.ts';
import type { CommandDefinition } from './definition.ts';

function outOfRounds(rounds: number): Failure {
  const reason = `CI still fails after ${count(rounds, 'automatic round')}, which is all that \`auto.fix_ci\` allows.`;
  const remedy = wording`Run the failed checks again, push a fix yourself, or ${commandHint('fix')} with a hint for another round.`;
  return failure('ci_failed', reason, remedy);
}

export const fixCi: CommandDefinition<{ roundsLeft: number }> = {
  ...AUTOMATIC_ROUND,
  summary: 'Runs a round for [failed CI](../guide/pull-requests.md#after-the-verdict) on the head. No person gives it.',

  async prepare(lookups, { notes: workflow }) {
    const allowed = (await lookups.config()).auto.fix_ci;
    const roundsLeft = allowed - timesSinceAPerson(lookups.state, 'fix-ci');
    if (allowed === 0 || roundsLeft < 0 || isLeftToPerson(lookups.state)) return { refusal: 'No round is due.' };
    const failedChecks = await lookups.failedChecks();
    if (failedChecks === '') return { refusal: 'The checks no longer fail.' };
    if (roundsLeft === 0) return { facts: { roundsLeft } };
    const unread = `## Failed checks\n\nThe workflow ${codeSpan(workflow)} failed, and its log could not be read. Run what it runs.`;
    return { facts: { roundsLeft }, documents: await prepend(lookups, DOCUMENT.feedback, failedChecks ?? unread) };
  },

  apply(state, _command, { roundsLeft }) {
    if (roundsLeft === 0) {
      enqueueMessage(state, { kind: 'stop', failure: outOfRounds(timesSinceAPerson(state, 'fix-ci')), log: '' });
      return;
    }
    state.work.attempt = null;
    enter(state, 'fix-ci');
  },
};
