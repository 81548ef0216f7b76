import { withoutEmailQuote } from '../formats/email.ts';
import { isBranchName } from '../util/branch-name.ts';
import { codeSpan, fold, narrow, splitLines } from '../util/text.ts';
import { COMMENT_COMMANDS, type CommentCommand, type Hop } from './command.ts';

const ROUTE_HINT = 'Write one hop a line, as `AGENT: instruction`.';

const START_USAGE = 'Write `/start-pipeline [--quick] [--base BRANCH] [--part] [NOTES]`.';
/** Phones and word processors turn `--` into a dash. A single hyphen that starts a later line is a list bullet. */
const OPTION = /^(?:\s*(?:[-‐‑]{2}|[‒–—―−]{1,2})|[^\S\n]*-)(\p{L}\S*)/u;
/** A branch name cannot end in a full stop, so a final full stop is punctuation. */
const BRANCH_VALUE = /^[^\S\n]*[`'"“‘]?([^\s`'"”’‒–—―−]{1,300}?)[`'"”’]?[:,.、。]?(?=\s|$)/;
const LATE_OPTION = /\s(?:--|[‒–—―−]{1,2})(quick|base|part)(?![\w-])/i;

export interface TypedCommand {
  name: CommentCommand | 'start' | 'quick';
  notes: string;
  base?: string;
  part?: boolean;
  /** Why the command is invalid as typed. */
  problem?: string;
}

/** Parses the command at the start of a comment. Text that is indented as a code block is not a command. */
export function parseCommand(body: string): TypedCommand | null {
  const text = splitLines(body).join('\n');
  const start = text.search(/\S/);
  const indent = text.slice(text.lastIndexOf('\n', start) + 1, start);
  if (start < 0 || /^( {4}| {0,3}\t)/.test(indent)) return null;
  const match = /^\/([a-z-]+)(?:[:,.!。、]?(?:\s|$)|[:,。、])/i.exec(narrow(text.slice(start, start + 40)));
  const word = match?.[1]?.toLowerCase();
  const name = word === 'start-pipeline' ? 'start' : COMMENT_COMMANDS.find((command) => command === word);
  if (!match || !name) return null;
  const rest = withoutEmailQuote(text.slice(start)).slice(match[0].trimEnd().length);
  if (name === 'approve-spec') return parseApproval(rest);
  return name === 'start' ? parseStart(rest) : { name, notes: rest.trim() };
}

/** The option that follows the notes on the command's own line, outside code. */
function lateOption(rest: string): string | undefined {
  const [firstLine = ''] = narrow(rest).split('\n', 1);
  return LATE_OPTION.exec(firstLine.replace(/`[^`]*`/g, ''))?.[1];
}

/** Parses what follows `/approve-spec`. A misplaced or misspelt `--part` is refused, or the merge would close the issue. */
function parseApproval(rest: string): TypedCommand {
  const [option = '', word = ''] = OPTION.exec(narrow(rest)) ?? [];
  if (/^part[:,.、。]?$/i.test(word))
    return { name: 'approve-spec', notes: rest.slice(option.length).trim(), part: true };
  const isMistyped = /^part/i.test(word) || lateOption(rest)?.toLowerCase() === 'part';
  const problem = 'Write `/approve-spec [--part] [NOTES]`. If an option is part of your notes, put it in backticks.';
  return { name: 'approve-spec', notes: rest.trim(), ...(isMistyped && { problem }) };
}

/** Parses what follows `/start-pipeline`. A bad option is refused, or the wrong pipeline would be paid for. */
function parseStart(text: string): TypedCommand {
  const command: TypedCommand = { name: 'start', notes: '' };
  let rest = text;
  for (let option = OPTION.exec(narrow(rest)); option; option = OPTION.exec(narrow(rest))) {
    const name = /^(?:(quick|part)[:,.、。]?$|(base)(?:[=:]|$))/i.exec(option[1] ?? '');
    const word = (name?.[1] ?? name?.[2])?.toLowerCase();
    if (!name || !word) {
      const unknown = codeSpan(`--${option[1]?.slice(0, 40)}`);
      return { ...command, problem: `It cannot take the option ${unknown}. ${START_USAGE}` };
    }
    rest = rest.slice(option[0].length - (option[1]?.length ?? 0) + name[0].length);
    if (word === 'quick') command.name = 'quick';
    else if (word === 'part') command.part = true;
    else {
      const [value = '', base = ''] = BRANCH_VALUE.exec(rest) ?? [];
      if (command.base || !isBranchName(base)) {
        return { ...command, problem: `\`--base\` takes the name of one branch. ${START_USAGE}` };
      }
      command.base = base;
      rest = rest.slice(value.length);
    }
  }
  command.notes = rest.trim();
  const late = lateOption(rest);
  if (!late) return command;
  const problem = `\`--${late}\` comes after the notes. If it is part of them, put it in backticks. ${START_USAGE}`;
  return { ...command, problem };
}

/** Parses the hops of a `/relay`. A line that is not a hop is refused, since a guess could run the wrong route. */
export function parseRelay(notes: string): { hops: Hop[] } | { problem: string } {
  const hops: Hop[] = [];
  for (const line of splitLines(notes).map((each) => each.trim())) {
    if (line === '') continue;
    const hop = parseHop(line);
    if (typeof hop === 'string') return { problem: `${hop} ${ROUTE_HINT}` };
    hops.push(hop);
  }
  return hops.length > 0 ? { hops } : { problem: `The route has no hops. ${ROUTE_HINT}` };
}

function parseHop(line: string): Hop | string {
  const marker = /^(?:[-*+]\s+|[•・]\s*|\d{1,3}[.)、]\s*)?/.exec(narrow(line))?.[0] ?? '';
  const hop = line.slice(marker.length);
  if (/^[*`]{0,2}@/.test(narrow(hop))) {
    return `Leave out the \`@\` in ${codeSpan(line)}: it notifies the GitHub user of that name.`;
  }
  const match = /^([*`]{0,2})([\p{L}\p{M}\p{N}._-]{1,40})(?:\1 ?:|:\1)(?!\/\/)/u.exec(narrow(hop));
  if (!match?.[2]) return `The line ${codeSpan(line)} names no agent.`;
  const instruction = hop.slice(match[0].length).trim();
  return instruction ? { agent: fold(match[2]), instruction } : `The line ${codeSpan(line)} has no instruction.`;
}
