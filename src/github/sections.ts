// The sections of a body that Baton wrote. Each holds its own digest, which reveals a person's edit.
import { digest } from './marker.ts';

export type Sections = Record<string, string>;

/** Other people's text can hold a marker inside code, so a section ends at the last line that closes it. */
const SECTION = /^<!-- baton:(\w+) (\w+) -->\r?\n(.*)^<!-- \/baton:\1 -->/gms;

function section(name: string, text: string): string {
  return `<!-- baton:${name} ${digest(text)} -->\n\n${text && `${text}\n\n`}<!-- /baton:${name} -->`;
}

export function hasSections(body: string): boolean {
  return body.search(SECTION) >= 0;
}

export function withNewSections(body: string, sections: Sections): string {
  return [body.trimEnd(), ...Object.entries(sections).map(([name, text]) => section(name, text))].join('\n\n');
}

/** Replaces the sections that are still as Baton wrote them, and leaves all else alone. */
export function withUpdatedSections(body: string, sections: Sections): string {
  return body.replace(SECTION, (whole, name: string, written: string, text: string) => {
    const wanted = sections[name];
    return wanted === undefined || digest(text) !== written || digest(wanted) === written
      ? whole
      : section(name, wanted);
  });
}
