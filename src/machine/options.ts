import { isObjection } from '../util/failure.ts';
import type { CommandName } from './command.ts';
import { hasPausedPipeline } from './commands/cancel.ts';
import { learn } from './commands/learn.ts';
import type { Problem } from './problems.ts';
import { hasSideTask, isUnderWay, ownsPullRequest, stopOf } from './queries.ts';
import { standingOf } from './standing.ts';
import type { State } from './state.ts';

/** A command that the maintainer can give now. Each forge words it in its own way. */
export interface Option {
  command: CommandName;
  takesNotes: boolean;
  effect: string;
}

function option(command: CommandName, effect: string, takesNotes = false): Option {
  return { command, effect, takesNotes };
}

const RESTART = option('start', 'start over on a new branch');
const REVISE = option('revise', 'have the spec rewritten', true);
const RETRY = option('retry', 'go on from where it stopped', true);

const REMEDY: Record<Problem['kind'], Option> = {
  pushed: option('review', 'gate and review the newest commit'),
  retargeted: option('review', 'have it reviewed against that base'),
  redundant: option('fix', 'ask for more, or else drop the change', true),
  conflict: option('fix', 'have the base merged in'),
  ci: option('fix', 'give the failures to the implementer', true),
  'changes-requested': option('fix', 'have those changes made', true),
};

/** The commands to suggest. Each must be one that Baton accepts now, and that moves the pipeline on. */
export function optionsOf(state: State): Option[] {
  const { progress, work, branch } = state;
  const cancel = option('cancel', hasPausedPipeline(state) ? 'give this up, and leave the pipeline as it was' : 'stop');
  const lessons = learn.refuse?.(state) ? [] : [option('learn', 'have lessons proposed for AGENTS.md')];
  if (isUnderWay(state)) return [cancel];
  if (hasSideTask(state)) return hasPausedPipeline(state) ? [RETRY, cancel] : [RETRY];
  if (branch.merged) return lessons;
  // The result of a triage says what to do next.
  if (progress.flow === 'triage') return progress.status === 'COMPLETED' ? [] : [RETRY];
  if (!ownsPullRequest(state)) {
    const isRoundUnfinished = branch.name !== null && progress.status !== 'COMPLETED';
    return [...(isRoundUnfinished ? [RETRY] : []), option('review', 'gate and review the newest commit')];
  }
  if (work.plan && work.approval) {
    const revise = option('revise', 'change the parts that are still to come', true);
    if (progress.status === 'AWAITING_PARTS') return [revise, option('cancel', 'stop the plan')];
    return progress.status === 'COMPLETED' ? [] : [RETRY, revise, progress.status === 'CANCELLED' ? RESTART : cancel];
  }
  if (progress.status === 'AWAITING_APPROVAL') return [option('approve-spec', 'have it implemented'), REVISE, cancel];
  if (progress.status === 'COMPLETED') {
    const [problem] = standingOf(state).problems;
    if (problem) return [REMEDY[problem.kind]];
    return work.approval ? [option('fix', 'have another round, with your feedback', true), ...lessons] : [];
  }
  if (isObjection(stopOf(progress)?.failure)) return [option('retry', 'go on, with your answer', true), cancel];
  if (stopOf(progress)?.failure.code === 'nothing_left') return [RETRY, cancel];
  const review = option('review', 'gate and review the branch as it is, your own commits included');
  return [
    RETRY,
    ...(work.approval && branch.head ? [review] : []),
    ...(work.spec ? [REVISE] : []),
    ...(branch.adopted ? [] : [RESTART]),
  ];
}
