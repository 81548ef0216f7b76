// What the forge has shown already, so that a sync skips it. An entry is written only after its request has succeeded.
import { z } from 'zod';

export const ForgeCache = z
  .object({
    status: z.object({ pipeline: z.string(), node: z.string(), digest: z.string() }),
    spec: z.object({ pipeline: z.string(), thread: z.int().optional(), id: z.number(), digest: z.string() }),
    /** Digests of the pull request's title and of Baton's sections of its body. */
    description: z.object({ title: z.string(), sections: z.string() }),
    /** The state label on each issue or pull request, by number. */
    labels: z.record(z.string(), z.object({ pipeline: z.string(), label: z.string(), epoch: z.int(), runs: z.int() })),
    /** The project's labels that Baton has given its pull request. */
    pull_labels: z.array(z.string()),
    /** The sub-issue of each part of the plan, in order, with a digest of its text. */
    parts: z.array(z.object({ issue: z.int(), digest: z.string() })),
    opened: z.object({ pull: z.int(), epoch: z.int() }),
    draft: z.object({ pull: z.int(), ready: z.boolean(), epoch: z.int() }),
    reviewer: z.object({ pull: z.int(), head: z.string().nullable(), login: z.string() }),
    /** The head, if the pull request still showed an older commit after Baton had waited. */
    lagging: z.string(),
    issue_gone: z.boolean(),
    /** The logins that Baton has posted under, in lower case. */
    logins: z.array(z.string()),
  })
  .partial();
export type ForgeCache = z.infer<typeof ForgeCache>;
