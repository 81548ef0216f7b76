// What a worker would report, with real trees and patches and no agent.

import { NO_USAGE } from '../../src/formats/results.ts';
import { applyPatch, patchBetween, writeFiles } from '../../src/git/objects.ts';
import type { Repository } from '../../src/git/repository.ts';
import { emptyOutcome, type Outcome, type Task } from '../../src/machine/task.ts';
import { firedRules } from '../../src/stages/evidence.ts';
import { objectionIn } from '../../src/stages/objection.ts';
import { STAGES, stageOf } from '../../src/stages/registry.ts';
import { startOf } from '../../src/stages/start.ts';
import { failure } from '../../src/util/failure.ts';
import { handover } from '../support/sample.ts';

/** `rejected` is a failed gate or a review that requests changes. Another try may fix an `error`, and not a `fatal` one. */
export type Result = 'ok' | 'rejected' | 'error' | 'fatal' | 'question';

const ANSWERS = {
  research: '- Greetings are short. <https://example.com/greetings>',
  spec: handover(),
  implement: 'Wrote it.',
  review: 'Fine.\n\nVERDICT: APPROVE',
  triage: 'It is rude.\n\nTRIAGE: BUG',
  relay: 'Hello.',
  ask: 'Because it is polite.',
  learn: '- Greet with hello.',
};

const REPRODUCED = {
  result: 'fails',
  tests: [{ id: 'greets', runner: 'node', command: 'sh check.sh', name: 'greets' }],
  output: 'not a greeting',
  history: null,
};

let edits = 0;

export function gateResult(passed: boolean, checks = ['sh check.sh']) {
  const commands = checks.map((command) => ({ phase: 'gate' as const, command, exit_code: passed ? 0 : 1 }));
  return { passed, commands, timed_out: false, log: passed ? '' : 'not a greeting', seconds: 1, blocked_hosts: [] };
}

/** `given` replaces the agent's usual answer. */
export async function outcomeOf(repo: Repository, task: Task, result: Result, given?: string): Promise<Outcome> {
  const { stage } = task.step;
  const { file, checks } = stageOf(task);
  const isRejected = result === 'rejected';
  let answer = given ?? (isRejected && stage === 'review' ? 'Too curt.\n\nVERDICT: CHANGES_REQUESTED' : ANSWERS[stage]);
  const start = await startOf(repo, task);
  const patch = Buffer.from(task.attempt?.patch ?? '', 'base64');
  let tree = (stage === 'regate' && (await applyPatch(repo, start.tree, patch, { merge: true }))) || start.tree;

  let failed = result === 'fatal' ? failure('quota', 'The account is empty.', 'Add credit.') : null;
  if (result === 'error' || (isRejected && stage !== 'review' && stage !== 'select' && !checks.includes('gate'))) {
    failed = failure('agent_error', 'The agent crashed.', 'Try again.');
  }
  if (STAGES[stage].agent?.mayObject) {
    if (result === 'question') answer = 'Which language?\n\nOUTCOME: QUESTION';
    failed ??= objectionIn(task, answer);
  }
  edits += 1;
  if (stage === 'implement') tree = await writeFiles(repo, tree, { 'greeting.txt': `hello ${edits}\n` });
  if (stage === 'triage') tree = await writeFiles(repo, tree, { 'greeting.test.js': 'a test\n' });
  if (file?.path(task) && !failed)
    tree = await writeFiles(repo, tree, { [file.path(task)]: file.render(task, answer) });
  const added = (await firedRules(repo, task, tree)).flatMap((rule) => rule.add_gate ?? []);
  return {
    ...emptyOutcome(task, failed),
    run: task.agent && { answer, session_id: null, usage: NO_USAGE, seconds: 1, denied_tools: [] },
    change: { tree, patch: (await patchBetween(repo, start.tree, tree)).toString('base64') },
    gate: checks.includes('gate') && !failed ? gateResult(!isRejected, [...task.config.gate, ...added]) : null,
    reproduction: checks.includes('reproduce') ? REPRODUCED : undefined,
    trials: task.candidates && {
      gates: Object.fromEntries(task.candidates.map(({ agent }) => [agent, gateResult(!isRejected)])),
      suites: [],
    },
  };
}
