// Reads a project's workflows with GitHub's own parser, and finds what they check on a pull request.

import { posix } from 'node:path';
import { isMapping, isSequence, NoOperationTraceWriter, parseWorkflow } from '@actions/workflow-parser';
import { z } from 'zod';
import type { Folder } from '../ecosystems/shared/folder.ts';
import { messageOf } from '../util/failure.ts';
import { pullRequestContexts, unknownOutputs } from './contexts.ts';
import { child, type ExpressionContext, fill, mayHold, type Token, withUnfoldedValues } from './expressions.ts';
import { chooseLegs, type IsInstalled, type ReadLeg, UNUSUAL } from './legs.ts';
import { describeLeg, type Leg, matrixOf, shareOf } from './matrix.ts';
import { type CiJob, type CiPlan, CiService, type CiStep, isCheck, isTest, type PathFilter, WORKFLOW } from './plan.ts';
import { readPreCommit, startsPreCommit } from './pre-commit.ts';
import { LOCAL_PATH, StepReader } from './steps.ts';
import { List, triggersOf } from './trigger.ts';
import { readVariables } from './variables.ts';

export interface ReadOptions {
  /** The branch that the pull request is for. */
  base: string;
  /** Of a matrix, a leg that the runner can serve is preferred. */
  isInstalled?: IsInstalled;
}

const MAX_WORKFLOW_BYTES = 500_000;
const MAX_CALL_DEPTH = 4;
const MAX_SHARES = 16;

const IN_OTHER_LEG = 'It is among the commands of other combinations of the matrix, which Baton does not run.';

const READS_RESULTS = /\bneeds(\.[\w*-]+|\[[^\]]+\])\.result\b|\btoJSON\(\s*needs\s*\)/i;

const Defaults = z.object({ shell: z.string().optional(), 'working-directory': z.string().optional() }).catch({});
const CallInputs = z.record(z.string(), z.object({ default: z.unknown().optional() })).catch({});
const Services = z.record(z.string(), CiService).catch({});

/** A workflow as it is started, or as another one calls it. */
interface Invocation {
  name: string;
  workflow: Token;
  contexts: ExpressionContext;
  filter: PathFilter | null;
  depth: number;
}

/** A job that only sums up the results of others, so that a branch rule needs just one name. */
function isSummary(job: Token): boolean {
  const steps = child(job, 'steps');
  const readers =
    steps && isSequence(steps) ? [...steps].flatMap((step) => [child(step, 'run'), child(step, 'env')]) : [];
  return READS_RESULTS.test(JSON.stringify([child(job, 'env'), ...readers]));
}

class WorkflowReader {
  readonly plan: CiPlan = { jobs: [], skipped: [] };
  readonly #root: Folder;
  readonly #options: ReadOptions;

  constructor(root: Folder, options: ReadOptions) {
    this.#root = root;
    this.#options = options;
  }

  async readFile(path: string): Promise<void> {
    const name = posix.basename(path);
    await this.#orSkip({ name, filter: null }, async () => {
      const { workflow, error } = await this.#parse(path);
      if (!workflow) throw new Error(error);
      // Many workflows leave a job to the push of the branch, so that it does not run twice.
      const done = new Set<string>();
      for (const { event, filter } of triggersOf(workflow, this.#options.base)) {
        // The parser leaves out what it does not know, and reads the rest.
        if (error) this.#skip({ name, filter }, `Baton cannot read a part of it. ${error}`);
        const contexts = pullRequestContexts(this.#options.base, event);
        await this.#readJobs({ name, workflow, contexts, filter, depth: 0 }, done);
      }
    });
  }

