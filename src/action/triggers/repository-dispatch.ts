import { z } from 'zod';
import { WAKE_EVENT } from '../../util/wake-event.ts';
import type { Trigger } from './request.ts';

const Payload = z.object({
  action: z.literal(WAKE_EVENT),
  client_payload: z.object({ number: z.int().positive() }),
});

/** Only the pipeline's number is read, so the sender does not matter. */
export const repositoryDispatch: Trigger = (data) => {
  const wake = Payload.safeParse(data).data?.client_payload.number;
  return wake ? { wake } : null;
};
