// What a review answers item by item: the criteria, the earlier findings and maintainers' requests.
import { describeProofRun } from '../../formats/finding-proof.ts';
import type { AnsweredRequest, MessageOf } from '../../machine/message.ts';
import { sanitizeLine } from '../../markdown/sanitize.ts';
import { codeSpan, head } from '../../util/text.ts';
import { gistOf } from '../conversation/prose.ts';
import { bullets, commitLink, fit, folded, type Room } from './layout.ts';

type Review = MessageOf<'review'>;

/** An earlier finding is only summarised, since its own review has the full text. */
const RECALL_BYTES = 300;

/** A criterion is met only if every reviewer who answered the criteria says so. */
export function renderCriteria({ criteria, opinions }: Review, room: Room): string {
  const answering = opinions.filter((opinion) => opinion.criteria.some(({ number }) => number <= criteria.length));
  if (answering.length === 0) {
    return folded('Acceptance criteria: not answered one by one', [bullets(room.items(criteria).map(room.line))]);
  }
  const judged = criteria.map((text, index) => {
    const answers = answering.map(({ agent, criteria }) => ({
      agent,
      answer:
        criteria.find(({ number, met }) => number === index + 1 && !met) ??
        criteria.find(({ number }) => number === index + 1),
    }));
    const isUnmet = answers.some(({ answer }) => answer?.met === false);
    return { text, answers, met: answers.every(({ answer }) => answer?.met), isUnmet };
  });
  const lines = room.items(judged).map(({ text, answers, met }) => {
    if (answers.every(({ answer }) => !answer)) return `[ ] ${room.line(text)} — *not answered*`;
    const remarks = answers
      .filter(({ answer }) => !answer?.met || answer.note !== '')
      .map(({ agent, answer }) => {
        const who = opinions.length > 1 ? ` (${codeSpan(agent)})` : '';
        if (!answer) return `*not answered*${who}`;
        return `${answer.met ? 'met' : '**not met**'}${who}${answer.note && `: ${room.line(answer.note)}`}`;
      });
    return [`[${met ? 'x' : ' '}] ${room.line(text)}`, ...remarks].join(' — ');
  });
  const met = judged.filter(({ met }) => met).length;
  const unanswered = judged.filter(({ met, isUnmet }) => !met && !isUnmet).length;
  const silent = opinions.filter((opinion) => !answering.includes(opinion)).map(({ agent }) => codeSpan(agent));
  return folded(
    `Acceptance criteria: ${met} of ${judged.length} met${unanswered > 0 ? `, ${unanswered} not answered` : ''}`,
    [bullets(lines), silent.length > 0 && `${silent.join(', ')} did not answer them one by one.`],
    met < judged.length,
  );
}

/** Lists the answers whose number matches no criterion. */
export function renderOtherCriteria({ criteria, opinions }: Review, room: Room): string {
  const answers = opinions.flatMap(({ agent, criteria: answered }) =>
    answered.filter(({ number }) => number > criteria.length).map((answer) => ({ agent, ...answer })),
  );
  const lines = room.items(answers).map(({ agent, number, met, note }) => {
    return `${codeSpan(agent)} on ${number}: ${met ? 'met' : '**not met**'}${note && `: ${room.line(note)}`}`;
  });
  return folded('Other criteria that were checked', [bullets(lines)]);
}

export function renderEarlier({ earlier, for_author }: Review, room: Room): string {
  const lines = room.items(earlier).map(({ id, fixed, withdrawn, text, note, rerun }) => {
    const fate = fixed === null ? '➖ **not answered**' : fixed ? '✅ **fixed**' : '❌ **not fixed**';
    // The gist ends at the first code block, or at the file name that leads into a proof's test.
    const gist = head(text.split(/\n\s*(?:`[^`\n]+`:\s+)?(?:```|~~~)/)[0] ?? '', RECALL_BYTES);
    const facts = [
      withdrawn ? '➖ **withdrawn**' : fate,
      sanitizeLine(id),
      describeProofRun({ rerun }),
      room.line(gist),
    ];
    return `${facts.filter(Boolean).join(' · ')}${note ? ` — ${room.line(note)}` : ''}`;
  });
  if (earlier.every(({ fixed }) => fixed === null)) {
    return folded('Earlier findings: not answered one by one', [bullets(lines)]);
  }
  const closed = earlier.filter(({ fixed }) => fixed).length;
  const withdrawn = earlier.filter((finding) => finding.withdrawn).length;
  const tally = `${closed - withdrawn} of ${earlier.length} fixed${withdrawn > 0 ? `, ${withdrawn} withdrawn` : ''}`;
  return folded(`Earlier findings: ${tally}`, [bullets(lines)], closed < earlier.length || Boolean(for_author));
}

function requestResult({ met }: AnsweredRequest): string {
  if (met === null) return '➖ **not checked**';
  return met ? '✅ **met**' : '❌ **not met**';
}

export function renderRequests({ requests = [] }: Review, pullUrl: string | null, room: Room): string {
  const lines = room.items(requests).map((request) => {
    const { id, by, text, thread, note } = request;
    const name = thread && pullUrl ? `[${id}](${pullUrl}#discussion_r${thread})` : id;
    const words = [gistOf(text), note].filter(Boolean).map(room.line).join(' — ');
    return [requestResult(request), `${name} by ${codeSpan(by)}`, words].filter(Boolean).join(' · ');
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
