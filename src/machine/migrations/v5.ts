// From version 4 to version 5, whose new fields all have defaults.
import { z } from 'zod';

const Stored = z.looseObject({});

function renumber(json: unknown): unknown {
  return { ...Stored.parse(json), version: 5 };
}

/**
 * `change` cached a digest of a pull request's diff, by which a rebase was recognised. Baton now compares the commits
 * themselves, and every state that had a digest of a reviewed commit names that commit and its base in `review`.
 */
function state(json: unknown): unknown {
  const { change: _digest, ...kept } = Stored.parse(json);
  return renumber(kept);
}

export const toVersion5 = { to: 5, state, task: renumber, outcome: renumber };
