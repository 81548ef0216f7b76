import type { Draft } from '../config/schema.ts';
import type { Undeliverable } from '../desk/model/messages.ts';
import type { Failure } from '../util/failure.ts';
import { type CommandName, startsSideTask } from './command.ts';
import type { ForgeCache } from './forge-cache.ts';
import type { StateLabel } from './labels.ts';
import type { GateRecord, Message } from './message.ts';
import type { CiResults } from './observation.ts';
import { type Option, optionsOf } from './options.ts';
import { spentOf } from './plan/parts.ts';
import type { PartOf, Plan } from './plan/records.ts';
import { hasProblem, isApproved, observationOf, type Problem } from './problems.ts';
import {
  awaitsOutcome,
  hasPipeline,
  hasSideTask,
  mainFlowOf,
  mainProgress,
  ownsPullRequest,
  pendingSteps,
  queuedOf,
  stopOf,
} from './queries.ts';
import {
  type Approval,
  type ChangeDescription,
  costOf,
  type HistoryEntry,
  isUnmetered,
  type Queued,
  type Selection,
} from './records.ts';
import { publicName, type StageName } from './stages.ts';
import { type Reader, type StandingName, shownLabelOf, standingOf } from './standing.ts';
import type { State, Status } from './state.ts';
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
  standing: StandingName;
  headline: string;
  problems: Problem[];
  /** The repository's own checks of a finished change, as Baton last read them. */
  checks: CiResults | null;
  options: Option[];
  stop: Failure | null;
  running: { stage: StageName; deadline: string; runUrl: string | null } | null;
  queued: Queued | null;
  /** Commands that wait for the running stage. */
  waiting: { name: CommandName; by: string }[];
  /** The logins of the people whose commands started work. The first gave the command for the current work. */
  commanders: string[];
  history: HistoryEntry[];
  failures: { used: number; max: number };
  /** `unmetered` counts the runs whose cost is not in `usd`. */
  cost: { usd: number; estimated: boolean; unmetered: number };
  /** The spending that `limits.max_usd` covers, which includes the rest of a plan. */
  spentUsd: number;
  approval: Approval | null;
  plan: Plan | null;
  part: PartOf | null;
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
    /** Gate and review passed on `head`, so Baton's own pull request may leave draft. `standing` says if it can merge. */
    ready: boolean;
    draft: Draft;
    /** The project's own labels for the pull requests that Baton opens. */
    labels: string[];
    /** True if merging the pull request leaves the issue open. */
    isPart: boolean;
    adopted: State['branch']['adopted'];
    /** The implementer's description of the change, in one or more parts. */
    descriptions: ChangeDescription[];
    gate: GateRecord | null;
  };
  /** Warnings that do not stop the pipeline, such as a config line that has no effect. */
  warnings: string[];
  blockedHosts: string[];
  /** The commit statuses that `head` has earned, for a forge that repairs itself. */
  statuses: CommitStatus[];
  messages: Message[];
  /** The desk's undeliverable messages. The desk is stored apart from the state. */
  undeliverable?: Undeliverable[];
  forgeCache: Readonly<ForgeCache>;
  /** The commit of the state, for links to its files. */
  stateCommit: string;
}

function pullOf(state: State): View['pull'] {
  const { progress, branch, work } = state;
  const isOwn = branch.name !== null && !branch.merged && ownsPullRequest(state);
  const isStopped = progress.status === 'CANCELLED' || progress.status === 'HUMAN_INTERVENTION_REQUIRED';
  // Once the pipeline is done, a pull request that someone closes stays closed.
  const isHandedOver = progress.status === 'COMPLETED' && branch.pullRequest !== null;
  // A plan is never merged, so it gets no pull request.
  const isMergeable = (Boolean(work.spec?.path) || work.gate !== null) && !work.spec?.is_plan;
  const hasContent = isMergeable || branch.pullRequest !== null;
  return {
    number: branch.pullRequest,
    wanted: isOwn && hasContent && !isStopped && !isHandedOver && !hasSideTask(state),
    epoch: state.commands.length,
    ready: isOwn && mainProgress(state).status === 'COMPLETED' && isApproved(state) && !hasProblem(state, 'redundant'),
    draft: branch.draft,
    labels: branch.pullLabels,
    isPart: state.startOptions.part ?? false,
    adopted: branch.adopted,
    descriptions: work.descriptions,
    gate: work.gate,
  };
}

/** Events that nobody gave as a command, and commands that set no work going. */
const STARTS_NO_WORK: readonly CommandName[] = [
  'fix-ci',
  'update',
  'part',
  'close',
  'merge',
  'relabel',
  'wake',
  'status',
  'cancel',
];

/** Who gave commands, the latest first. Someone who only asked for a side task comes last once it has ended. */
function commandersOf(state: State): string[] {
  const commands = state.commands.filter(({ name, unasked }) => !unasked && !STARTS_NO_WORK.includes(name)).reverse();
  const current = commands.filter(({ name }) => hasSideTask(state) || !startsSideTask(name));
  return [...new Set([...current, ...commands].map(({ by }) => by))];
}

export function view(state: State, stateCommit: string, reader?: Reader): View {
  const { name: standing, headline, problems } = standingOf(state, reader);
  const isAwaitingMerge = state.progress.status === 'COMPLETED' && standing !== 'merged';
  const { progress, branch, work, history, forge } = state;
  const { lease, inbox } = state.coordination;
  const [step] = pendingSteps(progress);
  return {
    id: state.id,
    ...state.subject,
    hasPipeline: hasPipeline(state),
    hasStatusComment:
      hasPipeline(state) && (!mainFlowOf(state).postsOnlyResult || forge.cache.status?.pipeline === state.id),
    status: progress.status,
    label: shownLabelOf(state),
    standing,
    headline,
    problems,
    checks: isAwaitingMerge && !hasProblem(state, 'pushed') ? (observationOf(state)?.checks ?? null) : null,
    options: optionsOf(state),
    stop: stopOf(progress)?.failure ?? null,
    running:
      step && lease?.task ? { stage: publicName(step.stage), deadline: lease.expires_at, runUrl: lease.run.url } : null,
    queued: queuedOf(progress),
    waiting: inbox.map(({ name, by }) => ({ name, by })),
    commanders: commandersOf(state),
    history: history.filter((entry) => !awaitsOutcome(state, entry.task)),
    failures: { used: progress.failures, max: state.maxFailures },
    cost: {
      usd: costOf(history),
      estimated: history.some((entry) => entry.estimated),
      unmetered: history.filter(isUnmetered).length,
    },
    spentUsd: spentOf(state),
    approval: work.approval,
    plan: work.plan,
    part: work.part,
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
    blockedHosts: work.blockedHosts,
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
