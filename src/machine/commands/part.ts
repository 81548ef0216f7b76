import { recordPart } from '../plan/parent.ts';
import { currentPart } from '../plan/parts.ts';
import { hasSideTask } from '../queries.ts';
import { type CommandDefinition, WHEN_IDLE } from './definition.ts';

export const part: CommandDefinition = {
  summary: 'Tells a plan how its current part stands. No person gives it.',
  when: { none: 'ignore', running: 'ignore', 'awaiting-approval': 'now', ...WHEN_IDLE },

  timing(state, { report }) {
    const current = state && currentPart(state);
    if (!state || !current || hasSideTask(state)) return 'ignore';
    const isCurrent = report?.position === current.position && report.order === state.work.plan?.order.id;
    // A `/revise` that came first keeps a part from beginning.
    const isHeldBack = current.part.state === 'waiting' && state.progress.status !== 'AWAITING_PARTS';
    return isCurrent && !isHeldBack ? undefined : 'ignore';
  },

  apply(state, { report }) {
    if (report) recordPart(state, report);
    return undefined;
  },
};
