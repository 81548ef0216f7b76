// Another pipeline's run on the same base, and the steps of CI for which it can stand.
import type { BaseChecks } from '../ci/base.ts';
import { type CiJob, type CiPlan, commandLabel, isCheck } from '../ci/plan.ts';
import type { BaseTests } from '../machine/bases.ts';
import type { CommandTests } from '../runners/runner.ts';
import type { CommandRun } from './commands.ts';
import { keyOf } from './proof/compare.ts';

export interface EarlierRun extends Pick<BaseTests, 'whole'> {
  checks?: BaseChecks | undefined;
  /** The commands that passed, and those whose failed tests have just failed again. */
  tests: CommandTests[];
}

export function runOf(tests: CommandTests | undefined, seconds: number): CommandRun {
  const ending = { exitCode: tests?.exitCode ?? 0, timedOut: false, exceeded: undefined };
  return { ...ending, log: '', seconds, blockedHosts: [], ...(tests && { tests }) };
}

/** For each job, the runs of its last steps. The last step that did not pass runs again, with all those before it. */
export function earlierRunsOf(plan: CiPlan, earlier?: EarlierRun | null): Map<CiJob, (CommandRun | undefined)[]> {
  const commands = new Map(earlier?.tests.map((command) => [keyOf(command), command]));
  return new Map(
    plan.jobs.map((job, position) => {
      const runs = job.steps.map((step, index) => {
        const verdict = earlier?.checks?.jobs[position]?.[index];
        if (!verdict || verdict.cause) return undefined;
        if (!isCheck(step)) return runOf(undefined, verdict.seconds);
        const key = keyOf({ command: commandLabel(step.run), source: job.name });
        const tests = commands.get(key);
        // Steps of the same name have their tests together, and only the first gets them.
        if (tests) commands.set(key, { ...tests, exitCode: 0, tests: [] });
        return tests && runOf(tests, verdict.seconds);
      });
      return [job, runs.fill(undefined, 0, runs.lastIndexOf(undefined) + 1)];
    }),
  );
}
