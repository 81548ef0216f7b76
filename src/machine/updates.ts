// The small updates that transitions are made of. Each changes the copy of the state that it is given.

import { head } from '../util/text.ts';
import { onGitHub, type Wording } from '../util/wording.ts';
import { startsSideTask } from './command.ts';
import type { NewMessage } from './message.ts';
import { hasSideTask } from './queries.ts';
import type { HistoryEntry, Lease } from './records.ts';
import { describeWithheld, isRestricted } from './restricted.ts';
import type { State } from './state.ts';

const KEPT_WARNINGS = 50;
const WARNING_BYTES = 4000;

/** The results that are posted where the command was given. */
const REPLIES: readonly NewMessage['kind'][] = ['spec', 'stop', 'hop'];

/** The results that say which of the config's settings their work did not get. */
const REPORTS: readonly NewMessage['kind'][] = ['review', 'triage', 'answer', 'hop'];

/** A set-up can also fail for lack of the runner's registry logins, which no setting shows. */
function namesWithheld(state: State, message: NewMessage): boolean {
  if (message.kind === 'stop') return message.failure.code === 'setup_failed' && isRestricted(state);
  return REPORTS.includes(message.kind) && state.work.withheld.length > 0;
}

export function enqueueMessage(state: State, message: NewMessage): void {
  const { id, forge, commands } = state;
  const command = commands.findLast(({ name }) => hasSideTask(state) || !startsSideTask(name));
  const thread = REPLIES.includes(message.kind) ? command?.thread : undefined;
  const withheld = namesWithheld(state, message) && { withheld: describeWithheld(state) };
  forge.messagesSent += 1;
  forge.outbox.push({
    ...message,
    ...(thread && { thread }),
    ...withheld,
    key: message.key ?? `${id}-${forge.messagesSent}`,
  });
}

export function enqueueNote(state: State, thread: number, text: Wording, key?: string): void {
  enqueueMessage(state, { kind: 'note', thread, text: onGitHub(text), parts: [text].flat(), key });
}

/** The history has one entry for each task: a later report of the same run replaces an earlier one. */
export function upsertHistory(state: State, entry: HistoryEntry): void {
  const index = state.history.findIndex((known) => known.task === entry.task);
  state.history[index < 0 ? state.history.length : index] = entry;
}

export function setWarnings({ work }: State, source: string, texts: readonly string[]): void {
  const others = work.warnings.filter((warning) => warning.source !== source);
  const known = work.warnings.filter((warning) => warning.source === source).map(({ text }) => text);
  if (known.join('\0') === texts.join('\0')) return;
  work.warnings = [...others, ...texts.map((text) => ({ source, text: head(text, WARNING_BYTES) }))].slice(
    -KEPT_WARNINGS,
  );
}

export function endTask(lease: Lease): void {
  lease.task = null;
  lease.members = [];
  delete lease.failed;
}
