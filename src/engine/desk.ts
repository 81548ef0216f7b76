import { type Desk, deskOf, deskRef } from '../desk/model/desk.ts';
import { copyForStage, publishCalls } from '../desk/model/stage.ts';
import { updateDesk } from '../desk/store.ts';
import { awaitsOutcome } from '../machine/queries.ts';
import type { Outcome, Task } from '../machine/task.ts';
import { messageOf } from '../util/failure.ts';
import type { PipelineHandle } from './pipeline-handle.ts';
import type { Transaction } from './transaction.ts';

/** The copy of the desk for the task's agent. If the desk cannot be read, the pipeline runs without it. */
export function deskForTask({ base, now }: Transaction, task: Task): Desk | undefined {
  return base.desk && task.agent ? copyForStage(base.desk, task, now) : undefined;
}

export function deskWarnings({ base, state }: Transaction): string[] {
  const ref = deskRef(state.subject.number);
  return !base.desk && base.tips.has(ref)
    ? [`This Baton cannot read \`${ref}\`, so agents work without the desk.`]
    : [];
}

/** Stores the agent's desk calls, before the state moves on so that the next task sees them. Returns any warnings. */
export async function publishDesk(pipeline: PipelineHandle, task: Task, { desk: calls }: Outcome): Promise<string[]> {
  if (!calls?.length) return [];
  const { repo, secrets, clock } = pipeline.engine;
  try {
    await updateDesk(repo, task.number, ({ pipeline, stored }) => {
      if (!awaitsOutcome(pipeline?.state ?? null, task.nonce)) return {};
      const desk = publishCalls(deskOf(stored, task.pipeline_id), { task, calls, now: clock.now(), secrets });
      return desk === stored ? {} : { desk };
    });
    await pipeline.refresh();
    return [];
  } catch (error) {
    return [`What the agent left on the desk could not be stored. ${messageOf(error)}`];
  }
}
