import { z } from 'zod';

/** `gate` judges the branch's head, `regate` the saved attempt and `select` the candidates; these run no agent. */
export const StageName = z.enum([
  'research',
  'spec',
  'implement',
  'select',
  'gate',
  'regate',
  'review',
  'relay',
  'learn',
  'ask',
]);
export type StageName = z.infer<typeof StageName>;

/** What the state label shows. Several stages can share one phase. */
export const Phase = z.enum(['RESEARCH', 'SPECIFICATION', 'IMPLEMENTATION', 'REVIEW', 'RELAY', 'DONE']);
export type Phase = z.infer<typeof Phase>;

export const STAGE_DISPLAY: Record<StageName, { phase: Phase; activity: string }> = {
  research: { phase: 'RESEARCH', activity: 'Researching' },
  spec: { phase: 'SPECIFICATION', activity: 'Writing the spec' },
  implement: { phase: 'IMPLEMENTATION', activity: 'Implementing' },
  select: { phase: 'IMPLEMENTATION', activity: 'Comparing the candidates' },
  gate: { phase: 'REVIEW', activity: 'Running the gate' },
  regate: { phase: 'IMPLEMENTATION', activity: 'Running the gate on the saved attempt' },
  review: { phase: 'REVIEW', activity: 'Reviewing' },
  relay: { phase: 'RELAY', activity: 'Relaying' },
  learn: { phase: 'RELAY', activity: 'Drawing lessons' },
  ask: { phase: 'RELAY', activity: 'Answering a question' },
};

/** Unless it has an `instruction`, `agent` is filled in from the config each time the step is about to run. */
export const Step = z.object({
  stage: StageName,
  agent: z.string().nullable(),
  instruction: z.string().optional(),
  /** For `implement`: the agent is one of several candidates. */
  competes: z.boolean().optional(),
  /** For `ask`: where the question was asked. */
  thread: z.int().optional(),
  /** For `ask`: the inline comment that asked. */
  inline: z.int().optional(),
});
export type Step = z.infer<typeof Step>;

export function stepsOf(...stages: StageName[]): Step[] {
  return stages.map((stage) => ({ stage, agent: null }));
}

/** Whether a failure of the stage is about the pipeline's own work, and so is feedback for the next try and for `/learn`. */
export function givesFeedback(stage: StageName): boolean {
  return stage !== 'review' && STAGE_DISPLAY[stage].phase !== 'RELAY';
}
