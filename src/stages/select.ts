// Chooses among the candidates by what Baton ran and computed. What an agent claims does not count.

import { type CrossTests, chooseWinner, countPassedSuites, suitesOf } from '../formats/cross-tests.ts';
import { describeGate } from '../formats/gate.ts';
import { applyPatch } from '../git/objects.ts';
import type { Repository } from '../git/repository.ts';
import { candidateFiles, DOCUMENT, prepend } from '../machine/documents.ts';
import type { CandidateResult, StepFailure } from '../machine/records.ts';
import type { Task } from '../machine/task.ts';
import { BatonError, failure, isObjection } from '../util/failure.ts';
import { isTestFile } from '../util/paths.ts';
import { codeBlock, codeSpan, head, oneLine } from '../util/text.ts';
import { examine } from './evidence.ts';
import { objectionText } from './objection.ts';
import type { Accepted, Stage, StepReport } from './stage.ts';

const DROPPED_BYTES = 500;
const NO_FIGURES = { passes: [], fails: [], flags: 0, lines: 0 };

/** Each candidate's tree, by its agent. One whose patch no longer applies is left out. */
export async function candidateTrees(repo: Repository, task: Task, start: string): Promise<Map<string, string>> {
  const trees = new Map<string, string>();
  for (const { agent, patch } of task.candidates ?? []) {
    const tree = await applyPatch(repo, start, Buffer.from(patch, 'base64'), { merge: true });
    if (tree) trees.set(agent, tree);
  }
  return trees;
}

/** The first candidate that produced this tree. */
export function firstWith(trees: Map<string, string>, tree: string): string | undefined {
  return [...trees].find(([, other]) => other === tree)?.[0];
}

async function standingOf(
  report: StepReport,
  crossTests: CrossTests,
  trees: Map<string, string>,
  agent: string,
): Promise<CandidateResult> {
  const dropped = (why: string): CandidateResult => ({ agent, dropped: why, ...NO_FIGURES });
  const failed = report.state.work.candidates.find((candidate) => candidate.agent === agent)?.failure;
  const tree = trees.get(agent);
  if (failed) {
    // A candidate's question may matter even though another candidate guessed the answer.
    const said = isObjection(failed) ? objectionText(await report.document(candidateFiles(agent).answer)) : '';
    return dropped(oneLine(head(`${failed.reason} ${said}`, DROPPED_BYTES)));
  }
  if (!tree) return dropped('Its change no longer applies to the branch.');
  const twin = firstWith(trees, tree) ?? agent;
  if (twin !== agent) return dropped(`It made the same change as ${codeSpan(twin)}.`);
  const gate = crossTests.gates[agent];
  if (!gate)
    throw new BatonError('bad_outcome', 'The outcome lacks the gate of a candidate.', "Check the work job's log.");
  if (!gate.passed) return dropped(`The gate failed: ${describeGate(gate)}.`);
  const { evidence, paths } = await examine(report.repo, report.task, tree);
  const isUntested =
    !paths.some(isTestFile) || crossTests.suites.some((suite) => suite.owner === agent && suite.passes_on_base);
  const changed = (gate.proof?.changed ?? []).reduce((sum, { count }) => sum + count, 0);
  return {
    agent,
    ...(changed > 0 && { changed_tests: changed }),
    passes: suitesOf(crossTests, agent, 'passed'),
    fails: suitesOf(crossTests, agent, 'failed'),
    // An untested change gets a flag, or leaving the tests out would win as the smaller diff.
    flags: evidence.sensitive.length + (evidence.out_of_scope?.length ?? 0) + Number(isUntested),
    lines: evidence.additions + evidence.deletions,
  };
}

/**
 * If no candidate passed: whose work to continue, and why it failed. A candidate that reached the gate is preferred.
 */
async function bestFailure(
  { state, document }: StepReport,
  crossTests: CrossTests,
  agents: string[],
): Promise<[string, Required<StepFailure>]> {
  for (const agent of agents) {
    const gate = crossTests.gates[agent];
    const reason = gate && `No candidate passed the gate. For ${codeSpan(agent)}, ${describeGate(gate)}.`;
    if (reason)
      return [agent, { failure: failure('gate_failed', reason, 'Say in your notes how to fix it.'), log: gate.log }];
  }
  const { candidates } = state.work;
  const best = candidates.find((each) => each.failure?.retryable) ?? candidates.find((each) => each.failure);
  const agent = best?.agent ?? agents[0] ?? '';
  const why = best?.failure ?? failure('invalid_output', "No candidate's change applies to the branch.", 'Try again.');
  const answer = await document(candidateFiles(agent).answer);
  return [agent, { failure: why, log: isObjection(why) ? objectionText(answer) : '' }];
}

async function accept(report: StepReport): Promise<Accepted> {
  const { repo, state, task, outcome, tree, bytes, document } = report;
  const crossTests = outcome.trials ?? { gates: {}, suites: [] };
  const trees = await candidateTrees(repo, task, tree);
  const agents = [...new Set([...trees.keys(), ...state.work.candidates.map(({ agent }) => agent)])];
  const standings = await Promise.all(agents.map((agent) => standingOf(report, crossTests, trees, agent)));
  const survivors = standings.filter(({ dropped }) => !dropped);
  const chosen = chooseWinner(
    survivors.map((standing) => ({ ...standing, passed: countPassedSuites(crossTests, standing.agent) })),
  );
  const [winner, failed] = chosen ? [chosen.winner.agent, undefined] : await bestFailure(report, crossTests, agents);
  const files = candidateFiles(winner);
  const patch = await bytes(files.patch);
  const attempt = patch?.length ? { base: task.commit, merge: task.merge, agent: winner } : null;
  const selection = { winner, reason: chosen?.reason ?? 'No candidate passed, so it went on alone.', standings };
  const section = `# implement failed: ${failed?.failure.code}\n\n${failed?.failure.reason}\n\n${failed?.log && codeBlock(failed.log, 'text')}`;
  return {
    result: { kind: 'selected', selection, attempt, failed },
    documents: {
      // Keep the candidates' feedback until a commit has dealt with it.
      [DOCUMENT.feedback]: (await document(DOCUMENT.feedback)) || null,
      ...(attempt && { [DOCUMENT.attempt]: patch, [DOCUMENT.attemptAnswer]: await document(files.answer) }),
      ...(failed && isObjection(failed.failure) && { [DOCUMENT.objection]: failed.log }),
      ...(failed?.failure.retryable && (await prepend(report, DOCUMENT.feedback, section))),
      ...(failed?.failure.retryable && (await prepend(report, DOCUMENT.failures, section))),
    },
  };
}

export const select: Stage = { agent: null, from: 'head', output: 'none', checks: ['compare'], accept };
