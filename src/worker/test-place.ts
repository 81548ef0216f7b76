// A workspace in which one suite's tests run many times. It is installed once, and built again for each tree.
import { join } from 'node:path';
import { inShell } from '../agents/command.ts';
import { type CiJob, type CiStep, commandLabel } from '../ci/plan.ts';
import { purposeOf } from '../ci/purpose.ts';
import { beginCommand, stepCommand } from '../ci/runner-script.ts';
import { isManifest } from '../ecosystems/manifests.ts';
import { pinsOfJob } from '../ecosystems/pins.ts';
import { changesBetween, readFile } from '../git/objects.ts';
import { switchTree, untrackedPaths } from '../git/workspace.ts';
import { removeDirectory } from '../host/directories.ts';
import type { Selection } from '../runners/runner.ts';
import { isCache, leadingSetup, openForJob, usesOwnSetup } from './ci-jobs.ts';
import { stepsOfCommands } from './command-steps.ts';
import { resultOfRun, Script } from './commands.ts';
import { setupFor } from './setup.ts';
import type { Contents, PreparedWorkspace, WorkspaceFactory } from './workspace-factory.ts';

const BUILDS = /build|compile|generate|codegen|^(tsc(?!.*--noEmit)|make$|cmake|tsup|tsdown|rollup|webpack|babel)/m;
/** These install a copy of the project, which another tree makes stale. */
const INSTALLS_PROJECT = /\binstall\b.*(?<!-e|--editable) ['"]?\.(\[|\/|['"]| |$)|--no-editable|\.(whl|tgz)\b/m;
const BUILDS_ON_INSTALL = /"(prepare|postinstall)"\s*:\s*"[^"]*(build|compile|tsc)/;

/** A workspace that has been set up for `job`, or with null for the commands of the config. */
export interface UsedWorkspace {
  prepared: PreparedWorkspace;
  job: CiJob | null;
}

export function textOf({ run, commands }: CiStep): string {
  return [run, ...commands].join('\n');
}

export function builds(step: CiStep): boolean {
  return BUILDS.test(textOf(step));
}

export function labelOf(job: CiJob | null, { run }: CiStep): string {
  return job ? commandLabel(run) : run;
}

function onlyInstalls(step: CiStep): boolean {
  const purposes = step.commands.map((command) => purposeOf([command]));
  const isInstall = purposes.includes('installs') && purposes.every((each) => each === 'installs' || each === 'helps');
  return isInstall && !INSTALLS_PROJECT.test(textOf(step));
}

export class TestPlace implements AsyncDisposable {
  readonly #workspaces: WorkspaceFactory;
  readonly #prepared: PreparedWorkspace;
  readonly #job: CiJob | null;
  #tree: string;
  /** The config's `setup`, if it applies, and the first steps of the job. */
  #setup: CiStep[] = [];
  /** Whether an install runs the project's build, and so has to run for each tree too. */
  #installBuilds = false;
  /** The steps that have prepared this tree. */
  readonly #done = new Set<CiStep>();

  private constructor(workspaces: WorkspaceFactory, { prepared, job }: UsedWorkspace, tree: string) {
    this.#workspaces = workspaces;
    this.#prepared = prepared;
    this.#job = job;
    this.#tree = tree;
  }

