import { quickHandover } from '../../formats/handover.ts';
import { readHandover } from '../../formats/read-handover.ts';
import { enter } from '../follow.ts';
import type { CommandDefinition } from './definition.ts';
import { freshDocuments, type NewPipeline, restart, start } from './start.ts';

export const quick: CommandDefinition<NewPipeline> = {
  ...start,
  summary: "Starts at implement, with the issue's text as the approved task.",

  async prepare(lookups, command) {
    const { title = '', text = '', handover } = command.subject ?? {};
    return {
      facts: await lookups.newPipeline(command.base),
      documents: await freshDocuments(lookups, command),
      handover: handover
        ? readHandover(handover)
        : quickHandover(title, [text, lookups.conversation.text, command.notes].filter(Boolean).join('\n\n')),
    };
  },

  apply(state, command, pipeline, now) {
    restart(state, command, pipeline, now);
    state.work.approval = { blob: null, by: command.by, at: command.at };
    enter(state, 'quick');
  },
};
