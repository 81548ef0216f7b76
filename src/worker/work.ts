import { describeGate } from '../formats/gate.ts';
import type { GateResult } from '../formats/results.ts';
import type { Trials } from '../formats/trials.ts';
import { applyPatch, patchBetween, treeOf, writeFiles } from '../git/objects.ts';
import { DOCUMENT } from '../machine/documents.ts';
import type { Outcome, Task, WorkOptions } from '../machine/task.ts';
import { type CheckedChanges, checkChanges } from '../stages/check-changes.ts';
import { firedRules } from '../stages/evidence.ts';
import { objectionIn } from '../stages/objection.ts';
import { STAGES, stageOf } from '../stages/registry.ts';
import { type Start, startOf } from '../stages/start.ts';
import { codeSpan } from '../util/text.ts';
import type { Host } from './agent-request.ts';
import { runAgentStep } from './agent-step.ts';
import { startBaseGate } from './base-gate.ts';
import { compare } from './compare.ts';
import { formatChanges } from './format.ts';
import { hideCommitMessages } from './hide-commit-messages.ts';
import type { SavedSession } from './saved-session.ts';
import { checkTests } from './test-check.ts';
import type { Contents, WorkspaceFactory } from './workspace-factory.ts';

export interface WorkContext extends WorkOptions {
  host: Host;
  workspaces: WorkspaceFactory;
  task: Task;
  secrets: readonly string[];
  conversation: SavedSession | undefined;
  /** Filled in as the work goes, so that whatever ends it, what was paid for is reported. */
  outcome: Outcome;
}

/** With the task's commit as workspaces see it. */
type Step = WorkContext & { head: Pick<Contents, 'commit' | 'copies'> };

function contentsOf({ task, head }: Step, tree: string): Contents {
  return { ...head, tree, base: task.merge ?? task.base, baseBranch: task.base_branch, merge: task.merge };
}

/** Applies the saved attempt, and adds the inputs that only a checkout can tell. */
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
  return { tree: resumed ?? start.tree, task: { ...task, inputs } };
}

async function keep(
  { workspaces, task, secrets, outcome }: WorkContext,
  start: Start,
  tree: string,
): Promise<CheckedChanges> {
  const { repo } = workspaces.settings;
  const checked = await checkChanges({ repo, task, start, secrets }, tree);
  outcome.change = {
    tree: checked.tree,
    patch: (await patchBetween(repo, start.tree, checked.tree)).toString('base64'),
  };
  outcome.failure ??= checked.failure;
  return checked;
}

async function runGate(context: WorkContext, what: string, contents: Contents): Promise<GateResult> {
  const {
    host: { log },
    workspaces,
    task,
    signal,
  } = context;
  const rules = await firedRules(workspaces.settings.repo, task, contents.tree);
  const added = [...new Set(rules.flatMap((rule) => rule.add_gate ?? []))];
  const result = await workspaces.gate(contents, signal, undefined, added);
  log.info(`The gate on ${what}: ${describeGate(result)} (${result.seconds.toFixed(1)} s).`);
  if (!result.passed) log.info(result.log);
  context.outcome.blocked_hosts = [...new Set([...context.outcome.blocked_hosts, ...result.blocked_hosts])].slice(
    0,
    200,
  );
  return result;
}

async function runAgentOn(context: Step, start: Start, resumed: { tree: string; task: Task }): Promise<CheckedChanges> {
  const { workspaces, task, outcome } = context;
  if (!task.agent) return keep(context, start, resumed.tree);
  const contents = contentsOf(context, resumed.tree);
  const result = await runAgentStep({ ...context, task: resumed.task, agent: task.agent, contents });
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
  const files = { [path]: file.render(task, result.run.answer) };
  return keep(context, start, await writeFiles(workspaces.settings.repo, checked.tree, files));
}

/** The gate on the step's result, and then whichever further run tells more about it. */
async function gateResult(context: Step, tree: string): Promise<void> {
  const { workspaces, task, signal, outcome } = context;
  const isChange = Boolean(task.agent || task.attempt);
  outcome.gate = await runGate(context, isChange ? 'the change' : 'the commit', contentsOf(context, tree));
  if (outcome.gate.passed && task.config.check_tests)
    outcome.test_check = await checkTests(workspaces, task, tree, signal);
  // Without a spec, nobody has looked yet whether the base was red to begin with.
  if (!outcome.gate.passed && isChange && task.base_passes === null && !task.merge) {
    const base = { commit: task.base, base: task.base, baseBranch: task.base_branch };
    outcome.base_gate = await runGate(context, 'the base', {
      ...base,
      tree: await treeOf(workspaces.settings.repo, task.base),
    });
  }
}

function compareCandidates(context: Step, start: Start): Promise<Trials> {
  const { workspaces, task, signal } = context;
  return compare({
    ...{ repo: workspaces.settings.repo, task, start: start.tree, signal },
    gate: (what, tree, within) => runGate({ ...context, signal: within }, what, contentsOf(context, tree)),
    warn: (text) => workspaces.warn(text),
  });
}

/** The agent, then `format`, then the gate. It stops at the first failure. */
export async function work(given: WorkContext): Promise<void> {
  const { workspaces, task, signal, outcome } = given;
  const stage = stageOf(task);
  const { checks } = stage;
  const start = await startOf(workspaces.settings.repo, task);
  const context = { ...given, head: await hideCommitMessages(workspaces.settings.repo, task) };
  const baseGate = await startBaseGate(workspaces, task, context.host.env, signal);
  try {
    // The agent may run the tests too, and the two would share the job's services.
    if (task.config.sandbox.ports.length > 0) await baseGate?.result;
    let checked = await runAgentOn(context, start, await resumeAttempt(context, start));
    if (outcome.failure) return;
    const formats = checks.includes('format') && task.config.format.length > 0;
    const hasMoreToDo = checks.includes('gate') || baseGate?.isRunning() || ('propose' in stage && formats);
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
    // Only now: a try that fails shows nothing, so the next one has to run the gate again.
    outcome.base_gate = (await baseGate?.result) ?? null;
    outcome.blocked_hosts.push(...(outcome.base_gate?.blocked_hosts ?? []));
    if (checks.includes('compare')) outcome.trials = await compareCandidates(context, start);
    if (checks.includes('gate')) await gateResult(context, checked.tree);
  } finally {
    baseGate?.stop();
    await baseGate?.result;
  }
}
