// The base commit decides which of CI's steps count: a change is not held to a check that fails without it.
import { z } from 'zod';
import { codeSpan } from '../util/text.ts';
import { type CiJob, type CiPlan, type CiStep, commandLabel, type SkippedCheck } from './plan.ts';

const StepVerdict = z.object({
  /**
   * A step that `prepares` failed on the base, but ran before one that counts. It runs on a change too, and its result
   * is ignored, so that the later step finds what it found on the base.
   */
  use: z.enum(['counts', 'prepares', 'skipped']),
  /** Why it does not count, as whole sentences. */
  cause: z.string().max(1000).nullable(),
  seconds: z.number().nonnegative(),
  /** Set for a check that fails with this many complaints. It still runs, and a change must not add to them. */
  complaints: z.number().int().positive().optional(),
});
type StepVerdict = z.infer<typeof StepVerdict>;

export const BaseChecks = z.object({
  commit: z.string().regex(/^[0-9a-f]{40}([0-9a-f]{24})?$/),
  /** Stands for the plan and the settings that it was made with. */
  key: z.string(),
  /** False if the tests fail. They count all the same. */
  passed: z.boolean(),
  /** For each step of each job of the plan. */
  jobs: z.array(z.array(StepVerdict)),
  /** The ecosystems' test commands that stand in for tests which CI lacks, or which were left out. */
  fallback: z.array(z.object({ command: z.string(), cause: z.string().max(1000).nullable() })),
  /** The tracked files that the checks rewrite on the base too, with the blobs that they write. */
  rewrites: z.record(z.string(), z.string()),
  /** The tracked files that set-up steps edit, and the new paths that any step leaves. Neither is an agent's work. */
  setup_edits: z.array(z.string()),
  leftovers: z.array(z.string()),
});
export type BaseChecks = z.infer<typeof BaseChecks>;

/** What a step did on the base. */
export interface Observation {
  /** Null if it passed. */
  failure: string | null;
  /** Baton ended it, at a limit of time or of the sandbox. */
  wasStopped: boolean;
  /** A program that its output says was not found. */
  missingProgram: string | undefined;
  /** How many errors its output lists with their places. Zero if the output is too long to tell. */
  complaints: number;
  /** It passed, and then failed on a second run with the same services. */
  isOneOff: boolean;
  seconds: number;
}

const ONE_OFF = 'It fails on a second run, because the services keep their data. Baton runs it and ignores its result.';

function mentions({ run, commands }: CiStep, pattern: RegExp): boolean {
  return [run, ...commands].some((command) => pattern.test(command));
}

