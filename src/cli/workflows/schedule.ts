// The optional workflow with Baton's schedule: what `baton init --schedule` writes, and what `baton doctor` checks.
import { stringify } from 'yaml';
import { batonWorkflow, hearsDispatch, isBatonStep, STAGES_PATH } from '../../ci/baton-workflow.ts';
import { codeSpan } from '../../util/text.ts';
import { scheduleTemplate } from '../templates.ts';
import type { WorkflowFile } from './events.ts';

export const SCHEDULE_PATH = '.github/workflows/baton-schedule.yml';

/** The inputs that the schedule needs as Baton's workflow has them. */
const SHARED_INPUTS = ['config', 'app-id', 'app-private-key'];

function hasEvent({ text }: WorkflowFile, event: string): boolean {
  return batonWorkflow(text)?.on.includes(event) ?? false;
}

/** The workflow that takes people's commands. */
export function mainWorkflow(files: readonly WorkflowFile[]): WorkflowFile | undefined {
  return files.find((file) => hasEvent(file, 'issue_comment'));
}

export function hasSchedule(files: readonly WorkflowFile[]): boolean {
  return files.some((file) => hasEvent(file, 'schedule'));
}

export function isOnlySchedule(file: WorkflowFile): boolean {
  return hasEvent(file, 'schedule') && !hasEvent(file, 'issue_comment');
}

/** The action that a workflow uses, and its inputs. */
function useOf(text: string): { action: string; inputs: Record<string, unknown> } | null {
  const jobs = Object.values(batonWorkflow(text)?.jobs ?? {});
  const caller = jobs.find(({ uses }) => STAGES_PATH.test(uses));
  if (caller) return { action: caller.uses.replace(STAGES_PATH, ''), inputs: { ...caller.with, ...caller.secrets } };
  const steps = jobs.flatMap((job) => job.steps).filter(({ uses }) => uses.includes('@'));
  const step =
    steps.findLast(({ uses }) => /\bbaton\b/i.test(uses)) ??
    steps.find((one) => isBatonStep(one.uses, Object.keys(one.with)));
  return step ? { action: step.uses, inputs: step.with } : null;
}

/** The schedule's workflow, with the action, the config and the App of Baton's own. */
export function scheduleText(main: string, action?: string): string {
  const use = useOf(main);
  const inputs = Object.entries(use?.inputs ?? {}).filter(([name]) => SHARED_INPUTS.includes(name));
  const given = stringify({ with: Object.fromEntries(inputs) }, { lineWidth: 0 }).replace(/^(?=.)/gm, ' '.repeat(8));
  return scheduleTemplate(action ?? use?.action) + (inputs.length > 0 ? given : '');
}

/** Warnings about a schedule that cannot do its job. */
export function scheduleWarnings(files: readonly WorkflowFile[]): string[] {
  const main = mainWorkflow(files);
  if (!main) return [];
  if (hasEvent(main, 'schedule')) {
    return [
      `${codeSpan(main.path)} has a \`schedule\`. GitHub can disable such a workflow after 60 quiet days, and all of Baton with it. Remove it there, and run \`baton init --schedule\`.`,
    ];
  }
  return files.filter(isOnlySchedule).flatMap(({ path, text }) => {
    const isHeard = files.some((file) => hasEvent(file, 'repository_dispatch'));
    const isReliable = files.some((file) => hearsDispatch(file.text));
    const problems = [
      !isHeard && `starts nothing, because ${codeSpan(main.path)} does not listen to \`repository_dispatch\`.`,
      isHeard &&
        !isReliable &&
        `may start nothing, because the \`if:\`, \`types:\` or \`concurrency:\` of ${codeSpan(main.path)} can drop its dispatch.`,
      !/contents: *["']?write|write-all/.test(text) && 'needs `contents: write` in its `permissions`.',
      useOf(text)?.inputs.config !== useOf(main.text)?.inputs.config &&
        `has to have the same input \`config\` as ${codeSpan(main.path)}.`,
    ];
    return problems.flatMap((problem) => (problem ? `${codeSpan(path)} ${problem}` : []));
  });
}
