// What waits for whom, and what to type. The report, `baton status` and the digest all show this.
import type { Option } from '../machine/options.ts';
import { isFromTerminal, type StandingName } from '../machine/standing.ts';
import type { State } from '../machine/state.ts';
import { isObjection } from '../util/failure.ts';
import { codeSpan, shellWord } from '../util/text.ts';
import { commandLine } from '../util/wording.ts';
import type { ReportedPipeline } from './pipelines.ts';

const BY_URGENCY: readonly StandingName[] = ['stalled', 'stopped', 'blocked', 'approval'];

type Backlog = Record<'needs' | 'ready' | 'waiting' | 'running', ReportedPipeline[]>;

function placeOf({ view }: ReportedPipeline): number {
  return view.queued?.position ?? 0;
}

/** Each list is sorted by urgency, and then by the longest wait. */
export function backlogOf(pipelines: readonly ReportedPipeline[]): Backlog {
  const byWait = pipelines
    .filter(({ replacedAt }) => !replacedAt)
    .sort((one, other) => one.since.localeCompare(other.since));
  const those = (wanted: StandingName): ReportedPipeline[] => byWait.filter(({ standing }) => standing === wanted);
  // A side task, such as `/learn`, can stop after the merge.
  const stoppedLater = those('merged').filter(({ state, view }) => view.stop && state.paused.length > 0);
  const isPlan = ({ view }: ReportedPipeline): boolean => view.status === 'AWAITING_PARTS';
  const running = those('running').sort((one, other) => one.view.number - other.view.number);
  return {
    needs: [...BY_URGENCY.flatMap(those), ...stoppedLater],
    ready: those('ready'),
    waiting: [
      ...those('queued').sort((one, other) => placeOf(one) - placeOf(other)),
      ...those('awaiting-ci'),
      ...those('needs-info'),
      ...running.filter(isPlan),
    ],
    running: running.filter((each) => !isPlan(each)),
  };
}

/** The command that makes a stalled pipeline go on. */
export function recovery(state: State): Option {
  return {
    command: isFromTerminal(state) ? 'retry' : 'status',
    takesNotes: false,
    effect: 'go on from where it stopped',
  };
}

function whatToType({ state, view }: ReportedPipeline, { command, takesNotes, effect }: Option): string {
  const isAnswer = takesNotes && isObjection(view.stop);
  if (isFromTerminal(state)) {
    const target = { number: view.number, config: state.startOptions.config };
    return `Run ${codeSpan(commandLine(command, target, isAnswer ? '"ANSWER"' : undefined))} to ${effect}`;
  }
  if (command === 'start') return `Add the label \`pipeline:start\` to ${effect}`;
  const notes = isAnswer ? ' ANSWER' : ' NOTES';
  return `Comment \`/${command}${takesNotes ? notes : ''}\` to ${effect}`;
}

function howToMerge(state: State): string {
  const { name, pullRequest } = state.branch;
  if (isFromTerminal(state))
    return `Read the change, then run ${codeSpan(`git merge ${shellWord(name ?? '')}`)} to take it`;
  return `Read ${pullRequest ? `pull request #${pullRequest}` : 'the pull request'} on GitHub, then merge it`;
}

/** What a person can do, the likeliest first. Each is a sentence whose only Markdown is code. */
export function stepsFor(pipeline: ReportedPipeline): string[] {
  const { standing, state, view } = pipeline;
  const options = [...(standing === 'stalled' ? [recovery(state)] : []), ...view.options];
  return [...(standing === 'ready' ? [howToMerge(state)] : []), ...options.map((one) => whatToType(pipeline, one))];
}
