import { z } from 'zod';
import type { Transcript } from './transcript.ts';

const Input = z.record(z.string(), z.unknown()).catch({});

const Block = z.union([
  z.object({ type: z.literal('text'), text: z.string() }),
  z.object({ type: z.enum(['tool_use', 'server_tool_use']), name: z.string(), input: Input }),
]);

const Result = z.object({
  type: z.literal('result'),
  subtype: z.string(),
  is_error: z.boolean(),
  stop_reason: z.string().nullish(),
  result: z.string().nullish(),
  errors: z.array(z.string()).default([]),
  permission_denials: z.array(z.object({ tool_name: z.string(), tool_input: Input })).default([]),
});

/** Set on the messages of a subagent. */
const Parent = z.string().nullish();
const Message = z.object({ content: z.array(Block.nullable().catch(null)) });

/**
 * Claude Code sends this to continue a reply that was cut off. Its result then has only the text written afterwards.
 */
const ASKS_FOR_THE_REST = /^Output token limit hit/;

const Event = z.discriminatedUnion('type', [
  z.object({ type: z.literal('system'), session_id: z.string() }),
  z.object({
    type: z.literal('assistant'),
    /** Set on an API error that is reported as a message from the model. */
    error: z.unknown().optional(),
    message: Message,
    parent_tool_use_id: Parent,
  }),
  z.object({ type: z.literal('user'), isSynthetic: z.literal(true), message: Message, parent_tool_use_id: Parent }),
  Result,
]);

/** Reads the stream format of Claude Code, which Grok also uses. */
export function readMessagesEvent(json: unknown, transcript: Transcript): void {
  const event = Event.safeParse(json).data;
  if (event?.type === 'system') transcript.sessionId = event.session_id;
  if (event?.type === 'result') readResult(event, transcript);
  if (event?.type === 'user' && !event.parent_tool_use_id) {
    const [block] = event.message.content;
    if (block?.type === 'text' && ASKS_FOR_THE_REST.test(block.text)) transcript.resume();
  }
  if (event?.type !== 'assistant' || event.error) return;
  for (const block of event.message.content) {
    if (block) readBlock(block, Boolean(event.parent_tool_use_id), transcript);
  }
}

function readBlock(block: z.infer<typeof Block>, bySubagent: boolean, transcript: Transcript): void {
  if (block.type === 'text') {
    if (!bySubagent) transcript.say(block.text);
  } else if (bySubagent) transcript.count(block.name, block.input);
  else transcript.use(block.name, block.input);
}

function readResult(event: z.infer<typeof Result>, transcript: Transcript): void {
  for (const denial of event.permission_denials) transcript.deny(denial.tool_name, denial.tool_input);
  // An API error has the subtype `success`, and a run cut short by a refused tool has no error flag either.
  if (event.is_error || event.subtype !== 'success') {
    transcript.end(event.errors.join(' ') || event.result || event.subtype);
  } else if (event.stop_reason === 'cancelled') {
    transcript.end('The run was cancelled because a tool needed approval.');
  } else {
    transcript.say(event.result ?? '');
    transcript.end(null);
  }
}
