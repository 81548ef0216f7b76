import { z } from 'zod';
import { onGitHub, Part, type Wording } from './wording.ts';

/** Every way a stage or a pipeline can fail, and whether running the stage again may fix it. */
const RETRYABLE = {
  gate_failed: true,
  changes_requested: true,
  invalid_output: true,
  protected_path: true,
  out_of_scope: true,
  unsupported_change: true,
  too_large: true,
  secret_in_change: true,
  agent_error: true,
  timeout: true,
  resource_limit: true,
  turn_limit: true,
  run_budget: true,
  overloaded: true,
  no_progress: false,
  question: false,
  no_change: false,
  nothing_left: false,
  review_incomplete: false,
  ci_failed: false,
  part_dropped: false,
  pipeline_budget: false,
  daily_limit: false,
  relay_limit: false,
  bad_config: false,
  missing_key: false,
  bad_key: false,
  quota: false,
  refused: false,
  install_failed: false,
  sandbox_unavailable: false,
  setup_failed: false,
  github_setting: false,
  push_refused: false,
  branch_rewritten: false,
  branch_moved: false,
  bad_outcome: false,
  dispatch_failed: false,
  bad_state: false,
  interrupted: false,
  internal: false,
} as const;

export type FailureCode = keyof typeof RETRYABLE;

export const FAILURE_CODES = Object.keys(RETRYABLE) as [FailureCode, ...FailureCode[]];

/** `reason` and `remedy` are Markdown sentences for a maintainer. They may quote others' text, so they are shown as untrusted. */
export interface Failure {
  code: FailureCode;
  retryable: boolean;
  /** True if the next run continues this run's work, so the failure does not count towards `limits.max_retries`. */
  resumes?: true | undefined;
  /** What went wrong, in words that fit GitHub and a terminal alike. */
  reason: string;
  /** What the maintainer should do, worded for GitHub. */
  remedy: string;
  /** The remedy as parts, so that a terminal can word it for itself. */
  remedy_parts?: Part[];
}

const StoredFailure = z.object({
  code: z.enum(FAILURE_CODES),
  retryable: z.boolean(),
  resumes: z.literal(true).optional(),
  cause: z.string(),
  cure: z.string(),
  remedy_parts: z.array(Part).optional(),
});

export const Failure = z.codec(StoredFailure, z.custom<Failure>(), {
  decode: ({ cause, cure, ...rest }) => ({ ...rest, reason: cause, remedy: cure }),
  encode: ({ reason, remedy, ...rest }) => ({ ...rest, cause: reason, cure: remedy }),
});

export function failure(code: FailureCode, reason: string, remedy: Wording): Failure {
  const parts = typeof remedy === 'string' ? {} : { remedy_parts: remedy };
  return { code, retryable: RETRYABLE[code], reason, remedy: onGitHub(remedy), ...parts };
}

/** True if an agent asked a question or said that nothing should change. The pipeline waits, but nothing failed. */
export function isObjection(stop: Failure | null | undefined): boolean {
  return stop?.code === 'question' || stop?.code === 'no_change';
}

export function remedyOf({ remedy, remedy_parts }: Failure): Wording {
  return remedy_parts ?? remedy;
}

/** An error that carries a {@link Failure}. */
export class BatonError extends Error {
  readonly failure: Failure;

  constructor(code: FailureCode, reason: string, remedy: Wording, options?: ErrorOptions) {
    // Text after a closing fence, on the same line, would keep the code block open.
    super(`${reason}${reason.endsWith('```') ? '\n\n' : ' '}${onGitHub(remedy)}`, options);
    this.failure = failure(code, reason, remedy);
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function failureOf(error: unknown): Failure {
  if (error instanceof BatonError) return error.failure;
  return failure(
    'internal',
    `Baton hit an unexpected error: ${messageOf(error)}`,
    'The log of the run has the details.',
  );
}
