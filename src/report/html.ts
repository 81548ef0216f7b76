import { blocksOf } from '../markdown/blocks.ts';
import { spansOf } from '../markdown/spans.ts';
import { splitLines } from '../util/text.ts';

/** Markup that Baton wrote. Anything else that goes into the page is escaped as text. */
export interface Html {
  readonly markup: string;
}

/** `false`, `null` and `undefined` leave nothing, for parts that depend on a condition. */
export type Content = Html | string | number | false | null | undefined | readonly Content[];

/** Control characters, and the direction overrides with which one file name can pass for another. */
const UNSHOWABLE = /[^\P{Cc}\n\r\t]|[\u202A-\u202E\u2066-\u2069]/gu;

function markupOf(content: Content): string {
  if (content === false || content === null || content === undefined) return '';
  if (typeof content === 'object') return 'markup' in content ? content.markup : content.map(markupOf).join('');
  return String(content)
    .replace(UNSHOWABLE, '\uFFFD')
    .replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

/** Escapes every value, for an element's content or a quoted attribute. The template's own indents are dropped. */
export function html(parts: TemplateStringsArray, ...values: Content[]): Html {
  return { markup: parts.map((part, index) => part.replace(/\n +/g, '\n') + markupOf(values[index])).join('') };
}

export function joined(items: readonly Content[], separator: string): Content {
  return items.filter(Boolean).map((item, index) => [index > 0 && separator, item]);
}

export interface ShownCost {
  usd: number;
  /** The part of `usd` that is an estimate. */
  estimatedUsd: number;
  estimated: boolean;
  /** The number of runs whose cost is not in `usd`, because it is unknown. */
  unmetered?: number;
}

const CENTS = new Intl.NumberFormat('en-US', { style: 'currency', currency: 'USD' });

export function usdText(usd: number): string {
  return usd > 0 && usd < 0.01 ? `$${usd.toFixed(4)}` : CENTS.format(usd);
}

export function money({ usd, estimated, unmetered = 0 }: Omit<ShownCost, 'estimatedUsd'>): string {
  if (unmetered > 0 && usd === 0) return 'unknown';
  return `${estimated ? '≈ ' : ''}${usdText(usd)}${unmetered > 0 ? '+' : ''}`;
}

export function tile(name: string, value: Content, note: Content): Html {
  return html`<div class="card"><dt>${name}</dt><dd class="value">${value}</dd><dd class="meta">${note}</dd></div>`;
}

/** A time to the minute, in UTC. */
export function time(at: string): Html {
  return html`<time datetime="${at}">${at.slice(0, 16).replace('T', ' ')}</time>`;
}

export function code(text: string): Html {
  return html`<code>${text}</code>`;
}

/** Renders only the code in one line of Markdown. */
export function spans(markdown: string): Content {
  return spansOf(markdown).map(({ type, text, source }) => (type === 'code' ? code(text) : source));
}

/** Renders only the code in a failure's Markdown. The rest may quote other people, so it stays as it was written. */
export function prose(markdown: string): Content {
  const lines = splitLines(markdown);
  return blocksOf(lines, 'literal').map(({ type, text, start, end }) => {
    if (type === 'code') return html`<pre>${text}</pre>`;
    return html`<p class="prose">${spans(lines.slice(start, end).join('\n').trim())}</p>`;
  });
}

/** The first few items, and the rest behind a fold. */
export function foldAfter<T>(items: readonly T[], shown: number, render: (some: readonly T[]) => Content): Content {
  const rest = items.slice(shown);
  return [
    render(items.slice(0, shown)),
    rest.length > 0 && html`<details class="more"><summary>${rest.length} more</summary>${render(rest)}</details>`,
  ];
}
