import { describeStanding } from '../../formats/cross-tests.ts';
import { isStart } from '../../machine/command.ts';
import { type Conversation, NO_CONVERSATION } from '../../machine/conversation.ts';
import type { Forge } from '../../machine/forge.ts';
import type { View } from '../../machine/view.ts';
import { inTerminal, type TerminalTarget } from '../../util/wording.ts';
import { mark, renderMessage } from './messages.ts';
import type { Terminal } from './terminal.ts';

/** What Baton has chosen by itself: the rules that fired, and how the candidates compared. */
function decisionsOf({ firedRules, selection }: View): string[] {
  const rows = selection?.standings.map((standing) => `${standing.agent}: ${describeStanding(standing)}`) ?? [];
  const kept = selection ? [`Baton kept the work of ${selection.winner}. ${selection.reason}`] : [];
  return [...firedRules.map((rule) => `A rule fired: ${rule}.`), ...rows, ...kept];
}

/** The terminal as a forge. It has no labels, comments or pull request, so it only prints each message once. */
export function terminalForge(terminal: Terminal, to: TerminalTarget, attached: Conversation): Forge {
  const said = new Set<string>();
  const isNew = (key: string): boolean => !said.has(key) && Boolean(said.add(key));
  let isFirst = true;
  return {
    async sync(view) {
      const failed = view.history.filter(({ task, failure }) => failure && isNew(task) && !isFirst);
      for (const line of decisionsOf(view)) if (isNew(line) && !isFirst) terminal.note([inTerminal(line, to)]);
      isFirst = false;
      for (const warning of view.warnings) terminal.warn(warning);
      for (const message of view.messages) if (isNew(message.key)) terminal.print(...renderMessage(message, view, to));
      for (const { failure } of view.running ? failed : []) {
        const count = `Failure ${view.failures.used} of ${view.failures.max}`;
        // A reason's first line may lead into a list.
        const [lead = ''] = /^.*(\n- .*)*/.exec(failure?.reason ?? '') ?? [];
        terminal.note([mark(false), `${count}: ${inTerminal(lead, to).replaceAll('\n', '\n  ')}`]);
      }
      return {
        forgeCache: {},
        pullRequest: null,
        delivered: view.messages.map(({ key }) => key),
        blocker: null,
        errors: [],
      };
    },
    async reply(_thread, key, text) {
      if (isNew(key)) terminal.warn(inTerminal(text, to));
    },
    syncWithoutLease: async () => undefined,
    acknowledge: async () => undefined,
    conversation: async (_view, command) =>
      isStart(command) || command.name === 'triage' ? attached : NO_CONVERSATION,
    failedChecks: async () => '',
    inspectPull: async () => ({}),
    pullBase: async () => null,
    specCommentEdit: async () => null,
  };
}
