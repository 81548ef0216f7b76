// What Baton has found out about a change, test by test and hunk by hunk. A worker reports it, so every field is bounded.
import { z } from 'zod';

export const PROOF_LIMITS = { listed: 20, changed: 50, notes: 10, name: 300, path: 500, message: 1000, note: 1000 };

const Count = z.int().nonnegative();

export const NamedTest = z.object({
  name: z.string().max(PROOF_LIMITS.name),
  file: z.string().max(PROOF_LIMITS.path).optional(),
  line: z.int().positive().optional(),
});
export type NamedTest = z.infer<typeof NamedTest>;

/** A number of tests, of which only the first are named. */
export const TestList = z.object({ count: Count, named: z.array(NamedTest).max(PROOF_LIMITS.listed) });
export type TestList = z.infer<typeof TestList>;

/** Old tests that fail on the change in the form that the base has. `name` is the first of `count` tests. */
export const ChangedTest = NamedTest.extend({
  /** `T1`, `T2`, ...: unique within a proof. */
  id: z.string().regex(/^T\d{1,3}$/),
  count: Count,
  message: z.string().max(PROOF_LIMITS.message),
});
export type ChangedTest = z.infer<typeof ChangedTest>;

const TestProof = z.object({
  passed: Count,
  skipped: Count,
  /** The tests that the base lacks, apart from renamed and moved ones. */
  added: Count,
  /** How many of the new tests fail without the change. Null if that was not checked. */
  fail_without: Count.nullable(),
  /** The new tests that pass without the change too. */
  vacuous: TestList,
  /** The old tests that the change extends, so that they now fail without it. */
  extended: Count,
  /** The tests that fail on the base and pass on the change. */
  fixed: Count,
  flaky: TestList,
  failing_already: TestList,
  /** The tests that ran on the base and no longer run, apart from those in `changed`. */
  no_longer_run: TestList,
});
export type TestProof = z.infer<typeof TestProof>;

/** `operand` is set if the hunk is one operand of a condition. */
const NamedHunk = NamedTest.omit({ name: true }).extend({ operand: z.string().max(PROOF_LIMITS.name).optional() });

/** A number of hunks, of which only the first are named. `line` is in the new version of the file. */
const HunkList = z.object({ count: Count, named: z.array(NamedHunk).max(PROOF_LIMITS.listed) });

const HunkProof = z.object({
  tested: Count,
  /** The hunks that no test of the change notices. */
  untested: HunkList,
  /** The hunks for which the time did not suffice. */
  unreached: HunkList,
});
export type HunkProof = z.infer<typeof HunkProof>;

export const Proof = z.object({
  /** The commit that the change was compared with. The places of old tests are in its files. */
  base: z.string().regex(/^[0-9a-f]{40,64}$/),
  /** Null if no runner gave results for each test, so that only exit codes are known. */
  tests: TestProof.nullable(),
  changed: z.array(ChangedTest).max(PROOF_LIMITS.changed),
  hunks: HunkProof.optional(),
  /** What Baton could not find out, as Markdown sentences. */
  notes: z.array(z.string().max(PROOF_LIMITS.note)).max(PROOF_LIMITS.notes),
});
export type Proof = z.infer<typeof Proof>;
