import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import type { Socket } from 'node:net';

const IDLE_MS = 5000;

export interface ObjectHeader {
  id: string;
  type: string;
}

export interface GitObject extends ObjectHeader {
  content: Buffer;
}

interface Question {
  onPiece(piece: Buffer): void;
  resolve(header: ObjectHeader | null): void;
  reject(error: Error): void;
}

interface Answer {
  header: ObjectHeader | null;
  /** The bytes still to come of the content and of the newline after it. */
  missingBytes: number;
}

/** Parses a header line, which is for an object, a dangling symlink (no id) or `NAME missing` (no content). */
function answerOf(line: string): Answer {
  const [, id, type = '', size] = /^(?:([0-9a-f]+) )?(\w+) (\d+)$/.exec(line) ?? [];
  return { header: id ? { id, type } : null, missingBytes: size ? Number(size) + 1 : 0 };
}

/**
 * One `git cat-file --batch` for many reads, since starting a process takes far longer than reading an object. It sees
 * objects that are written or fetched later, ends when idle, and does not keep Node running.
 */
export class ObjectReader {
  ended = false;
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #questions: Question[] = [];
  readonly #idle = setTimeout(() => this.#questions.length === 0 && this.#end(), IDLE_MS).unref();
  #unread: Buffer = Buffer.alloc(0);
  #answer: Answer | undefined;

  constructor(child: ChildProcessWithoutNullStreams) {
    this.#child = child;
    let stderr = '';
    const fail = (error: Error): void => {
      this.#end();
      for (const { reject } of this.#questions.splice(0)) reject(error);
    };
    child.stdin.on('error', () => undefined);
    child.stdout.on('data', (chunk: Buffer) => this.#receive(chunk));
    child.stderr.setEncoding('utf8').on('data', (text: string) => {
      stderr = (stderr + text).slice(-8000);
    });
    child.on('error', fail).on('close', () => fail(new Error(`git cat-file failed: ${stderr.trim()}`)));
  }

  /** Streams the object's content to `onPiece`. Null if there is no such object. */
  scan(name: string, onPiece: (piece: Buffer) => void): Promise<ObjectHeader | null> {
    // Git would read such a name as two, and every later answer would go to the wrong request.
    if (name.includes('\n')) return Promise.resolve(null);
    return new Promise((resolve, reject) => {
      this.#questions.push({ onPiece, resolve, reject });
      this.#hold('ref');
      this.#child.stdin.write(`${name}\n`);
    });
  }

  #receive(chunk: Buffer): void {
    let output = this.#unread.length > 0 ? Buffer.concat([this.#unread, chunk]) : chunk;
    while (output.length > 0) {
      if (!this.#answer) {
        const end = output.indexOf('\n');
        if (end < 0) break;
        this.#answer = answerOf(output.toString('utf8', 0, end));
        output = output.subarray(end + 1);
      }
      const { header, missingBytes } = this.#answer;
      if (header) this.#questions[0]?.onPiece(output.subarray(0, missingBytes - 1));
      this.#answer.missingBytes -= output.length;
      output = output.subarray(missingBytes);
      if (this.#answer.missingBytes > 0) break;
      this.#answer = undefined;
      this.#questions.shift()?.resolve(header);
    }
    this.#unread = output;
    if (this.#questions.length > 0) return;
    this.#hold('unref');
    this.#idle.refresh();
  }

  #hold(how: 'ref' | 'unref'): void {
    this.#child[how]();
    for (const stream of this.#child.stdio) (stream as Socket | null)?.[how]();
  }

  #end(): void {
    this.ended = true;
    this.#child.stdin.end();
  }
}
