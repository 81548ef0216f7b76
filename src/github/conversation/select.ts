// Decides what a command brings: maintainers' new words, and others' words that those point at.
import type { Command } from '../../machine/command.ts';
import type { EarlierCommands } from '../../machine/conversation.ts';
import { isBefore } from '../../util/time.ts';
import { isBot } from '../people.ts';
import { isStart, unusedNotes } from './earlier-notes.ts';
import { linkedBy, type Referrer, referredToBy } from './references.ts';
import {
  authorOf,
  type InlineThread,
  inTimeOrder,
  isEdit,
  type Page,
  type Remark,
  remarksOf,
  stoodAt,
  versionOf,
} from './remarks.ts';

export interface Moment {
  command: Command;
  earlier: EarlierCommands;
  heard: ReadonlySet<string>;
  repoUrl: string;
}

export interface Selection {
  /** Maintainers' new remarks, with the remarks of others that each points at. */
  spoken: Map<Remark, Remark[]>;
  /** Those, and the command's notes. */
  referrers: Referrer[];
  /** Comments and reviews' bodies. */
  remarks: Remark[];
  /** Each with only the remarks that agents get. */
  threads: InlineThread[];
  /** They would have come, but were edited too late. */
  edited: Remark[];
  /** Others' remarks that nobody pointed at. */
  passedOver: Remark[];
}

export function givesCommand(remark: Remark, { name, comment, review }: Command): boolean {
  if (remark.kind === 'comment') return remark.id === comment;
  return review !== undefined && remark.review?.id === review.id && remark.command === name;
}

/** Whether it is the command's own comment or review, or an earlier try with the same notes. */
export function holdsNotesOf(remark: Remark, command: Command): boolean {
  if (remark.kind === 'inline') return false;
  const isRepeated = remark.command !== null && remark.editedAt === null && remark.text === command.notes;
  return givesCommand(remark, command) || isRepeated;
}

function saysSomething(remark: Remark, command: Command, unused: ReadonlySet<Remark>): boolean {
  if (holdsNotesOf(remark, command)) return false;
  return givesCommand(remark, command) || (remark.command === null ? remark.text !== '' : unused.has(remark));
}

/** An earlier `/ask` and its answer stay a matter apart, unless a maintainer goes on from them. */
function isReply(remark: Remark, command: Command): boolean {
  return remark.role === 'maintainer' && (remark.command !== 'ask' || givesCommand(remark, command));
}

/** The notes as they were in the event. A bot that may give commands brings in nobody's text with them. */
function notesOf({ by, at, notes, comment, review }: Command): Referrer[] {
  const id = comment ?? review?.id ?? Number.MAX_SAFE_INTEGER;
  return notes && !isBot({ login: by }) ? [{ id, at, writtenAt: at, text: notes }] : [];
}

/** The reporter's comments before a start are part of the report. */
function reportersOf(pages: readonly Page[], command: Command): Remark[] {
  if (!isStart(command)) return [];
  return pages.flatMap(({ description, remarks }) =>
    remarks.filter(({ user, command }) => user && !isBot(user) && !command && user.login === authorOf(description)),
  );
}

/** A bot's plain comment is a report on coverage or a preview, as a rule, and nobody expects it to be heard. */
function isWorthNaming({ user, kind, command, role }: Remark): boolean {
  return role === 'other' && command === null && (kind === 'inline' || !user || !isBot(user));
}

/** `settled` are the threads that a maintainer has resolved. */
export function select(pages: readonly Page[], settled: ReadonlySet<InlineThread>, moment: Moment): Selection {
  const { command, earlier, heard, repoUrl } = moment;
  const threads = pages.flatMap((page) => page.threads);
  const isThere = (remark: Remark): boolean =>
    !remark.isHidden && !isBefore(command.at, remark.at) && (remark.text !== '' || remark.command !== null);
  const all = pages.flatMap((page) => [page.description, ...remarksOf(page)].filter(isThere)).sort(inTimeOrder);
  const isNew = (remark: Remark): boolean => remark.kind !== 'description' && !heard.has(versionOf(remark));
  const inSettled = new Set([...settled].flatMap(({ remarks }) => remarks));
  const inResolved = new Set(threads.flatMap(({ isResolved, remarks }) => (isResolved ? remarks : [])));
  const edited = new Set<Remark>();
  const brought = new Set<Remark>();

  /** Those that read at `time` as they do now. */
  function bring(remarks: readonly Remark[], time: string): Remark[] {
    const seen = remarks.filter((remark) => isThere(remark) && !isBefore(time, remark.at));
    for (const remark of seen) (stoodAt(remark, time) ? brought : edited).add(remark);
    return seen.filter((remark) => stoodAt(remark, time));
  }

  function follow(referrer: Referrer): Remark[] {
    const referred = referredToBy(referrer, all).filter((remark) => !inResolved.has(remark));
    const targets = new Set([...linkedBy(referrer, all, repoUrl), ...referred]);
    const others = [...targets].filter((remark) => remark.role === 'other' && isNew(remark));
    return bring(others, referrer.writtenAt);
  }

  const unused = unusedNotes(all, command, earlier);
  const speaking = all.filter(
    (remark) =>
      remark.role === 'maintainer' &&
      isNew(remark) &&
      saysSomething(remark, command, unused) &&
      (!inSettled.has(remark) || givesCommand(remark, command)),
  );
  // The mentions and quotations in an edited issue may be the reporter's.
  const spoken = new Map(bring(speaking, command.at).map((remark) => [remark, isEdit(remark) ? [] : follow(remark)]));
  const notes = notesOf(command);
  for (const referrer of notes) follow(referrer);
  bring(reportersOf(pages, command).filter(isNew), command.at);

  const grown = threads.filter(({ remarks }) => remarks.some((remark) => brought.has(remark)));
  for (const { remarks } of grown) {
    const replies = remarks.filter((remark) => isReply(remark, command));
    // A reply answers all that stands above it.
    for (const reply of bring(replies, command.at)) {
      const above = remarks.slice(0, remarks.indexOf(reply)).filter((remark) => !replies.includes(remark));
      bring(above, reply.writtenAt);
    }
  }

  const rest = all.filter((remark) => isNew(remark) && !brought.has(remark));
  return {
    spoken,
    referrers: [...spoken.keys(), ...notes],
    remarks: all.filter((remark) => remark.kind !== 'inline' && brought.has(remark)),
    threads: grown.map((thread) => ({ ...thread, remarks: thread.remarks.filter((remark) => brought.has(remark)) })),
    edited: rest.filter((remark) => edited.has(remark)),
    passedOver: rest.filter((remark) => !edited.has(remark) && !inResolved.has(remark) && isWorthNaming(remark)),
  };
}
