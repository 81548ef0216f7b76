import { randomUUID } from 'node:crypto';
import { configPaths } from '../config/find.ts';
import { ruleAgents } from '../config/load.ts';
import { type Config, gateOfCi, type RunLimits } from '../config/schema.ts';
import { listFiles } from '../git/objects.ts';
import { fetchCommits } from '../git/remote.ts';
import { candidateFiles, DOCUMENT } from '../machine/documents.ts';
import { type Charge, type Need, reserve } from '../machine/ledger.ts';
import { spentOf } from '../machine/plan/parts.ts';
import { flowOf } from '../machine/queries.ts';
import { costOf, resumedRuns } from '../machine/records.ts';
import { isRestricted, restrictedConfig } from '../machine/restricted.ts';
import { publicName, type Step } from '../machine/stages.ts';
import type { State } from '../machine/state.ts';
import { editionPaths, type Task, type TaskGroup, temporaryDocuments } from '../machine/task.ts';
import { unaskedRunOf } from '../machine/unasked.ts';
import { stageDollars } from '../stages/limits.ts';
import { STAGES, stageOf } from '../stages/registry.ts';
import { SUITE_GATES } from '../stages/stage.ts';
import { testForTask } from '../stages/triage/test.ts';
import { BatonError } from '../util/failure.ts';
import { basesForTask } from './bases.ts';
import { deskForTask } from './desk.ts';
import { documentsToRemove, storedHandover } from './documents.ts';
import { imagesForTask } from './images.ts';
import { requireRoomForFiles } from './readiness.ts';
import type { Transaction } from './transaction.ts';

/** Extra time in a task's deadline, for installing a CLI and publishing. */
const SPARE_MINUTES = 10;
/** The time for the runs that compare a change's tests with the base's, as a multiple of the gate's time limit. */
const PROOF_GATES = 3;
const NO_LIMITS: RunLimits = { max_turns: 0, max_usd: 0, timeout_minutes: 0 };
const CODEOWNERS = ['CODEOWNERS', '.github/CODEOWNERS', 'docs/CODEOWNERS'];

export function costsMoney({ agent }: Pick<Task, 'agent'>): boolean {
  return agent !== null && 'cli' in agent;
}

/** How many paid runs share what the pipeline has left. Candidates leave one share for the review of the winner. */
function paidSharers({ agents }: Config, step: Step): number {
  const paid = step.agents.filter((name) => costsMoney({ agent: agents[name] ?? null })).length;
  return paid + (STAGES[step.stage].from === 'head+candidate' ? 1 : 0);
}

/** The stage's limits for one agent, lowered to what the pipeline and the flow have left. A group shares evenly. */
function wantedBy({ state }: Transaction, config: Config, step: Step, agent: string): Charge {
  const stage = STAGES[step.stage].agent?.settings(config) ?? NO_LIMITS;
  const isPaid = costsMoney({ agent: config.agents[agent] ?? null });
  const { max_usd } = config.limits;
  const spent = spentOf(state);
  if (isPaid && spent >= max_usd) {
    const estimate = state.history.some(({ estimated }) => estimated) ? 'an estimated ' : '';
    const reason = `The ${state.work.plan || state.work.part ? 'whole plan' : 'pipeline'} has spent ${estimate}$${spent.toFixed(2)}, and \`limits.max_usd\` is ${max_usd}.`;
    throw new BatonError('pipeline_budget', reason, `Raise \`limits.max_usd\` in \`${config.path}\`.`);
  }
  const timeLimit = flowOf(state).timeLimit?.(config);
  const minutesLeft = (timeLimit?.minutes ?? Number.POSITIVE_INFINITY) - state.progress.agentSeconds / 60;
  if (timeLimit && minutesLeft <= 0) {
    throw new BatonError('relay_limit', timeLimit.reason, 'Going on gives it as long again.');
  }
  const resumed = costOf(resumedRuns(state.history, publicName(step.stage), agent));
  return {
    usd: isPaid ? Math.min(stageDollars(stage, resumed), (max_usd - spent) / paidSharers(config, step)) : 0,
    minutes: Math.min(stage.timeout_minutes, minutesLeft),
  };
}

/** What the step's next group of agents would reserve. */
export function needOf(tx: Transaction, config: Config, step: Step): Need {
  const charges = step.agents.slice(0, tx.engine.width).map((agent) => wantedBy(tx, config, step, agent));
  const sum = (unit: keyof Charge): number => charges.reduce((total, charge) => total + charge[unit], 0);
  return { usd: sum('usd'), minutes: sum('minutes'), runs: charges.length };
}

