import { z } from 'zod';

/** The most that one task's agent, or the project's commands beside it, can report. */
export const MAX_HOST_USES = 100;

/** A host that a sandbox reached or was refused, and who asked for it. A reviewer's commands count as the agent's. */
export const HostUse = z.object({
  host: z.string().max(300),
  by: z.enum(['agent', 'setup', 'gate']),
  blocked: z.boolean(),
});
export type HostUse = z.infer<typeof HostUse>;
