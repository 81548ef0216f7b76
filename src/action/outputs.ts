import * as core from '@actions/core';
import type { PipelineHandle } from '../engine/pipeline-handle.ts';
import type { RunResult } from '../engine/run.ts';
import { renderStatus } from '../github/render/status.ts';
import { costOf } from '../machine/records.ts';
import { faultOf } from '../machine/situation.ts';
import type { ActionContext } from './context.ts';

const REPORTED = ['outcome', 'pipeline-id', 'pull-request', 'verdict', 'cost-usd'] as const;
export const OUTPUT_NAMES = [...REPORTED, 'ticket', 'stage', 'vendor', 'members', 'digest'] as const;

export function setOutputs(outputs: Partial<Record<(typeof OUTPUT_NAMES)[number], string>>): void {
  for (const [name, value] of Object.entries(outputs)) core.setOutput(name, value);
}

/** Sets the outputs and the job summary. The step fails when a fault needs a person, or something could not be shown. */
export async function report(context: ActionContext, pipeline: PipelineHandle, ending: RunResult): Promise<void> {
  const { state, view } = pipeline;
  const outputs: Record<(typeof REPORTED)[number], string> = {
    outcome: ending,
    'pipeline-id': state?.id ?? '',
    'pull-request': String(state?.branch.pullRequest ?? ''),
    verdict: state?.review.lastRound?.verdict ?? '',
    'cost-usd': String(Number(costOf(state?.history ?? []).toFixed(6))),
  };
  setOutputs(outputs);
  context.log.info(`Outcome: ${ending}`);
  if (view && ending !== 'ignored' && process.env.GITHUB_STEP_SUMMARY) {
    await core.summary.addRaw(renderStatus(view, context.github.url), true).write();
  }
  const tookPart = ending === 'human-needed' || ending === 'continued';
  const fault = tookPart && faultOf(state, context.runner.run.id);
  // GitHub skips the `work` job after a failed `claim`, unless the workflow says otherwise. `publish` reports what remains.
  const hasGivenTicket = context.inputs.step === 'claim' && pipeline.hasLease && view?.running;
  const fail = hasGivenTicket ? core.warning : core.setFailed;
  if (fault) fail(`${fault.reason} ${fault.remedy}`);
  else if (pipeline.syncErrors.length > 0)
    fail('GitHub could not be brought up to date. Nothing is lost: comment `/status` to try again.');
}
