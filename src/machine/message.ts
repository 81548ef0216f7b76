import { z } from 'zod';
import { ProofRun, ProofRuns } from '../formats/finding-proof.ts';
import { Evidence, Finding, GateResult, TestCheck, Verdict } from '../formats/results.ts';
import { Triage } from '../formats/triage.ts';
import { Failure } from '../util/failure.ts';
import { Part } from '../util/wording.ts';
import { Overlap } from './open-work.ts';

/** The gate's result on one commit. */
export const GateRecord = z.object({
  commit: z.string(),
  result: GateResult,
  test_check: TestCheck.nullable(),
});
export type GateRecord = z.infer<typeof GateRecord>;

export const TrackedFinding = Finding.extend({
  /** `F1`, `F2`, ...: unique within a pipeline. */
  id: z.string(),
  agent: z.string(),
  /** True if the finding's line is in the diff and has no open thread yet. */
  inline: z.boolean(),
  /** Set if the finding's suggestion replaces the lines from this one to `line`. */
  start_line: z.int().optional(),
  /** Baton's run of the finding's proof when it was reported, and its latest run since. */
  proof: ProofRun.optional(),
  rerun: ProofRun.optional(),
  /** Why an implementer holds the finding to be wrong. It is kept until a review has answered. */
  dispute: z.object({ by: z.string(), reason: z.string() }).optional(),
});
export type TrackedFinding = z.infer<typeof TrackedFinding>;

/** Adds the field `fixed` to a schema. It is stored under the key `mended`. */
function withFixed<Shape extends z.ZodRawShape, Fixed extends boolean | null>(
  base: z.ZodObject<Shape>,
  fixed: z.ZodType<Fixed>,
): z.ZodType<z.infer<z.ZodObject<Shape>> & { fixed: Fixed }> {
  type Model = z.infer<z.ZodObject<Shape>> & { fixed: Fixed };
  const stored: z.ZodType<Record<string, unknown>, Record<string, unknown>> = base.extend({ mended: fixed });
  return z.codec(stored, z.custom<Model>(), {
    decode: ({ mended, ...rest }) => ({ ...rest, fixed: mended }) as Model,
    encode: ({ fixed, ...rest }) => ({ ...rest, mended: fixed }),
  });
}

/** A withdrawn finding counts as fixed: the review holds it, or its proof, to be mistaken. */
const Answered = z.object({ note: z.string().default(''), withdrawn: z.literal(true).optional() });

/** One reviewer's part in a round. */
export const Opinion = z.object({
  agent: z.string(),
  commit: z.string(),
  /** The verdict that the reviewer stated. */
  verdict: Verdict,
  /** False when the report had no verdict line. */
  stated: z.boolean(),
  /** True if the reviewer has the same vendor as the implementer. */
  same_vendor: z.boolean(),
  prose: z.string(),
  criteria: z.array(z.object({ number: z.int(), met: z.boolean(), note: z.string() })),
  findings: z.array(TrackedFinding.omit({ id: true, agent: true, rerun: true, dispute: true })),
  earlier: z.array(withFixed(Answered.extend({ id: z.string() }), z.boolean())),
  /** What the proofs of earlier findings did on this commit. */
  reruns: ProofRuns.shape.earlier.optional(),
  requests: z.array(z.object({ id: z.string(), met: z.boolean(), note: z.string() })).default([]),
  /** For each old test that fails on the change: whether the task calls for that, and why. */
  changed_tests: z.array(z.object({ id: z.string(), met: z.boolean(), note: z.string() })).optional(),
  /** What the reviewer did not check, and what Baton could not read of its report. */
  unchecked: z.array(z.string()).default([]),
});
export type Opinion = z.infer<typeof Opinion>;

/** Baton's decision on a round of review. Only `rejected` sends work to the implementer. `reasons` are sentences. */
export const Decision = z.object({
  result: z.enum(['approved', 'rejected', 'incomplete', 'empty']),
  reasons: z.array(z.string()),
});
export type Decision = z.infer<typeof Decision>;

/** A maintainer's request, with one round's answer to it. */
export const AnsweredRequest = z.object({
  id: z.string(),
  by: z.string(),
  text: z.string(),
  thread: z.string().nullable(),
  /** Null if no reviewer answered the request. */
  met: z.boolean().nullable(),
  note: z.string(),
  /** True if the request is new, or the previous round answered it differently. */
  changed: z.boolean(),
});
export type AnsweredRequest = z.infer<typeof AnsweredRequest>;

/** `key` is unique within the repository, so that a message is delivered once however often it is tried. */
function kind<Name extends string, Shape extends z.ZodRawShape>(name: Name, shape: Shape) {
  return z.object({ kind: z.literal(name), key: z.string(), ...shape });
}

