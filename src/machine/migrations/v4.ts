// From versions 1 to 3, whose tasks and outcomes have no version number, to version 4.
// A migration imports nothing of today's model, which may change after it.
import { z } from 'zod';

const OldState = z.looseObject({ version: z.literal([1, 2, 3]) });

const OldTask = z.looseObject({
  number: z.int(),
  base: z.string(),
  config: z.looseObject({ docs: z.looseObject({ specs: z.string(), research: z.string() }) }),
});

function state(json: unknown): unknown {
  return { ...OldState.parse(json), version: 4 };
}

/** The first release stored no base branch, no commit for the agents' instructions and no paths of documents. */
function task(json: unknown, baseBranch: string): unknown {
  const old = OldTask.parse(json);
  const { specs, research } = old.config.docs;
  const inside = (directory: string): string => `${directory}/issue-${old.number}.md`.replace(/^\.?\//, '');
  const documents = { spec: inside(specs), research: inside(research) };
  return { base_branch: baseBranch, rules_commit: old.base, documents, ...old };
}

export const toVersion4 = { to: 4, state, task, outcome: (json: unknown): unknown => json };
