import { z } from 'zod';
import type { AgentSettings } from '../config/schema.ts';
import type { StageCall } from '../desk/model/desk.ts';
import type { ExtraTool } from '../desk/tools.ts';
import { treeOf } from '../git/objects.ts';
import type { Task } from '../machine/task.ts';
import { chromiumScripts } from '../sandbox/chromium.ts';
import { LIMIT_OF } from '../stages/limits.ts';
import { objectionIn } from '../stages/objection.ts';
import { CHECK_SCRIPT, composePrompt } from '../stages/prompt.ts';
import { STAGES } from '../stages/registry.ts';
import type { ResultTool, StageAgent } from '../stages/stage.ts';
import { failureOf } from '../util/failure.ts';
import { formatBytes, LIMITS } from '../util/limits.ts';
import { isSearchChosen, probeIfUntested } from './agent-checks.ts';
import type { WorkerHost } from './agent-request.ts';
import { CommandTools } from './command-tools.ts';
import { Script } from './commands.ts';
import { compileAhead } from './compile-ahead.ts';
import { openDesk } from './desk.ts';
import type { Gate } from './gate.ts';
import type { HostLog } from './hosts.ts';
import { writeInputs } from './inputs.ts';
import { type AgentInstructions, readAgentInstructions } from './instructions.ts';
import { findMissingProgram, refuseBrokenBase, requirePrograms } from './readiness.ts';
import { type AgentResult, runAgent } from './run-agent.ts';
import type { SavedSession } from './saved-session.ts';
import { forceAddedPaths, indexStamp, takeWork } from './take-work.ts';
import type { Contents, PreparedWorkspace, WorkspaceFactory } from './workspace-factory.ts';

export interface AgentStep {
  host: WorkerHost;
  workspaces: WorkspaceFactory;
  gate: Gate;
  task: Task;
  agent: AgentSettings;
  contents: Contents;
  conversation: SavedSession | undefined;
  hosts: HostLog;
  signal: AbortSignal;
}

/** An agent can fix a `setup` that the branch broke, but not one that fails on the base as well. */
async function checkBase({ host, workspaces, task, contents, signal }: AgentStep, onBranch: Script): Promise<void> {
  const tree = await treeOf(workspaces.settings.repo, contents.base);
  if (tree === contents.tree) refuseBrokenBase(onBranch.result, task.config, host.env);
  const script = new Script(task.config.limits.gate_minutes, signal);
  await using prepared = await workspaces.openInstalled(
    { ...contents, commit: contents.base, merge: null, tree },
    script,
  );
  refuseBrokenBase(script.result, task.config, host.env);
  if (!STAGES[task.step.stage].checks.includes('gate')) return;
  await using session = await workspaces.session(prepared);
  await requirePrograms(session, task.config, signal);
}

/** Checks for the gate's programs again, since the base's gate may have run on another runner with other tools. */
async function lacksProgram({ workspaces, task, signal }: AgentStep, prepared: PreparedWorkspace): Promise<boolean> {
  if (!STAGES[task.step.stage].checks.includes('gate')) return false;
  await using session = await workspaces.session(prepared);
  return (await findMissingProgram(session, task.config, signal)) !== undefined;
}

async function openForWriting(step: AgentStep): Promise<PreparedWorkspace> {
  const { workspaces, task, contents, signal } = step;
  const script = new Script(task.config.limits.gate_minutes, signal);
  const prepared = await workspaces.openForEditing(contents, script);
  // CI's jobs have their own set-up steps, which have already been tried on the base.
  if (step.gate.base) return step.gate.equip(prepared, signal);
  // A restricted sandbox may lack what `setup` needs, which is no fault that a maintainer has to fix.
  const needsSetup = STAGES[task.step.stage].output === 'tree' && !task.config.restricted;
  if (needsSetup && (!script.result.passed || (await lacksProgram(step, prepared)))) await checkBase(step, script);
  return prepared;
}

/** `setup` runs the code under review, so it runs in the throwaway copy, and only the dependencies are taken from there. */
async function openForReading(
  { workspaces, task, contents, signal }: AgentStep,
  stage: StageAgent,
  commands: CommandTools | null,
): Promise<PreparedWorkspace> {
  if (!commands || !stage.hasDependencies || task.config.setup.length === 0) return workspaces.open(contents, signal);
  return workspaces.openWithDependencies(contents, signal, async () => (await commands.copy()).prepared);
}

async function instructionsOf({ workspaces, task }: AgentStep): Promise<AgentInstructions> {
  return readAgentInstructions(workspaces.settings.repo, task.rules_commit);
}

/** A `command` agent has no system prompt, so it gets the project's instructions as a file. */
function withInstructions({ task, agent }: AgentStep, { text }: AgentInstructions): Task {
  return 'cli' in agent || text === '' ? task : { ...task, inputs: { 'rules.md': text, ...task.inputs } };
}

function serversOf({ task: { config, step }, agent }: AgentStep): Record<string, string> {
  const servers = Object.entries(config.mcp).filter(([, { stages }]) => stages.some((name) => name === step.stage));
  return Object.fromEntries('cli' in agent ? servers.map(([name, { command }]) => [name, command]) : []);
}