/** Where the command was given that a message answers. Without it, the message goes to the pipeline's own thread. */
const ReplyThread = z.int().optional();

/** What the narrower sandbox kept from the work that a message reports, as sentences. */
const Withheld = z.string().optional();

const Names = z.array(z.string());

/** A message in the outbox, to be posted once. Any text in it may be untrusted. */
export const Message = z.discriminatedUnion('kind', [
  /** `parts` is the same text as parts, so that a terminal can word it for itself. */
  kind('note', { thread: z.int(), text: z.string(), parts: z.array(Part).optional() }),
  kind('spec', {
    thread: ReplyThread,
    agent: z.string(),
    /** Empty if `docs.specs` is false. */
    path: z.string(),
    /** Empty if nothing was committed. */
    commit: z.string(),
    /** 1 for the first spec. */
    revision: z.int(),
    text: z.string(),
    open_questions: z.array(z.string()),
    /** Why the agent had to answer before it was finished, as a sentence. */
    cut_short: z.string().optional(),
    /** Other files that the agent committed with the spec. */
    files: z.array(z.string()),
    base_gate: GateResult.nullable(),
    /** Set if the spec is a plan. `ignored` are the parts that have begun, and that the agent rewrote all the same. */
    plan: z.object({ limit_usd: z.number(), ignored: z.array(z.int()) }).optional(),
    /** The other open work that touches the same files. */
    overlaps: z.array(Overlap).optional(),
  }),
  kind('status', {
    commit: z.string(),
    context: z.enum(['pipeline/gate', 'pipeline/review']),
    passed: z.boolean(),
    description: z.string(),
  }),
  /** A round of review. The full text is in the state's `audit_report.md`. */
  kind('review', {
    pull_request: z.int().nullable(),
    round: z.int(),
    commit: z.string(),
    verdict: Verdict,
    /** Missing in a review that was migrated from version 3 or earlier. */
    decision: Decision.optional(),
    /** What happens next as a result of the review, as one sentence. */
    consequence: z.string(),
    /** The spec's acceptance criteria, in order. */
    criteria: z.array(z.string()),
    opinions: z.array(Opinion.omit({ findings: true, earlier: true, reruns: true, requests: true, commit: true })),
    findings: z.array(TrackedFinding),
    /** Findings that were open before this round. `fixed` is null where no reviewer said. */
    earlier: z.array(withFixed(TrackedFinding.extend(Answered.shape), z.boolean().nullable())),
    /** All findings that maintainers have dismissed so far. */
    dismissed: z
      .array(TrackedFinding.pick({ id: true, severity: true, text: true }).extend({ by: z.string() }))
      .default([]),
    requests: z.array(AnsweredRequest).optional(),
    evidence: Evidence,
    withheld: Withheld,
    gate: GateRecord.nullable(),
    /** Set if the review is for a person's pull request, with the names of its CI's checks. */
    for_author: z.object({ failed: Names, pending: Names, ended: Names }).optional(),
  }),
  /** `log` is a command's output, an agent's answer, or the whole text of an agent's question or objection. */
  kind('stop', { thread: ReplyThread, failure: Failure, log: z.string(), withheld: Withheld }),
  kind('blocked', { hosts: z.array(z.string()) }),
  /** `files` and `document`, which holds the whole answer, are paths in the state. */
  kind('hop', {
    thread: ReplyThread,
    agent: z.string(),
    position: z.int(),
    hops: z.int(),
    answer: z.string(),
    document: z.string(),
    withheld: Withheld,
    files: z.array(z.string()),
  }),
  /** The answer to `/ask`. The full text is in the state's `answer.md`. `inline` is the inline comment that asked. */
  kind('answer', {
    thread: z.int(),
    inline: z.int().optional(),
    agent: z.string(),
    question: z.string(),
    withheld: Withheld,
    text: z.string(),
  }),
  /** `diff` is the agent's test. With `resumes`, the reporter's answer to a question starts the triage again. */
  kind('triage', {
    triage: Triage,
    diff: z.string(),
    reporter: z.string().nullable(),
    resumes: z.boolean(),
    withheld: Withheld,
  }),
  /** A pull request of its own, from `branch` to `base`, that adds `lines` to the agents' instructions. */
  kind('lessons', { branch: z.string(), base: z.string().optional(), lines: z.array(z.string()) }),
]);
export type Message = z.infer<typeof Message>;
export type MessageOf<Kind extends Message['kind']> = Extract<Message, { kind: Kind }>;

/** A message without its key, which the outbox gives it. */
export type NewMessage<M = Message> = M extends Message ? Omit<M, 'key'> & { key?: string } : never;

/**
 * A flow has begun to wait, so `notify-url` has to be called. `depth` is its index in the stack; the main flow is 0.
 */
export const Notification = kind('notification', { depth: z.int() });
