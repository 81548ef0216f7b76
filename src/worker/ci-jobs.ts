// Runs jobs of the project's CI in the sandbox. Jobs that begin with the same set-up share a workspace.

import { join } from 'node:path';
import { complaintsIn, gaveUp } from '../ci/complaints.ts';
import { formatScript } from '../ci/formatters.ts';
import { type CiJob, type CiStep, commandLabel, isTest } from '../ci/plan.ts';
import { isInstall, isLinter } from '../ci/purpose.ts';
import { beginCommand, startsServer, stepCommand } from '../ci/runner-script.ts';
import type { Config } from '../config/schema.ts';
import { isDependencyDirectory } from '../ecosystems/manifests.ts';
import { pinsOfJob } from '../ecosystems/pins.ts';
import type { GateResult } from '../formats/results.ts';
import { modifiedPaths, untrackedPaths } from '../git/workspace.ts';
import { removeDirectory } from '../host/directories.ts';
import type { FileChange } from '../util/file-change.ts';
import { count, duration } from '../util/text.ts';
import { type CommandRun, type ExecuteOptions, resultOfRun, Script } from './commands.ts';
import type { Contents, PreparedWorkspace, WorkspaceFactory } from './workspace-factory.ts';

/** A step that takes this long is logged, so that a long run shows its progress. */
const SLOW_SECONDS = 20;

export interface JobsRequest {
  workspaces: WorkspaceFactory;
  contents: Contents;
  /** The home directory that all jobs use, so that they share their downloads. */
  home: string;
  /** Holds the time limit, and records each step that is not optional. */
  script: Script;
  /**
   * Set for the run on the base, where a failed set-up step does not end the job. `maxMs` is a step's time limit, and
   * `known` has the runs of the steps that need not run again.
   */
  trial?: { maxMs(step: CiStep): number; known: ReadonlyMap<CiJob, (CommandRun | undefined)[]> };
  /** The changed files, which are formatted if a check of their format fails. */
  toFormat?: readonly string[];
  /** Gets the workspace of the last job, if every job passed and that one edited no tracked file. */
  afterPass?: ((prepared: PreparedWorkspace, job: CiJob) => Promise<void>) | undefined;
}

/** A workspace in which a job's set-up steps have run. */
interface Place {
  prepared: PreparedWorkspace;
  /** The runs of the set-up's steps. */
  setup: CommandRun[];
  untracked: Set<string>;
  modified: Set<string>;
  /** The tracked files that checks have edited. */
  rewritten: string[];
}

/** A job's initial set-up steps, whose result another job can reuse. */
export function leadingSetup({ steps }: CiJob): CiStep[] {
  const end = steps.findIndex((step) => step.kind !== 'setup' || startsServer(step));
  return end < 0 ? steps : steps.slice(0, end);
}

/** Groups jobs that have the same set-up and toolchains. The groups, and the jobs in each, keep their order. */
export function groupBySetup(jobs: readonly CiJob[]): CiJob[][] {
  const groups = new Map<string, CiJob[]>();
  for (const job of jobs) {
    const key = JSON.stringify([leadingSetup(job), pinsOfJob(job).map(({ program, version }) => [program, version])]);
    groups.set(key, [...(groups.get(key) ?? []), job]);
  }
  return [...groups.values()];
}

export function resultOfStep({ name }: CiJob, { kind, run: script }: CiStep, run: CommandRun): GateResult {
  return resultOfRun({ phase: kind === 'setup' ? 'setup' : 'gate', command: commandLabel(script), source: name }, run);
}

/** Whether a step's run fails its job. */
function fails({ optional, complaints }: CiStep, { exitCode, log }: CommandRun): boolean {
  return exitCode !== 0 && (complaints ? gaveUp(log) || complaintsIn(log).length > complaints : !optional);
}

/** Whether an untracked path holds dependencies, or what a compiler can use again. */
export function isCache(path: string): boolean {
  return isDependencyDirectory(path) || /(^|\/)target$/.test(path);
}

export function usesOwnSetup({ setup, setup_detected }: Config, job: CiJob): boolean {
  return setup.length === 0 || Boolean(setup_detected && job.steps.some(isInstall));
}

/**
 * Opens a workspace for a job. A configured `setup` runs before every job, and null is returned if it fails. A
 * detected one runs before a job that installs nothing, since CI may install with an action.
 */
