// For `baton doctor`: runs the gate on the base, and lists each check with its source and its result.
import { comparedChecks, FALLBACK_SOURCE, leftOutChecks } from '../../ci/base.ts';
import { commandLabel, type SkippedCheck } from '../../ci/plan.ts';
import { type Config, gateOfCi } from '../../config/schema.ts';
import type { SuggestedSetting } from '../../ecosystems/diagnose.ts';
import { describeGate, failedCommands, joinResults } from '../../formats/gate.ts';
import type { GateResult } from '../../formats/results.ts';
import { treeOf } from '../../git/objects.ts';
import { BatonError } from '../../util/failure.ts';
import { codeSpan, shorten } from '../../util/text.ts';
import { refuseUnusable } from '../../worker/base-gate.ts';
import { tryBase } from '../../worker/ci-base.ts';
import { checksLacking, stepsOfCommands } from '../../worker/command-steps.ts';
import { causesOf, explain, remedies, requirePrograms } from '../../worker/readiness.ts';
import { type Contents, WorkspaceFactory } from '../../worker/workspace-factory.ts';
import { type Line, type StyledText, table } from '../terminal/terminal.ts';
import type { CliContext } from './context.ts';
import { requireGate } from './machine.ts';

const CHECK_WIDTH = 50;

export interface CheckRow {
  /** The check's command. Null if the row is about a whole job or workflow. */
  check: string | null;
  source: string;
  result: 'passes' | 'fails' | 'left out';
  cause: string | null;
}

interface Findings {
  warnings: string[];
  /** The settings that may fix a failure. */
  settings: SuggestedSetting[];
  rows: CheckRow[];
}

function rowOf({ job, step, cause }: SkippedCheck, result: CheckRow['result']): CheckRow {
  return { check: step && commandLabel(step), source: job, result, cause };
}

function rowsOf({ commands }: GateResult, usualSource: string, leftOut: SkippedCheck[]): CheckRow[] {
  const ran = commands.filter(({ phase, exit_code }) => phase === 'gate' || exit_code !== 0);
  return [
    ...ran.map(({ command, source = usualSource, exit_code }): CheckRow => {
      return { check: commandLabel(command), source, result: exit_code === 0 ? 'passes' : 'fails', cause: null };
    }),
    ...leftOut.map((check) => rowOf(check, 'left out')),
  ];
}

async function runOnBase(
  { machine: { env }, signal }: CliContext,
  workspaces: WorkspaceFactory,
  contents: Contents,
  found: Findings,
): Promise<GateResult> {
  const { repo, config } = workspaces.settings;
  const plan = gateOfCi(config);
  if (plan) {
    const trial = await tryBase({ workspaces, plan, contents, key: '', env, signal });
    found.rows.push(...rowsOf(trial.result, FALLBACK_SOURCE, leftOutChecks(plan, trial.checks)));
    found.rows.push(...comparedChecks(plan, trial.checks).map((check) => rowOf(check, 'fails')));
    if (trial.brokenSetup)
      found.settings.push(...causesOf(trial.brokenSetup, config, env).flatMap(({ setting }) => setting ?? []));
    if (trial.result.passed || trial.brokenSetup) refuseUnusable(trial, config, env);
    return trial.result;
  }
  // Asking for the tests' results runs them with the same hooks as in a pipeline.
  const result = await workspaces.gate(contents, signal, (session) => requirePrograms(session, config, signal), {
    tests: [],
  });
  const lacking = config.ci
    ? checksLacking(config.ci, await stepsOfCommands(repo, contents.tree, config.gate ?? []))
    : [];
  found.rows.push(...rowsOf(result, config.gate_detected ? FALLBACK_SOURCE : config.path, lacking));
  return result;
}

/** Throws if the gate fails on the base. What else it finds is added to `found`. */
export async function checkGate(cli: CliContext, config: Config, found: Findings): Promise<string> {
  if (!config.gate) found.rows.push(...rowsOf(joinResults([]), '', config.ci?.skipped ?? []));
  requireGate(config);
  const { source, project, terminal, machine } = cli;
  const [{ repo, scratch }, commit] = [source, await project.tip()];
  await using workspaces = new WorkspaceFactory({ repo, scratch, config, sandbox: await cli.sandbox(), log: terminal });
  const contents = { commit, base: commit, baseBranch: project.branch, tree: await treeOf(repo, commit) };
  const result = await runOnBase(cli, workspaces, contents, found)
    // These have been printed already.
    .finally(() => found.warnings.push(...workspaces.warnings));
  if (result.passed) return `${describeGate(result)} on ${project.branch}`;
  const causes = causesOf(result, config, machine.env);
  found.settings.push(...causes.flatMap(({ setting }) => setting ?? []));
  throw new BatonError(
    'gate_failed',
    `${describeGate(result)} on ${project.branch}.${explain(result, causes)}`,
    causes.length > 0
      ? remedies(causes)
      : `Fix and commit the project, or ${config.gate_detected ? 'set' : 'correct'} \`${failedCommands(result)[0]?.phase}\` in ${codeSpan(config.path)}. If it passes outside the sandbox, see \`sandbox.mounts\` and \`sandbox.env\`.`,
  );
}

export function checkTable(rows: readonly CheckRow[]): Line[] {
  if (rows.length === 0) return [];
  return table([
    ['Check', 'From', 'On the base'].map((title): StyledText => ['bold', title]),
    ...rows.map(({ check, source, result, cause }) => [
      shorten(check ?? '(all of it)', CHECK_WIDTH),
      source,
      cause ? `${result}: ${cause}` : result,
    ]),
  ]);
}