  /**
   * Adds pre-commit's hooks if no step runs them directly. The service pre-commit.ci needs no workflow, and a task that
   * starts pre-commit cannot clone the hooks in the sandbox.
   */
  async readPreCommitHooks(): Promise<void> {
    const preCommit = await readPreCommit(this.#root);
    const isRun = this.plan.jobs.some(({ steps }) => steps.some(({ run }) => /\b(pre[-_]commit|prek) run\b/.test(run)));
    if (!preCommit || isRun) return;
    const place = preCommit.skippedByService ? { name: 'pre-commit.ci', filter: null } : await this.#startOfPreCommit();
    if (!place) return;
    const { steps, skipped } = StepReader.ofHooks(this.#root, preCommit);
    for (const { step, cause } of skipped) this.#skip(place, cause, step);
    const version = preCommit.python;
    const python = {
      program: 'python3',
      version,
      uses: 'actions/setup-python@v6',
      with: { 'python-version': version },
    };
    this.#add({ ...place, leg: '', steps, toolchains: [python], packages: [], services: {} });
  }

  async #startOfPreCommit(): Promise<Pick<Invocation, 'name' | 'filter'> | undefined> {
    for (const { name, filter, steps } of this.plan.jobs)
      for (const command of steps.flatMap(({ commands }) => commands))
        if (await startsPreCommit(this.#root, command)) return { name: `${name}: pre-commit`, filter };
  }

  async #parse(name: string): Promise<{ workflow: Token; error: string | undefined }> {
    const content = await this.#root.text(name);
    if (content.length > MAX_WORKFLOW_BYTES) return { workflow: undefined, error: 'It is larger than 500 KB.' };
    const { value, context } = parseWorkflow(
      { name, content: withUnfoldedValues(content) },
      new NoOperationTraceWriter(),
    );
    // The parser is stricter than GitHub about what stands above the jobs, such as an empty `branches:`.
    const jobsLine = child(value, 'jobs')?.line ?? 0;
    const error = context.errors.getErrors().find(({ range }) => !range || range.start.line >= jobsLine);
    return { workflow: value, error: error?.message.split(':\n')[0] };
  }

  #skip({ name, filter }: Pick<Invocation, 'name' | 'filter'>, cause: string, step: string | null = null): void {
    const isNamed = this.plan.skipped.some((other) => other.job === name && other.step === step);
    if (!isNamed) this.plan.skipped.push({ job: name, step, cause, filter });
  }

  async #orSkip(place: Pick<Invocation, 'name' | 'filter'>, read: () => Promise<void>): Promise<void> {
    await read().catch((error: unknown) => {
      this.#skip(
        place,
        `Baton cannot read it. ${error instanceof z.ZodError ? z.prettifyError(error) : messageOf(error)}`,
      );
    });
  }

  /** Reads the jobs that start, apart from those in `done`, and adds them to it. */
  async #readJobs(invocation: Invocation, done = new Set<string>()): Promise<void> {
    const tokens = child(invocation.workflow, 'jobs');
    const jobs = new Map(
      tokens && isMapping(tokens) ? [...tokens].map(({ key, value }) => [key.toString(), value]) : [],
    );
    const needsOf = (id: string): string[] => List.parse(fill(child(jobs.get(id), 'needs'), {})) ?? [];
    const contextsOf = (id: string): ExpressionContext => {
      const needs = needsOf(id).map((other) => [
        other,
        { result: 'success', outputs: unknownOutputs(`the job \`${other}\``) },
      ]);
      return { ...invocation.contexts, needs: Object.fromEntries(needs) };
    };
    const started = new Map<string, boolean>();
    const runs = (id: string): boolean => {
      if (!started.has(id)) {
        // A job that needs itself through others never starts.
        started.set(id, false);
        const condition = child(jobs.get(id), 'if');
        const ignoresNeeds = /\b(always|cancelled)\(\)/.test(condition?.toString() ?? '');
        started.set(id, mayHold(condition, contextsOf(id)) && (ignoresNeeds || needsOf(id).every(runs)));
      }
      return started.get(id) === true;
    };
    // Of jobs with the same checks, the first one runs.
    const usualFirst = [...jobs].toSorted(([a], [b]) => Number(UNUSUAL.test(a)) - Number(UNUSUAL.test(b)));
    for (const [id, job] of usualFirst) {
      const place = { ...invocation, name: `${invocation.name}: ${id}` };
      await this.#orSkip(place, async () => {
        if (done.has(id) || !runs(id)) return;
        done.add(id);
        await this.#readJob(job, { ...place, contexts: contextsOf(id) });
      });
    }
  }

  async #readJob(job: Token, place: Invocation): Promise<void> {
    if (child(job, 'environment')) return this.#skip(place, 'It deploys to an environment.');
    if (/"actions\/download-artifact@/.test(JSON.stringify(job)))
      return this.#skip(place, 'It needs the artifacts of another job.');
    const matrix = matrixOf(job, place.contexts);
    const contextsOf = (leg: Leg): ExpressionContext => ({
      ...place.contexts,
      matrix: leg,
      strategy: { 'job-index': matrix.indexOf(leg), 'job-total': matrix.length },
    });
    const required = matrix.filter((leg) => fill(child(job, 'continue-on-error'), contextsOf(leg)) !== true);
    const linux = required.filter((leg) => {
      const runner = [child(job, 'runs-on'), child(job, 'with')].map((token) => fill(token, contextsOf(leg)));
      return !/windows|macos|\bosx\b/i.test(JSON.stringify(runner));
    });
    if (required.length > 0 && linux.length === 0) return this.#skip(place, 'It runs on Windows or macOS only.');
    const shares = [...new Set(linux.map(shareOf))];
    if (shares.length > MAX_SHARES) this.#skip(place, `Baton runs only the first ${MAX_SHARES} parts of its matrix.`);
    for (const share of shares.slice(0, MAX_SHARES)) {
      const legs = linux.filter((leg) => shareOf(leg) === share).map((leg) => ({ leg, contexts: contextsOf(leg) }));
      if (child(job, 'uses')) await this.#readCall(job, { ...place, contexts: legs[0]?.contexts ?? {} });
      else await this.#readLegs(job, place, legs);
    }
  }

  async #readCall(job: Token, place: Invocation): Promise<void> {
    const uses = String(fill(child(job, 'uses'), {}));
    if (!LOCAL_PATH.test(uses))
      return this.#skip(place, 'It calls a workflow of another repository.', uses.replace(/@.*/, ''));
    if (place.depth >= MAX_CALL_DEPTH) throw new Error(`It calls workflows more than ${MAX_CALL_DEPTH} deep.`);
    const { workflow, error } = await this.#parse(posix.normalize(uses.replace(LOCAL_PATH, '')));
    if (!child(workflow, 'jobs')) throw new Error(error ?? `${uses} has no jobs.`);
    const declared = CallInputs.parse(fill(child(workflow, 'on', 'workflow_call', 'inputs'), place.contexts));
    const defaults = Object.fromEntries(Object.entries(declared).map(([key, input]) => [key, input.default]));
    const inputs = Object.assign(defaults, fill(child(job, 'with'), place.contexts));
    await this.#readJobs({
      ...place,
      workflow,
      contexts: { ...place.contexts, inputs, matrix: {} },
      depth: place.depth + 1,
    });
  }

  async #readLegs(job: Token, place: Invocation, legs: Pick<ReadLeg, 'leg' | 'contexts'>[]): Promise<void> {
    const read: ReadLeg[] = [];
    for (const { leg, contexts } of legs) {
      const tokens = [child(place.workflow, 'env'), child(job, 'container', 'env'), child(job, 'env')];
      const { env, causes } = readVariables(tokens, contexts);
      const [outer, inner] = [place.workflow, job].map((token) =>
        Defaults.parse(fill(child(token, 'defaults', 'run'), { ...contexts, env })),
      );
      const reader = new StepReader(this.#root, causes);
      await reader.read(child(job, 'steps'), { contexts, env, defaults: { ...outer, ...inner }, depth: 0 });
      read.push({ leg, contexts, ...reader });
    }
    const { chosen, omitted } = chooseLegs(read, this.#options.isInstalled ?? (() => true), MAX_SHARES);
    const hasTests = chosen.some(({ steps }) => steps.some(isTest));
    if (!hasTests && isSummary(job)) return;
    if (!hasTests && child(job, 'container')) return this.#skip(place, 'It runs in a container.');
    for (const leg of chosen) this.#addLeg(job, place, leg);
    if (omitted[0]) this.#skip(place, IN_OTHER_LEG, omitted[0].run);
  }

  #addLeg(job: Token, place: Invocation, { leg, contexts, steps, skipped, toolchains, packages }: ReadLeg): void {
    for (const { step, cause } of skipped) this.#skip(place, cause, step);
    const services = Services.parse(fill(child(job, 'services'), contexts));
    this.#add({
      name: place.name,
      leg: describeLeg(leg),
      filter: place.filter,
      steps,
      toolchains,
      packages: [...new Set(packages)],
      services,
    });
  }

  /** Adds a job, without the set-up that no check follows, and unless earlier jobs have all of its checks. */
  #add(job: CiJob): void {
    const key = ({ run, directory, env }: CiStep): string => JSON.stringify([run, directory, env]);
    const earlier = this.plan.jobs.filter(
      ({ filter }) => !filter || JSON.stringify(filter) === JSON.stringify(job.filter),
    );
    const known = new Set(earlier.flatMap(({ steps }) => steps.map(key)));
    const steps = job.steps.slice(0, job.steps.findLastIndex(isCheck) + 1);
    const checks = steps.filter(isCheck);
    if (checks.some((step) => !known.has(key(step)))) {
      this.plan.jobs.push({ ...job, steps });
    } else if (steps.some((step) => !known.has(key(step)))) {
      this.#skip(job, 'It repeats the checks of another job in another set-up.');
    }
  }
}

/** What the workflows in `root` check on a pull request. A workflow that cannot be read is named, and the rest count. */
export async function readWorkflows(
  root: Folder,
  options: ReadOptions,
  paths = root.paths.filter((file) => WORKFLOW.test(file)),
): Promise<CiPlan> {
  const reader = new WorkflowReader(root, options);
  for (const path of paths.toSorted()) await reader.readFile(path);
  await reader.readPreCommitHooks();
  return reader.plan;
}
