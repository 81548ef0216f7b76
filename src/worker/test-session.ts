// Runs chosen tests many times, on trees that differ a little. It runs the gate's own commands, so that the tests get
// their usual build and settings, and the runners' hooks leave out the other tests.
import { type CiJob, type CiStep, isTest } from '../ci/plan.ts';
import { isLinter, purposeOf } from '../ci/purpose.ts';
import { joinResults } from '../formats/gate.ts';
import type { GateResult } from '../formats/results.ts';
import type { CommandTests, Selection, TestResult } from '../runners/runner.ts';
import { stepsOfCommands } from './command-steps.ts';
import { Script } from './commands.ts';
import { builds, labelOf, TestPlace, textOf, type UsedWorkspace } from './test-place.ts';
import type { Contents, WorkspaceFactory } from './workspace-factory.ts';

const ONLY_READS = /lint|fmt|format|clippy|\bvet\b|audit|typecheck|knip/;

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

/** The workspaces that a gate left after it had passed on these contents. */
export interface Handover {
  contents: Contents;
  used: UsedWorkspace[];
}

function runsTests({ commands }: CiStep): boolean {
  return commands.some((command) => purposeOf([command]) === 'tests');
}

function onlyReads(step: CiStep): boolean {
  return !builds(step) && (ONLY_READS.test(textOf(step)) || isLinter(step.commands.slice(-1)));
}

/** Whether a later test may need what the step does. */
function mayPrepare(step: CiStep): boolean {
  return step.kind === 'setup' || builds(step) || !(runsTests(step) || onlyReads(step));
}

export class TestSession implements AsyncDisposable {
  readonly #workspaces: WorkspaceFactory;
  readonly #jobs: readonly CiJob[];
  readonly #commands: readonly string[];
  readonly #handover: Handover | undefined;
  readonly #places = new Map<Suite, TestPlace | null>();
  #suites: Suite[] | undefined;

  constructor(workspaces: WorkspaceFactory, jobs: readonly CiJob[], commands: readonly string[], handover?: Handover) {
    this.#workspaces = workspaces;
    this.#jobs = jobs;
    this.#commands = commands;
    this.#handover = handover;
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
          (mayHaveFiles && isTest(step) && (runsTests(step) || !onlyReads(step))),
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
    let place = this.#places.has(suite) ? this.#places.get(suite) : await this.#adopt(suite);
    let script = new Script(timeoutMs / 60_000, signal);
    // Set-up that fails may only be unable to run twice, so it gets a new workspace.
    if (!place || !(await place.switchTo(contents.tree)) || !(await place.setUp(script))) {
      if (script.wasStopped) return script;
      await place?.[Symbol.asyncDispose]();
      const setup = new Script(this.#workspaces.settings.config.limits.gate_minutes, signal);
      this.#places.set(suite, null);
      place = await TestPlace.open(this.#workspaces, suite.job, contents, setup);
      if (!place) return setup;
      this.#places.set(suite, place);
      script = new Script(timeoutMs / 60_000, signal);
    }
    const end = suite.steps.findLastIndex((step) => wanted.includes(step));
    for (const step of suite.steps.slice(0, end + 1)) {
      const goesOn = wanted.includes(step)
        ? (await place.run(step, script, selection)) || runsTests(step) || !builds(step)
        : !mayPrepare(step) || (await place.prepare(step, script));
      if (!goesOn || script.wasStopped) break;
    }
    return script;
  }

  /** The gate's own workspace has the dependencies, and whatever its compilers and build tools have cached. */
  async #adopt(suite: Suite): Promise<TestPlace | null> {
    const used = this.#handover?.used.find(({ job }) => job === suite.job);
    const place =
      this.#handover && used ? await TestPlace.adopt(this.#workspaces, used, this.#handover.contents) : null;
    this.#places.set(suite, place);
    return place;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    for (const place of this.#places.values()) await place?.[Symbol.asyncDispose]();
    await discard(this.#handover);
  }
}

export async function discard(handover: Handover | undefined): Promise<void> {
  for (const { prepared } of handover?.used ?? []) await prepared[Symbol.asyncDispose]();
}
