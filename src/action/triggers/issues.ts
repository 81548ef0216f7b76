import { isMarked } from '../../github/marker.ts';
import { commandOfLabel } from '../../machine/labels.ts';
import { labelCommand } from './label-change.ts';
import { BasePayload, Label, Thread } from './payload.ts';
import { type CommandInput, requestFor, type Trigger } from './request.ts';

const Payload = BasePayload.extend({ issue: Thread, label: Label.optional() });

export const issues: Trigger = (data, env) => {
  const { sender, issue: thread, ...change } = Payload.parse(data);
  const id = `run-${env.GITHUB_RUN_ID}`;
  if (change.action === 'opened') {
    // A label of Baton's comes with an event of its own.
    if (thread.labels.some(({ name }) => commandOfLabel(name))) return null;
    // With a personal token, an issue that Baton has opened looks like a person's.
    if (isMarked(thread.body ?? '')) return null;
    return { ...requestFor({ sender, thread, pull: null }, { name: 'triage', id }), impliedBy: 'issue' };
  }
  const input: CommandInput | null = change.action === 'closed' ? { name: 'close' } : labelCommand(change, thread);
  return input && requestFor({ sender, thread, pull: null }, { ...input, id });
};