/** Reserves what the task's agent wants, or its share of what the day has left. */
function grantLimits(
  tx: Transaction,
  { config, nonce, step: { agent } }: Task,
  step: Step,
  sharers: number,
): RunLimits {
  const { ledger, granted } = reserve(tx.ledger, {
    task: nonce,
    wanted: wantedBy(tx, config, step, agent ?? ''),
    now: tx.now,
    limits: config.limits,
    sharers,
    unasked: unaskedRunOf(tx.state),
  });
  tx.ledger = ledger;
  const { max_turns } = STAGES[step.stage].agent?.settings(config) ?? NO_LIMITS;
  return { max_turns, max_usd: granted.usd, timeout_minutes: granted.minutes };
}

export function deadlineOf(
  { step, config, limits, candidates, reproduction, finding_proofs }: Task,
  now: Date,
): string {
  const { agent, checks } = STAGES[step.stage];
  const scripts = [
    agent?.hasDependencies && config.setup.length > 0,
    // The proofs of earlier findings run before a reviewer, and its own after it.
    finding_proofs?.length,
    agent?.proofsIn,
    checks.includes('format') && config.format.length > 0,
    checks.includes('gate') || checks.includes('base-gate'),
    checks.includes('gate') && config.check_tests,
    // A triage's test runs on the base or on the change, and then on other trees.
    reproduction,
    reproduction,
  ];
  const proofs = PROOF_GATES * (candidates?.length ?? Number(checks.includes('gate')));
  const gates = scripts.filter(Boolean).length + (candidates ? candidates.length + SUITE_GATES : 0);
  // CI's jobs and the detected tests each have the time of a gate, and run on the base first.
  const runs = gateOfCi(config) ? 2 * (gates + 1) : gates;
  const minutes = limits.timeout_minutes + (runs + proofs) * config.limits.gate_minutes + SPARE_MINUTES;
  return new Date(now.getTime() + minutes * 60_000).toISOString();
}

/** Chooses paths for the pipeline's documents that do not overwrite those of an earlier, merged pipeline. */
export async function documentsOf({ repo, state }: Transaction, config: Config): Promise<Task['documents']> {
  const { subject, branch } = state;
  for (let edition = 1; ; edition += 1) {
    const paths = editionPaths(config, subject.number, edition);
    if (edition >= branch.namesUsed || paths.spec === state.work.spec?.path) return paths;
    if ((await listFiles(repo, branch.baseCommit, Object.values(paths))).size === 0) return paths;
  }
}

export function protectedPaths(state: State, config: Config, specPath: string): string[] {
  const { work } = state;
  const documents = work.approval ? [work.spec?.path || specPath, ...temporaryDocuments(state, config)] : [];
  const always = ['.github/workflows/**', ...configPaths(config), ...CODEOWNERS, '.pipeline/**'];
  return [...new Set([...always, ...documents, ...config.protected])];
}

/** The patch that the task starts from. A candidate that was interrupted continues its own work. */
async function attemptFor(tx: Transaction, step: Task['step']): Promise<Task['attempt']> {
  const { agent } = step;
  const { from } = stageOf({ step });
  const { work, branch } = tx.state;
  const wasInterrupted = from === 'head+candidate' && work.candidates.some((candidate) => candidate.agent === agent);
  const own = wasInterrupted && agent && (await tx.bytes(candidateFiles(agent).patch));
  if (own && own.length > 0) {
    return { base: branch.head ?? branch.baseCommit, merge: branch.pendingMerge, agent, patch: own.toString('base64') };
  }
  if (!work.attempt || from === 'head' || from === 'base') return null;
  return { ...work.attempt, patch: (await tx.bytes(DOCUMENT.attempt))?.toString('base64') ?? '' };
}

/** The candidates' patches in the config's order, which breaks a tie. */
async function candidatesOf(tx: Transaction, config: Config): Promise<Task['candidates']> {
  const listed = [...config.stages.implement.agents, ...ruleAgents(config)];
  const agents = tx.state.work.candidates.filter(({ failure }) => !failure).map(({ agent }) => agent);
  agents.sort((one, other) => listed.indexOf(one) - listed.indexOf(other));
  const patchOf = async (agent: string): Promise<string> =>
    (await tx.bytes(candidateFiles(agent).patch))?.toString('base64') ?? '';
  return Promise.all(agents.map(async (agent) => ({ agent, patch: await patchOf(agent) })));
}

