// What a project's CI checks on a pull request, in a form that the sandbox can run.
import { z } from 'zod';

export const WORKFLOW = /^\.github\/workflows\/[^/]+\.ya?ml$/;

const Variables = z.record(z.string(), z.string());

/**
 * `run`, `directory` and the values of `env` can hold `${{ env.NAME }}` and `${{ steps.ID.outputs.NAME }}`, for values
 * that exist only once the job runs. No other expression is left in them.
 */
export const CiStep = z.object({
  /** A `setup` step prepares the job and checks nothing. */
  kind: z.enum(['setup', 'check', 'test']),
  run: z.string(),
  /** The command line that runs it, with `{0}` for its file. Null for GitHub's default, `bash -e {0}`. */
  shell: z.string().nullable(),
  directory: z.string(),
  env: Variables,
  /** The name under which later steps read this step's outputs. */
  id: z.string().nullable(),
  /** True if CI goes on after this step fails. Only a `setup` step is kept then. */
  optional: z.boolean(),
  /** The commands that `run` leads to through package scripts, Makefiles and the project's shell scripts. */
  commands: z.array(z.string()),
  /** For a check that fails on the base, how many complaints it has there. It fails a change only if it has more. */
  complaints: z.number().optional(),
});
export type CiStep = z.infer<typeof CiStep>;

/** Whether a step checks or tests, and can fail its job. */
export function isCheck({ kind, optional }: CiStep): boolean {
  return kind !== 'setup' && !optional;
}

export function isTest({ kind, optional }: CiStep): boolean {
  return kind === 'test' && !optional;
}

export function runsTests({ steps }: CiJob): boolean {
  return steps.some(({ kind }) => kind === 'test');
}

/** The job that most likely has the project's main tests. */
export function mainTestJob(jobs: readonly CiJob[]): CiJob | undefined {
  const score = ({ name, filter }: CiJob): number => Number(/\btests?$/.test(name)) + Number(!filter);
  return jobs.filter(({ steps }) => steps.some(isTest)).toSorted((a, b) => score(b) - score(a))[0];
}

const LABEL_LENGTH = 120;

/** A step's script on one line, as its name. */
export function commandLabel(run: string): string {
  const lines = run
    .replace(/ --all-files --config "\$RUNNER_TEMP\S+$/, '')
    .replace(/\\\r?\n/g, ' ')
    .split('\n');
  const [first = '', ...rest] = lines
    .map((line) => line.trim().replace(/\s+/g, ' '))
    .filter((line) => /^[^#]/.test(line));
  return rest.length > 0 || first.length > LABEL_LENGTH ? `${first.slice(0, LABEL_LENGTH)} …` : first;
}

/** A toolchain that a well-known set-up action installs. */
export const CiToolchain = z.object({
  /** The name of its main program. */
  program: z.string(),
  /** Null if the step names no version, or one that Baton cannot know. */
  version: z.string().nullable(),
  /** The step that installs it, with its expressions filled in. */
  uses: z.string(),
  with: Variables,
});
export type CiToolchain = z.infer<typeof CiToolchain>;

export const CiService = z.object({
  image: z.string(),
  ports: z.array(z.coerce.string()).default([]),
  env: z.record(z.string(), z.coerce.string()).default({}),
  options: z.string().optional(),
});

/** A workflow's `paths`, or with `ignore` its `paths-ignore`. */
export const PathFilter = z.object({ patterns: z.array(z.string()), ignore: z.boolean() });
export type PathFilter = z.infer<typeof PathFilter>;

export const CiJob = z.object({
  /** The workflow's file and the job, such as `test.yml: lint`. */
  name: z.string(),
  /** The values of the matrix for this leg, for people to read. Empty if the job has no matrix. */
  leg: z.string(),
  filter: PathFilter.nullable(),
  steps: z.array(CiStep),
  toolchains: z.array(CiToolchain),
  /** What the job installs with apt. The sandbox cannot do that, so the runner must have these. */
  packages: z.array(z.string()),
  services: z.record(z.string(), CiService),
});
export type CiJob = z.infer<typeof CiJob>;

/** A workflow, job or step of CI that Baton does not run. */
export const SkippedCheck = z.object({
  job: z.string(),
  /** The step's command or action. Null if the whole job or workflow is meant. */
  step: z.string().nullable(),
  /** A whole sentence. */
  cause: z.string(),
  filter: PathFilter.nullable(),
});
export type SkippedCheck = z.infer<typeof SkippedCheck>;

export const CiPlan = z.object({ jobs: z.array(CiJob), skipped: z.array(SkippedCheck) });
export type CiPlan = z.infer<typeof CiPlan>;
