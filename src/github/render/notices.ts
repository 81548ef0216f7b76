import { describeRedBase } from '../../formats/describe-proof.ts';
import { parseHandover } from '../../formats/handover.ts';
import { scopeFields } from '../../formats/handover-fields.ts';
import { DOCUMENT } from '../../machine/documents.ts';
import type { MessageOf } from '../../machine/message.ts';
import type { Overlap } from '../../machine/open-work.ts';
import type { View } from '../../machine/view.ts';
import { isObjection } from '../../util/failure.ts';
import { codeBlock, codeSpan, count, listSome, urlText } from '../../util/text.ts';
import { gateDetail, gateOutcome } from './gate.ts';
import { alert, bullets, fileUrl, fit, folded, mention, nextSteps, withheldNote } from './layout.ts';
import { proposedParts } from './plan.ts';

export function renderNote(text: string): string {
  return fit('', (room) => [room.text(text), room.notice]);
}

export function renderStop(view: View, stop: MessageOf<'stop'>, repoUrl: string): string {
  const { failure, log } = stop;
  if (isObjection(failure)) {
    return fit(`[Read the whole text](${fileUrl(repoUrl, view.stateCommit, DOCUMENT.objection)}).`, (room) => [
      `### ${failure.code === 'question' ? '❓' : '✋'} ${room.line(failure.reason.replace(/\.$/, ''))}`,
      room.notice,
      room.text(log),
      '---',
      room.text(failure.remedy),
      mention(view),
    ]);
  }
  return fit(`[The stored state](${repoUrl}/tree/${view.stateCommit}) has more.`, (room) => [
    '### 🛑 Stopped: a person is needed',
    view.kind === 'pull_request' && 'This is for a maintainer. The author of the pull request need not act on it.',
    room.text(failure.reason),
    withheldNote(stop),
    room.text(failure.remedy),
    // A message that is delivered late may find the pipeline running again.
    view.stop && nextSteps(view),
    room.notice,
    // If the agent made no progress, its own last message is the only clue to why.
    failure.code === 'no_progress'
      ? folded('Its last words', [log.trim() && room.log(log)], true)
      : folded('Last output', [log.trim() && room.log(log)]),
    mention(view),
  ]);
}

export function renderBlocked({ hosts }: MessageOf<'blocked'>): string {
  return fit('', (room) => {
    const shown = room.items(hosts);
    const lines = shown.map((name) => `    - ${/^[a-z][\w-]*\.[\w.-]+$/i.test(name) ? name : JSON.stringify(name)}`);
    return [
      '### 🚧 The sandbox blocked a connection',
      bullets(shown.map(codeSpan)),
      "If the project needs it, add this to Baton's config (by default `.github/pipeline.yml`) on the default branch. An agent can send data to any host that you allow, so list a package registry under `network.registries` instead, which keeps it read-only.",
      codeBlock(['network:', '  allow:', ...lines].join('\n'), 'yaml'),
      room.notice,
    ];
  });
}

export function renderHop(view: View, hop: MessageOf<'hop'>, repoUrl: string): string {
  const url = (path: string): string => fileUrl(repoUrl, view.stateCommit, path);
  return fit(`[Read the whole answer](${url(hop.document)}).`, (room) => [
    `### 🔁 Relay, hop ${hop.position} of ${hop.hops}: ${codeSpan(hop.agent)}`,
    room.notice,
    room.text(hop.answer),
    withheldNote(hop),
    hop.files.length > 0 && '**Files**',
    bullets(room.items(hop.files).map((path) => `[${codeSpan(path)}](${url(path)})`)),
  ]);
}

export function renderAnswer(view: View, answer: MessageOf<'answer'>, repoUrl: string): string {
  const { agent, question, text } = answer;
  return fit(`[Read the whole answer](${fileUrl(repoUrl, view.stateCommit, DOCUMENT.answer)}).`, (room) => [
    question && `> ${room.line(question)}`,
    room.notice,
    room.text(text),
    withheldNote(answer),
    `<sub>Answered by ${codeSpan(agent)}. Baton has not checked the answer.</sub>`,
  ]);
}

const NAMED_PATHS = 5;

function overlapLine({ issue, pull, paths }: Overlap): string {
  const work = issue ? `Issue #${issue}${pull ? `, with pull request #${pull}` : ''}` : `Pull request #${pull}`;
  return `${work}: ${listSome(paths.map(codeSpan), NAMED_PATHS)}`;
}

/** Opens with what the approver decides on. The whole handover, which is written for an agent, is folded. */
export function renderSpec(view: View, spec: MessageOf<'spec'>, repoUrl: string): string {
  const file = spec.path
    ? `[${codeSpan(spec.path)}](${fileUrl(repoUrl, spec.commit, spec.path)})`
    : `[Baton's copy](${fileUrl(repoUrl, view.stateCommit, DOCUMENT.handover)})`;
  const edit = view.branch && `${repoUrl}/edit/${urlText(view.branch)}/${urlText(spec.path)}`;
  const redBase = spec.base_gate?.passed === false ? spec.base_gate : null;
  const parsed = parseHandover(spec.text);
  const noun = spec.plan ? 'plan' : 'spec';
  const handover = parsed.ok && !spec.plan ? parsed.handover : null;
  return fit(`Read the whole ${noun} in ${file} before you approve it.`, (room) => [
    `### 📝 The ${noun} is ready for you${spec.revision > 1 ? ` (revision ${spec.revision})` : ''}`,
    handover && room.text(handover.goal),
    spec.cut_short &&
      alert('WARNING', [
        `**This ${noun} was concluded early, so it may be incomplete.** ${room.line(spec.cut_short)} \`/revise\` goes on from it.`,
      ]),
    spec.open_questions.length > 0 &&
      alert('IMPORTANT', [
        `**${count(spec.open_questions.length, 'open question')}**`,
        bullets(room.items(spec.open_questions).map(room.line)),
      ]),
    redBase &&
      alert('WARNING', [
        `**The gate is already red on ${codeSpan(view.baseBranch)}:** it ${gateOutcome(redBase)}. ${room.line(describeRedBase(redBase))}`,
      ]),
    spec.overlaps &&
      alert('WARNING', [
        '**Other open work touches the same files,** so it may do the same, or conflict:',
        bullets(spec.overlaps.map(overlapLine)),
      ]),
    room.notice,
    ...proposedParts(view, spec, room),
    handover && `**In scope**\n\n${room.text(scopeFields(handover.sections.goal).inscope)}`,
    handover && `**Acceptance criteria**\n\n${room.text(handover.sections.criteria)}`,
    !spec.plan &&
      folded('The whole spec', [room.text(spec.text), `<sub>Written by ${codeSpan(spec.agent)}</sub>`], !handover),
    redBase && gateDetail('The gate on the base', redBase, room),
    folded(`${count(spec.files.length, 'other file')} committed with it${spec.plan ? ', which no part gets' : ''}`, [
      bullets(room.items(spec.files).map((path) => `[${codeSpan(path)}](${fileUrl(repoUrl, spec.commit, path)})`)),
    ]),
    [
      'Comment `/approve-spec` to have it implemented, or `/revise NOTES` to have it rewritten.',
      spec.path && edit && `To change it yourself, [edit the file](${edit}), not this comment.`,
    ]
      .filter(Boolean)
      .join(' '),
    mention(view),
  ]);
}
