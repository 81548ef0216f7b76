// Maintainers' requests are checked in each round of review, until one approves.
import type { AnsweredRequest, Opinion } from './message.ts';
import type { MaintainerRequest } from './records.ts';
import type { State } from './state.ts';

export function openRequests({ conversation }: State): MaintainerRequest[] {
  return conversation.requests.filter(({ open }) => open);
}

/** Lists the open requests in Markdown for agents, who refer to each by its id. */
export function describeRequests(state: State): string {
  return openRequests(state)
    .map(({ id, by, text }) => `## ${id}, by ${by}\n\n${text}\n`)
    .join('\n');
}

export function closeRequests(state: State): void {
  for (const request of state.conversation.requests) request.open = false;
}

/** Updates the open requests from the panel's answers. A request is unmet if any reviewer says so. */
export function settleRequests(state: State, panel: readonly Opinion[]): AnsweredRequest[] {
  return openRequests(state).map((request) => {
    const answers = panel.flatMap(({ requests }) => requests.filter(({ id }) => id === request.id));
    const met = answers.length === 0 ? null : answers.every((answer) => answer.met);
    const note = answers.find((answer) => answer.met === met)?.note ?? '';
    const { id, by, text, thread } = request;
    const changed = met !== request.met;
    // A request that was found unmet stays unmet if no reviewer answers it.
    if (met !== null || request.met) request.met = met;
    return { id, by, text, thread, met, note, changed };
  });
}
