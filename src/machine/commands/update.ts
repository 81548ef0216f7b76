// The round that `auto.update` starts when a finished pull request conflicts with its base.

import type { Config } from '../../config/schema.ts';
import { failure } from '../../util/failure.ts';
import { capitalisedHint, wording } from '../../util/wording.ts';
import { Command } from '../command.ts';
import { enter } from '../follow.ts';
import { hasProblem } from '../problems.ts';
import type { State } from '../state.ts';
import { enqueueMessage } from '../updates.ts';
import { AUTOMATIC_ROUND, isLeftToPerson, timesSinceAPerson } from './automatic-round.ts';
import type { CommandDefinition } from './definition.ts';

/** A pull request that nobody looks at must not be paid for at every push to a busy base. */
const MAX_UPDATES = 5;

const TOO_MANY = failure(
  'branch_moved',
  `The branch conflicts with its base again, after ${MAX_UPDATES} automatic merges.`,
  wording`${capitalisedHint('fix')} to have the base merged in once more.`,
);

export function updateCommand({ subject, branch }: State, id: string, now: Date): Command {
  const about = { thread: subject.number, commit: branch.head ?? undefined };
  return Command.parse({ id: `update-${id}`, name: 'update', by: 'Baton', at: now.toISOString(), ...about });
}

/** Whether the command would do more than look at the pull request. */
export function needsUpdate(state: State, { auto }: Config): boolean {
  const mayAct = auto.update && !isLeftToPerson(state) && timesSinceAPerson(state, 'update') <= MAX_UPDATES;
  return mayAct && hasProblem(state, 'conflict');
}

export const update: CommandDefinition = {
  ...AUTOMATIC_ROUND,
  summary: 'Merges the base in if the finished pull request conflicts with it. No person gives it.',

  async prepare({ state, config }) {
    return needsUpdate(state, await config()) ? { facts: undefined } : { refusal: 'No merge is due.' };
  },

  apply(state) {
    const { branch, work } = state;
    if (timesSinceAPerson(state, 'update') === MAX_UPDATES) {
      enqueueMessage(state, { kind: 'stop', failure: TOO_MANY, log: '' });
      return;
    }
    work.attempt = null;
    enter(state, branch.observed?.needs_agent ? 'update' : 'update that git can merge');
  },
};
