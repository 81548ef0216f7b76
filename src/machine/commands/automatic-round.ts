// What the rounds have in common that Baton starts by itself. No person asked for one, so none resets the failure count.
import { type Command, type CommandName, startsSideTask } from '../command.ts';
import { hasProblem } from '../problems.ts';
import { hasSideTask, isUnderWay, mainProgress } from '../queries.ts';
import type { State } from '../state.ts';
import type { CommandDefinition } from './definition.ts';

const AUTOMATIC: readonly CommandName[] = ['fix-ci', 'update'];

function isAboutHead({ branch, work }: State, { commit }: Command): boolean {
  return commit === branch.head && work.approval !== null && !branch.merged;
}

/** An automatic round begins only from a verdict, and only on the commit that its event was about. */
export const AUTOMATIC_ROUND = {
  when: {
    none: 'ignore',
    running: 'when-idle',
    'awaiting-approval': 'ignore',
    done: 'now',
    'human-needed': 'ignore',
    cancelled: 'ignore',
  },
  timing(state, command) {
    if (!state || !isAboutHead(state, command)) return 'ignore';
    // Below a side task that has stopped, no round begins, but "ready" is still taken back.
    return mainProgress(state).status === 'COMPLETED' && !isUnderWay(state) ? 'now' : undefined;
  },
  looks: true,
  catchesUp: 'base',
} satisfies Partial<CommandDefinition>;

/** How often the command has taken effect since a person's last command. */
export function timesSinceAPerson({ commands }: State, command: CommandName): number {
  const start = commands.findLastIndex(({ name }) => !AUTOMATIC.includes(name) && !startsSideTask(name));
  return commands.slice(start + 1).filter(({ name }) => name === command).length;
}

/** True if a person has closed, changed or retargeted the pull request, nothing is left of it, or a side task is open. */
export function isLeftToPerson(state: State): boolean {
  const { closed, merged } = state.branch;
  return closed || merged || hasSideTask(state) || hasProblem(state, 'pushed', 'retargeted', 'redundant');
}
