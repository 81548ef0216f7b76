import { decodeInvisible } from '../util/invisible.ts';
import type { Omission } from './omissions.ts';

/** Receives what a reader finds hidden or displayed. `at` is an index in the text being read. */
export interface Notes {
  omit(kind: Omission['kind'], at: number, source: string): void;
  /** Called for each image that is displayed. */
  image(address: string, at: number): void;
}

const ATTRIBUTE = /([^\s/>=]+)(?:\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]*)))?/g;
/** An image that is displayed smaller is as good as hidden, and a model would see it at its full size. */
const MIN_PIXELS = 24;
const MIN_PERCENT = 3;

/** GitHub shows these tags as text. */
const FILTERED = String.raw`<\/?(?:title|textarea|style|xmp|iframe|noembed|noframes|script|plaintext)(?=[\s>]|\/>)`;
const FILTERED_TAG = new RegExp(`^${FILTERED}`, 'i');
/** In an HTML block the browser's rules apply, by which anything left open runs to the end. */
const BLOCK_MARKUP = new RegExp(
  String.raw`${FILTERED}|<!(?=--)[^]*?(?:--!?>|$)|<(?:[!?]|\/(?![a-z]))[^>]*>?|<\/?[a-z](?:=\s*"[^"]*"?|=\s*'[^']*'?|[^>])*>?|&#?\w{1,32};?`,
  'gi',
);

/** The visible text of an HTML block, and the position of any comment that it leaves open. */
export function visibleHtml(html: string, notes: Notes): { text: string; openAt: number | null } {
  let openAt: number | null = null;
  const text = html.replace(BLOCK_MARKUP, (markup: string, at: number) => {
    if (markup.startsWith('<!--') && !/--!?>$/.test(markup)) openAt = at;
    return visibleMarkup(markup, at, notes);
  });
  return { text, openAt };
}

/** What is displayed of one entity, tag, comment or declaration. */
export function visibleMarkup(markup: string, at: number, notes: Notes): string {
  if (markup.startsWith('&')) return decodeInvisible(markup);
  if (FILTERED_TAG.test(`${markup} `)) return markup;
  if (/^<\/?[a-z]/i.test(markup)) return bareTag(markup, at, notes);
  notes.omit(markup.startsWith('<!--') ? 'comment' : 'html', at, markup);
  return '';
}

/** Strips a tag's attributes, except the address of a link or image. The name stays, as in `List<String>`. */
function bareTag(tag: string, at: number, notes: Notes): string {
  const name = /^<\/?[a-z][a-z\d]{0,19}/i.exec(tag)?.[0] ?? '<';
  if (/^<img[\s/>]/i.test(tag)) return bareImage(tag, at, notes);
  const address = /^<a$/i.test(name) ? /\shref=(?:"[^\s"<>]*"|'[^\s'<>]*')/i.exec(tag)?.[0] : '';
  const bare = `${name}${address ?? ''}>`;
  if (tag.replace(/[\s/>]|\bopen\b/g, '') !== bare.replace(/[\s/>]|\bopen\b/g, '')) notes.omit('attributes', at, tag);
  return bare;
}

function bareImage(tag: string, at: number, notes: Notes): string {
  // Of two attributes with one name, a browser takes the first.
  const attributes = new Map(
    [...tag.slice('<img'.length).matchAll(ATTRIBUTE)]
      .map(([, name = '', ...values]) => [name.toLowerCase(), values.join('')] as const)
      .reverse(),
  );
  if (isTooSmall(attributes.get('width')) || isTooSmall(attributes.get('height'))) {
    notes.omit('speck', at, tag);
    return '<img>';
  }
  const address = attributes.get('src');
  if (!address) return '<img>';
  notes.image(address, at);
  if (/^[^\s"<>]+$/.test(address)) return `<img src="${address}">`;
  notes.omit('address', at, address);
  return '<img>';
}

function isTooSmall(length = ''): boolean {
  return Number.parseFloat(length) < (length.includes('%') ? MIN_PERCENT : MIN_PIXELS);
}
