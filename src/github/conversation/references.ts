// Finds the comments that a maintainer's text refers to by a link, a quotation or a mention.
import { fold } from '../../util/text.ts';
import { anchorOf, type Comment, inTimeOrder } from './comments.ts';
import { proseOf, quotesOf } from './prose.ts';

/** A comment, or the notes of the command. */
export type Referrer = Pick<Comment, 'id' | 'at' | 'writtenAt' | 'text'>;

export interface Link {
  page: number;
  /** Set for a link to one comment. */
  anchor: string | null;
}

/** A shorter quotation matches too many comments to identify its source. */
const MIN_QUOTE_BYTES = 10;

const MENTION = /(?<![\w/@.-])@([a-z\d][\w-]*)(?![\w/-])/gi;

function withoutCode(markdown: string): string {
  return proseOf(markdown).replace(/(?<!`)(`{1,3})(?!`)[^\n]{1,500}?\1/g, ' ');
}

/** Links to this repository's issues and pull requests, in any form that GitHub follows. */
export function linksIn(markdown: string, repoUrl: string): Link[] {
  const literal = (text: string): string => text.replace(/[^\w/]/g, (sign) => `[${sign}]`);
  const address = String.raw`${literal(repoUrl)}/(?:issues|pull)/(\d{1,9})\b[^\s#)>]{0,200}(?:#([a-z_-]+\d+))?`;
  const short = String.raw`(?<![\w&/#.-])(?:(?:${literal(new URL(repoUrl).pathname.slice(1))})?#|GH-)([1-9]\d{0,8})(?![\w-])`;
  // In `[#5](ADDRESS)` only the address counts.
  const prose = withoutCode(markdown).replace(/\[[^[\]\n]*\]\(/g, '(');
  return Array.from(prose.matchAll(new RegExp(`${address}|${short}`, 'gi')), ([, long, anchor, number]) => ({
    page: Number(long ?? number),
    // The "Files changed" tab uses a shorter anchor for an inline comment.
    anchor: anchor?.replace(/^r(?=\d)/, 'discussion_r') ?? null,
  }));
}

function letters(text: string): string {
  return fold(text).replace(/[^\p{L}\p{N}]+/gu, '');
}

/** The source of a quotation is the earliest comment that contains it, so that repeating it gains nobody trust. */
function quoted({ text }: Referrer, earlier: readonly Comment[]): Comment[] {
  const lines = quotesOf(text).map((quote) => quote.split('\n').map(letters).filter(Boolean));
  if (lines.length === 0) return [];
  const texts = earlier.map((comment) => letters(comment.text));
  return lines
    .filter((quote) => Buffer.byteLength(quote.join('')) >= MIN_QUOTE_BYTES)
    .flatMap((quote) => earlier[texts.findIndex((other) => quote.every((line) => other.includes(line)))] ?? []);
}

function mentioned(prose: string, earlier: readonly Comment[]): Comment[] {
  const names = new Set(Array.from(prose.matchAll(MENTION), ([, name = '']) => name.toLowerCase()));
  return earlier.filter(({ user }) => user && names.has(user.login.replace(/\[bot\]$/, '').toLowerCase()));
}

/** `comments` are in time order. A link to a review is also one to its inline comments. */
export function linkedBy({ text }: Referrer, comments: readonly Comment[], repoUrl: string): Comment[] {
  const anchors = new Set(linksIn(text, repoUrl).map(({ anchor }) => anchor));
  return comments.filter(
    (comment) =>
      anchors.has(anchorOf(comment)) || (comment.review && anchors.has(`pullrequestreview-${comment.review.id}`)),
  );
}

/** The earlier comments that the referrer quotes, or whose authors it mentions. `comments` are in time order. */
export function referredToBy(referrer: Referrer, comments: readonly Comment[]): Comment[] {
  const earlier = comments.filter((comment) => inTimeOrder(comment, referrer) < 0);
  return [...quoted(referrer, earlier), ...mentioned(withoutCode(referrer.text), earlier)];
}
