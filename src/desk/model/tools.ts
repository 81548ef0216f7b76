import { z } from 'zod';
import { formatBytes } from '../../util/limits.ts';
import { redact } from '../../util/redact.ts';
import { redactTokens } from '../../util/tokens.ts';
import { DESK_LIMITS, DeskRefusal, jsonBytes } from './desk.ts';
import { Address } from './identity.ts';

const DAY = 24 * 60 * 60;
const { itemBytes, valueDepth, waitSeconds } = DESK_LIMITS;
const TOO_LARGE = `Keep it within ${formatBytes(itemBytes)}, or put it in the repository and name the path`;

const pipeline = z
  .union([z.int().positive(), z.string().max(100)])
  .optional()
  .describe("The issue's number or the pipeline's id.");
const key = z.string().trim().min(1).max(200);
const ttlSeconds = z
  .int()
  .min(1)
  .max(365 * DAY);
const page = {
  cursor: z.int().min(0).default(0).describe('From an earlier answer: gives what was published after it.'),
  limit: z.int().min(1).max(50).default(10),
};

/** The schemas are strict, so that a `from` or an `as` is refused and not quietly dropped. */
export const DESK_TOOLS = {
  list_pipelines: {
    description: 'Lists the pipelines, with their state and how many messages wait for you.',
    input: z.strictObject({}),
  },
  get_pipeline: {
    description:
      "Gives a pipeline's state, handover, feedback, review, saved attempt, commits and what became of messages. Verify from the real diff, not from a summary.",
    input: z.strictObject({ pipeline }),
  },
  send_message: {
    description: 'Leaves a message. It wakes nobody, and waits until it is read.',
    input: z.strictObject({
      pipeline,
      to: Address.describe("The name of a person's agent, `anyone` of those, or a stage such as `stage:implement`."),
      text: z
        .string()
        .min(1)
        .refine((text) => Buffer.byteLength(text) <= itemBytes, TOO_LARGE),
      ttlSeconds: ttlSeconds.default(7 * DAY),
    }),
  },
  read_inbox: {
    description: 'Takes your messages on a lease. Acknowledge each one, or it is delivered again.',
    input: z.strictObject({
      pipeline,
      limit: page.limit,
      leaseSeconds: z.int().min(1).max(3600).default(300),
      waitSeconds: z.number().min(0).max(waitSeconds).default(0).describe('How long to wait if there is none.'),
    }),
  },
  acknowledge: {
    description: 'Settles a message that you read: handled, or failed with a reason.',
    input: z
      .strictObject({
        pipeline,
        messageId: z.string().trim().max(100),
        status: z.enum(['handled', 'failed']),
        reason: z.string().trim().max(1000).optional(),
      })
      .refine(({ status, reason }) => status === 'handled' || reason, { path: ['reason'], error: 'Say why it failed' }),
  },
  publish_context: {
    description: 'Publishes the next version of a shared value. A conflict returns the current version and value.',
    input: z.strictObject({
      pipeline,
      key,
      value: z
        .unknown()
        .refine((value) => value !== undefined, 'Give a JSON value')
        .refine((value) => jsonBytes(value) <= itemBytes, TOO_LARGE)
        .describe('Any JSON.'),
      expectedVersion: z.int().min(0).describe('The version that you last read, or 0 for a new key.'),
      ttlSeconds: ttlSeconds.optional(),
    }),
  },
  read_context: {
    description: "Gives a key's current version and its history, oldest first.",
    input: z.strictObject({ pipeline, key, ...page }),
  },
  search_context: {
    description: 'Finds shared values whose key or JSON holds the query, in any letter case. No query finds all.',
    input: z.strictObject({
      pipeline,
      query: z.string().max(200).default(''),
      history: z.boolean().default(false).describe('Include earlier versions.'),
      ...page,
    }),
  },
};

type ToolName = keyof typeof DESK_TOOLS;
export type Input<Name extends ToolName> = z.output<(typeof DESK_TOOLS)[Name]['input']>;
export type DeskToolCall = { [Name in ToolName]: { tool: Name; input: Input<Name> } }[ToolName];

function redacted(value: unknown, secrets: readonly string[], depth: number): unknown {
  if (typeof value === 'string') return redactTokens(redact(value, secrets));
  if (typeof value !== 'object' || value === null) return value;
  if (depth > valueDepth) throw new DeskRefusal(`A value may be nested ${valueDepth} levels deep at most.`);
  if (Array.isArray(value)) return value.map((item) => redacted(item, secrets, depth + 1));
  const entries = Object.entries(value);
  return Object.fromEntries(
    entries.map(([name, item]) => [redacted(name, secrets, depth), redacted(item, secrets, depth + 1)]),
  );
}

/** Every call is parsed here, which redacts known secrets and tokens before anything else sees them. */
export function parseCall(tool: string, given: unknown, secrets: readonly string[]): DeskToolCall {
  if (!Object.hasOwn(DESK_TOOLS, tool)) {
    throw new DeskRefusal(`The desk has no such tool. It has ${Object.keys(DESK_TOOLS).join(', ')}.`);
  }
  const parsed = DESK_TOOLS[tool as ToolName].input.safeParse(redacted(given ?? {}, secrets, 0));
  if (parsed.success) return { tool, input: parsed.data } as DeskToolCall;
  const problems = parsed.error.issues.map(({ path, message }) => `${path.join('.') || 'arguments'}: ${message}.`);
  throw new DeskRefusal(problems.join(' ').slice(0, 1000));
}
