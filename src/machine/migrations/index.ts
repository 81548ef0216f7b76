// Baton always writes the newest version, and upgrades older files as it reads them.
import { type PipelineFacts, toVersion4 } from './v4.ts';
import { toVersion5 } from './v5.ts';

/** Pure functions over JSON data. They throw a ZodError if the data is damaged. */
interface Migration {
  to: number;
  state(json: unknown): unknown;
  task(json: unknown, pipeline: PipelineFacts): unknown;
  outcome(json: unknown): unknown;
}

/** Oldest first. Versions 2 and 3 only allowed more values than 1, so they need no migration. */
const MIGRATIONS: readonly Migration[] = [toVersion4, toVersion5];

export const STATE_VERSION = 5;

function migrationsAfter(version: number): Migration[] {
  return MIGRATIONS.filter(({ to }) => to > version);
}

export function upgradeState(json: unknown, from: number): unknown {
  return migrationsAfter(from).reduce((data, { state }) => state(data), json);
}

export function upgradeTask(json: unknown, from: number, pipeline: PipelineFacts): unknown {
  return migrationsAfter(from).reduce((data, { task }) => task(data, pipeline), json);
}

export function upgradeOutcome(json: unknown, from: number): unknown {
  return migrationsAfter(from).reduce((data, { outcome }) => outcome(data), json);
}
