import type { Trigger } from './request.ts';

/** A schedule's event has no sender, and needs none: it only lets work go on that was authorised before. */
export const schedule: Trigger = () => ({ scheduled: true });
