import { z } from 'zod';
import { WAKE_EVENT } from '../../util/wake-event.ts';
import type { Trigger } from './request.ts';

const Payload = z.object({
  action: z.literal(WAKE_EVENT),
  client_payload: z.object({ number: z.int().positive(), failures: z.int().positive().optional() }),
});

/** The payload gives no command, so the sender does not matter. */
export const repositoryDispatch: Trigger = (data) => {
  const { number: wake, ...counts } = Payload.safeParse(data).data?.client_payload ?? {};
  return wake ? { wake, ...counts } : null;
};
