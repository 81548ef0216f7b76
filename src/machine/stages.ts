// The stages of all flows, and the steps that are planned of them.
import { z } from 'zod';
import type { Flow, StageDisplay } from './flows/flow.ts';
import { FLOWS, type FlowName, type KeyIn } from './flows/index.ts';

export type StageName = KeyIn<'stages'>;

export const STAGE_DISPLAY: Record<StageName, StageDisplay> = Object.assign(
  {},
  ...Object.values(FLOWS).map(({ stages }) => stages),
);

export const StageName = z.enum(Object.keys(STAGE_DISPLAY) as [StageName, ...StageName[]]);

/** What a command said about a step of a side task. */
export const StepRequest = z.object({
  instruction: z.string().optional(),
  /** Where the command was given. */
  thread: z.int().optional(),
  /** The inline comment that gave the command. */
  inline: z.int().optional(),
});

/** One execution of a stage by a group of agents, which may be one agent, or none for a stage that only runs checks. */
export const Step = StepRequest.extend({
  stage: StageName,
  /** The step's agents. Unless the step has an `instruction`, they are read from the config before each run. */
  agents: z.array(z.string()),
  hop: z.object({ position: z.int(), hops: z.int() }).optional(),
});
export type Step = z.infer<typeof Step>;

export function stepsOf(stage: StageName): Step[] {
  return [{ stage, agents: [] }];
}

/** The name by which agents, the history and the config know a stage. */
export function publicName(stage: StageName): StageName {
  return StageName.parse(STAGE_DISPLAY[stage].variantOf ?? stage);
}

/** The stage, and those that follow it without a person if all goes well. */
export function stagesFrom(name: FlowName, stage: StageName): StageName[] {
  const flow: Flow = FLOWS[name];
  const next = StageName.safeParse(flow.route[stage]?.ok.to).data;
  return next ? [stage, ...stagesFrom(name, next)] : [stage];
}

/** Whether a failure of the stage is about the pipeline's own work, and so is feedback for the next try and for `/learn`. */
export function givesFeedback(stage: StageName): boolean {
  return stage !== 'review' && STAGE_DISPLAY[stage].phase !== 'RELAY';
}
