import { readVisible } from './visible.ts';

/** An address in a link, a link definition or a tag. The groups are what precedes it, and the address. */
const ADDRESS = /(\][(:]\s{0,9}|\ssrc\s{0,9}=\s{0,9})(<[^<>\n]*>|"[^"\n]*"|'[^'\n]*'|(?:[^\s()<>]|\([^\s()]*\))+)/gi;

/** The addresses of the images that a text displays, in order. One in code, a comment or an alt text is not among them. */
export function imageAddresses(markdown: string): string[] {
  return /!\[|<img/i.test(markdown) ? readVisible(markdown).images : [];
}

/** Replaces addresses in the text, and changes nothing else. */
export function withAddresses(markdown: string, replacements: ReadonlyMap<string, string>): string {
  if (replacements.size === 0) return markdown;
  return markdown.replace(ADDRESS, (whole, before: string, written: string) => {
    const address = /^[<"']/.test(written) ? written.slice(1, -1) : written;
    const replacement = replacements.get(address);
    return replacement ? before + written.replace(address, () => replacement) : whole;
  });
}
