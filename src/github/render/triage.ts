import { isReproduced, triageFacts, triageHeadline } from '../../formats/triage.ts';
import { DOCUMENT } from '../../machine/documents.ts';
import type { MessageOf } from '../../machine/message.ts';
import type { View } from '../../machine/view.ts';
import { codeBlock, codeSpan } from '../../util/text.ts';
import { bullets, fileUrl, fit, folded, type OptionalText, type Room, withheldNote } from './layout.ts';

function question({ triage, reporter, resumes }: MessageOf<'triage'>, room: Room): OptionalText[] {
  const mention = reporter && /^\w[\w-]*$/.test(reporter) ? `@${reporter}, the` : 'The';
  return [
    `${mention} agent that looked into this report has a question:`,
    room.text(triage.text),
    resumes
      ? 'Please answer in a comment. Baton then looks again.'
      : 'Please answer in a comment. A maintainer can then comment `/triage` to have Baton look again.',
  ];
}

function nextStep({ triage }: MessageOf<'triage'>): string {
  if (isReproduced(triage))
    return 'add the label `pipeline:start` to have it fixed. The fix then has to pass this test.';
  if (triage.claim === 'request') return 'add the label `pipeline:start` to have it specified.';
  const wasFixed = Boolean(triage.reproduction?.history?.opposite);
  if (triage.claim === 'bug' && !wasFixed) return 'comment `/triage NOTES` to have Baton try again.';
  return 'close the issue, or comment `/triage NOTES` for another look.';
}

function findings(message: MessageOf<'triage'>, room: Room): OptionalText[] {
  const { triage, diff } = message;
  const { reproduction, text, agent } = triage;
  return [
    reproduction && `**What Baton saw**\n\n${bullets(triageFacts(triage).map(room.line))}`,
    text && `**What the agent ${codeSpan(agent)} thinks**\n\n${room.text(text)}`,
    folded('The test and its output', [
      diff && room.text(codeBlock(diff.trimEnd(), 'diff')),
      reproduction?.output && room.log(reproduction.output),
    ]),
    `**Next:** a maintainer can ${nextStep(message)}`,
  ];
}

export function renderTriage(view: View, message: MessageOf<'triage'>, repoUrl: string): string {
  const { triage } = message;
  const asks = triage.claim === 'needs_info';
  return fit(`[Read all of it](${fileUrl(repoUrl, view.stateCommit, DOCUMENT.triage)}).`, (room) => [
    `### ${asks ? '❓' : isReproduced(triage) ? '🐞' : '🔎'} ${triageHeadline(triage)}`,
    room.notice,
    ...(asks ? question : findings)(message, room),
    withheldNote(message),
    // A triage has no status comment to show these.
    folded('Warnings for maintainers', room.items(view.warnings).map(room.text)),
  ]);
}
