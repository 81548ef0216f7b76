// What the config's `auto` makes of an event in which nobody gave a command.

import type { Config } from '../config/schema.ts';
import type { Command } from '../machine/command.ts';
import { refusalReason, timingOf } from '../machine/commands/index.ts';
import { ownsPullRequest, type State } from '../machine/state.ts';
import type { Request } from './triggers/request.ts';

/** Undefined if the config is faulty. It is fetched only when it decides something. */
export type ReadAuto = () => Promise<Config['auto'] | undefined>;

function isAccepted(state: State | null, command: Command): boolean {
  return timingOf(state, command) !== 'ignore' && !refusalReason(state, command);
}

/** Before approval, "Request changes" is about the spec. No bot's review counts: two bots could go on for ever. */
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

/** A run that starts no round still has the status of a finished pipeline brought up to date. */
async function forCi(state: State | null, command: Command, auto: ReadAuto): Promise<Command | null> {
  if (!state || state.branch.merged || command.commit !== state.branch.head) return null;
  if (command.name === 'fix-ci' && isAccepted(state, command) && (await auto())?.fix_ci) return command;
  return state.progress.status === 'COMPLETED' ? { ...command, name: 'status' } : null;
}

/** Null if the event stands for no command. */
export async function automaticCommand(
  state: State | null,
  request: Request,
  command: Command,
  auto: ReadAuto,
): Promise<Command | null> {
  if (request.impliedBy === 'review') return forReview(state, request, command, auto);
  if (request.impliedBy === 'ci') return forCi(state, command, auto);
  return isAccepted(state, command) && (await auto())?.review_pulls ? command : null;
}
