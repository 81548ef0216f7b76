import { describeProof, describeRedBase, type ProofLine } from '../../formats/describe-proof.ts';
import { describeEvidence } from '../../formats/evidence.ts';
import { describeProofRun } from '../../formats/finding-proof.ts';
import { describeGate, describeUncovered, describeUnmetChecks, unmetPins } from '../../formats/gate.ts';
import { PROOF_LIMITS } from '../../formats/proof.ts';
import { isReproduced, triageFacts } from '../../formats/triage.ts';
import { candidateResult } from '../../machine/candidates.ts';
import type { Message, MessageOf, TrackedFinding } from '../../machine/message.ts';
import type { Option } from '../../machine/options.ts';
import { type HistoryEntry, isUnmetered } from '../../machine/records.ts';
import type { Status } from '../../machine/state.ts';
import { stanceOf } from '../../machine/verdict.ts';
import type { View } from '../../machine/view.ts';
import { stateRef } from '../../store/state-store.ts';
import { isObjection, remedyOf } from '../../util/failure.ts';
import { oneLine, shellWord } from '../../util/text.ts';
import { commandLine, inTerminal, onGitHub, type TerminalTarget, type Wording } from '../../util/wording.ts';
import { compactDuration, costInAll, dollars, indent, type Line, type StyledText, table } from './terminal.ts';

export function mark(passed: boolean): StyledText {
  return passed ? ['green', '✓ '] : ['red', '✗ '];
}

const MARKS: Record<ProofLine['mark'], StyledText> = {
  good: mark(true),
  warning: ['yellow', '! '],
  neutral: ['dim', '- '],
};

/** Prints text behind a bar, so that an agent's output cannot be mistaken for Baton's. */
export function quotedLines(text: string): Line[] {
  return text.trim() ? [[indent(text.trim(), '  │ ')]] : [];
}

/** The spec itself is read from the branch when approval is asked for, since a person may have edited it there. */
function spec({ base_gate, files, path }: MessageOf<'spec'>, view: View): Line[] {
  const red: Line[] =
    base_gate?.passed === false
      ? [
          [
            MARKS.warning,
            `The gate is already red on ${view.baseBranch}: ${describeGate(base_gate)}. ${describeRedBase(base_gate)}`,
          ],
        ]
      : [];
  const committed = [path, ...files].filter(Boolean).join(', ');
  return [[mark(true), committed ? `Committed ${committed}` : 'Wrote the spec'], ...red];
}

function opinion(review: MessageOf<'review'>, one: MessageOf<'review'>['opinions'][number]): Line[] {
  const { text, isOverruled } = stanceOf(one, review);
  return [
    [isOverruled ? ['yellow', '! '] : mark(one.verdict === 'APPROVE'), `Reviewer ${one.agent} ${text}`],
    ...quotedLines(one.prose),
    ...one.unchecked.flatMap((item) => quotedLines(`NOT CHECKED: ${item}`)),
    ...(one.changed_tests ?? []).flatMap(({ id, met, note }) =>
      quotedLines(`${id} ${met ? 'intended' : 'NOT INTENDED'}${note && `: ${note}`}`),
    ),
    ...one.criteria.flatMap(({ number, met, note }) =>
      quotedLines(
        `${met ? 'met' : 'NOT MET'}: ${review.criteria[number - 1] ?? number}${!met && note ? `: ${note}` : ''}`,
      ),
    ),
  ];
}

function proofLine({ id, ...runs }: Pick<TrackedFinding, 'id' | 'proof' | 'rerun'>): Line[] {
  const text = describeProofRun(runs);
  return text
    ? [[MARKS[(runs.rerun ?? runs.proof)?.result === 'fails' ? 'warning' : 'neutral'], `${id}: ${text}`]]
    : [];
}

function earlierFinding({
  id,
  fixed,
  withdrawn,
  text,
  note,
  dispute,
  rerun,
}: MessageOf<'review'>['earlier'][number]): Line[] {
  const fate = withdrawn ? 'withdrawn' : fixed === null ? 'not answered' : fixed ? 'fixed' : 'NOT FIXED';
  const isContested = withdrawn || dispute;
  return [
    ...(isContested || !fixed ? quotedLines(`${id} ${fate}: ${text}`) : []),
    ...(dispute ? quotedLines(`${id} disputed by ${dispute.by}: ${dispute.reason}`) : []),
    ...(isContested && note ? quotedLines(`${id}, according to the review: ${note}`) : []),
    ...proofLine({ id, rerun }),
  ];
}

