// Detects Baton's own label changes, which come back as events if it uses a personal token or an App's.
import { z } from 'zod';
import type { GitHub } from '../github/client.ts';
import { isOwnLogin } from '../github/people.ts';
import type { Command } from '../machine/command.ts';
import { shownLabelOf, wasDue } from '../machine/labels.ts';
import type { State } from '../machine/state.ts';

/** Whether a person added the label again. Baton removes its earlier labels before it releases the lease. */
async function wasAddedAgain(github: GitHub, state: State, thread: number, label: string): Promise<boolean> {
  const isSettled = !state.coordination.lease && state.forge.cache.labels?.[thread]?.label === shownLabelOf(state);
  if (!isSettled || label.toLowerCase() === shownLabelOf(state)) return false;
  const Labels = z.array(z.object({ name: z.string() }));
  const labels = await github.list('GET /issues/{issue_number}/labels', { issue_number: thread }, Labels);
  return labels.some(({ name }) => name === label);
}

export async function isEcho(github: GitHub, state: State | null | undefined, command: Command): Promise<boolean> {
  const { label, removed, at, by, thread } = command;
  // Baton never leaves a thread without a state label, and no other removal becomes a command.
  if (!state || !label || removed || !wasDue(state, label, at)) return false;
  return (await isOwnLogin(github, by)) && !(await wasAddedAgain(github, state, thread, label));
}
