import type { StageName } from '../machine/stages.ts';
import type { Task } from '../machine/task.ts';
import { ask } from './ask.ts';
import { candidate, gate, implement, regate } from './implement/index.ts';
import { learn } from './learn.ts';
import { relay } from './relay.ts';
import { research } from './research/index.ts';
import { review } from './review/index.ts';
import { select } from './select.ts';
import { spec } from './spec/index.ts';
import type { Stage } from './stage.ts';
import { reproduce, triage } from './triage/index.ts';

export const STAGES: Record<StageName, Stage> = {
  research,
  spec,
  implement,
  candidate,
  select,
  gate,
  regate,
  review,
  triage,
  reproduce,
  relay,
  learn,
  ask,
};

export function stageOf({ step }: Pick<Task, 'step'>): Stage {
  return STAGES[step.variant ?? step.stage];
}
