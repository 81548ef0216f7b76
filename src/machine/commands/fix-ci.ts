// The round that `auto.fix_ci` starts when CI fails. No person asked for it, so it does not reset the failure count.

import { count } from '../../util/display.ts';
import { type Failure, failure } from '../../util/failure.ts';
import { codeSpan } from '../../util/text.ts';
import { capitalisedHint, wording } from '../../util/wording.ts';
import { type Command, startsSideTask } from '../command.ts';
import { DOCUMENT, prepend } from '../documents.ts';
import { enter, stopFlow } from '../follow.ts';
import type { State } from '../state.ts';
import type { CommandDefinition } from './definition.ts';

interface FixCiFacts {
  missingBase: string | null;
  maxRounds: number;
}

function isAboutHead({ branch, work }: State, { commit }: Command): boolean {
  return commit === branch.head && work.approval !== null && !branch.merged;
}

function roundsSinceAPerson({ commands }: State): number {
  const onTask = commands.filter(({ name }) => !startsSideTask(name));
  return onTask.length - 1 - onTask.findLastIndex(({ name }) => name !== 'fix-ci');
}

function outOfRounds(rounds: number): Failure {
  const reason = `CI still fails after ${count(rounds, 'automatic round')}, which is all that \`auto.fix_ci\` allows.`;
  const remedy = wording`Look at the failed checks. ${capitalisedHint('retry')} with a hint for another round, or push a fix yourself.`;
  return failure('ci_failed', reason, remedy);
}

export const fixCi: CommandDefinition<FixCiFacts> = {
  summary: 'Runs a round for [failed CI](../guide/pull-requests.md#automatic-rounds) on the head. No person gives it.',
  when: {
    none: 'ignore',
    running: 'when-idle',
    'awaiting-approval': 'ignore',
    done: 'now',
    'human-needed': 'ignore',
    cancelled: 'ignore',
  },
  timing: (state, command) => (state && isAboutHead(state, command) ? undefined : 'ignore'),
  catchesUp: 'base',

  async prepare(lookups, { commit, notes: workflow }) {
    const maxRounds = (await lookups.config()).auto.fix_ci;
    if (maxRounds === 0) return { refusal: '`auto.fix_ci` is off.' };
    if (lookups.tip() !== commit) return { refusal: 'The branch has moved on.' };
    const [missingBase, failedChecks] = await Promise.all([lookups.missingBase(), lookups.failedChecks()]);
    if (failedChecks === '') return { refusal: 'The checks no longer fail.' };
    const unread = `## Failed checks\n\nThe workflow ${codeSpan(workflow)} failed, and its log could not be read. Run what it runs.`;
    return {
      facts: { missingBase, maxRounds },
      documents: await prepend(lookups, DOCUMENT.feedback, failedChecks ?? unread),
    };
  },

  apply(state, _command, { missingBase, maxRounds }) {
    const rounds = roundsSinceAPerson(state);
    state.branch.pendingMerge = missingBase;
    state.work.attempt = null;
    enter(state, 'fix-ci');
    if (rounds >= maxRounds) stopFlow(state, outOfRounds(rounds));
  },
};
