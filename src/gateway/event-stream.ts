// Bedrock's binary frames, each of which holds one event of the Messages protocol.
import { EventStreamCodec, getChunkedStream } from '@smithy/core/event-streams';
import { parseJson } from '../util/json.ts';
import { textAt } from './json.ts';

const codec = new EventStreamCodec(
  (bytes) => Buffer.from(bytes).toString(),
  (text) => Buffer.from(text),
);

function eventIn(frame: Uint8Array): unknown {
  const { headers, body } = codec.decode(frame);
  const payload = parseJson(Buffer.from(body).toString());
  const type = (headers[':exception-type'] ?? headers[':error-code'])?.value;
  if (type) return { error: { type, message: textAt(payload, 'message') ?? headers[':error-message']?.value } };
  return parseJson(Buffer.from(textAt(payload, 'bytes') ?? '', 'base64').toString());
}

/** Passes each frame's event to `onEvent`, and then yields the frame unchanged. Throws at a wrong checksum. */
export async function* framesOf(
  chunks: AsyncIterable<Uint8Array>,
  onEvent: (event: unknown) => void,
): AsyncIterable<Uint8Array> {
  for await (const frame of getChunkedStream(chunks)) {
    onEvent(eventIn(frame));
    yield frame;
  }
}
