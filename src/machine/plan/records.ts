// What is stored of a plan, in its own issue's state and in those of its parts.
import { z } from 'zod';

/**
 * A part is `dropped` if its pipeline was cancelled or its pull request closed, `skipped` if its sub-issue was closed
 * when its turn came, and `removed` if a revision left the plan shorter.
 */
const PartState = z.enum(['waiting', 'begun', 'dropped', 'merged', 'skipped', 'removed']);

/** How a part stood when its plan last looked. `standing` is a few words for people. */
const PartFacts = z.object({ state: PartState, standing: z.string(), cost_usd: z.number(), pull: z.int().nullable() });
export type PartFacts = z.infer<typeof PartFacts>;

export const Plan = z.object({
  intro: z.string(),
  /** The parts as they were approved. A part keeps its position, and so its sub-issue, through every revision. */
  parts: z.array(PartFacts.extend({ title: z.string(), text: z.string() })),
  /** How many parts had begun at the last `/revise`, which cannot change them. */
  fixed: z.int(),
  /** `limits.max_usd`, as it was last read. */
  limit_usd: z.number(),
  first_approved_at: z.iso.datetime(),
  /** A maintainer's last word on the plan, which the current part has to follow. */
  order: z.object({ id: z.string(), by: z.string(), goes_on: z.boolean(), notes: z.string() }),
});
export type Plan = z.infer<typeof Plan>;

/** What a part's pipeline knows of its plan. */
export const PartOf = z.object({
  /** The plan's issue. */
  issue: z.int(),
  /** Counted from 1. */
  position: z.int(),
  title: z.string(),
  text: z.string(),
  /** The labels of the plan's issue, for the config's rules. */
  labels: z.array(z.string()),
  /** True if the part's pull request closes the plan's issue too. */
  closes: z.boolean(),
  /** What the planning and the other parts have cost. */
  others_usd: z.number(),
  /** What this part cost before it was started over. */
  earlier_usd: z.number(),
});
export type PartOf = z.infer<typeof PartOf>;

/** News of the current part, for its plan. It is out of date once the plan has another `order`. */
export const PartReport = z.object({
  position: z.int(),
  order: z.string(),
  facts: PartFacts,
  /** True if the part's merge closes the plan's issue. */
  closes: z.boolean(),
  limit_usd: z.number(),
});
export type PartReport = z.infer<typeof PartReport>;
