import type { Draft } from '../config/schema.ts';
import type { Undeliverable } from '../desk/model/messages.ts';
import { triageHeadline } from '../formats/triage.ts';
import { type Failure, isObjection } from '../util/failure.ts';
import { type CommandName, startsSideTask } from './command.ts';
import type { ForgeCache } from './forge-cache.ts';
import { type StateLabel, shownLabelOf } from './labels.ts';
import type { GateRecord, Message } from './message.ts';
import { type Option, optionsOf } from './options.ts';
import { type Approval, type ChangeDescription, costOf, type HistoryEntry, type Selection } from './records.ts';
import { publicName, STAGE_DISPLAY, type StageName } from './stages.ts';
import {
  activeAgents,
  awaitsOutcome,
  hasPipeline,
  hasSideTask,
  mainFlowOf,
  mainProgress,
  ownsPullRequest,
  pendingSteps,
  type State,
  type Status,
  stopOf,
} from './state.ts';
import { type CommitStatus, headStatuses } from './statuses.ts';

/** All that people are shown of a pipeline. */
export interface View {
  id: string;
  number: number;
  kind: State['subject']['kind'];
  title: string;
  /** If false, the thread gets only Baton's replies, with no label and no status comment. */
  hasPipeline: boolean;
  hasStatusComment: boolean;
  status: Status;
  label: StateLabel;
  /** The status in one line. An agent's name is the only text in it that is not Baton's own. */
  headline: string;
  options: Option[];
  stop: Failure | null;
  running: { stage: StageName; deadline: string; runUrl: string | null } | null;
  /** Commands that wait for the running stage. */
  waiting: { name: CommandName; by: string }[];
  /** The logins of the people whose commands started work. The first gave the command for the current work. */
  commanders: string[];
  history: HistoryEntry[];
  failures: { used: number; max: number };
  cost: { usd: number; estimated: boolean };
  approval: Approval | null;
  selection: Selection | null;
  firedRules: string[];
  settings: string[];
  specPath: string | null;
  /** A commit that has the spec's file. */
  specCommit: string | null;
  branch: string | null;
  baseBranch: string;
  head: string | null;
  pull: {
    number: number | null;
    /** True if Baton's own pull request has to exist and be open. */
    wanted: boolean;
    /** A number that changes with each command. When it changes, a closed pull request is reopened. */
    epoch: number;
    /** Gate and review passed on `head`. Never true of a pull request that Baton did not open. */
    ready: boolean;
    draft: Draft;
    /** The project's own labels for the pull requests that Baton opens. */
    labels: string[];
    /** True if merging the pull request leaves the issue open. */
    isPart: boolean;
    /** The implementer's description of the change, in one or more parts. */
    descriptions: ChangeDescription[];
    gate: GateRecord | null;
  };
  /** Warnings that do not stop the pipeline, such as a config line that has no effect. */
  warnings: string[];
  /** The commit statuses that `head` has earned, for a forge that repairs itself. */
  statuses: CommitStatus[];
  messages: Message[];
  /** The desk's undeliverable messages. The desk is stored apart from the state. */
  undeliverable?: Undeliverable[];
  forgeCache: Readonly<ForgeCache>;
  /** The commit of the state, for links to its files. */
  stateCommit: string;
}

function isReviewed(state: State): boolean {
  const { lastRound } = state.review;
  const isApproved = lastRound?.verdict === 'APPROVE' && lastRound.commit === state.branch.head;
  return isApproved && mainProgress(state).status === 'COMPLETED';
}

function headlineOf(state: State): string {
  const { progress, branch } = state;
  switch (progress.status) {
    case 'IN_PROGRESS':
    case 'AWAITING_EXECUTION': {
      const [step] = progress.steps;
      const agents = activeAgents(state).join(', ');
      const activity = `${step ? STAGE_DISPLAY[step.stage].activity : 'Working'}${agents ? ` (${agents})` : ''}`;
      return progress.status === 'IN_PROGRESS' ? activity : `Next: ${activity}`;
    }
    case 'AWAITING_APPROVAL':
      return 'The spec awaits your approval';
    case 'COMPLETED':
      if (branch.merged) return 'Merged';
      if (progress.flow === 'triage' && state.work.triage) return triageHeadline(state.work.triage);
      if (isReviewed(state) && state.work.gate?.result.uncovered)
        return 'Done, but no check covers a part of the change';
      return isReviewed(state) ? 'Done: the gate passed and the review approves' : 'Done';
    case 'HUMAN_INTERVENTION_REQUIRED':
      return isObjection(progress.stop.failure) ? 'Waiting for your answer' : 'Stopped: a person is needed';
    case 'CANCELLED':
      return branch.merged ? 'Stopped: the pull request was merged' : 'Cancelled';
  }
}

