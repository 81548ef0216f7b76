import { z } from 'zod';
import { dispatch } from '../../github/people.ts';
import type { ActionContext } from '../context.ts';
import { readPayload } from '../triggers/payload.ts';

const EVENT_TYPE = 'baton';

const Wake = z.object({
  action: z.literal(EVENT_TYPE),
  client_payload: z.object({ number: z.int().positive() }),
});

export function sendWake({ github }: ActionContext, number: number): Promise<void> {
  return dispatch(github, EVENT_TYPE, { number });
}

/** The pipeline number in a dispatch event. Nothing else in the event is read, so its sender does not matter. */
export function readWake(env: NodeJS.ProcessEnv): number | null {
  if (env.GITHUB_EVENT_NAME !== 'repository_dispatch') return null;
  return Wake.safeParse(readPayload(env)).data?.client_payload.number ?? null;
}
