// The lease that this job holds, which its `post` step releases if the job is killed.
import * as core from '@actions/core';
import { z } from 'zod';
import { PipelineHandle } from '../engine/pipeline-handle.ts';
import { type RunResult, runResultOf, stopOnError } from '../engine/run.ts';
import { submit } from '../engine/submit.ts';
import { syncAndNextTask } from '../engine/sync.ts';
import type { Command } from '../machine/command.ts';

export const NotedLease = z.object({ number: z.int(), leaseId: z.string() });

/** Saves the lease for the `post` step. Pass null once it is released. */
export function noteLease(pipeline: PipelineHandle | null): void {
  core.saveState(
    'lease',
    pipeline ? JSON.stringify({ number: pipeline.engine.store.number, leaseId: pipeline.leaseId }) : '',
  );
}

/** Carries out a command under a lease of its own, and shows its effect. Any step is left pending for another run. */
export async function giveCommand({ engine, snapshot }: PipelineHandle, command: Command): Promise<RunResult> {
  const pipeline = Object.assign(new PipelineHandle({ ...engine, chains: false }), { snapshot });
  noteLease(pipeline);
  const ending = await stopOnError(pipeline, async () => {
    const submitted = await submit(pipeline, command, { begin: false });
    if (!pipeline.hasLease) return runResultOf(pipeline, submitted);
    await syncAndNextTask(pipeline);
    return runResultOf(pipeline, 'taken');
  });
  noteLease(null);
  return ending;
}
