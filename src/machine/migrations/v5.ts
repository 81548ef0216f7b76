// From version 4 to version 5, whose new fields all have defaults.
import { z } from 'zod';

function renumber(json: unknown): unknown {
  return { ...z.looseObject({}).parse(json), version: 5 };
}

export const toVersion5 = { to: 5, state: renumber, task: renumber, outcome: renumber };
