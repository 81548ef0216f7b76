import { commandName, wording } from '../../util/wording.ts';
import { DOCUMENT } from '../documents.ts';
import { startSideTask } from '../follow.ts';
import { hasSideTask, isUnderWay, queuedOf } from '../queries.ts';
import { setOutcomeAside } from '../saved-outcome.ts';
import { type CommandDefinition, WHEN_IDLE } from './definition.ts';
import { type PullPosition, positionOf } from './review.ts';
import { taskText } from './task-text.ts';

export const ask: CommandDefinition<{ agent: string; pull: PullPosition }> = {
  summary:
    "Has the implementer's agent [answer a question](../guide/day-to-day.md#questions) in a comment. Nothing else changes.",
  when: { none: 'now', running: 'when-idle', 'awaiting-approval': 'now', ...WHEN_IDLE },
  // A pipeline may wait in the queue for days.
  timing: (state) => (state && queuedOf(state.progress) && !hasSideTask(state) ? 'now' : undefined),
  conversation: 'new',
  // Only the main flow's saved outcome can be set aside, and the stopped side task may have one too.
  refuse: (state) =>
    hasSideTask(state) && !isUnderWay(state)
      ? wording`A side task has stopped here. Finish it with ${commandName('retry')} or ${commandName('cancel')} first.`
      : null,

  async prepare(lookups, command) {
    if (!command.notes) return { refusal: 'Write your question after the command.' };
    const { agents } = (await lookups.config()).stages.implement;
    const agent = agents.find((name) => name === lookups.state.work.selection?.winner) ?? agents[0] ?? '';
    // Without a task, the issue or the pull request itself is the background.
    const subject = (await lookups.document(DOCUMENT.task)) ? null : command.subject;
    const background = subject ? taskText(lookups, command) : lookups.conversation.text;
    const question = `# The question, by ${command.by}\n\n${command.notes}\n\n${background}`;
    return {
      facts: { agent, pull: subject?.pull ? await positionOf(lookups, subject.pull) : null },
      documents: { ...(await setOutcomeAside(lookups, lookups.state)), [DOCUMENT.ask]: question },
    };
  },

  apply(state, { notes, thread, review }, { agent, pull }) {
    state.branch = { ...state.branch, ...pull };
    const inline = review?.comment && { inline: review.comment };
    startSideTask(state, 'ask', [{ agents: [agent], instruction: notes, thread, ...inline }]);
  },
};
