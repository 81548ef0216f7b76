import { z } from 'zod';
import { DependencyUpdate } from './dependency-updates.ts';
import { PROOF_LIMITS, Proof, TestList } from './proof.ts';

export const Usage = z.object({
  /** Model requests, side requests included. */
  turns: z.int().nonnegative(),
  input_tokens: z.int().nonnegative(),
  cached_tokens: z.int().nonnegative(),
  output_tokens: z.int().nonnegative(),
  cost_usd: z.number().nonnegative(),
  /** True if part of the cost is based on an assumed price or token count. */
  estimated: z.boolean(),
});
export type Usage = z.infer<typeof Usage>;

export const NO_USAGE: Usage = {
  turns: 0,
  input_tokens: 0,
  cached_tokens: 0,
  output_tokens: 0,
  cost_usd: 0,
  estimated: false,
};

/** A model that answered in a run, by the name in the vendor's replies. */
export const ServedModel = z.object({
  name: z.string().max(100),
  replies: z.int().nonnegative(),
  /** The model that was requested, if a different one answered. */
  instead_of: z.string().max(100).optional(),
});
export type ServedModel = z.infer<typeof ServedModel>;

/** The limits of one run, by their names in the config. */
export const RunLimit = z.enum(['max_usd', 'max_turns', 'timeout_minutes']);
export type RunLimit = z.infer<typeof RunLimit>;

/** What Baton observed of one run of an agent. */
export const AgentRun = z.object({
  answer: z.string(),
  session_id: z.string().max(200).nullable(),
  usage: Usage,
  seconds: z.number().nonnegative(),
  denied_tools: z.array(z.string().max(300)).max(50),
  /** How often each tool was used. This field and `reached_hosts` are missing if they were not recorded. */
  tools: z.record(z.string().max(300), z.int().nonnegative()).optional(),
  reached_hosts: z.array(z.string().max(300)).max(200).optional(),
  models: z.array(ServedModel).max(20).optional(),
  /** The limit that made the agent answer before it had finished. */
  cut_short_by: RunLimit.optional(),
  /** True if the worker has saved the agent's session, so that the next run in the same job can resume it. */
  resumable: z.boolean().optional(),
});
export type AgentRun = z.infer<typeof AgentRun>;

export const MAX_TOOLCHAIN_VERSIONS = 20;

/** The version of a pinned toolchain that the gate ran on. */
const ToolchainVersion = z.object({
  title: z.string().regex(/^[\w.]{1,20}$/),
  ran: z.string().regex(/^[\w.-]{1,200}$/),
  pinned: z.string().max(60),
  /** The file or the CI job that pins the version. */
  source: z.string().max(300),
  differs: z.boolean(),
});
export type ToolchainVersion = z.infer<typeof ToolchainVersion>;

/** A check of the project's CI. `command` is null for a whole job or workflow. */
const NamedCheck = z.object({ source: z.string(), command: z.string().nullable(), cause: z.string() });
export type NamedCheck = z.infer<typeof NamedCheck>;

export const GateResult = z.object({
  passed: z.boolean(),
  /** The `setup` and `gate` commands that ran, in order. `source` names the CI job that a command comes from. */
  commands: z.array(
    z.object({
      phase: z.enum(['setup', 'gate']),
      command: z.string(),
      source: z.string().optional(),
      exit_code: z.int().nullable(),
      /** Set if the command failed only by tests that are flaky or fail on the base too. */
      excused: z.literal(true).optional(),
    }),
  ),
  timed_out: z.boolean(),
  /** The limit of the sandbox that the last command hit, as in "it used more than 14 GB of memory". */
  exceeded: z
    .string()
    .regex(/^[\w ,./()]{1,200}$/)
    .optional(),
  /** The end of the output, within the log limit. */
  log: z.string(),
  seconds: z.number().nonnegative(),
  blocked_hosts: z.array(z.string().max(300)).max(50),
  /** The checks of the project's CI that did not run. */
  left_out: z.array(NamedCheck).optional(),
  /** The checks that fail on the base. They ran, and fail only a change that adds a complaint. */
  compared: z.array(NamedCheck).optional(),
  /** The changed files of code that no check covers or, with `lost_tests`, only lesser ones. */
  uncovered: z.array(z.string()).optional(),
  /** The command of CI's main tests, if they are left out. */
  lost_tests: z.string().optional(),
  toolchains: z.array(ToolchainVersion).max(MAX_TOOLCHAIN_VERSIONS).optional(),
  /** Why the gate fails, beyond its exit codes, as Markdown clauses such as "no test ran". */
  faults: z.array(z.string().max(PROOF_LIMITS.note)).max(PROOF_LIMITS.notes).optional(),
  /** For the gate on the base: the failed tests, which will not be held against a change. */
  failing: TestList.optional(),
  /** How the tests compare with those of the base. Missing if the gate has no tests, or ran on the base itself. */
  proof: Proof.optional(),
});
export type GateResult = z.infer<typeof GateResult>;

/** Where only exit codes are known: what the gate did on the base with only the change's test files applied. */
export const TestCheck = z.object({
  result: z.enum(['fail_without_change', 'pass_without_change', 'not_determined']),
  reason: z.string().max(500),
});
export type TestCheck = z.infer<typeof TestCheck>;

/** Facts about a diff that Baton computed itself, for the reviewer and the maintainer. */
export const Evidence = z.object({
  files: z.int(),
  additions: z.int(),
  deletions: z.int(),
  diff_bytes: z.int(),
  /** Set for a review, if the change moves any dependency to another version. */
  updates: z.array(DependencyUpdate).optional(),
  /** The changed paths outside the spec's scope. Null if the spec names no paths. */
  out_of_scope: z.array(z.string()).nullable(),
  sensitive: z.array(
    z.object({
      kind: z.enum([
        'protected_path',
        'package_script',
        'build_config',
        'new_dependency',
        'agent_instructions',
        'deleted_test',
        'skipped_test',
        'suppression',
        'generated',
        'binary',
        'symlink',
      ]),
      path: z.string(),
      detail: z.string(),
    }),
  ),
});
export type Evidence = z.infer<typeof Evidence>;

export const Verdict = z.enum(['APPROVE', 'CHANGES_REQUESTED']);
export type Verdict = z.infer<typeof Verdict>;

export const Finding = z.object({
  file: z.string().nullable(),
  line: z.int().positive().nullable(),
  severity: z.enum(['blocker', 'major', 'minor']),
  text: z.string(),
});
export type Finding = z.infer<typeof Finding>;
