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
