import type { Option } from '../../machine/options.ts';
import type { HistoryEntry } from '../../machine/records.ts';
import type { Status } from '../../machine/state.ts';
import type { View } from '../../machine/view.ts';
import { isObjection, remedyOf } from '../../util/failure.ts';
import { commandLine, inTerminal, type TerminalTarget } from '../../util/terminal-wording.ts';
import { oneLine, shellWord } from '../../util/text.ts';
import { onGitHub, type Wording } from '../../util/wording.ts';
import { compactDuration, dollars, table } from './format.ts';
import { quotedLines } from './messages.ts';
import { indent, type Line, type StyledText } from './terminal.ts';

const COLOUR = {
  AWAITING_EXECUTION: 'cyan',
  IN_PROGRESS: 'cyan',
  AWAITING_APPROVAL: 'yellow',
  COMPLETED: 'green',
  HUMAN_INTERVENTION_REQUIRED: 'red',
  CANCELLED: 'dim',
} as const satisfies Record<Status, string>;

export function coloured(view: View, text: string): StyledText {
  return [isObjection(view.stop) || view.standing === 'blocked' ? 'yellow' : COLOUR[view.status], text];
}

export function historyRow({ step, agent, failure, verdict, seconds, cost_usd, estimated }: HistoryEntry): Line {
  const isGood = !failure && verdict !== 'CHANGES_REQUESTED';
  const colour = isGood ? 'green' : isObjection(failure) ? 'yellow' : 'red';
  const result = (failure?.code ?? verdict ?? 'ok').toLowerCase().replaceAll('_', ' ');
  return [step, agent, compactDuration(seconds), dollars({ usd: cost_usd, estimated }), [colour, result]];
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
    `${dollars(view.cost)} in all`,
    view.failures.used > 0 && `${view.failures.used} of ${view.failures.max} failures`,
  ];
  return [
    [['bold', `${to ? `Pipeline ${view.number}:` : `#${view.number}`} ${oneLine(view.title)}`]],
    ...table(view.history.map(historyRow)),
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