export async function openForJob(
  { workspaces, contents, home, script }: JobsRequest,
  job: CiJob,
): Promise<PreparedWorkspace | null> {
  const { config } = workspaces.settings;
  if (usesOwnSetup(config, job)) return workspaces.openInHome(home, contents, script.signal);
  const setup = new Script(script.remainingMs / 60_000, script.signal);
  const prepared = await workspaces.openInstalled(contents, setup);
  if (config.setup_detected || setup.result.passed) return prepared;
  script.adopt(setup.result);
  await prepared[Symbol.asyncDispose]();
  return null;
}

export class JobRunner {
  /** For each job, the runs of its steps. Those that did not run are missing. */
  readonly runs = new Map<CiJob, (CommandRun | undefined)[]>();
  /** What checks and formatters did to tracked files. */
  readonly edits: FileChange[] = [];
  readonly setupEdits = new Set<string>();
  readonly leftovers = new Set<string>();
  /** The steps that passed on the base only once, as `createdb` does. */
  readonly oneOffs = new Set<CiStep>();
  /** True once files were formatted. Only other formatters still run then, as the rest has to run on the new files. */
  hasFormatted = false;
  readonly #request: JobsRequest;
  #lastJob: CiJob | undefined;

  constructor(request: JobsRequest) {
    this.#request = request;
  }

  async run(jobs: readonly CiJob[]): Promise<void> {
    const groups = groupBySetup(jobs);
    this.#lastJob = groups.at(-1)?.at(-1);
    for (const group of groups) {
      let rest = this.hasFormatted ? group.filter((job) => this.#mayFormat(job)) : group;
      while (rest.length > 0 && !this.#isOver()) rest = await this.#runInOnePlace(rest);
    }
  }

  #mayFormat({ steps }: CiJob): boolean {
    const { toFormat = [] } = this.#request;
    return steps.some((step) => formatScript(step, toFormat, toFormat.join('\n')));
  }

  #isOver(): boolean {
    const { script, trial } = this.#request;
    return script.remainingMs <= 0 || (!trial && script.wasStopped);
  }

