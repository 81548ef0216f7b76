import { LIMITS } from '../util/limits.ts';
import { shortLine } from '../util/text.ts';

/** The inputs that say best what a tool call is about, under the names that the CLIs give them. */
const SUBJECT_KEYS = [
  'command',
  'query',
  'pattern',
  'file_path',
  'filePath',
  'target_file',
  'dir_path',
  'target_directory',
  'path',
];
const MAX_DENIED = 50;
/** A model can call any name that it makes up, so the names are bounded and the rest are counted together. */
const MAX_TOOLS = 50;
const TOOL_NAME_CHARS = 100;
const OTHER_TOOLS = '(other tools)';

export interface TranscriptListener {
  progress(line: string): void;
  /** Called when the answer passes its size limit, so that the run can be stopped. */
  overflow(): void;
  /** Whether a message has the form that the stage asks of an answer. */
  hasForm?: ((message: string) => boolean) | undefined;
}

/** What an agent has said so far, in bounded memory. */
export class Transcript {
  sessionId: string | null = null;
  /** How the run ended according to the CLI. Null until the CLI reports it. */
  ending: { error: string | null } | null = null;
  /** The answer passed its limit, or may be in a line that was too long to read. */
  tooLarge = false;
  readonly denied = new Set<string>();
  /** How often the agent called each tool, whether or not the call succeeded. */
  readonly tools = new Map<string, number>();
  readonly #listener: TranscriptListener;
  #answer = '';
  #bytes = 0;
  #closed = false;
  /** The start of a message that was cut off, which the next message continues. */
  #start = '';
  /** The last message that ended a turn and had the form of an answer. */
  #answerWithForm: string | undefined;

  constructor(listener: TranscriptListener) {
    this.#listener = listener;
  }

  /** The agent's last message. If the CLI woke the model after its answer, a remark that follows does not replace that. */
  get answer(): string {
    return this.#answerWithForm ?? this.#answer;
  }

  /** Records a whole message, which replaces the previous one. */
  say(text: string): void {
    this.#closed = true;
    this.append(this.#start + text);
  }

  /** Records that the message was cut off, and that the model has been asked for the rest. */
  resume(): void {
    this.#start = this.#closed || this.#answer === '' ? '' : `${this.#answer}\n`;
  }

  /** Records a piece of a message. */
  append(text: string): void {
    if (this.#bytes > LIMITS.answerBytes) return;
    if (this.#closed) {
      this.#answer = '';
      this.#bytes = 0;
      this.#closed = false;
    }
    const room = LIMITS.answerBytes - this.#bytes;
    this.#bytes += Buffer.byteLength(text);
    this.tooLarge = this.#bytes > LIMITS.answerBytes;
    this.#answer += this.tooLarge ? Buffer.from(text).toString('utf8', 0, room - 2) : text;
    if (this.tooLarge) this.#listener.overflow();
  }

  /** Records a tool call, which also ends the message before it. */
  use(tool: string, input: Record<string, unknown>): void {
    this.#closed = true;
    this.#start = '';
    this.count(tool, input);
  }

  /** Records a tool call that does not affect the answer, such as a subagent's. */
  count(tool: string, input: Record<string, unknown>): void {
    const name = shortLine(tool, TOOL_NAME_CHARS);
    const key = this.tools.has(name) || this.tools.size < MAX_TOOLS ? name : OTHER_TOOLS;
    this.tools.set(key, (this.tools.get(key) ?? 0) + 1);
    this.#listener.progress(describeCall(tool, input));
  }

  deny(tool: string, input: Record<string, unknown> = {}): void {
    if (this.denied.size < MAX_DENIED) this.denied.add(describeCall(tool, input));
  }

  end(error: string | null): void {
    this.#start = '';
    this.ending = { error };
    if (error === null && this.#listener.hasForm?.(this.#answer)) this.#answerWithForm = this.#answer;
  }
}

function describeCall(tool: string, input: Record<string, unknown>): string {
  const subject = SUBJECT_KEYS.map((key) => input[key]).find((value) => typeof value === 'string');
  return shortLine(subject ? `${tool}: ${subject}` : tool, 200);
}
