import type { Hop } from '../command.ts';
import { parseRelay } from '../command-text.ts';
import { DOCUMENT } from '../documents.ts';
import { endAllSideTasks, startSideTask } from '../follow.ts';
import { setOutcomeAside } from '../saved-outcome.ts';
import { type CommandDefinition, WHEN_IDLE } from './definition.ts';
import { taskText } from './task-text.ts';

export const relay: CommandDefinition<Hop[]> = {
  summary:
    '[Passes a request through agents](../guide/day-to-day.md#relays) in order, one `AGENT: instruction` a line.',
  when: { none: 'now', running: 'when-idle', 'awaiting-approval': 'now', ...WHEN_IDLE },
  conversation: 'new',

  async prepare(lookups, command) {
    const parsed = parseRelay(command.notes);
    if ('problem' in parsed) return { refusal: parsed.problem };
    const { hops } = parsed;
    const { agents, limits } = await lookups.config();
    const unknown = hops.find(({ agent }) => !Object.hasOwn(agents, agent));
    if (unknown)
      return { refusal: `There is no agent \`${unknown.agent}\`. There are: ${Object.keys(agents).join(', ')}.` };
    if (hops.length > limits.relay.max_hops) {
      return {
        refusal: `The route has ${hops.length} hops, and \`limits.relay.max_hops\` is ${limits.relay.max_hops}.`,
      };
    }
    const request = `# The request, by ${command.by}\n\n${command.notes}\n\n${command.subject ? taskText(lookups, command) : lookups.conversation.text}`;
    const saved = await setOutcomeAside(lookups, lookups.state);
    return { facts: hops, documents: { ...saved, [DOCUMENT.artifacts]: null, [DOCUMENT.relay]: request } };
  },

  apply(state, _command, hops) {
    const steps = hops.map(({ agent, instruction }, index) => ({
      agents: [agent],
      instruction,
      hop: { position: index + 1, hops: hops.length },
    }));
    endAllSideTasks(state);
    startSideTask(state, 'relay', steps);
  },
};
