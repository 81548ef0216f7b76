// Renders what a review found for each of the maintainers' requests.
import type { AnsweredRequest, MessageOf } from '../../machine/message.ts';
import { codeSpan } from '../../util/text.ts';
import { gistOf } from '../conversation/prose.ts';
import { bullets, commitLink, fit, folded, type Room } from './layout.ts';

function fateOf({ met }: AnsweredRequest): string {
  if (met === null) return '➖ **not checked**';
  return met ? '✅ **met**' : '❌ **not met**';
}

export function renderRequests({ requests = [] }: MessageOf<'review'>, pullUrl: string | null, room: Room): string {
  const lines = room.items(requests).map((request) => {
    const { id, by, text, thread, note } = request;
    const name = thread && pullUrl ? `[${id}](${pullUrl}#discussion_r${thread})` : id;
    const words = [gistOf(text), note].filter(Boolean).map(room.line).join(' — ');
    return [fateOf(request), `${name} by ${codeSpan(by)}`, words].filter(Boolean).join(' · ');
  });
  const met = requests.filter(({ met }) => met).length;
  const unchecked = requests.filter(({ met }) => met === null).length;
  const summary = `Requests: ${met} of ${requests.length} met${unchecked > 0 ? `, ${unchecked} not checked` : ''}`;
  return folded(summary, [bullets(lines)], met < requests.length);
}

export function renderRequestReply({ met, note }: AnsweredRequest, commit: string, repoUrl: string): string {
  const link = commitLink(repoUrl, commit);
  if (!met) return `The change is now at ${link}. The review approves it, but did not say whether this is met.`;
  return fit('', (room) => [`✅ Met in ${link}, according to the review. ${room.line(note)}`.trimEnd()]);
}
