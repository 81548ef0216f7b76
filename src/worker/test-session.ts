// Runs chosen tests many times, on trees that differ a little, in workspaces that are installed once. It runs the gate's
// own commands, so that the tests get their usual build and settings, and the runners' hooks leave out the other tests.
import { join } from 'node:path';
import { inShell } from '../agents/command.ts';
import { type CiJob, type CiStep, commandLabel } from '../ci/plan.ts';
import { isLinter, purposeOf } from '../ci/purpose.ts';
import { beginCommand, stepCommand } from '../ci/runner-script.ts';
import { isDependencyDirectory, isManifest } from '../ecosystems/manifests.ts';
import { pinsOfJob } from '../ecosystems/pins.ts';
import { joinResults } from '../formats/gate.ts';
import type { GateResult } from '../formats/results.ts';
import { changesBetween, readFile } from '../git/objects.ts';
import { switchTree, untrackedPaths } from '../git/workspace.ts';
import { removeDirectory } from '../host/directories.ts';
import type { CommandTests, Selection, TestResult } from '../runners/runner.ts';
import { leadingSetup, openForJob, usesOwnSetup } from './ci-jobs.ts';
import { stepsOfCommands } from './command-steps.ts';
import { resultOfRun, Script } from './commands.ts';
import { setupFor } from './setup.ts';
import type { Contents, PreparedWorkspace, WorkspaceFactory } from './workspace-factory.ts';

const BUILDS = /build|compile|generate|codegen|^(tsc(?!.*--noEmit)|make$|cmake|tsup|tsdown|rollup|webpack|babel)/m;
const ONLY_READS = /lint|fmt|format|clippy|\bvet\b|audit|typecheck|knip/;
/** These install a copy of the project, which a later tree makes stale. */
const INSTALLS_PROJECT = /\binstall\b.*(?<!-e|--editable) ['"]?\.(\[|\/|['"]| |$)|--no-editable|\.(whl|tgz)\b/m;
const BUILDS_ON_INSTALL = /"(prepare|postinstall)"\s*:\s*"[^"]*(build|compile|tsc)/;

export interface TestRun {
  /** The chosen tests that ran, and whatever could not be loaded. A chosen test that is missing did not run. */
  tests: TestResult[];
  /** All that the test commands reported. */
  commands: CommandTests[];
  /** Every command that ran. A test that failed fails it only if no known runner reported that test. */
  result: GateResult;
}

interface RunOptions {
  signal: AbortSignal;
  /** For the build and the tests. The installation has the gate's own limit. */
  timeoutMs?: number;
}

/** A job of CI, or with `job` null the commands of the config. */
interface Suite {
  job: CiJob | null;
  steps: CiStep[];
}

interface Place extends AsyncDisposable {
  prepared: PreparedWorkspace;
  tree: string;
  /** The set-up that has to run again for each tree. */
  rebuild: { step: CiStep; job: CiJob | null }[];
  /** The steps that have prepared this tree. */
  done: Set<CiStep>;
}

function textOf({ run, commands }: CiStep): string {
  return [run, ...commands].join('\n');
}

function runsTests({ commands }: CiStep): boolean {
  return commands.some((command) => purposeOf([command]) === 'tests');
}

/** Whether a later test may need what the step does. */
function mayPrepare(step: CiStep): boolean {
  if (step.kind === 'setup' || BUILDS.test(textOf(step))) return true;
  return !runsTests(step) && !ONLY_READS.test(textOf(step)) && !isLinter(step.commands.slice(-1));
}

function onlyInstalls(step: CiStep): boolean {
  const purposes = step.commands.map((command) => purposeOf([command]));
  const isInstall = purposes.includes('installs') && purposes.every((each) => each === 'installs' || each === 'helps');
  return isInstall && !INSTALLS_PROJECT.test(textOf(step));
}

function labelOf(job: CiJob | null, { run }: CiStep): string {
  return job ? commandLabel(run) : run;
}

export class TestSession implements AsyncDisposable {
  readonly #workspaces: WorkspaceFactory;
  readonly #jobs: readonly CiJob[];
  readonly #commands: readonly string[];
  readonly #places = new Map<Suite, Place>();
  #suites: Suite[] | undefined;

