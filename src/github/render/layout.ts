import type { Option } from '../../machine/options.ts';
import type { View } from '../../machine/view.ts';
import { sanitizeLine, sanitizeMarkdown } from '../../markdown/sanitize.ts';
import { codeBlock, head, tail, urlText } from '../../util/text.ts';
import { peopleToNotify } from '../people.ts';
import { isIssueGone } from '../threads.ts';

/** GitHub's limit is 65,536 characters; the rest is for the marker. */
const MAX_BODY = 64_000;
const BYTES_PER_ITEM = 100;

export type OptionalText = string | false | null | undefined;

/** Sanitises other people's text, and shortens it to the space available. */
export interface Room {
  /** Empty unless something was cut. */
  notice: string;
  text(markdown: string): string;
  line(markdown: string): string;
  log(output: string): string;
  items<T>(list: readonly T[]): T[];
}

/** Renders with ever shorter texts and lists until the body fits GitHub's limit. `whole` says where the rest is. */
export function fit(whole: string, render: (room: Room) => OptionalText[]): string {
  for (let bytes = 3 * MAX_BODY; ; bytes = Math.floor(bytes * 0.75)) {
    const maxItems = Math.ceil(bytes / BYTES_PER_ITEM);
    let cut = false;
    const within = (text: string, shorten: typeof head): string => {
      // Text beyond the body's limit can never fit, so it is cut before it is parsed.
      const limit = Math.min(bytes, Buffer.byteLength(text.slice(0, MAX_BODY)));
      cut ||= Buffer.byteLength(text) > limit;
      return shorten(text, limit);
    };
    const room: Room = {
      notice: '',
      text: (markdown) => sanitizeMarkdown(within(markdown, head)),
      line: (markdown) => sanitizeLine(within(markdown, head)),
      log: (output) => codeBlock(within(output, tail).trimEnd(), 'text'),
      items(list) {
        cut ||= list.length > maxItems;
        return list.slice(0, maxItems);
      },
    };
    const body = paragraphs(render(room));
    if (body.length > MAX_BODY && bytes > 0) continue;
    return cut ? paragraphs(render({ ...room, notice: `✂️ **Shortened** to fit on GitHub. ${whole}`.trim() })) : body;
  }
}

export function paragraphs(parts: OptionalText[]): string {
  return parts.filter(Boolean).join('\n\n');
}

export function bullets(lines: OptionalText[]): string {
  return lines
    .filter(Boolean)
    .map((line) => `- ${line}`)
    .join('\n');
}

/** `summary` is HTML, so it must never hold other people's text. */
export function folded(summary: string, parts: OptionalText[], open = false): string {
  const content = paragraphs(parts);
  return content && `<details${open ? ' open' : ''}>\n<summary>${summary}</summary>\n\n${content}\n\n</details>`;
}

export function alert(kind: 'NOTE' | 'WARNING' | 'IMPORTANT', parts: OptionalText[]): string {
  return `> [!${kind}]\n> ${paragraphs(parts).replaceAll('\n', '\n> ')}`;
}

export function withheldNote({ withheld }: { withheld?: string | undefined }): OptionalText {
  return withheld && `🔒 ${withheld}`;
}

export function dollars(usd: number, estimated = false): string {
  // The dollar sign is escaped, or GitHub would render two amounts on a line as a formula.
  return `${estimated ? '≈ ' : ''}\\$${usd.toFixed(usd > 0 && usd < 0.01 ? 4 : 2)}`;
}

export function fileUrl(repoUrl: string, ref: string, path: string): string {
  return `${repoUrl}/blob/${urlText(ref)}/${urlText(path)}`;
}

/** Links a label to a file's line. A path with `..` could lead to any page of the site, so it gets no link. */
export function placeLink(
  label: string,
  { file, line }: { file: string; line?: number | null | undefined },
  commit: string,
  repoUrl: string,
): string {
  if (file.split('/').includes('..')) return label;
  return `[${label}](${fileUrl(repoUrl, commit, file)}${line ? `#L${line}` : ''})`;
}

export function commitLink(repoUrl: string, commit: string): string {
  return `[\`${commit.slice(0, 7)}\`](${repoUrl}/commit/${commit})`;
}

function spell({ command, takesNotes, effect }: Option): string {
  if (command === 'start' || command === 'quick') return `Add the label \`pipeline:${command}\` to ${effect}`;
  return `Comment \`/${command}${takesNotes ? ' NOTES' : ''}\` to ${effect}`;
}

/** GitHub notifies nobody for having added a label, so a message that waits for a person names them. */
export function mention(view: View): OptionalText {
  const [person] = peopleToNotify(view);
  return person && `cc @${person}`;
}

export function nextSteps(view: View): string {
  // Only an issue takes the label that starts a pipeline.
  const options = view.options.filter(({ command }) => !(isIssueGone(view) && ['start', 'quick'].includes(command)));
  return bullets(options.map(spell));
}
