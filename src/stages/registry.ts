import type { StageName } from '../machine/stages.ts';
import { ask } from './ask.ts';
import { gate, implement, regate } from './implement.ts';
import { learn } from './learn.ts';
import { relay } from './relay.ts';
import { research } from './research.ts';
import { review } from './review/index.ts';
import { select } from './select.ts';
import { spec } from './spec.ts';
import type { Stage } from './stage.ts';

export const STAGES: Record<StageName, Stage> = {
  research,
  spec,
  implement,
  select,
  gate,
  regate,
  review,
  relay,
  learn,
  ask,
};
