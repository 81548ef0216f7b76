// What the conversation means for the review: new requests, and findings that a maintainer has dismissed.
import type { Command } from '../../machine/command.ts';
import type { NewRequest, SeenComments } from '../../machine/conversation.ts';
import { makesRequests } from '../../machine/refused-notes.ts';
import { markerKey } from '../marker.ts';
import { authorOf, type Comment, type InlineThread, isEdit, type Posted } from './comments.ts';
import { gistOf } from './prose.ts';
import type { Roles } from './roles.ts';
import { givesCommand, type SelectedComments } from './select.ts';
import { entryText, placeOf, type TranscriptEntry } from './transcript.ts';

/** The id of the finding that a post of Baton's reports, if it is this pipeline's. */
export function findingIn({ body }: Posted, pipeline: string): string | null {
  const key = markerKey(body);
  return (key?.startsWith(`${pipeline}-`) && /:(F\d+)$/.exec(key)?.[1]) || null;
}

export function findingOf({ comments: [first] }: InlineThread, pipeline: string): string | null {
  return first?.role === 'baton' ? findingIn(first, pipeline) : null;
}

/** Only resolving a thread dismisses its finding. A reply may as well agree with it. */
export function dismissalsIn(
  threads: readonly InlineThread[],
  roles: Roles,
  pipeline: string,
): SeenComments['dismissed'] {
  return threads.flatMap((thread) => {
    const finding = findingOf(thread, pipeline);
    const by = thread.isResolved && roles.isMaintainer(thread.resolvedBy) && thread.resolvedBy?.login;
    return finding && by ? [{ finding, by }] : [];
  });
}

function originOf({ kind, review, command }: Comment): NewRequest['from'] {
  if (makesRequests(command)) return 'command';
  // The body of an approving review is seldom more than thanks.
  return kind === 'review' && review?.state !== 'APPROVED' ? 'review' : 'comment';
}

/** Makes one request of each entry in which a maintainer said something new. Its text begins with what they wrote. */
export function requestsIn(
  entries: readonly TranscriptEntry[],
  { maintainerComments }: SelectedComments,
  command: Command,
): NewRequest[] {
  return entries.flatMap(({ comments, thread, body }): NewRequest[] => {
    const last = comments.findLast((comment) => maintainerComments.has(comment));
    if (!last) return [];
    const by = authorOf(last);
    if (thread) {
      const gist =
        gistOf(last.text) ||
        (/^ *(`{3,}|~{3,})suggestion/m.test(last.text) ? 'Apply the suggestion.' : 'See the thread.');
      // If the review's body gave the command, its notes say more than the threads do.
      const holdsNotes = Boolean(command.review?.comment) && comments.some((comment) => givesCommand(comment, command));
      const text = `On ${placeOf(thread)}: ${gist}\n\n${body}`;
      return [{ by, text, thread: String(thread.id), from: 'review', ...(holdsNotes && { holdsNotes }) }];
    }
    const context = entries.filter((other) =>
      other.comments.some((comment) => maintainerComments.get(last)?.includes(comment)),
    );
    const text = [body, ...context.map((other) => `#${entryText(other)}`)].join('\n\n');
    return [
      {
        by,
        text: isEdit(last) ? `The issue was edited to read:\n\n${text}` : text,
        thread: null,
        source: `${last.kind}-${last.id}`,
        from: originOf(last),
      },
    ];
  });
}