function review(message: MessageOf<'review'>): Line[] {
  const { evidence, gate } = message;
  const warnings = describeEvidence(evidence);
  const proof = gate ? describeProof(gate, { named: PROOF_LIMITS.changed }) : [];
  const uncovered = gate && describeUncovered(gate.result);
  return [
    ...(uncovered ? [[['yellow', '! '], uncovered] as const] : []),
    ...proof.map(({ mark, text }): Line => [MARKS[mark], text]),
    ...message.opinions.flatMap((one) => opinion(message, one)),
    ...(message.requests ?? []).flatMap(({ id, met, text, note }) =>
      quotedLines(`${id} ${met === null ? 'not checked' : met ? 'met' : 'NOT MET'}: ${text}${note && `\n${note}`}`),
    ),
    ...message.earlier.flatMap(earlierFinding),
    ...message.findings.flatMap((finding) => {
      const { id, severity, file, line, text } = finding;
      const place = file ? ` ${file}${line ? `:${line}` : ''}` : '';
      return [...quotedLines(`${id} ${severity}${place}: ${text}`), ...proofLine(finding)];
    }),
    ...(warnings.length > 0
      ? [[['yellow', '! '], 'To look at yourself:'] as const, [indent(warnings.join('\n'))]]
      : []),
    ...(gate ? describeUnmetChecks(gate.result) : []).flatMap(({ heading, lines }): Line[] => [
      [['yellow', '! '], `${heading}:`],
      [indent(lines.map((line) => `- ${line}`).join('\n'))],
    ]),
    [['dim', `  ${message.commit.slice(0, 7)}: +${evidence.additions} −${evidence.deletions}`]],
    ...[...(gate ? unmetPins(gate.result) : []), ...(message.decision?.reasons ?? [])].map(
      (reason): Line => [['yellow', '! '], reason],
    ),
    [['bold', `VERDICT: ${message.verdict}`]],
  ];
}

function hop({ agent, position, hops, answer, files }: MessageOf<'hop'>, view: View): Line[] {
  return [
    [mark(true), `Hop ${position} of ${hops}: ${agent}`],
    ...quotedLines(answer),
    ...files.map((path): Line => ['  ', ['cyan', `git show ${shellWord(`${stateRef(view.number)}:${path}`)}`]]),
  ];
}

function triage({ triage: found, diff }: MessageOf<'triage'>, to: TerminalTarget): Line[] {
  const output = found.reproduction?.output ?? '';
  const isOpen = isReproduced(found) || found.claim === 'request';
  const again = commandLine('triage', to, found.claim === 'needs_info' ? '"ANSWER"' : '"NOTES"');
  return [
    ...quotedLines(diff),
    ...(output ? [['Its output:'], ...quotedLines(output)] : []),
    ...(found.text ? [[`${found.agent} writes:`], ...quotedLines(found.text)] : []),
    ...(found.reproduction ? [['Baton saw:'], [indent(triageFacts(found).join('\n'))]] : []),
    isOpen
      ? ['To have it done, run ', ['cyan', commandLine('run', to)]]
      : ['To have it looked at again, run ', ['cyan', again]],
  ];
}

/** A stop's reason and remedy, and an agent's question, are left to the summary that ends the run. */
export function renderMessage(message: Message, view: View, to: TerminalTarget): Line[] {
  switch (message.kind) {
    case 'note':
      return [[['yellow', '! '], inTerminal(message.parts ?? message.text, to)]];
    case 'spec':
      return spec(message, view);
    case 'status':
      return message.context === 'pipeline/gate' ? [[mark(message.passed), `Gate: ${message.description}`]] : [];
    case 'triage':
      return triage(message, to);
    case 'review':
      return review(message);
    case 'answer':
      return [[mark(true), `${message.agent} answers:`], ...quotedLines(message.text)];
    case 'stop':
      // The summary shows the objection of a pipeline that has stopped for it.
      if (isObjection(message.failure))
        return view.stop ? [] : [[inTerminal(message.failure.reason, to)], ...quotedLines(message.log)];
      return message.log.trim() ? [['Last output:'], ...quotedLines(message.log)] : [];
    case 'blocked':
      return [
        [['yellow', '! '], `The sandbox blocked ${message.hosts.join(', ')}.`],
        ['  If the project needs that, add it to `network.allow` in the config. An agent can send data there.'],
        ['  List a package registry in `network.registries` instead, which keeps it read-only.'],
      ];
    case 'hop':
      return hop(message, view);
    case 'lessons':
      return [
        [mark(true), `Lessons are proposed on the branch ${message.branch}`],
        ...quotedLines(message.lines.map((line) => `- ${line}`).join('\n')),
      ];
  }
}

