import type { CrossTests } from '../formats/cross-tests.ts';
import type { ProofRuns } from '../formats/finding-proof.ts';
import { describeGate } from '../formats/gate.ts';
import type { GateResult } from '../formats/results.ts';
import { applyChanges, applyPatch, changesBetween, patchBetween, writeFiles } from '../git/objects.ts';
import { snapshot } from '../git/snapshot.ts';
import { DOCUMENT } from '../machine/documents.ts';
import type { Outcome, Task, WorkOptions } from '../machine/task.ts';
import { type CheckedChanges, checkChanges } from '../stages/check-changes.ts';
import { onlyDisputes } from '../stages/implement/disputes.ts';
import { objectionIn } from '../stages/objection.ts';
import { STAGES, stageOf } from '../stages/registry.ts';
import { withReruns } from '../stages/review/proofs.ts';
import { type Start, startOf } from '../stages/start.ts';
import type { FileChange } from '../util/file-change.ts';
import { codeSpan } from '../util/text.ts';
import type { WorkerHost } from './agent-request.ts';
import { runAgentStep } from './agent-step.ts';
import { Base } from './base.ts';
import { withBoundCheck, withBoundTest } from './bound-test.ts';
import { Script } from './commands.ts';
import { compare } from './compare.ts';
import { runProofs } from './finding-proofs.ts';
import { Gate } from './gate.ts';
import { GateRuns } from './gate-runs.ts';
import { hideCommitMessages } from './hide-commit-messages.ts';
import type { HostLog } from './hosts.ts';
import type { BaseResults } from './proof/base-results.ts';
import { reproduce } from './reproduce.ts';
import type { SavedSession } from './saved-session.ts';
import type { Contents, WorkspaceFactory } from './workspace-factory.ts';

export interface WorkContext extends WorkOptions {
  host: WorkerHost;
  workspaces: WorkspaceFactory;
  task: Task;
  secrets: readonly string[];
  conversation: SavedSession | undefined;
  /** The hosts that the agent asks for. */
  hosts: HostLog;
  /** Filled in as the work proceeds, so that paid work is reported however the task ends. */
  outcome: Outcome;
}

/** `head` is the task's commit as workspaces see it, with the implementer's messages hidden. */
type Step = WorkContext & { head: Pick<Contents, 'commit' | 'copies'>; gate: Gate; baseResults: BaseResults };

/** Runs the `format` commands, and keeps their edits to the changed files only. A failure is only a warning. */
async function formatChanges(
  workspaces: WorkspaceFactory,
  contents: Contents,
  changes: readonly FileChange[],
  signal: AbortSignal,
): Promise<string> {
  const { repo, config } = workspaces.settings;
  const script = new Script(config.limits.gate_minutes, signal);
  await using prepared = await workspaces.openForEditing(contents, script);
  if (script.result.passed) {
    await using session = await workspaces.session(prepared);
    await script.run(session, 'gate', config.format);
  }
  if (!script.result.passed) workspaces.warn(`Formatting did not finish: ${describeGate(script.result)}.`);
  const paths = changes.flatMap(({ path, after }) => (after ? [path] : []));
  if (paths.length === 0) return contents.tree;
  const formatted = await snapshot(prepared.workspace, { excluded: [], only: paths });
  const edits = (await changesBetween(repo, contents.tree, formatted)).filter(({ status }) => status === 'modified');
  return applyChanges(repo, contents.tree, edits);
}

function contentsOf({ task, head }: Step, tree: string): Contents {
  return { ...head, tree, base: task.merge ?? task.base, baseBranch: task.base_branch, merge: task.merge };
}

/** Applies the saved attempt. Adds it to the inputs if it no longer applies, and lists any merge conflicts there. */
async function resumeAttempt({ workspaces, task }: WorkContext, start: Start): Promise<{ tree: string; task: Task }> {
  const patch = Buffer.from(task.attempt?.patch ?? '', 'base64');
  const resumed = await applyPatch(workspaces.settings.repo, start.tree, patch, { merge: true });
  const inputs = { ...task.inputs };
  if (!resumed) inputs[DOCUMENT.attempt] = patch.toString();
  if (start.conflicts.length > 0) {
    const files = start.conflicts.map((path) => `- ${codeSpan(path)}\n`).join('');
    const section = `# Merge conflicts\n\nMerging the base branch left conflicts in these files. Resolve any that remain.\n\n${files}`;
    inputs[DOCUMENT.feedback] = [section, inputs[DOCUMENT.feedback]].filter(Boolean).join('\n');
  }
  return {
    tree: await withBoundTest(workspaces.settings.repo, task, resumed ?? start.tree),
    task: { ...task, inputs },
  };
}

async function keep(
  { workspaces, task, secrets, outcome }: WorkContext,
  start: Start,
  tree: string,
): Promise<CheckedChanges> {
  const { repo } = workspaces.settings;
  const checked = await checkChanges({ repo, task, start, secrets, answer: outcome.run?.answer }, tree);
  outcome.change = {
    tree: checked.tree,
    patch: (await patchBetween(repo, start.tree, checked.tree)).toString('base64'),
  };
  outcome.failure ??= checked.failure;
  if (checked.warning) workspaces.warn(checked.warning);
  return checked;
}

async function rerunProofs({ gate, task, signal, outcome }: Step, contents: Contents): Promise<ProofRuns['earlier']> {
  const { finding_proofs: proofs = [] } = task;
  const runs = await runProofs(gate, contents, proofs, signal);
  const earlier = runs.map((run, index) => ({ ...run, id: proofs[index]?.id ?? '' }));
  if (earlier.length > 0) outcome.finding_proofs = { earlier, reported: [] };
  return earlier;
}