/** Runs the task's agent in a workspace of its own, and collects its changes, even if the agent failed. */
export async function runAgentStep(
  step: AgentStep,
): Promise<AgentResult & { tree: string; desk: StageCall[]; submission: unknown }> {
  const { host, workspaces, agent, contents, conversation, signal } = step;
  const stage = STAGES[step.task.step.stage].agent;
  if (!stage) throw new Error(`The stage ${step.task.step.stage} runs no agent.`);
  const { access } = stage;
  const { sandbox } = host;
  const warn = (text: string): void => workspaces.warn(text);
  const search = !step.task.config.restricted && (stage.searches ?? isSearchChosen(step.task, agent));
  const untested = await probeIfUntested(host, agent, signal);
  if (untested) warn(untested);
  // Without a sandbox, these tools would run a model's commands on the user's own machine.
  const hasCommandTools = access === 'read' && sandbox.confined;
  await using commands = hasCommandTools ? new CommandTools(step.gate, contents, step.hosts, signal) : null;
  await using prepared = await (access === 'write' ? openForWriting(step) : openForReading(step, stage, commands));
  const leadsToGate = STAGES[step.task.step.stage].checks.includes('progress');
  // CI's jobs install for themselves.
  if (leadsToGate && !step.gate.base) await workspaces.copyAhead(contents, signal);
  await using _compiling = leadsToGate ? compileAhead(step.gate, contents, signal) : null;
  const instructions = await instructionsOf(step);
  const script = access === 'write' ? await step.gate.script() : null;
  const instructed = withInstructions(step, instructions);
  const task = script ? { ...instructed, inputs: { ...instructed.inputs, [CHECK_SCRIPT]: script } } : instructed;
  [
    ...instructions.warnings,
    ...(await writeInputs(prepared.workspace, task, contents.base, instructions.files)),
  ].forEach(warn);
  const stamp = indexStamp(prepared.directory);
  const collector = new ResultCollector(stage.resultTool, task);
  await using desk = await openDesk(task, { ...commands?.toolsFor(prepared), ...collector.tools });
  const servers = serversOf(step);
  const [browser] = Object.keys(chromiumScripts(host.env));
  const means = {
    access,
    hasCommandTools,
    hasInstructions: instructions.text !== '',
    servers: Object.keys(servers),
    checks: step.gate.names,
    search,
    browser,
  };
  const { directory, home, installed, workspace } = prepared;
  using _journal = host.journal?.follow(
    access === 'write' ? { directory, home, installed, lfs: workspace.lfs, stamp } : null,
  );
  const ran = await runAgent(host, {
    workspace: prepared.directory,
    home: prepared.home,
    mounts: prepared.workspace.mounts,
    access,
    network: access === 'write' ? 'registries' : 'none',
    agent,
    prompt: composePrompt(task, stage.prompt(task), means),
    instructions: instructions.text,
    effort: stage.effort,
    search,
    hasForm: stage.hasForm && ((message) => stage.hasForm?.(message) || objectionIn(task, message) !== null),
    isDone: () => collector.isAccepted,
    hasCommandTools,
    servers,
    warn,
    conversation,
    limits: task.limits,
    prices: task.config.prices,
    env: {
      PIPELINE_ID: task.pipeline_id,
      PIPELINE_STAGE: task.step.stage,
      PIPELINE_RETRY_COUNT: String(task.retry_count),
    },
    desk,
    signal,
  });
  const result = { ...collector.judge(ran), submission: collector.submission };
  try {
    const mayHaveAdded = stage.access === 'write' && indexStamp(directory) !== stamp;
    const forced = mayHaveAdded ? await forceAddedPaths(host.sandbox, prepared) : [];
    const { tree, patch, failure } = await takeWork({ task, given: contents.tree, warn }, prepared, forced);
    host.journal?.notePatch(patch);
    return { ...result, desk: desk.calls, tree, failure: result.failure ?? failure };
  } catch (error) {
    // The run has been paid for, so it is reported even though its files are refused.
    return { ...result, desk: desk.calls, tree: step.contents.tree, failure: result.failure ?? failureOf(error) };
  }
}

/** The worker's side of a stage's result tool. It validates what the agent submits, and keeps it. */
export class ResultCollector {
  /** The last input that matched the schema, even if it was not accepted. The publisher validates it again. */
  submission: unknown;
  /** The tool to serve through the desk. Empty if the stage has no result tool. */
  readonly tools: Record<string, ExtraTool>;
  isAccepted = false;

  constructor(tool: ResultTool | undefined, task: Task) {
    this.tools =
      tool && (tool.isOffered?.(task) ?? true)
        ? { [tool.name]: { ...tool, call: async (given) => this.#receive(tool, task, given) } }
        : {};
  }

  #receive(tool: ResultTool, task: Task, given: unknown): string {
    const problems = this.#keep(tool, given) ?? tool.problems(given, task);
    this.isAccepted = problems.length === 0;
    if (this.isAccepted) return 'Accepted. End your run now, with one short sentence.';
    throw new Error(
      ['Not accepted.', ...problems, `Correct this, and call ${tool.name} again with all of it.`].join('\n'),
    );
  }

  /** Returns why the input cannot be kept, or null. */
  #keep(tool: ResultTool, given: unknown): string[] | null {
    const { error } = tool.input.safeParse(given);
    if (error) return [z.prettifyError(error)];
    if (Buffer.byteLength(JSON.stringify(given)) > LIMITS.answerBytes)
      return [`It is longer than ${formatBytes(LIMITS.answerBytes)}.`];
    this.submission = given;
    return null;
  }

  /**
   * Clears the failure of a run that a limit stopped after it submitted a result. An unaccepted result counts as cut
   * short.
   */
  judge(ran: AgentResult): AgentResult {
    if (!ran.failure) return ran;
    const limit = LIMIT_OF[ran.failure.code];
    if (this.isAccepted && (limit || ran.failure.code === 'overloaded')) return { ...ran, failure: null };
    if (!limit || this.submission === undefined) return ran;
    return { ...ran, failure: null, run: { ...ran.run, cut_short_by: limit } };
  }
}