async function carriedOver(
  tx: Transaction,
  config: Config,
  step: Task['step'],
): Promise<Pick<Task, 'attempt' | 'artifacts' | 'images' | 'candidates'>> {
  const stage = stageOf({ step });
  const base64 = async (path: string): Promise<string> => (await tx.bytes(path))?.toString('base64') ?? '';
  const paths = stage.output === 'artifacts' ? await tx.paths(DOCUMENT.artifacts) : [];
  const artifacts: Task['artifacts'] = {};
  for (const path of paths) artifacts[path] = await base64(path);
  return {
    attempt: await attemptFor(tx, step),
    ...(stage.checks.includes('compare') && { candidates: await candidatesOf(tx, config) }),
    artifacts,
    ...(stage.agent && (await imagesForTask(tx))),
  };
}

async function taskFor(tx: Transaction, config: Config, step: Task['step']): Promise<Task> {
  const { state, engine } = tx;
  const stage = stageOf({ step });
  const base = stage.from === 'base' ? await engine.project.tip() : state.branch.baseCommit;
  const commit = stage.from === 'base' ? base : (state.branch.head ?? base);
  const [instructions, carried, handover] = await Promise.all([
    engine.project.instructions(),
    carriedOver(tx, config, step),
    state.work.approval ? storedHandover(tx) : null,
    fetchCommits(engine.repo, [commit, base, state.branch.baseCommit]),
  ]);
  const documents = await documentsOf(tx, config);
  const agent = config.agents[step.agent ?? ''] ?? null;
  const merges = stage.checks.some((check) => ['progress', 'compare', 'clean-merge'].includes(check));
  const merge = merges ? state.branch.pendingMerge : null;
  const resumed_usd = costOf(resumedRuns(state.history, step.stage, step.agent));
  const started_at = tx.now.toISOString();
  const task: Task = {
    nonce: randomUUID(),
    pipeline_id: state.id,
    number: state.subject.number,
    title: state.subject.title,
    flow: state.progress.flow,
    step,
    retry_count: state.progress.failures,
    started_at,
    deadline: started_at,
    commit,
    base,
    base_branch: stage.from === 'base' ? engine.project.branch : state.branch.base,
    base_passes: state.work.baseGate?.commit === (merge ?? base) ? state.work.baseGate.passed : null,
    ...(state.work.baseChecks && { base_checks: state.work.baseChecks }),
    merge,
    config,
    agent,
    limits: NO_LIMITS,
    ...(resumed_usd > 0 && { resumed_usd }),
    instructions: { path: instructions.path, text: instructions.text },
    rules_commit: await engine.project.tip(),
    inputs: {},
    ...carried,
    labels: state.labels,
    judged: state.work.seenTrees,
    protected: protectedPaths(state, config, documents.spec),
    documents,
    removed_documents: [],
    has_accounts: stage.from !== 'base' && state.work.descriptions.length > 0,
    scope: handover?.scope ?? [],
  };
  Object.assign(task, await basesForTask(tx, task));
  task.removed_documents = await documentsToRemove(tx, task);
  task.inputs = Object.fromEntries(
    Object.entries((await stage.agent?.inputs(tx, task)) ?? {}).filter(([, text]) => text !== ''),
  );
  Object.assign(task, await stage.agent?.details?.(tx, task, await engine.project.tip()));
  const reproduction = await testForTask(tx, stage);
  if (reproduction) task.reproduction = reproduction;
  task.desk = deskForTask(tx, task);
  await requireRoomForFiles(tx, task);
  return task;
}

/** As many of the step's tasks as may run side by side, with their spending reserved in the transaction's ledger. */
export async function buildGroup(tx: Transaction, loaded: Config, step: Step): Promise<TaskGroup> {
  const config = isRestricted(tx.state) ? restrictedConfig(loaded) : loaded;
  const { stage, agents, hop: _hop, ...request } = step;
  const names = publicName(stage) === stage ? { stage } : { stage: publicName(stage), variant: stage };
  const taskOf = (agent: string | null): Promise<Task> => taskFor(tx, config, { ...names, agent, ...request });
  const all: TaskGroup['members'] = [await taskOf(agents[0] ?? null)];
  for (const agent of agents.slice(1, tx.engine.width)) all.push(await taskOf(agent));
  // Reserve last, so that nothing can fail between the reservations and the start.
  const { ledger } = tx;
  try {
    for (const [index, task] of all.entries())
      if (task.agent) task.limits = grantLimits(tx, task, step, all.length - index);
  } catch (error) {
    tx.ledger = ledger;
    throw error;
  }
  const deadline = all
    .map((task) => deadlineOf(task, tx.now))
    .sort()
    .at(-1);
  const group = all.length > 1 ? { group: randomUUID() } : {};
  for (const task of all) Object.assign(task, { deadline }, group);
  if (!tx.engine.chains) for (const task of all.slice(1)) task.skips_base_tests = true;
  return { number: tx.state.subject.number, members: all };
}
