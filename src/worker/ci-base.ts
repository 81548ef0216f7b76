// Runs the project's CI on the base commit, to learn which of its checks can pass in the sandbox.

import { type BaseChecks, countedJobs, FALLBACK_SOURCE, judgeJob, type Observation } from '../ci/base.ts';
import { complaintsIn, errorLineIn, gaveUp } from '../ci/complaints.ts';
import { covers, folderOf, languagesOf } from '../ci/languages.ts';
import { type CiJob, type CiPlan, type CiStep, isTest, mainTestJob } from '../ci/plan.ts';
import { isInstall, purposeOf } from '../ci/purpose.ts';
import { commandsOf } from '../ci/shell.ts';
import { notFoundIn } from '../ecosystems/diagnose.ts';
import { joinResults } from '../formats/gate.ts';
import type { GateResult } from '../formats/results.ts';
import type { CommandTests } from '../runners/runner.ts';
import type { FileChange } from '../util/file-change.ts';
import { LIMITS } from '../util/limits.ts';
import { codeSpan, duration, tail } from '../util/text.ts';
import { JobRunner, resultOfStep } from './ci-jobs.ts';
import { stepsOfCommands } from './command-steps.ts';
import { type CommandRun, resultOfRun, Script } from './commands.ts';
import { type EarlierRun, earlierRunsOf, runOf } from './earlier-run.ts';
import { failsOnlySomeTests, withFailingTests } from './proof/report.ts';
import { causesOf } from './readiness.ts';
import type { Contents, WorkspaceFactory } from './workspace-factory.ts';

/** The shares of `limits.gate_minutes` that checks may take on the base, leaving room for a slightly slower change. */
const SHARES = { all: 0.8, test: 0.5, other: 0.25 };
const LOG_BYTES = 3000;
const MAX_PATHS = 200;

export interface BaseTrial {
  checks: BaseChecks;
  /** The combined result of the steps that count. */
  result: GateResult;
  /** The tests of every step that ran, whether or not it counts. */
  tests: CommandTests[];
  /** A failed set-up that leaves a language without tests, for want of a host or a program. */
  brokenSetup: GateResult | null;
  /** False if all of it is another pipeline's, or if the time ran out, which later pipelines would inherit. */
  isWorthSharing: boolean;
}

export interface BaseRequest {
  workspaces: WorkspaceFactory;
  plan: CiPlan;
  contents: Contents;
  key: string;
  env: NodeJS.ProcessEnv;
  signal: AbortSignal;
  earlier?: EarlierRun | null;
  /** Takes the tests as passed. The result then serves only to set up an agent's workspace. */
  skipsTests?: boolean;
}

/** The main tests come first, so that they have time, with the checks. Other tests follow, and benchmarks come last. */
function trialPhases(jobs: readonly CiJob[]): CiJob[][] {
  const main = mainTestJob(jobs);
  const phaseOf = ({ name, steps }: CiJob): number =>
    name === main?.name ? 0 : /bench|codspeed|profil|fuzz/i.test(name) ? 2 : Number(steps.some(isTest));
  const ordered = jobs.toSorted((a, b) => Number(b === main) - Number(a === main));
  return [0, 1, 2].map((phase) => ordered.filter((job) => phaseOf(job) === phase));
}

class BaseJudge {
  readonly #request: BaseRequest;
  readonly #runner: JobRunner;

  constructor(request: BaseRequest, runner: JobRunner) {
    this.#request = request;
    this.#runner = runner;
  }

  /** Why a command failed, for people. */
  explain(result: GateResult): string {
    const { workspaces, env } = this.#request;
    const causes = causesOf(result, workspaces.settings.config, env);
    if (result.timed_out) return `It was stopped after ${duration(result.seconds)}, to fit \`limits.gate_minutes\`.`;
    if (causes.some(({ isFatal }) => isFatal)) return causes.map(({ reason }) => reason).join(' ');
    // The log's first line is the command.
    const said = errorLineIn(result.log.trim().split('\n').slice(1).join('\n'));
    const ending = said ? `: ${codeSpan(said.slice(0, 160))}` : '';
    return [`It fails on the base${ending}.`, ...causes.map(({ reason }) => reason)].join(' ');
  }

  /** The steps of a job that ran, each with its result. */
  resultsOf(job: CiJob): { step: CiStep; run: CommandRun; result: GateResult }[] {
    return job.steps.flatMap((step, index) => {
      const run = this.#runner.runs.get(job)?.[index];
      return run ? { step, run, result: resultOfStep(job, step, run) } : [];
    });
  }