function isBuild({ kind, run }: CiStep): boolean {
  return kind !== 'test' && /^make( \S+=\S+| -j ?[\d"$]\S*)*$|\b(build|compile)(?![\w/-])/.test(run);
}

/** Why it says nothing that a check passed, after these earlier steps of its job had failed. */
function doubtAbout(step: CiStep, { missingProgram }: Observation, failed: CiStep[]): string | null {
  if (missingProgram && step.kind === 'check')
    return `It passes although the program ${codeSpan(missingProgram)} was not found, so it may check nothing.`;
  const comparesFiles = /\bgit (diff|status)\b|\bdiff-?check\b/;
  const generates = /\b(gen|generate|codegen|build|compile|fmt|format|tidy|update)\b/;
  const needed = mentions(step, comparesFiles)
    ? failed.findLast((other) => other.kind !== 'test' && mentions(other, generates))
    : step.kind === 'test' && failed.findLast(isBuild);
  return needed ? `It checks the result of ${codeSpan(commandLabel(needed.run))}, which fails on the base.` : null;
}

/** `observed` lacks the steps that did not run, because the time was used up. */
export function judgeJob({ steps }: CiJob, observed: readonly (Observation | undefined)[]): StepVerdict[] {
  const failed: CiStep[] = [];
  let brokenSetup = '';
  const verdicts = steps.map((step, index): StepVerdict => {
    const seen = observed[index];
    if (!seen) return { use: 'skipped', cause: 'It does not fit within `limits.gate_minutes`.', seconds: 0 };
    const { failure, seconds, wasStopped, complaints } = seen;
    if (seen.isOneOff) return { use: 'prepares', cause: ONE_OFF, seconds };
    // After a failed installation or build, the complaints may be about what is missing.
    const isPrepared = !brokenSetup && !isBuild(step) && !failed.some(isBuild);
    if (failure && complaints > 0 && step.kind === 'check' && !wasStopped && isPrepared) {
      failed.push(step);
      const cause = `${failure} Baton only checks that a change adds no complaint to the ${complaints} there.`;
      return { use: 'prepares', cause: cause.slice(0, 1000), seconds, complaints };
    }
    const doubt = step.kind === 'setup' ? null : doubtAbout(step, seen, failed);
    const cause = failure ? (brokenSetup.includes(failure) ? brokenSetup : `${failure} ${brokenSetup}`.trim()) : doubt;
    if (failure && !step.optional) failed.push(step);
    if (failure && step.kind === 'setup' && !step.optional)
      brokenSetup ||= `Its set-up ${codeSpan(commandLabel(step.run))} does not work here. ${failure}`;
    return {
      use: !cause ? 'counts' : wasStopped ? 'skipped' : 'prepares',
      cause: cause?.slice(0, 1000) ?? null,
      seconds,
    };
  });
  const last = verdicts.findLastIndex(
    ({ use, complaints }, index) => complaints || (use === 'counts' && steps[index]?.kind !== 'setup'),
  );
  return verdicts.map((verdict, index) => (index > last ? { ...verdict, use: 'skipped' } : verdict));
}

/** The jobs as a change has to pass them, the quickest first. A step whose result is ignored is `optional`. */
export function countedJobs(plan: CiPlan, base: Pick<BaseChecks, 'jobs'>): CiJob[] {
  const timed = plan.jobs.map((job, position) => {
    const verdicts = base.jobs[position] ?? [];
    const steps = job.steps.flatMap((step, index) => {
      const { use = 'skipped', complaints } = verdicts[index] ?? {};
      return use === 'skipped' ? [] : { ...step, optional: step.optional || use === 'prepares', complaints };
    });
    const checks = verdicts.filter(({ use }, index) => use !== 'skipped' && job.steps[index]?.kind !== 'setup');
    return { job: { ...job, steps }, seconds: checks.reduce((sum, { seconds }) => sum + seconds, 0) };
  });
  return timed
    .toSorted((one, other) => one.seconds - other.seconds)
    .flatMap(({ job }) => (job.steps.length > 0 ? job : []));
}

export const FALLBACK_SOURCE = 'detected tests';

function checksWhere(plan: CiPlan, base: BaseChecks, fits: (verdict: StepVerdict) => boolean): SkippedCheck[] {
  return plan.jobs.flatMap(({ name, steps, filter }, position) =>
    steps.flatMap(({ kind, run }, index) => {
      const verdict = base.jobs[position]?.[index];
      const cause = kind !== 'setup' && verdict && fits(verdict) && verdict.cause;
      return cause ? { job: name, step: run, cause, filter } : [];
    }),
  );
}

/** The checks that fail on the base and still run, so that a change cannot add to their complaints. */
export function comparedChecks(plan: CiPlan, base: BaseChecks): SkippedCheck[] {
  return checksWhere(plan, base, ({ complaints }) => complaints !== undefined);
}

/** Every check of CI that the gate does not hold a change to. */
export function leftOutChecks(plan: CiPlan, base: BaseChecks): SkippedCheck[] {
  const ofJobs = checksWhere(plan, base, ({ use, complaints }) => use !== 'counts' && !complaints);
  const ofFallback = base.fallback.flatMap(({ command, cause }) =>
    cause ? { job: FALLBACK_SOURCE, step: command, cause, filter: null } : [],
  );
  return [...ofJobs, ...ofFallback, ...plan.skipped];
}