  /** Takes over a workspace in which the whole set-up has run on these contents. */
  static async adopt(workspaces: WorkspaceFactory, used: UsedWorkspace, contents: Contents): Promise<TestPlace> {
    const { repo, config } = workspaces.settings;
    const { job } = used;
    const place = new TestPlace(workspaces, used, contents.tree);
    const commands = job && usesOwnSetup(config, job) ? [] : await setupFor(repo, config, contents);
    const own = await stepsOfCommands(repo, contents.tree, commands);
    place.#setup = [...own.map((step): CiStep => ({ ...step, kind: 'setup' })), ...(job ? leadingSetup(job) : [])];
    place.#installBuilds = BUILDS_ON_INSTALL.test(String(await readFile(repo, contents.tree, 'package.json')));
    for (const step of place.#setup) place.#done.add(step);
    return place;
  }

  /** Null if the set-up fails. `script` then has the failure. */
  static async open(
    workspaces: WorkspaceFactory,
    job: CiJob | null,
    contents: Contents,
    script: Script,
  ): Promise<TestPlace | null> {
    const prepared = job
      ? await openWithOwnHome(workspaces, job, contents, script)
      : await workspaces.openInstalled(contents, script);
    if (!prepared) return null;
    const place = await TestPlace.adopt(workspaces, { prepared, job }, contents);
    if (job) {
      await using session = await workspaces.session(prepared, 'setup', pinsOfJob(job));
      await script.execute(session, beginCommand([job]));
      for (const step of leadingSetup(job)) place.#done.delete(step);
    }
    if (script.result.passed && (await place.setUp(script))) return place;
    await place[Symbol.asyncDispose]();
    return null;
  }

  /** Replaces the files with those of another tree. Returns false if that needs other dependencies. */
  async switchTo(tree: string): Promise<boolean> {
    if (tree === this.#tree) return true;
    const changes = await changesBetween(this.#workspaces.settings.repo, this.#tree, tree);
    if (changes.some(({ path }) => isManifest(path))) return false;
    const workspace = await switchTree(this.#prepared.workspace, tree);
    if (!workspace) return false;
    this.#prepared.workspace = workspace;
    this.#tree = tree;
    for (const step of this.#done) if (this.#installBuilds || !onlyInstalls(step)) this.#done.delete(step);
    await this.#tidy(changes.some(({ path }) => path.endsWith('.py')));
    return true;
  }

  /** Removes what earlier tests left. Ignored files stay, because builds keep their caches there. */
  async #tidy(withBytecode: boolean): Promise<void> {
    const { workspace, installed } = this.#prepared;
    const isInstalled = (path: string): boolean => installed.some((each) => `${path}/`.startsWith(`${each}/`));
    const left = (await untrackedPaths(workspace, 'not ignored')).filter((path) => !isInstalled(path));
    // Python trusts its bytecode if the source has the same size, and changed within the same second.
    if (withBytecode) left.push(...(await untrackedPaths(workspace)).filter((path) => path.endsWith('__pycache__')));
    for (const path of left) if (!isCache(path)) await removeDirectory(join(workspace.directory, path));
  }

  /** Runs the part of the set-up that this tree still needs. Returns false if it fails. */
  async setUp(script: Script): Promise<boolean> {
    for (const step of this.#setup) if (!(await this.prepare(step, script))) return false;
    return true;
  }

  /** Runs a step once for each tree. Returns false if the tests would then run on a stale build, or on none. */
  async prepare(step: CiStep, script: Script): Promise<boolean> {
    if (this.#done.has(step)) return true;
    const own = new Script(script.remainingMs / 60_000, script.signal);
    const passed = await this.run(step, own);
    const isFatal = !passed && ((step.kind === 'setup' && !step.optional) || builds(step) || own.wasStopped);
    if (passed || isFatal) script.adopt(own.result);
    if (isFatal) return false;
    this.#done.add(step);
    if (step.kind === 'setup') this.#prepared.installed = await untrackedPaths(this.#prepared.workspace);
    return true;
  }

  /** Runs a step, and returns whether it passed. With a selection, `script` also gets its tests. */
  async run(step: CiStep, script: Script, selection?: Selection): Promise<boolean> {
    const job = this.#job?.steps.includes(step) ? this.#job : null;
    const phase = step.kind === 'setup' ? 'setup' : 'gate';
    const name = { command: labelOf(job, step), ...(job && { source: job.name }) };
    const argv = job
      ? stepCommand(step, job.steps.slice(0, job.steps.indexOf(step)))
      : inShell(step.run, { stopOnError: true });
    await using session = await this.#workspaces.session(this.#prepared, phase, job ? pinsOfJob(job) : undefined);
    const watch = selection && { ...this.#workspaces.watchOf(this.#prepared), ...name, selection };
    const run = await script.execute(session, argv, { watch });
    script.adopt(resultOfRun({ phase, ...name }, run), run.tests);
    return run.exitCode === 0;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#prepared[Symbol.asyncDispose]();
  }
}

/** A job keeps its variables in the home, so two places cannot share one. */
async function openWithOwnHome(
  workspaces: WorkspaceFactory,
  job: CiJob,
  contents: Contents,
  script: Script,
): Promise<PreparedWorkspace | null> {
  const directories = await workspaces.homeFor(contents, script.signal);
  const prepared = await openForJob({ workspaces, contents, home: directories.home, script }, job);
  const dispose = async (): Promise<void> => {
    for (const each of [prepared, directories]) await each?.[Symbol.asyncDispose]();
  };
  if (!prepared) await dispose();
  return prepared && { ...prepared, [Symbol.asyncDispose]: dispose };
}
