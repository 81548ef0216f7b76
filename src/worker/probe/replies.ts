// The shortest streams in which each vendor's protocol gives a text or a call of a tool.
import type { ToolCall } from '../../agents/cli.ts';
import type { Vendor } from '../../config/schema.ts';

/** `id` marks the reply. A CLI sends a call's id back with the call's result. */
export type ScriptedReply = { id: string } & ({ text: string } | { call: ToolCall });

type Event = { type?: string } & Record<string, unknown>;

function messages(reply: ScriptedReply): Event[] {
  const usage = { input_tokens: 1, output_tokens: 1 };
  const [content_block, delta] =
    'text' in reply
      ? [
          { type: 'text', text: '' },
          { type: 'text_delta', text: reply.text },
        ]
      : [
          { type: 'tool_use', id: reply.id, name: reply.call.name, input: {} },
          { type: 'input_json_delta', partial_json: JSON.stringify(reply.call.input) },
        ];
  const message = { id: `msg_${reply.id}`, type: 'message', role: 'assistant', model: 'probe', content: [], usage };
  return [
    { type: 'message_start', message },
    { type: 'content_block_start', index: 0, content_block },
    { type: 'content_block_delta', index: 0, delta },
    { type: 'content_block_stop', index: 0 },
    { type: 'message_delta', delta: { stop_reason: 'text' in reply ? 'end_turn' : 'tool_use' }, usage },
    { type: 'message_stop' },
  ];
}

function responses(reply: ScriptedReply): Event[] {
  const content =
    'text' in reply
      ? { type: 'message', role: 'assistant', content: [{ type: 'output_text', text: reply.text, annotations: [] }] }
      : {
          type: 'function_call',
          call_id: reply.id,
          name: reply.call.name,
          arguments: JSON.stringify(reply.call.input),
        };
  const item = { ...content, id: `item_${reply.id}`, status: 'completed' };
  const response = { id: `resp_${reply.id}`, object: 'response', created_at: 0, model: 'probe' };
  const usage = {
    ...{ input_tokens: 1, output_tokens: 1, total_tokens: 2 },
    ...{ input_tokens_details: { cached_tokens: 0 }, output_tokens_details: { reasoning_tokens: 0 } },
  };
  const place = { item_id: item.id, output_index: 0, content_index: 0 };
  return [
    { type: 'response.created', response: { ...response, status: 'in_progress', output: [] } },
    { type: 'response.output_item.added', output_index: 0, item },
    ...('text' in reply ? [{ type: 'response.output_text.delta', ...place, delta: reply.text }] : []),
    { type: 'response.output_item.done', output_index: 0, item },
    { type: 'response.completed', response: { ...response, status: 'completed', output: [item], usage } },
  ].map((event, sequence_number) => ({ ...event, sequence_number }));
}

function gemini(reply: ScriptedReply): Event[] {
  const { id } = reply;
  const part =
    'text' in reply
      ? { text: reply.text }
      : { functionCall: { id, name: reply.call.name, args: reply.call.input }, thoughtSignature: id };
  const usageMetadata = { promptTokenCount: 1, candidatesTokenCount: 1, totalTokenCount: 2 };
  return [{ candidates: [{ content: { role: 'model', parts: [part] }, finishReason: 'STOP' }], usageMetadata }];
}

export const EVENTS_OF: Record<Vendor, (reply: ScriptedReply) => Event[]> = {
  anthropic: messages,
  openai: responses,
  xai: responses,
  gemini,
};