async function runAgentOn(context: Step, start: Start, resumed: { tree: string; task: Task }): Promise<CheckedChanges> {
  const { workspaces, task, outcome } = context;
  if (!task.agent) return keep(context, start, resumed.tree);
  const contents = contentsOf(context, resumed.tree);
  const told = withReruns(resumed.task, await rerunProofs(context, contents));
  const result = await runAgentStep({ ...context, task: told, agent: task.agent, contents });
  Object.assign(outcome, {
    run: result.run,
    submission: result.submission,
    failure: result.failure,
    desk: result.desk,
  });
  outcome.blocked_hosts.push(...result.blockedHosts);
  const { agent, file } = STAGES[task.step.stage];
  if (agent?.mayObject) outcome.failure ??= objectionIn(task, result.run.answer);
  const checked = await keep(context, start, result.tree);
  const path = file?.path(task);
  if (!file || !path || outcome.failure) return checked;
  const files = { [path]: file.render(task, result.run.answer, result.submission) };
  return keep(context, start, await writeFiles(workspaces.settings.repo, checked.tree, files));
}

/** Runs the gate on the step's result, and proves it. If it failed, also finds out whether it fails on the base. */
async function gateResult(context: Step, start: Start, tree: string): Promise<void> {
  const { gate, task, signal, outcome } = context;
  const isChange = Boolean(task.agent || task.attempt);
  const runs = new GateRuns(context);
  const what = isChange ? 'the change' : 'the commit';
  const proven = await runs.judge(what, contentsOf(context, tree), signal, task.config.check_tests);
  outcome.gate = await withBoundCheck(gate, task, contentsOf(context, proven.tree), proven.result, signal);
  outcome.test_check = proven.testCheck;
  if (proven.tree !== tree) await keep(context, start, proven.tree);
  const isBaseKnown = task.base_passes !== null || outcome.base_gate || outcome.gate.proof?.tests;
  if (!outcome.failure && !outcome.gate.passed && isChange && !isBaseKnown)
    outcome.base_gate = (await runs.onBase())?.result ?? null;
}

async function compareCandidates(context: Step, start: Start): Promise<CrossTests> {
  const { workspaces, gate, task, signal } = context;
  const runs = new GateRuns(context);
  await using session = gate.testSession();
  return await compare({
    ...{ repo: workspaces.settings.repo, task, start: start.tree, signal },
    async gate(what, tree, within) {
      const proven = await runs.judge(what, contentsOf(context, tree), within, false);
      return {
        ...proven,
        result: await withBoundCheck(gate, task, contentsOf(context, proven.tree), proven.result, within),
      };
    },
    tests: (tree, selection, within) => session.run(contentsOf(context, tree), selection, { signal: within }),
    warn: (text) => workspaces.warn(text),
  });
}

/** Runs the gate on the step's result or on each candidate, if the stage does so. Returns the results that failed. */
async function runGates(context: Step, start: Start, tree: string): Promise<GateResult[]> {
  const { task, outcome } = context;
  const { checks } = stageOf(task);
  if (checks.includes('compare')) outcome.trials = await compareCandidates(context, start);
  if (checks.includes('gate')) await gateResult(context, start, tree);
  return [outcome.gate, ...Object.values(outcome.trials?.gates ?? {})].flatMap((gate) =>
    gate?.passed === false ? gate : [],
  );
}

/** Runs the agent, then `format`, then the gate, and stops at the first failure. */
export async function work(given: WorkContext): Promise<void> {
  const { workspaces, signal, outcome } = given;
  const stage = stageOf(given.task);
  const { checks } = stage;
  const start = await startOf(workspaces.settings.repo, given.task);
  await using base = await Base.open({ workspaces, task: given.task, env: given.host.env, signal }, outcome);
  const task = { ...given.task, base_passes: base.passes };
  const gate = new Gate(workspaces, base.checks);
  const head = await hideCommitMessages(workspaces.settings.repo, task);
  const context = { ...given, task, gate, baseResults: base.results, head };
  let checked = await runAgentOn(context, start, await resumeAttempt(context, start));
  const answer = outcome.run?.answer ?? '';
  if (outcome.failure || onlyDisputes(task, answer, checked.changes)) return;
  const proofs = stage.agent?.proofsIn?.(task, answer, outcome.submission) ?? [];
  const formats = checks.includes('format') && task.config.format.length > 0;
  const hasMoreToDo =
    proofs.length > 0 || checks.includes('gate') || base.running?.isRunning() || ('propose' in stage && formats);
  const saving = hasMoreToDo && outcome.run ? context.checkpoint(structuredClone(outcome)) : null;
  await using _saved = { [Symbol.asyncDispose]: async (): Promise<void> => void (await saving) };
  if (formats) {
    checked = await keep(
      context,
      start,
      await formatChanges(workspaces, contentsOf(context, checked.tree), checked.changes, signal),
    );
    if (outcome.failure) return;
  }
  await base.finishGate();
  if (proofs.length > 0) {
    const reported = await runProofs(gate, contentsOf(context, checked.tree), proofs, signal);
    outcome.finding_proofs = { earlier: outcome.finding_proofs?.earlier ?? [], reported };
  }
  if (checks.includes('reproduce')) outcome.reproduction = await reproduce(gate, task, signal);
  const failures = await runGates(context, start, checked.tree);
  if (!outcome.failure && (await base.recheck(gate, failures)))
    await runGates(
      { ...context, gate: new Gate(workspaces, base.checks) },
      start,
      outcome.change?.tree ?? checked.tree,
    );
}