  constructor(workspaces: WorkspaceFactory, jobs: readonly CiJob[], commands: readonly string[]) {
    this.#workspaces = workspaces;
    this.#jobs = jobs;
    this.#commands = commands;
  }

  /** Only one run may be under way at a time. */
  async run(contents: Contents, selection: Selection, { signal, timeoutMs }: RunOptions): Promise<TestRun> {
    const { repo, config } = this.#workspaces.settings;
    this.#suites ??= [
      ...this.#jobs.map((job) => ({ job, steps: job.steps })),
      { job: null, steps: await stepsOfCommands(repo, contents.base, this.#commands) },
    ];
    const { tests = [], files = [] } = selection;
    const [ids, paths] = [new Set(tests.map(({ id }) => id)), new Set(files)];
    const labels = new Set(tests.map(({ command }) => command));
    const isAll = ids.size + paths.size === 0;
    const [missingIds, missingPaths] = [new Set(ids), new Set(paths)];
    const results: GateResult[] = [];
    const commands: CommandTests[] = [];
    let leftMs = timeoutMs ?? config.limits.gate_minutes * 60_000;

    for (const suite of this.#suites) {
      const mayHaveFiles = isAll || missingPaths.size > 0;
      const wanted = suite.steps.filter(
        (step) =>
          (missingIds.size > 0 && labels.has(labelOf(suite.job, step))) ||
          (mayHaveFiles && step.kind === 'test' && !step.optional),
      );
      if (wanted.length === 0) continue;
      const script = await this.#runSuite(suite, wanted, contents, selection, { signal, timeoutMs: leftMs });
      results.push(script.result);
      commands.push(...script.tests);
      for (const { id, file = '' } of script.tests.flatMap((command) => command.tests)) {
        missingIds.delete(id);
        missingPaths.delete(file);
      }
      leftMs = Math.min(leftMs, script.remainingMs);
      if (script.wasStopped) break;
    }
    const isChosen = ({ id, file = '', status }: TestResult): boolean =>
      isAll || ids.has(id) || paths.has(file) || status === 'unloadable';
    return { tests: commands.flatMap((each) => each.tests).filter(isChosen), commands, result: joinResults(results) };
  }

  async #runSuite(
    suite: Suite,
    wanted: CiStep[],
    contents: Contents,
    selection: Selection,
    { signal, timeoutMs }: Required<RunOptions>,
  ): Promise<Script> {
    let place = await this.#switch(suite, contents);
    let script = new Script(timeoutMs / 60_000, signal);
    for (const { step, job } of place?.rebuild ?? []) {
      if (place && !(await this.#prepare(place, job, step, script))) place = undefined;
    }
    if (script.wasStopped) return script;
    // Set-up that failed may only be unable to run twice, so it gets a new workspace.
    if (!place) {
      const setup = new Script(this.#workspaces.settings.config.limits.gate_minutes, signal);
      place = await this.#open(suite, contents, setup);
      if (!place) return setup;
      script = new Script(timeoutMs / 60_000, signal);
    }
    const { job, steps } = suite;
    const end = steps.findLastIndex((step) => wanted.includes(step));
    for (const step of steps.slice(job ? leadingSetup(job).length : 0, end + 1)) {
      if (wanted.includes(step)) {
        const passed = await this.#execute(place, job, step, script, selection);
        if (!passed && !runsTests(step) && BUILDS.test(textOf(step))) break;
      } else if (mayPrepare(step) && !(await this.#prepare(place, job, step, script))) break;
      if (script.wasStopped) break;
    }
    return script;
  }

  /** Runs a step once for each tree. Returns false if the tests would then run on a stale build, or on none. */
  async #prepare(place: Place, job: CiJob | null, step: CiStep, script: Script): Promise<boolean> {
    if (place.done.has(step)) return true;
    const isNeeded = (step.kind === 'setup' && !step.optional) || BUILDS.test(textOf(step));
    const own = new Script(script.remainingMs / 60_000, script.signal);
    const passed = await this.#execute(place, job, step, own);
    if (passed || isNeeded || own.wasStopped) script.adopt(own.result);
    if (!passed && (isNeeded || own.wasStopped)) return false;
    place.done.add(step);
    return true;
  }

  async #execute(place: Place, job: CiJob | null, step: CiStep, script: Script, chosen?: Selection): Promise<boolean> {
    const { prepared } = place;
    const phase = step.kind === 'setup' ? 'setup' : 'gate';
    const command = { phase, command: labelOf(job, step), ...(job && { source: job.name }) } as const;
    const argv = job
      ? stepCommand(step, job.steps.slice(0, job.steps.indexOf(step)))
      : inShell(step.run, { stopOnError: true });
    await using session = await this.#workspaces.session(prepared, phase, job ? pinsOfJob(job) : undefined);
    const watch = chosen && { ...this.#workspaces.watchOf(prepared), selection: chosen };
    const run = await script.execute(session, argv, { watch: watch && { ...watch, ...command } });
    script.adopt(resultOfRun(command, run), run.tests);
    return run.exitCode === 0;
  }

  /** The suite's workspace with the files of this tree. Undefined if it has none, or has other dependencies. */
  async #switch(suite: Suite, { tree }: Contents): Promise<Place | undefined> {
    const place = this.#places.get(suite);
    if (!place || place.tree === tree) return place;
    const changes = await changesBetween(this.#workspaces.settings.repo, place.tree, tree);
    const { workspace, directory } = place.prepared;
    const switched = !changes.some(({ path }) => isManifest(path)) && (await switchTree(workspace, tree));
    if (!switched) return undefined;
    place.prepared.workspace = switched;
    // Python trusts its bytecode if the source has the same size, and changed within the same second.
    if (changes.some(({ path }) => path.endsWith('.py'))) {
      for (const path of await untrackedPaths(workspace))
        if (path.endsWith('__pycache__') && !isDependencyDirectory(path)) await removeDirectory(join(directory, path));
    }
    place.tree = tree;
    for (const step of place.done)
      if (place.rebuild.some((each) => each.step === step) || !onlyInstalls(step)) place.done.delete(step);
    return place;
  }

  async #open(suite: Suite, contents: Contents, script: Script): Promise<Place | undefined> {
    const [workspaces, { job }] = [this.#workspaces, suite];
    const { repo, config } = workspaces.settings;
    await this.#close(suite);
    const home = job && (await workspaces.homeFor(contents, script.signal));
    const prepared =
      job && home
        ? await openForJob({ workspaces, contents, home: home.home, script }, job)
        : await workspaces.openInstalled(contents, script);
    const dispose = async (): Promise<void> => {
      for (const each of [prepared, home]) await each?.[Symbol.asyncDispose]();
    };
    if (!prepared || !script.result.passed) return dispose().then(() => undefined);

    const commands = job && usesOwnSetup(config, job) ? [] : await setupFor(repo, config, contents);
    const own = (await stepsOfCommands(repo, contents.tree, commands)).map((step) => ({
      ...step,
      kind: 'setup' as const,
    }));
    const setup = [
      ...own.map((step) => ({ step, job: null })),
      ...(job ? leadingSetup(job) : []).map((step) => ({ step, job })),
    ];
    const installBuilds = BUILDS_ON_INSTALL.test(String(await readFile(repo, contents.tree, 'package.json')));
    const rebuild = setup.filter(({ step }) => installBuilds || !onlyInstalls(step));
    const place = {
      prepared,
      tree: contents.tree,
      rebuild,
      done: new Set<CiStep>(own),
      [Symbol.asyncDispose]: dispose,
    };
    if (job) {
      await using session = await workspaces.session(prepared, 'setup', pinsOfJob(job));
      await script.execute(session, beginCommand([job]));
    }
    for (const { step } of setup) {
      if (!(await this.#prepare(place, job, step, script))) return dispose().then(() => undefined);
    }
    this.#places.set(suite, place);
    return place;
  }

  async #close(suite: Suite): Promise<void> {
    await this.#places.get(suite)?.[Symbol.asyncDispose]();
    this.#places.delete(suite);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    for (const suite of [...this.#places.keys()]) await this.#close(suite);
  }
}
