// The gate as one task runs it: the checks of CI that count on the base, or else the commands of the config.
import { type BaseChecks, comparedChecks, countedJobs, FALLBACK_SOURCE, leftOutChecks } from '../ci/base.ts';
import { isStartedBy } from '../ci/filters.ts';
import { languageOfFile, uncoveredPaths } from '../ci/languages.ts';
import { type CiJob, type CiStep, commandLabel, isCheck, isTest, mainTestJob, type SkippedCheck } from '../ci/plan.ts';
import { checkScript, installCommand } from '../ci/runner-script.ts';
import { joinResults } from '../formats/gate.ts';
import type { GateResult, NamedCheck } from '../formats/results.ts';
import { changesBetween } from '../git/objects.ts';
import { restoreTracked, untrackedPaths } from '../git/workspace.ts';
import type { CommandTests } from '../runners/runner.ts';
import type { FileChange } from '../util/file-change.ts';
import { groupBySetup, JobRunner, leadingSetup } from './ci-jobs.ts';
import { checksLacking, stepsOfCommands } from './command-steps.ts';
import { Script } from './commands.ts';
import { discard, type Handover, TestSession } from './test-session.ts';
import type { Contents, PreparedWorkspace, WorkspaceFactory } from './workspace-factory.ts';

const MAX_NAMED = 100;

export interface GateRun {
  result: GateResult;
  /** Each command's tests. They stay in the worker, since there may be very many. */
  tests: CommandTests[];
  /** What the checks, or a formatter, did to tracked files. */
  edits: FileChange[];
  /** False if the tests were skipped because files had been formatted. */
  isComplete: boolean;
}

interface RunOptions {
  /** The commands that the config's rules add. */
  added?: readonly string[];
  /** Whether a changed file that fails a check of its format is formatted. */
  mayFormat?: boolean;
}

interface Work {
  jobs: CiJob[];
  commands: string[];
  toFormat: string[];
  afterPass?(prepared: PreparedWorkspace, job?: CiJob): Promise<void>;
}

/** A command of the gate. `command` and `source` name it in results, and `run` is its whole script. */
export interface GateCommand {
  command: string;
  source?: string;
  run: string;
  directory: string;
}

export class Gate {
  readonly workspaces: WorkspaceFactory;
  /** Which of CI's checks count on the base. Null unless the gate comes from CI. */
  readonly base: BaseChecks | null;
  readonly #jobs: CiJob[];
  readonly #commands: string[];
  /** What the latest run left. A session on the same tree goes on there, so that it installs and compiles nothing anew. */
  #handover: Handover | undefined;

  constructor(workspaces: WorkspaceFactory, base: BaseChecks | null) {
    const { ci, gate } = workspaces.settings.config;
    this.workspaces = workspaces;
    this.base = base;
    this.#jobs = ci && base ? countedJobs(ci, base) : [];
    this.#commands = base ? base.fallback.flatMap(({ command, cause }) => (cause ? [] : command)) : (gate ?? []);
  }

  get hasTests(): boolean {
    return this.#commands.length > 0 || this.#jobs.some(({ steps }) => steps.some(isTest));
  }