  /** Runs jobs until one leaves the workspace unfit for the next, and returns the jobs that are left. */
  async #runInOnePlace(group: CiJob[]): Promise<CiJob[]> {
    const { workspaces, contents, trial, script, afterPass } = this.#request;
    const [first, ...rest] = group;
    if (!first) return [];
    await using prepared = await openForJob(this.#request, first);
    const place = prepared && (await this.#setUp(prepared, first, group));
    if (!place) return [];
    let job: CiJob | undefined = first;
    while (job) {
      await this.#runJob(place, job);
      if (trial)
        for (const path of await untrackedPaths(place.prepared.workspace, 'not ignored')) this.leftovers.add(path);
      const hasLaterSetup = job.steps.slice(place.setup.length).some(({ kind }) => kind === 'setup');
      if (job === this.#lastJob && !hasLaterSetup && place.rewritten.length === 0 && script.result.passed)
        await afterPass?.({ ...place.prepared, installed: [...place.untracked] }, job);
      job = hasLaterSetup || place.rewritten.length > 0 || this.#isOver() ? undefined : rest.shift();
      if (job) await this.#tidy(place);
    }
    this.edits.push(...(await workspaces.editsOf(place.prepared, contents.tree, place.rewritten)));
    return rest;
  }

  /** Runs a job's set-up steps. Returns null if they failed, so that the checks cannot run. */
  async #setUp(prepared: PreparedWorkspace, job: CiJob, group: CiJob[]): Promise<Place | null> {
    const { workspace } = prepared;
    const checkedOut = new Set(await modifiedPaths(workspace));
    await this.#execute(prepared, job, 'setup', beginCommand(group));
    const setup: CommandRun[] = [];
    for (const step of leadingSetup(job)) {
      const run = await this.#runStep(prepared, job, step);
      setup.push(run);
      if (!this.#endsJob(step, run)) continue;
      for (const other of group) this.runs.set(other, setup);
      return null;
    }
    const [untracked, modified] = await Promise.all([untrackedPaths(workspace), modifiedPaths(workspace)]);
    for (const path of modified) if (!checkedOut.has(path)) this.setupEdits.add(path);
    return { prepared, setup, untracked: new Set(untracked), modified: new Set(modified), rewritten: [] };
  }

  #endsJob({ kind, optional }: CiStep, { exitCode }: CommandRun): boolean {
    return exitCode === null || (exitCode !== 0 && kind === 'setup' && !optional && !this.#request.trial);
  }

  async #runJob(place: Place, job: CiJob): Promise<void> {
    const runs: (CommandRun | undefined)[] = [...place.setup];
    this.runs.set(job, runs);
    for (const step of job.steps.slice(runs.length)) {
      if (this.#isOver() || (this.hasFormatted && step.kind === 'test')) return;
      const known = this.#request.trial?.known.get(job)?.[runs.length];
      const run = known ?? (await this.#runStep(place.prepared, job, step));
      runs.push(run);
      const edited = await this.#newlyModified(place);
      if (step.kind === 'setup') for (const path of edited) this.setupEdits.add(path);
      else if (!step.optional) place.rewritten.push(...edited);
      if (this.#endsJob(step, run)) return;
      if (fails(step, run)) await this.#format(place, job, step, run);
    }
  }

  /** CI has new services for each run, but Baton's job keeps one set. A step that fills them may then work only once. */
  #mayFillService({ steps }: CiJob, step: CiStep): boolean {
    const hasServices = this.#request.workspaces.settings.config.sandbox.ports.length > 0;
    const leadsToTests = steps.slice(steps.indexOf(step)).some(isTest);
    return (
      hasServices && leadsToTests && step.kind === 'check' && !step.commands.some((command) => isLinter([command]))
    );
  }

  async #format(place: Place, job: CiJob, step: CiStep, { log }: CommandRun): Promise<void> {
    const { toFormat = [] } = this.#request;
    const run = formatScript(step, toFormat, log);
    const isChanged = (path: string): boolean => toFormat.includes(path);
    if (run) {
      await this.#execute(place.prepared, job, 'gate', stepCommand({ ...step, run, shell: null }, []));
      place.rewritten.push(...(await this.#newlyModified(place)).filter(isChanged));
    }
    // The check itself may have formatted them, as pre-commit's hooks do.
    this.hasFormatted ||= place.rewritten.some(isChanged);
  }

  async #newlyModified({ prepared, modified }: Place): Promise<string[]> {
    const paths = (await modifiedPaths(prepared.workspace)).filter((path) => !modified.has(path));
    for (const path of paths) modified.add(path);
    return paths;
  }

  async #runStep(prepared: PreparedWorkspace, job: CiJob, step: CiStep): Promise<CommandRun> {
    const { workspaces, script, trial } = this.#request;
    const phase = step.kind === 'setup' ? 'setup' : 'gate';
    const argv = stepCommand(step, job.steps.slice(0, job.steps.indexOf(step)));
    const name = { command: commandLabel(step.run), source: job.name };
    const watch = phase === 'gate' && !step.optional ? { ...workspaces.watchOf(prepared), ...name } : undefined;
    const run = await this.#execute(prepared, job, phase, argv, { maxMs: trial?.maxMs(step), watch });
    if (run.seconds >= SLOW_SECONDS) {
      const ending = run.exitCode === 0 ? 'passed' : run.exitCode === null ? 'was stopped' : 'failed';
      workspaces.settings.log.info(`${job.name}: ${name.command} ${ending} after ${duration(run.seconds)}.`);
    }
    if (trial) {
      const isRepeated = run.exitCode === 0 && this.#mayFillService(job, step);
      if (isRepeated && (await this.#execute(prepared, job, phase, argv, { maxMs: trial.maxMs(step) })).exitCode)
        this.oneOffs.add(step);
    } else if (!step.optional || run.exitCode === null) {
      // An optional step that Baton had to stop keeps the later ones from running, which must not look like a pass.
      script.adopt(resultOfStep(job, step, run), run.tests);
    } else if (fails(step, run)) {
      const note = `On the base, this check has ${count(step.complaints ?? 0, 'complaint')}. Fix those that the change adds.`;
      script.adopt(resultOfStep(job, step, { ...run, log: `${run.log}\n${note}\n` }));
    }
    return run;
  }

  async #execute(
    prepared: PreparedWorkspace,
    job: CiJob,
    phase: 'setup' | 'gate',
    argv: string[],
    options?: ExecuteOptions,
  ): Promise<CommandRun> {
    const { workspaces, script, trial } = this.#request;
    await using session = await workspaces.session(prepared, phase, pinsOfJob(job));
    if (phase === 'gate' && !trial) await script.recordToolchains(session);
    return await script.execute(session, argv, options);
  }

  /** Removes what a job built, since a job that CI runs alone must not depend on it. Compilers' caches stay. */
  async #tidy({ prepared: { workspace, directory }, untracked }: Place): Promise<void> {
    const isKept = (path: string): boolean => untracked.has(path) || isCache(path);
    for (const path of await untrackedPaths(workspace)) if (!isKept(path)) await removeDirectory(join(directory, path));
  }
}
