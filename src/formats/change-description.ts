// Parses the implementer's description of its change: a line `TITLE: …`, and then the description.
import { head } from '../util/shorten.ts';
import { joinLines, narrow, splitLines } from '../util/text.ts';

const DESCRIPTION_BYTES = 24 * 1024;
const TITLE_LINE = /^[\s#]*([*_`]{0,3})title[*_`]{0,3} ?:(\1(?=\s))?/i;
/** How many lines may precede the title. Models often begin with a remark such as "Done." */
const MAX_LINES_BEFORE = 3;

interface TitledText {
  title: string;
  description: string;
}

/** Removes quotes or emphasis that surround the whole text. */
function unwrapped(text: string): string {
  const [, , inner] = /^(\*{1,3}|`|")((?:(?!\1).)+)\1$/.exec(text) ?? [];
  return (inner ?? text).trim();
}

function titleIn(line: string): string | null {
  const match = line.length <= 1000 && TITLE_LINE.exec(narrow(line));
  if (!match) return null;
  const [start, opening = '', closing] = match;
  const rest = line.slice(start.length).trim();
  const isOpen = opening && !closing && !start.includes(opening, start.indexOf(opening) + opening.length);
  return unwrapped(isOpen && rest.endsWith(opening) ? rest.slice(0, -opening.length) : rest) || null;
}

/** Returns null if the answer has no title. Removes HTML comments copied from the pull request's `template`. */
export function parseChangeDescription(answer: string, template = ''): TitledText | null {
  const lines = splitLines(answer.trim());
  const opening = lines.slice(0, 2 * MAX_LINES_BEFORE + 1);
  const fence = opening.findIndex((line) => /^\s*(```|~~~)/.test(line));
  const index = opening.slice(0, fence < 0 ? undefined : fence).findIndex((line) => titleIn(line) !== null);
  const title = titleIn(lines[index] ?? '');
  if (!title) return null;
  const before = joinLines(lines.slice(0, index));
  let description = [joinLines(lines.slice(index + 1)), before].filter(Boolean).join('\n\n');
  for (const comment of template.match(/<!--.*?-->/gs) ?? []) description = description.replaceAll(comment, '');
  return { title, description: head(description.trim(), DESCRIPTION_BYTES) };
}
