import { describeRedBase } from '../../formats/describe-proof.ts';
import { parseHandover } from '../../formats/handover.ts';
import { scopeFields } from '../../formats/handover-fields.ts';
import { DOCUMENT } from '../../machine/documents.ts';
import type { MessageOf } from '../../machine/message.ts';
import type { View } from '../../machine/view.ts';
import { count, urlText } from '../../util/display.ts';
import { codeSpan } from '../../util/text.ts';
import { gateDetail, gateOutcome } from './gate.ts';
import { alert, bullets, fileUrl, fit, folded, mention } from './layout.ts';

/** Opens with what the approver decides on. The whole handover, which is written for an agent, is folded. */
export function renderSpec(view: View, spec: MessageOf<'spec'>, repoUrl: string): string {
  const file = spec.path
    ? `[${codeSpan(spec.path)}](${fileUrl(repoUrl, spec.commit, spec.path)})`
    : `[Baton's copy](${fileUrl(repoUrl, view.stateCommit, DOCUMENT.handover)})`;
  const edit = view.branch && `${repoUrl}/edit/${urlText(view.branch)}/${urlText(spec.path)}`;
  const redBase = spec.base_gate?.passed === false ? spec.base_gate : null;
  const parsed = parseHandover(spec.text);
  const handover = parsed.ok ? parsed.handover : null;
  return fit(`Read the whole spec in ${file} before you approve it.`, (room) => [
    `### 📝 The spec is ready for you${spec.revision > 1 ? ` (revision ${spec.revision})` : ''}`,
    handover && room.text(handover.goal),
    spec.cut_short &&
      alert('WARNING', [
        `**This spec was concluded early, so it may be incomplete.** ${room.line(spec.cut_short)} \`/revise\` goes on from it.`,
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
    room.notice,
    handover && `**In scope**\n\n${room.text(scopeFields(handover.sections.goal).inscope)}`,
    handover && `**Acceptance criteria**\n\n${room.text(handover.sections.criteria)}`,
    folded('The whole spec', [room.text(spec.text), `<sub>Written by ${codeSpan(spec.agent)}</sub>`], !handover),
    redBase && gateDetail('The gate on the base', redBase, room),
    folded(`${count(spec.files.length, 'other file')} committed with it`, [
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
