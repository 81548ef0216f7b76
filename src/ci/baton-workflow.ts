// Recognises the workflow that runs Baton.

import { parseDocument } from 'yaml';
import { z } from 'zod';
import { WAKE_EVENT } from '../util/wake-event.ts';

const Text = z.coerce.string().trim();
const Inputs = z.record(z.string(), z.unknown()).catch({});
const WorkflowStep = z.object({
  uses: Text.default(''),
  run: Text.default(''),
  with: Inputs,
});
export type WorkflowStep = z.infer<typeof WorkflowStep>;
const Job = z.object({
  if: Text.default(''),
  uses: Text.default(''),
  with: Inputs,
  secrets: Inputs,
  steps: z.array(WorkflowStep.catch({ uses: '', run: '', with: {} })).catch([]),
});
const Workflow = z.object({
  on: z
    .union([
      z.string().transform((event) => [event]),
      z.array(z.string()),
      z.record(z.string(), z.unknown()).transform((events) => Object.keys(events)),
    ])
    .catch([]),
  jobs: z.record(z.string(), Job.catch({ if: '', uses: '', with: {}, secrets: {}, steps: [] })),
});
export type Workflow = z.infer<typeof Workflow>;

/** The path of Baton's reusable workflows in a job's `uses`. */
export const STAGES_PATH = /\/\.github\/workflows\/stages(-oidc)?\.yml(?=@)/;
const KEY_INPUT = /^((anthropic|openai|gemini|xai)-api-key|provider-keys)$/;

/** A copy of Baton can have any name, so its step is also known by the inputs for its keys. */
export function isBatonStep(uses: string, inputs: readonly string[]): boolean {
  return /\/baton@/i.test(uses) || inputs.some((name) => KEY_INPUT.test(name));
}

/** A copy of Baton can have any name, so its workflow is also known by its labels and its inputs. */
function usesBaton({ jobs }: Workflow): boolean {
  return Object.values(jobs).some(
    (job) =>
      job.if.includes("'pipeline:") ||
      STAGES_PATH.test(job.uses) ||
      [job, ...job.steps].some(({ uses }) => /\bbaton\b/i.test(uses)) ||
      job.steps.some((step) => 'exchange' in step.with && 'step' in step.with),
  );
}

/** Null if the text is not a workflow that uses Baton. */
export function batonWorkflow(text: string): Workflow | null {
  const workflow = Workflow.safeParse(dataOf(parseDocument(text, { merge: true }))).data;
  return workflow && usesBaton(workflow) ? workflow : null;
}

/** Whether Baton's `if:` starts no job for the event, as one that was copied from an earlier release may not. */
export function skipsEvent(workflow: Workflow | null, event: string): boolean {
  return Object.values(workflow?.jobs ?? {}).some((job) => job.if.includes("'pipeline:") && !job.if.includes(event));
}

const Concurrent = z.object({ concurrency: z.unknown().optional() });
const Dispatched = Concurrent.extend({
  on: z.object({ repository_dispatch: z.object({ types: z.unknown().optional() }).nullable() }),
  jobs: z.record(z.string(), Concurrent),
});

/** Whether each of Baton's own dispatches starts it. A `concurrency` group drops all pending runs but one. */
export function hearsDispatch(text: string): boolean {
  const workflow = batonWorkflow(text);
  const data = workflow && Dispatched.safeParse(dataOf(parseDocument(text, { merge: true }))).data;
  if (!data || [data, ...Object.values(data.jobs)].some(({ concurrency }) => concurrency)) return false;
  const types = [data.on.repository_dispatch?.types ?? WAKE_EVENT].flat();
  return !skipsEvent(workflow, 'repository_dispatch') && types.includes(WAKE_EVENT);
}

/** Null if an alias leads nowhere, in which case GitHub runs nothing either. */
export function dataOf(document: ReturnType<typeof parseDocument>): unknown {
  try {
    return document.toJS();
  } catch {
    return null;
  }
}