  /** Runs every check on exactly this tree, and goes on after one has failed. */
  async run(contents: Contents, signal: AbortSignal, { added = [], mayFormat }: RunOptions = {}): Promise<GateRun> {
    const changes = await changesBetween(this.workspaces.settings.repo, contents.base, contents.tree);
    const paths = changes.map(({ path }) => path);
    const written = changes.flatMap(({ path, after }) => (after ? path : []));
    const jobs = this.#jobs.filter(({ filter }) => isStartedBy(filter, paths));
    const commands = [...this.#commands, ...added];
    const handover: Handover = { contents, used: [] };
    const afterPass = async (own: PreparedWorkspace, job: CiJob | null = null): Promise<void> => {
      const prepared = await this.workspaces.takeOver(own);
      if (prepared) handover.used.push({ prepared, job });
    };
    const run = await this.#run(contents, signal, { jobs, commands, toFormat: mayFormat ? written : [], afterPass });
    await discard(this.#swapHandover(handover));
    return { ...run, result: { ...run.result, ...(await this.#gapsOf(contents, paths, jobs, commands)) } };
  }

  #swapHandover(next: Handover | undefined): Handover | undefined {
    const last = this.#handover;
    this.#handover = next;
    return last;
  }

  /** Every command that can fail the gate. `added` are the commands of the config's rules. */
  commands(added: readonly string[]): GateCommand[] {
    const ofJobs = this.#jobs.flatMap(({ name, steps }) =>
      steps.filter(isCheck).map(({ run, directory }) => ({ command: commandLabel(run), source: name, run, directory })),
    );
    return [...ofJobs, ...[...this.#commands, ...added].map((run) => ({ command: run, run, directory: '.' }))];
  }

  /** Runs these commands and those before them, which may build what they need. */
  runOnly(contents: Contents, wanted: readonly GateCommand[], signal: AbortSignal): Promise<GateRun> {
    const isWanted = (source: string | undefined, run: string): boolean =>
      wanted.some((each) => each.source === source && each.run === run);
    const jobs = this.#jobs.flatMap((job) => {
      const steps = job.steps.slice(0, job.steps.findLastIndex(({ run }) => isWanted(job.name, run)) + 1);
      return steps.length > 0 ? { ...job, steps } : [];
    });
    const all = [...new Set([...this.#commands, ...wanted.flatMap(({ source, run }) => (source ? [] : run))])];
    const commands = all.slice(0, all.findLastIndex((run) => isWanted(undefined, run)) + 1);
    return this.#run(contents, signal, { jobs, commands, toFormat: [] });
  }

  /**
   * A session for runs of chosen tests. `added` are the commands of the config's rules. If the latest run passed on the
   * tree `gated`, the session takes over its workspaces.
   */
  testSession(added: readonly string[] = [], gated?: string): TestSession {
    const handover = gated && gated === this.#handover?.contents.tree ? this.#swapHandover(undefined) : undefined;
    return new TestSession(this.workspaces, this.#jobs, [...this.#commands, ...added], handover);
  }

  async #run(contents: Contents, signal: AbortSignal, { jobs, commands, toFormat, afterPass }: Work): Promise<GateRun> {
    const { workspaces } = this;
    const run: GateRun = { result: joinResults([]), tests: [], edits: [], isComplete: true };
    if (jobs.length > 0) {
      await using directories = await workspaces.homeFor(contents, signal);
      const script = new Script(workspaces.settings.config.limits.gate_minutes, signal);
      const runner = new JobRunner({ workspaces, contents, home: directories.home, script, toFormat, afterPass });
      await runner.run(jobs);
      Object.assign(run, {
        result: script.result,
        tests: script.tests,
        edits: runner.edits,
        isComplete: !runner.hasFormatted,
      });
      if (runner.hasFormatted || script.wasStopped) return run;
    }
    const own = await workspaces.gate(contents, signal, undefined, {
      commands,
      keepGoing: true,
      edits: run.edits,
      tests: run.tests,
      afterPass,
    });
    return { ...run, result: jobs.length > 0 ? joinResults([run.result, own]) : own };
  }

  /** What the gate does not verify: CI's checks that do not have to pass, and changed code that no check covers. */
  async #gapsOf(
    { base }: Contents,
    paths: string[],
    jobs: CiJob[],
    commands: string[],
  ): Promise<Pick<GateResult, 'left_out' | 'compared' | 'uncovered' | 'lost_tests'>> {
    const { repo, config } = this.workspaces.settings;
    if (!config.ci && !paths.some(languageOfFile)) return {};
    const own = await stepsOfCommands(repo, base, commands);
    const checks = [...jobs.flatMap(({ steps }) => steps.filter(isCheck)), ...own];
    const named = (all: SkippedCheck[]): NamedCheck[] =>
      all
        .filter(({ filter }) => isStartedBy(filter, paths))
        .slice(0, MAX_NAMED)
        .map(({ job, step, cause }) => ({ source: job, command: step && commandLabel(step), cause }));
    const leftOut = named(this.#leftOut(own));
    const compared = named(config.ci && this.base ? comparedChecks(config.ci, this.base) : []);
    const uncovered = uncoveredPaths(paths, checks);
    return {
      ...(leftOut.length > 0 && { left_out: leftOut }),
      ...(compared.length > 0 && { compared }),
      ...(uncovered.length > 0
        ? { uncovered: uncovered.slice(0, MAX_NAMED) }
        : this.#untested(paths, checks, own.filter(isTest))),
    };
  }

  /** The changed code of main tests that are left out. A smaller suite does not replace them, but a detected one does. */
  #untested(paths: string[], checks: CiStep[], detected: CiStep[]): Pick<GateResult, 'uncovered' | 'lost_tests'> {
    const { ci } = this.workspaces.settings.config;
    const main = this.base && ci && mainTestJob(ci.jobs);
    const suite = main && isStartedBy(main.filter, paths) && main.steps.find(isTest);
    if (!suite || checks.some(({ run, directory }) => run === suite.run && directory === suite.directory)) return {};
    const outside = uncoveredPaths(paths, [suite]);
    const untested = uncoveredPaths(paths, detected).filter((path) => !outside.includes(path));
    return untested.length > 0 ? { uncovered: untested.slice(0, MAX_NAMED), lost_tests: commandLabel(suite.run) } : {};
  }

  #leftOut(own: CiStep[]): SkippedCheck[] {
    const { ci } = this.workspaces.settings.config;
    if (!ci) return [];
    if (!this.base) return checksLacking(ci, own);
    return leftOutChecks(ci, this.base).filter(({ step }) => !own.some(({ run }) => run === step));
  }

  /** The checks, each on one line. */
  get names(): string[] {
    if (!this.base) return this.#commands;
    const runs = this.#jobs.flatMap(({ steps }) => steps.filter(isCheck).map(({ run }) => commandLabel(run)));
    return [...new Set([...runs, ...this.#commands])];
  }

  /** A script with which an agent runs the checks. Null unless the gate comes from CI. */
  async script(): Promise<string | null> {
    if (!this.base) return null;
    const steps = await stepsOfCommands(this.workspaces.settings.repo, this.base.commit, this.#commands);
    const none = { leg: '', filter: null, toolchains: [], packages: [], services: {} };
    const jobs = [...this.#jobs, ...(steps.length > 0 ? [{ ...none, name: FALLBACK_SOURCE, steps }] : [])];
    return checkScript(jobs, [...this.base.setup_edits, ...Object.keys(this.base.rewrites)]);
  }

  /** Installs what the checks need into an agent's workspace. A failure is left for the agent to find. */
  async equip(prepared: PreparedWorkspace, signal: AbortSignal): Promise<PreparedWorkspace> {
    if (!this.base) return prepared;
    const { config } = this.workspaces.settings;
    const script = new Script(config.limits.gate_minutes, signal);
    await using session = await this.workspaces.session(prepared, 'setup');
    // The test jobs come last, so their set-up wins where two set-ups conflict.
    for (const job of groupBySetup(this.#jobs).flatMap((group) => group.slice(0, 1))) {
      const steps = leadingSetup(job).filter(({ run }) => !config.setup.includes(run));
      if (steps.length > 0 && script.remainingMs > 0) await script.execute(session, installCommand(job, steps));
    }
    await restoreTracked(prepared.workspace);
    return { ...prepared, installed: [...(await untrackedPaths(prepared.workspace)), ...this.base.leftovers] };
  }
}