  observe(job: CiJob): Observation[] {
    const results = this.resultsOf(job);
    // Later failures often only follow from the first.
    const first = results.find(({ result }) => !result.passed)?.result;
    if (first)
      this.#request.workspaces.settings.log.info(`On the base, in ${job.name}:\n${tail(first.log, LOG_BYTES)}`);
    const { workspaces, env } = this.#request;
    return results.map(({ step, run, result }) => {
      // Such a step counts, and its failed tests are not held against a change.
      const isComparable =
        run.tests !== undefined &&
        failsOnlySomeTests(run.tests) &&
        !causesOf(result, workspaces.settings.config, env).some(({ isFatal }) => isFatal);
      return {
        failure: result.passed || isComparable ? null : this.explain(result),
        wasStopped: run.exitCode === null,
        missingProgram: notFoundIn(run.log.split('\n')),
        complaints: run.log.length < LIMITS.logBytes && !gaveUp(run.log) ? complaintsIn(run.log).length : 0,
        isOneOff: this.#runner.oneOffs.has(step),
        seconds: run.seconds,
      };
    });
  }

  /** Makes a job's first test count although it cannot pass, and returns the failure that is to blame. */
  insistOn(job: CiJob, verdicts: BaseChecks['jobs'][number]): GateResult[] {
    const last = job.steps.findIndex(isTest);
    const ran = this.resultsOf(job).slice(0, last + 1);
    const failed = ran.filter(({ step, result }) => !result.passed && !step.optional);
    const culprit = failed.find(({ step }) => isInstall(step)) ?? failed.at(-1);
    for (const [index, verdict] of verdicts.slice(0, last + 1).entries()) {
      const counts = index === last || job.steps[index] === culprit?.step || !ran[index] || !verdict.cause;
      verdict.use = counts ? 'counts' : 'prepares';
    }
    return culprit ? [culprit.result] : [];
  }

  /** The set-up of a language's only tests, if a host was blocked, or a program is missing and no other test passes. */
  brokenSetup(passing: CiStep[]): GateResult | null {
    const known = new Set(passing.flatMap(languagesOf));
    const untested = this.#request.plan.jobs.filter(({ steps }) =>
      steps.filter(isTest).some((step) => languagesOf(step).some((language) => !known.has(language))),
    );
    const isBroken = ({ passed, blocked_hosts, log }: GateResult): boolean =>
      !passed && (blocked_hosts.length > 0 || (passing.length === 0 && Boolean(notFoundIn(log.split('\n')))));
    const results = untested.flatMap((job) => this.resultsOf(job));
    return results.find(({ step, result }) => isInstall(step) && !step.optional && isBroken(result))?.result ?? null;
  }
}

/** Each detected command is tried in a workspace of its own, so a build is joined to the tests that need it. */
function joinBuilds(commands: readonly string[]): string[] {
  const onlyBuilds = (command: string): boolean =>
    /\bbuild\b/.test(command) && !commandsOf(command).some((words) => purposeOf(words) === 'tests');
  const joined: string[] = [];
  for (const command of commands)
    joined.push(onlyBuilds(joined.at(-1) ?? '') ? `${joined.pop()} && ${command}` : command);
  return joined;
}

/**
 * The detected test commands for code that none of CI's passing tests covers, or that `lost` covers. That is the main
 * suite if it is left out, which a small suite in the same language does not replace.
 */
async function fallbackFor({ workspaces, contents }: BaseRequest, tests: CiStep[], lost?: CiStep): Promise<CiStep[]> {
  const { repo, config } = workspaces.settings;
  const detected = await stepsOfCommands(repo, contents.tree, joinBuilds(config.gate ?? []));
  if (tests.length === 0) return detected;
  return detected.filter((step) =>
    languagesOf(step).some((language) => {
      const isCoveredBy = (test: CiStep): boolean => covers(test, language, folderOf(step));
      return !tests.some(isCoveredBy) || (lost && isCoveredBy(lost));
    }),
  );
}

