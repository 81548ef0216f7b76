// The commands that change no state. They only have a run repair the forge and finish what is pending.

import { shownLabelOf } from '../standing.ts';
import { type CommandDefinition, WHEN_IDLE } from './definition.ts';
import { withAdvice } from './needs.ts';

export const status: CommandDefinition = {
  summary: 'Looks at a finished pull request again, repairs what Baton shows, and recovers a pipeline whose run died.',
  looks: true,
  when: { none: 'ignore', running: 'now', 'awaiting-approval': 'now', ...WHEN_IDLE },

  // A plan tells its part this way of what has changed. The part's task stays as it began.
  record({ work }, { part_of }) {
    if (part_of) work.part = { ...(work.part ?? part_of), closes: part_of.closes, others_usd: part_of.others_usd };
  },
};

export const relabel: CommandDefinition = {
  summary: 'Baton puts the right label back, and says why.',
  when: { none: 'ignore' },
  refuse: (state) =>
    withAdvice(state, `\`${shownLabelOf(state)}\` shows the pipeline's state, which only Baton moves.`),
};

export const wake: CommandDefinition = {
  summary: 'Carries on with the pending step. It has no authority of its own.',
  when: {
    none: 'ignore',
    running: 'now',
    'awaiting-approval': 'ignore',
    done: 'ignore',
    'human-needed': 'ignore',
    cancelled: 'ignore',
  },
};