const COLOUR = {
  AWAITING_EXECUTION: 'cyan',
  IN_PROGRESS: 'cyan',
  AWAITING_APPROVAL: 'yellow',
  AWAITING_PARTS: 'cyan',
  COMPLETED: 'green',
  HUMAN_INTERVENTION_REQUIRED: 'red',
  CANCELLED: 'dim',
} as const satisfies Record<Status, string>;

export function coloured(view: View, text: string): StyledText {
  return [isObjection(view.stop) || view.standing === 'blocked' ? 'yellow' : COLOUR[view.status], text];
}

export function historyRow(run: HistoryEntry, pipeline: Pick<View, 'history' | 'selection'>): Line {
  const { step, agent, failure, verdict, seconds, cost_usd, estimated } = run;
  const candidate = candidateResult(pipeline, run);
  const isGood = candidate?.hasWon ?? (!failure && verdict !== 'CHANGES_REQUESTED');
  const colour = isGood ? 'green' : isObjection(failure) ? 'yellow' : 'red';
  const result = candidate?.result ?? (failure?.code ?? verdict ?? 'ok').toLowerCase().replaceAll('_', ' ');
  const cost = isUnmetered(run) ? 'not metered' : dollars({ usd: cost_usd, estimated });
  return [step, agent, compactDuration(seconds), cost, [colour, result]];
}

function typedOnGitHub({ command, takesNotes }: Option): string {
  return command === 'start' ? 'label pipeline:start' : `comment /${command}${takesNotes ? ' NOTES' : ''}`;
}

function nextSteps(view: View, to: TerminalTarget | null): Line[] {
  const answer = isObjection(view.stop) ? '"ANSWER"' : undefined;
  const steps = view.options.map((option) => [
    to ? commandLine(option.command, to, option.takesNotes ? answer : undefined) : typedOnGitHub(option),
    option.effect,
  ]);
  if (to && view.branch && view.standing === 'ready') {
    steps.unshift(
      [`git diff ${shellWord(`${view.baseBranch}...${view.branch}`)}`, 'read the change'],
      [`git merge ${shellWord(view.branch)}`, 'take it'],
    );
  }
  if (steps.length === 0) return [];
  return [[], [['bold', 'Next']], ...table(steps.map(([typed = '', effect = '']) => [['cyan', typed], effect]))];
}

/** Where a pipeline stands. `to` is null for a remote's pipeline, which is steered from GitHub. */
export function renderSummary(view: View, to: TerminalTarget | null, objection: string): Line[] {
  const words = (text: Wording): Line => [indent(to ? inTerminal(text, to) : onGitHub(text))];
  const facts = [
    view.head && view.branch,
    view.pull.number && `pull request #${view.pull.number}`,
    costInAll(view.cost),
    view.failures.used > 0 && `${view.failures.used} of ${view.failures.max} failures`,
  ];
  return [
    [['bold', `${to ? `Pipeline ${view.number}:` : `#${view.number}`} ${oneLine(view.title)}`]],
    ...table(view.history.map((run) => historyRow(run, view))),
    [['dim', `  ${facts.filter(Boolean).join(' · ')}`]],
    [],
    [to && view.stop?.code === 'interrupted' ? ['yellow', 'Paused'] : coloured(view, view.headline)],
    ...view.problems.map(({ reason }) => words(reason)),
    ...(view.stop ? [words(view.stop.reason), ...quotedLines(objection)] : []),
    // The next steps say how to answer.
    ...(view.stop && !isObjection(view.stop) ? [words(remedyOf(view.stop))] : []),
    ...(view.undeliverable ?? []).flatMap(({ from, to, text, reason }): Line[] => [
      [['yellow', '! '], oneLine(`A message from ${from} to ${to} was not delivered: ${reason}`)],
      ...quotedLines(text),
    ]),
    ...nextSteps(view, to),
  ];
}