/** Runs the jobs, apart from the steps for which an earlier pipeline's run stands. */
async function runJobs({
  workspaces,
  contents,
  signal,
  plan,
  earlier,
  skipsTests,
}: BaseRequest): Promise<{ runner: JobRunner; script: Script; hasRun: boolean }> {
  const known = earlierRunsOf(plan, earlier);
  for (const [{ steps }, runs] of skipsTests ? known : [])
    for (const [index, { kind }] of steps.entries()) if (kind === 'test') runs[index] ??= runOf(undefined, 0);
  const checks = [...known].flatMap(([{ steps }, runs]) => runs.filter((_, index) => steps[index]?.kind !== 'setup'));
  const spent = checks.reduce((sum, run) => sum + (run?.seconds ?? 0), 0) / 60;
  const open = plan.jobs.filter((job) => known.get(job)?.includes(undefined));
  const minutes = workspaces.settings.config.limits.gate_minutes;
  const home = open.length > 0 ? await workspaces.homeFor(contents, signal) : null;
  const script = new Script(minutes * SHARES.all - spent, signal);
  const maxMs = ({ kind }: CiStep): number => minutes * 60_000 * (kind === 'test' ? SHARES.test : SHARES.other);
  const runner = new JobRunner({ workspaces, contents, home: home?.home ?? '', script, trial: { maxMs, known } });
  for (const [job, runs] of known) if (!open.includes(job)) runner.runs.set(job, runs);
  for (const phase of trialPhases(plan.jobs)) await runner.run(phase.filter((job) => open.includes(job)));
  if (home) await workspaces.keepHome(contents, home, signal);
  return { runner, script, hasRun: open.length > 0 };
}

export async function tryBase(request: BaseRequest): Promise<BaseTrial> {
  const { workspaces, plan, contents, key, signal, earlier, skipsTests } = request;
  const { runner, script, hasRun } = await runJobs(request);
  const isInTime = script.remainingMs > 0;
  const judge = new BaseJudge(request, runner);
  const jobs = plan.jobs.map((job) => judgeJob(job, judge.observe(job)));
  const tests = countedJobs(plan, { jobs }).flatMap(({ steps }) => steps.filter(isTest));
  const counted = plan.jobs.flatMap((job, position) =>
    judge.resultsOf(job).filter(({ step }, index) => jobs[position]?.[index]?.use === 'counts' && !step.optional),
  );
  // The script has a record only if a configured `setup` failed.
  const results = [{ ...script.result, seconds: 0 }, ...counted.map(({ result }) => result)];

  const edits: FileChange[] = [...runner.edits];
  const reported = [...runner.runs.values()].flat().flatMap((run) => run?.tests ?? []);
  const fallback: BaseChecks['fallback'] = [];
  const main = mainTestJob(plan.jobs);
  const suite = main && judge.resultsOf(main).find(({ step }) => isTest(step));
  // A suite that is too slow would be so again.
  const isLost = suite && !suite.run.timedOut && !counted.some(({ step }) => step === suite.step);
  const detected = await fallbackFor(request, tests, isLost ? suite.step : undefined);
  for (const step of detected) {
    const known = earlier?.tests.find(({ command, source }) => command === step.run && !source);
    if (known) reported.push(known);
    const result =
      known || skipsTests
        ? resultOfRun({ phase: 'gate', command: step.run }, runOf(known, 0))
        : await workspaces.gate(contents, signal, undefined, { commands: [step.run], edits, tests: reported });
    // If CI has tests that pass, a detected command is only a guess, and is left out if it fails.
    const isLeftOut = !result.passed && tests.length > 0;
    fallback.push({ command: step.run, cause: isLeftOut ? judge.explain(result).slice(0, 1000) : null });
    if (isLeftOut) continue;
    results.push({ ...result, commands: result.commands.map((command) => ({ ...command, source: FALLBACK_SOURCE })) });
    if (result.passed) tests.push(step);
  }

  if (main && tests.length + detected.length === 0)
    results.push(...judge.insistOn(main, jobs[plan.jobs.indexOf(main)] ?? []));

  const result = joinResults(results);
  const { rewrites: before = {}, setup_edits = [], leftovers = [] } = earlier?.checks ?? {};
  const rewritten = edits.slice(0, MAX_PATHS).map(({ path, after }) => [path, after?.blob ?? '']);
  const rewrites = { ...before, ...Object.fromEntries(rewritten) };
  return {
    checks: {
      ...{ commit: contents.base, key, passed: result.passed, jobs, fallback, rewrites },
      setup_edits: [...new Set([...setup_edits, ...runner.setupEdits])].slice(0, MAX_PATHS),
      leftovers: [...new Set([...leftovers, ...runner.leftovers])].slice(0, MAX_PATHS),
    },
    result: withFailingTests(result, reported),
    tests: reported,
    brokenSetup: judge.brokenSetup(tests),
    isWorthSharing: isInTime && (hasRun || reported.some(({ isBorrowed }) => !isBorrowed)),
  };
}