function pullOf(state: State): View['pull'] {
  const { progress, branch, work } = state;
  const isOwn = branch.name !== null && !branch.merged && ownsPullRequest(state);
  const isStopped = progress.status === 'CANCELLED' || progress.status === 'HUMAN_INTERVENTION_REQUIRED';
  // Once the pipeline is done, a pull request that someone closes stays closed.
  const isHandedOver = progress.status === 'COMPLETED' && branch.pullRequest !== null;
  const hasContent = Boolean(work.spec?.path) || work.gate !== null || branch.pullRequest !== null;
  return {
    number: branch.pullRequest,
    wanted: isOwn && hasContent && !isStopped && !isHandedOver && !hasSideTask(state),
    epoch: state.commands.length,
    ready: isOwn && isReviewed(state),
    draft: branch.draft,
    labels: branch.pullLabels,
    isPart: state.startOptions.part ?? false,
    descriptions: work.descriptions,
    gate: work.gate,
  };
}

/** Events that nobody gave as a command, and commands that set no work going. */
const STARTS_NO_WORK: readonly CommandName[] = ['fix-ci', 'close', 'merge', 'relabel', 'wake', 'status', 'cancel'];

/** Who gave commands, the latest first. Someone who only asked for a side task comes last once it has ended. */
function commandersOf(state: State): string[] {
  const commands = state.commands.filter(({ name, unasked }) => !unasked && !STARTS_NO_WORK.includes(name)).reverse();
  const current = commands.filter(({ name }) => hasSideTask(state) || !startsSideTask(name));
  return [...new Set([...current, ...commands].map(({ by }) => by))];
}

export function view(state: State, stateCommit: string): View {
  const { progress, branch, work, history, forge } = state;
  const { lease, inbox } = state.coordination;
  const [step] = pendingSteps(progress);
  return {
    id: state.id,
    ...state.subject,
    hasPipeline: hasPipeline(state),
    hasStatusComment: hasPipeline(state) && !mainFlowOf(state).postsOnlyResult,
    status: progress.status,
    label: shownLabelOf(state),
    headline: headlineOf(state),
    options: optionsOf(state),
    stop: stopOf(progress)?.failure ?? null,
    running:
      step && lease?.task ? { stage: publicName(step.stage), deadline: lease.expires_at, runUrl: lease.run.url } : null,
    waiting: inbox.map(({ name, by }) => ({ name, by })),
    commanders: commandersOf(state),
    history: history.filter((entry) => !awaitsOutcome(state, entry.task)),
    failures: { used: progress.failures, max: state.maxFailures },
    cost: { usd: costOf(history), estimated: history.some((entry) => entry.estimated) },
    approval: work.approval,
    selection: work.selection,
    firedRules: work.firedRules,
    settings: work.settings,
    specPath: work.spec?.path || null,
    specCommit: work.spec?.commit ?? null,
    branch: branch.name,
    baseBranch: branch.base,
    head: branch.head,
    pull: pullOf(state),
    warnings: [...new Set(work.warnings.map(({ text }) => text))],
    statuses: headStatuses(state),
    messages: forge.outbox.filter((message) => message.kind !== 'notification'),
    forgeCache: forge.cache,
    stateCommit,
  };
}

/** For each notification in the outbox, the view of the flow that waits, without any side task on top of it. */
export function viewsToAnnounce(state: State, stateCommit: string): View[] {
  const stack = [...state.paused, state.progress];
  return state.forge.outbox.flatMap((message) => {
    const progress = message.kind === 'notification' && stack[message.depth];
    return progress ? view({ ...state, progress, paused: stack.slice(0, message.depth) }, stateCommit) : [];
  });
}
