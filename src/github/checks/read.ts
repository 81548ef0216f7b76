// The repository's own checks of a commit, from the three places where GitHub keeps them.

import { z } from 'zod';
import { type CheckState, OptionalPermission } from '../../machine/observation.ts';
import { BatonError } from '../../util/failure.ts';
import type { GitHub } from '../client.ts';
import { listStatuses, Text } from '../resources.ts';

export interface Check {
  kind: 'workflow' | 'check-run' | 'status';
  /** GitHub's id of the workflow run or the check run; 0 for a status. */
  id: number;
  name: string;
  state: CheckState;
  /** The check's own summary or description. */
  summary: string;
}

export interface Checks {
  checks: Check[];
  missing: OptionalPermission[];
}

const FAILED = ['failure', 'error', 'timed_out', 'startup_failure'];
const BATON_STATUS = /^pipeline\/(gate|review)$/;

const WorkflowRun = z.object({
  id: z.int(),
  name: Text,
  path: z.string(),
  event: z.string(),
  conclusion: Text,
  check_suite_id: z.int().optional(),
});
type WorkflowRun = z.infer<typeof WorkflowRun>;

const CheckRun = z.object({
  id: z.int(),
  name: z.string(),
  conclusion: Text,
  check_suite: z.object({ id: z.int() }).nullish(),
  output: z.object({ title: Text, summary: Text }).nullish(),
});
type CheckRun = z.infer<typeof CheckRun>;

export function hasFailed(conclusion: string): boolean {
  return FAILED.includes(conclusion);
}

/** `path` is the file of a workflow run, and `env` that of Baton's job. */
export function isOwnWorkflow(path: string, env: NodeJS.ProcessEnv): boolean {
  return env.GITHUB_WORKFLOW_REF?.includes(`/${path.split('@')[0]}@`) ?? false;
}

/** Null if the token lacks the permission. */
export function ifPermitted<T>(reading: Promise<T>): Promise<T | null> {
  return reading.catch((error) => {
    if (error instanceof BatonError) return null;
    throw error;
  });
}

function stateOf(conclusion: string): CheckState {
  if (hasFailed(conclusion)) return 'failed';
  return conclusion === '' || conclusion === 'pending' ? 'running' : 'ended';
}

function workflowState({ conclusion, event }: WorkflowRun): CheckState {
  if (conclusion === 'action_required') return 'held';
  return conclusion === 'skipped' && event === 'pull_request' ? 'skipped' : stateOf(conclusion);
}

/** A workflow can run twice for one commit, as for a draft and again when it is ready. The newer run counts. */
function fromWorkflows(runs: WorkflowRun[], env: NodeJS.ProcessEnv): Check[] {
  const oldestFirst = runs.filter(({ path }) => !isOwnWorkflow(path, env)).sort((one, other) => one.id - other.id);
  return [...new Map(oldestFirst.map((run) => [`${run.event} ${run.path}`, run])).values()].map((run) => ({
    kind: 'workflow',
    id: run.id,
    name: run.name || run.path,
    state: workflowState(run),
    summary: `The workflow is ${run.path}.`,
  }));
}

/**
 * Each job of a workflow is also a check run, and is left out here. If the workflows cannot be read, Baton's own job is
 * recognised by its name.
 */
function fromCheckRuns(checkRuns: CheckRun[], runs: WorkflowRun[] | null, env: NodeJS.ProcessEnv): Check[] {
  const isJob = ({ name, check_suite: suite }: CheckRun): boolean =>
    runs
      ? runs.some((run) => run.check_suite_id === suite?.id)
      : name.split(' / ').some((part) => part === 'baton' || part === env.GITHUB_JOB);
  return checkRuns
    .filter((checkRun) => !isJob(checkRun))
    .map(({ id, name, conclusion, output }) => ({
      kind: 'check-run',
      id,
      name,
      state: stateOf(conclusion),
      summary: [output?.title, output?.summary].filter(Boolean).join('\n\n'),
    }));
}

export async function readChecks(github: GitHub, commit: string): Promise<Checks> {
  const [runs, checkRuns, statuses] = await Promise.all([
    ifPermitted(github.list('GET /actions/runs', { head_sha: commit }, z.array(WorkflowRun))),
    ifPermitted(github.list('GET /commits/{ref}/check-runs', { ref: commit }, z.array(CheckRun))),
    ifPermitted(listStatuses(github, commit)),
  ]);
  const fromStatuses = (statuses ?? [])
    .filter(({ context }) => !BATON_STATUS.test(context))
    .map(
      ({ context, state, description }): Check => ({
        kind: 'status',
        id: 0,
        name: context,
        state: stateOf(state),
        summary: description,
      }),
    );
  const read = { actions: runs, checks: checkRuns };
  return {
    checks: [
      ...fromWorkflows(runs ?? [], github.env),
      ...fromCheckRuns(checkRuns ?? [], runs, github.env),
      ...fromStatuses,
    ],
    missing: OptionalPermission.options.filter((permission) => read[permission] === null),
  };
}
