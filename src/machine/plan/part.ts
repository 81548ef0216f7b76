// What a start does on the sub-issue of a part.
import type { Command } from '../command.ts';
import { costOf } from '../records.ts';
import type { State } from '../state.ts';
import type { PartOf } from './records.ts';

/** A part that is started over stays a part, and what it has cost still counts. */
export function inheritedPart({ work, branch, history }: State, { part_of }: Command): PartOf | null {
  const part = part_of ?? (branch.merged ? null : work.part);
  return part && { ...part, earlier_usd: (work.part?.earlier_usd ?? 0) + costOf(history) };
}

/** A part's task is its text as it was approved, and not what the sub-issue says now. */
export function withApprovedTask(state: State, command: Command): Command {
  const part = inheritedPart(state, command);
  return part ? { ...command, subject: { title: part.title, text: part.text, pull: null } } : command;
}
