// A dispatch asks for a run that carries on with a pipeline's pending step. It has no authority of its own.
import { dispatch } from '../github/resources.ts';
import { WAKE_EVENT } from '../util/wake-event.ts';
import type { ActionContext } from './context.ts';

/** `failures` counts the runs in a row that were woken for this step and could not begin it. */
export function sendWake({ github }: ActionContext, number: number, failures?: number): Promise<void> {
  return dispatch(github, WAKE_EVENT, { number, ...(failures && { failures }) });
}
