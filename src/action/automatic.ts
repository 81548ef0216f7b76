// Turns an event in which nobody gave a command into one, if the config's `auto` says so.

import type { Config } from '../config/schema.ts';
import type { Command } from '../machine/command.ts';
import { refusalReason, timingOf } from '../machine/commands/index.ts';
import { hasTakenHead } from '../machine/commands/review-push.ts';
import { hasProblem } from '../machine/problems.ts';
import { mainProgress, ownsPullRequest } from '../machine/queries.ts';
import type { State } from '../machine/state.ts';
import type { Request } from './triggers/request.ts';

/** Reads the config's `auto`, or undefined if the config is invalid. It is called only when the answer matters. */
export type ReadAuto = () => Promise<Config['auto'] | undefined>;

function isAccepted(state: State | null, command: Command): boolean {
  return timingOf(state, command) !== 'ignore' && !refusalReason(state, command);
}

/** Turns "Request changes" into `/fix`, or `/revise` before approval. A bot's review is ignored, to avoid loops. */
export async function forReview(
  state: State | null,
  { sender, requestsChanges }: Request,
  command: Command,
  auto: ReadAuto,
): Promise<Command | null> {
  if (!requestsChanges || sender.type === 'Bot') return null;
  if (!state || !ownsPullRequest(state) || state.branch.pullRequest !== command.thread) return null;
  const round: Command = { ...command, name: state.work.approval ? 'fix' : 'revise' };
  return isAccepted(state, round) && (await auto())?.fix_reviews ? round : null;
}

/** A command that only has Baton look at its finished pull request again. It spends nothing, and gets no reply. */
function lookAgain(state: State | null, command: Command): Command | null {
  if (!state?.branch.head || state.branch.merged || !ownsPullRequest(state)) return null;
  const isFinished = mainProgress(state).status === 'COMPLETED';
  return isFinished ? { ...command, name: 'status', notes: '', commit: state.branch.head } : null;
}

/** Turns a CI result into `fix-ci`. If it starts no round, it still refreshes a finished pipeline's status comment. */
async function forCi(state: State | null, command: Command, auto: ReadAuto): Promise<Command | null> {
  if (!state || state.branch.merged || command.commit !== state.branch.head) return null;
  if (command.name === 'fix-ci' && isAccepted(state, command) && (await auto())?.fix_ci) return command;
  return lookAgain(state, command);
}

/** A new issue starts a triage if the config says so. A question of Baton's has asked for the reporter's answer. */
async function forIssue(
  state: State | null,
  { sender }: Request,
  given: Command,
  auto: ReadAuto,
): Promise<Command | null> {
  const command = { ...given, unasked: { automatic: true, has_role: false } };
  // A re-run has to get through, to finish what its first attempt began.
  if (state?.coordination.seenCommands.includes(command.id)) return command;
  if (sender.type === 'Bot' || !isAccepted(state, command)) return null;
  return command.comment !== null || (await auto())?.triage ? command : null;
}

/** The end of CI starts the review of a new head. For a head that Baton has taken already, it only looks at CI again. */
function forPush(state: State | null, command: Command): Command | null {
  if (state && ownsPullRequest(state)) return null;
  return state && hasTakenHead(state, command.commit) ? { ...command, name: 'status' } : command;
}

/** Null if the event stands for no command. */
export async function automaticCommand(
  state: State | null,
  request: Request,
  command: Command,
  auto: ReadAuto,
): Promise<Command | null> {
  if (request.impliedBy === 'change') return lookAgain(state, command);
  if (request.impliedBy === 'review') {
    // An approval matters only if it may withdraw a request for changes.
    const matters = request.requestsChanges || (state !== null && hasProblem(state, 'changes-requested'));
    return (await forReview(state, request, command, auto)) ?? (matters ? lookAgain(state, command) : null);
  }
  if (request.impliedBy === 'push') return forPush(state, command);
  if (request.impliedBy === 'issue') return forIssue(state, request, command, auto);
  if (request.impliedBy === 'ci') return forCi(state, command, auto);
  return isAccepted(state, command) && (await auto())?.review_pulls ? command : null;
}
