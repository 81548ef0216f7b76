const KB = 1024;
const MB = 1024 * KB;
const GB = 1024 * MB;

/** Fixed size limits, all well above real use. Baton refuses input that exceeds one, but truncates logs. */
export const LIMITS = {
  configBytes: 64 * KB,
  configDepth: 10,
  taskBytes: 1 * MB,
  answerBytes: 512 * KB,
  logBytes: 48 * KB,
  /** The bytes that one attempt may add. Moves and deletions do not count. */
  changedBytes: 20 * MB,
  /** Room for `changedBytes` of binary files, which a patch encodes as text. */
  patchBytes: 28 * MB,
  changedFiles: 2000,
  outcomeBytes: 40 * MB,
  stateBytes: 8 * MB,
  inboxCommands: 20,
  planParts: 20,
  reviewFindings: 500,
  openRequests: 500,
  /** The most agents in one step, as stages.yml has an output for each. A larger panel takes several steps. */
  groupMembers: 5,
} as const;

export function formatBytes(bytes: number): string {
  if (bytes >= GB) return `${Number((bytes / GB).toFixed(1))} GB`;
  return bytes < MB ? `${Math.ceil(bytes / KB)} KB` : `${Number((bytes / MB).toFixed(1))} MB`;
}

/** A stream's bytes, or null if there are more than `maxBytes`. It stops reading there. */
export async function readAtMost(stream: AsyncIterable<Buffer>, maxBytes: number): Promise<Buffer | null> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream) {
    size += chunk.length;
    if (size > maxBytes) return null;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
