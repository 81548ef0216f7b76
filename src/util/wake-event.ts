/** The type of the `repository_dispatch` by which Baton asks for a run. */
export const WAKE_EVENT = 'baton';
