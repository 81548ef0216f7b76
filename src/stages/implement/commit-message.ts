// Turns untrusted text into a commit message that cannot close an issue, mention a user or skip CI.
import { type Block, blocksOf, leavesOf } from '../../markdown/blocks.ts';
import { withoutInvisible } from '../../util/invisible.ts';
import { splitLines } from '../../util/text.ts';

/** Commitlint's conventional config allows 100. */
const MAX_SUBJECT = 100;
const MAX_BODY = 1000;
const MAX_ITEMS = 20;
const BODY_LINE = /(\S.{0,71})(?= |$)|\S{1,99}/gu;

const TYPES = 'feat|fix|docs|test|refactor|perf|build|ci|chore|style|revert';
const CONVENTIONAL = new RegExp(`^(${TYPES})(\\([\\w./ -]+\\))?!?: *`, 'i');
/** The prefix that an issue form adds to a title, such as `[Bug]:`. */
const TAG = /^(?:\[[^\]]{1,30}\]:?|(?:bug|feature|enhancement|task)(?: report| request)?:) */i;
/** Guesses the commit type from a title. The first pattern that matches wins. */
const TYPE_BY_WORDS: readonly [RegExp, string][] = [
  [/^\[?(bug|fix)/i, 'fix'],
  [/^\[?(feature|feat\b|enhancement)/i, 'feat'],
  [/\b(typos?|readme|docs?|document|documentation)\b/i, 'docs'],
  [/^(add|write|more) (\w+ )?tests?\b/i, 'test'],
  [/^(add|support|implement|allow|introduce)\b/i, 'feat'],
  [/\b(fix|bug|crash|broken|fail|wrong|incorrect|regression|cannot|(does|do)( no|n['’])t)|error|exception/i, 'fix'],
];

const CLOSING_KEYWORD = /\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?)[*_]{0,2}:?[*_]{0,2} ?/.source;
/** An issue reference: `#1`, `GH-1`, `owner/repo#1` or a URL. The groups are the repository and the number. */
const REFERENCE = /(?:([\w.-]+\/[\w.-]+)?#|GH-|https?:\S{1,200}?\/(?:issues|pulls?)\/+)(\d+)\b(?:[/#?][\w/#?=-]*)?/
  .source;
/** A reference at the start counts too, since `fix: ` may be put before it. */
const CLOSING_REFERENCE = new RegExp(`(^|${CLOSING_KEYWORD})${REFERENCE}`, 'gi');
/** A sentence such as `Fixes #1.` or a template's `Fixes # (issue)`. The pull request closes the issue itself. */
const CLOSING_SENTENCE = new RegExp(
  String.raw`(?<=^|[.!?] )(?:[*_]{0,2}${CLOSING_KEYWORD}(?:${REFERENCE}|#(?: ?\(issue\))?)[*_]{0,2},? ?){1,20}(?:\. |\.?$)`,
  'gim',
);
/** A mention of a user. A scoped package such as `@types/node` does not match. */
const MENTION = /(?<![\w.`@/])@+\w[\w-]*(?![\w-]|\/\w)/g;
const SKIP_CI = /(?:\[|\*{3})\s*((?:skip|no)[ _-](?:ci|actions)|(?:ci|actions)[ _-]skip)\s*(?:\]|\*{3})/gi;
/** Git trailers that skip checks, credit a person or imitate Baton's own. */
const TRAILER =
  /(skip-checks|(?:co-authored|signed-off|reviewed|approved|acked|tested)-by|Pipeline-(?:ID|Stage|Agent)|Handover-To):/gi;
const BREAKING_FOOTER = /^[*_]{0,2}BREAKING[ -]CHANGES?[*_]{0,2}:[*_]{0,2}/m;
/** What a template's `BREAKING CHANGE:` line says if nothing breaks. Kept, it would trigger a major release. */
const NOTHING_BREAKS = /^(?:none|no|nothing|n\/a|-)?\.?$/i;

function inertLine(text: string): string {
  return withoutInvisible(text)
    .replace(/[\s\p{Cc}]+/gu, ' ')
    .trim()
    .replace(CLOSING_REFERENCE, (_, keyword: string, repository: string | undefined, number: string) =>
      repository ? `${keyword}issue ${number} of ${repository}` : `${keyword}issue ${number}`,
    )
    .replace(MENTION, '`$&`')
    .replace(SKIP_CI, '($1)')
    .replace(TRAILER, '$1,');
}

/** Sanitises until nothing changes, because one removal can join the remaining text into a new match. */
function inert(text: string): string {
  const once = inertLine(text.slice(0, 4 * MAX_BODY));
  return once === text ? once : inert(once);
}

function shortened(text: string, length: number): string {
  const characters = [...text];
  if (characters.length <= length) return text;
  const start = characters.slice(0, length - 1).join('');
  return `${start.replace(/ \S{0,15}$/u, '')}…`;
}

/** Turns an implementer's title into a commit subject. The result is empty if sanitising leaves nothing. */
export function commitSubject(title: string): string {
  return shortened(inert(title.replace(/^[#\s]+(?!\d)/, '')).replace(/[. ]+$/, ''), MAX_SUBJECT);
}

/** Commitlint refuses a capital at the start, unless the word is quoted. A name such as `TypeError` keeps its case. */
function withoutCapital(words: string): string {
  return words.replace(/^\p{Lu}[\p{L}\p{N}_]*/u, (word) =>
    /^.\p{Ll}*$/u.test(word) ? word.toLowerCase() : `\`${word}\``,
  );
}

/** An issue's title as a conventional subject. `feat` would release a new version, so it is never a guess. */
export function conventionalSubject(title: string, number: number): string {
  const text = inert(title);
  const untagged = text.replace(TAG, '');
  const given = CONVENTIONAL.exec(untagged);
  const guessed = TYPE_BY_WORDS.find(([pattern]) => pattern.test(text) || pattern.test(untagged))?.[1] ?? 'chore';
  const type = given ? `${given[1]}${given[2] ?? ''}`.toLowerCase() : guessed;
  const words = inert(untagged.slice(given?.[0].length).replace(/^(?:[*: ]|#(?!\d))+|[. ]+$/g, ''));
  return shortened(`${type}: ${withoutCapital(words) || `implement issue ${number}`}`, MAX_SUBJECT);
}

/** A paragraph of the description, with the items of the list that follows it. */
interface Passage {
  text: string;
  items: string[];
}

function textOf(block: Block): string {
  const text = leavesOf([block]).map((leaf) => leaf.text);
  return text.join('\n').replace(CLOSING_SENTENCE, '').trim();
}

function passagesOf(description: string): Passage[] {
  const passages: Passage[] = [];
  let current: Passage | null = null;
  for (const block of blocksOf(splitLines(description))) {
    const isFooter = block.type === 'item' && textOf(block).search(BREAKING_FOOTER) === 0;
    if (block.type === 'item' && !isFooter) current?.items.push(textOf(block));
    else {
      current = block.type === 'paragraph' || isFooter ? { text: textOf(block), items: [] } : null;
      if (current) passages.push(current);
    }
  }
  return passages;
}

/** Sanitises body text, and defuses `BREAKING CHANGE:` so that wrapping cannot turn it into a footer. */
function prose(text: string): string {
  return shortened(inert(text).replace(/(BREAKING[ -]CHANGE):/gi, '$1,'), MAX_BODY);
}

/** Wraps a line. A leading `#` is indented, because git drops such a line when a person rewords the commit. */
function wrapped(line: string): string {
  return (line.match(BODY_LINE) ?? []).map((part) => part.replace(/^#/, ' #')).join('\n');
}

/** The commit body for a passage. A paragraph that ends in a colon is used only together with its list. */
function bodyOf({ text, items }: Passage): string {
  const [beforeFooter = ''] = text.split(BREAKING_FOOTER);
  const paragraph = prose(beforeFooter);
  if (!paragraph.endsWith(':')) return wrapped(paragraph);
  const listed = items.filter(Boolean).slice(0, MAX_ITEMS);
  return listed.length > 0 ? [paragraph, ...listed.map((item) => `- ${prose(item)}`)].map(wrapped).join('\n') : '';
}

function footersOf({ text, items }: Passage): string[] {
  return text
    .split(BREAKING_FOOTER)
    .slice(1)
    .flatMap((note) => (note.trim() ? [note] : items))
    .map(prose)
    .filter((note) => !NOTHING_BREAKS.test(note))
    .map((note) => wrapped(`BREAKING CHANGE: ${note}`));
}

/** A subject, the description's first paragraph as the body, and the description's `BREAKING CHANGE:` footers. */
export function commitText(subject: string, description: string): string {
  const passages = passagesOf(description);
  return [subject, passages.map(bodyOf).find(Boolean), ...passages.flatMap(footersOf)].filter(Boolean).join('\n\n');
}

/** Git's default subject for a merge, which commitlint accepts. */
export function mergeSubject(base: string, branch: string): string {
  return inert(`Merge branch '${base}' into ${branch}`);
}
