import { stripVTControlCharacters } from 'node:util';
import { NO_USAGE, type ServedModel, type Usage } from '../formats/results.ts';
import type { ProcessExit } from '../sandbox/sandbox.ts';
import { type Failure, failure } from '../util/failure.ts';
import { parseJson } from '../util/json.ts';
import { formatBytes, LIMITS } from '../util/limits.ts';
import type { Log } from '../util/log.ts';
import { shortLine } from '../util/text.ts';
import type { Cli } from './cli.ts';
import { Transcript } from './transcript.ts';

const LOG_LINES = 1000;
const LOG_LINE_CHARS = 240;
const ERROR_CHARS = 2000;
/** Enough for the longest answer with every byte escaped in JSON. */
const EVENT_CHARS = LIMITS.answerBytes * 8;

/** Follows one agent's output in bounded memory: logs its progress, keeps its answer, and says how it ended. */
export class Monitor {
  readonly transcript: Transcript;
  usage: Usage = NO_USAGE;
  /** The models that answered, as the gateway reports them. */
  models: ServedModel[] | undefined;
  readonly #overflow = new AbortController();
  readonly #cli: Cli | null;
  readonly #log: Log;
  readonly #lines: Lines;
  #logged = 0;
  #stderr = '';

  /** `cli` is null for a `command` agent. */
  constructor(cli: Cli | null, log: Log, hasForm?: (message: string) => boolean) {
    this.#cli = cli;
    this.#log = log;
    this.transcript = new Transcript({
      progress: (line) => this.#progress(`[$${this.usage.cost_usd.toFixed(2)}] ${line}`),
      overflow: () => this.#overflow.abort(),
      hasForm,
    });
    this.#lines = cli
      ? new Lines(EVENT_CHARS, (line, whole) => this.#readEvent(cli, line, whole))
      : new Lines(LOG_LINE_CHARS * 2, (line) => this.#progress(line));
  }

  /** Aborted as soon as the answer passes its limit. */
  get overflowed(): AbortSignal {
    return this.#overflow.signal;
  }

  stdout(text: string): void {
    if (this.#cli) this.#lines.write(text);
    else this.transcript.append(text);
  }

  stderr(text: string): void {
    this.#stderr = (this.#stderr + text).slice(-ERROR_CHARS);
    if (!this.#cli && this.#logged <= LOG_LINES) this.#lines.write(text);
  }

  /** Reads the remaining output, and returns the failure, if any, of a run that ended by itself. */
  close(exit: ProcessExit): Failure | null {
    this.#lines.flush();
    const { ending, tooLarge } = this.transcript;
    if (tooLarge && !ending?.error) {
      return failure(
        'too_large',
        `The agent's answer is longer than ${formatBytes(LIMITS.answerBytes)}.`,
        'Ask for a shorter answer. A `command` agent should print its progress on stderr.',
      );
    }
    if (exit.code === 0 && (!this.#cli || ending?.error === null)) return null;
    return failure('agent_error', this.#explain(exit), "Check the agent's settings against the log of the run.");
  }

  /** Prefers the error that the CLI reported, because its stderr is mostly harmless warnings. */
  #explain(exit: ProcessExit): string {
    const name = this.#cli?.title ?? "The agent's command";
    const reported = this.transcript.ending?.error;
    if (reported) return `${name} failed: ${shortLine(reported, ERROR_CHARS)}`;
    const what = exit.code === 0 ? 'ended without a result' : `exited with code ${exit.code}`;
    const stderr = stripVTControlCharacters(this.#stderr).trim();
    return stderr === ''
      ? `${name} ${what}.`
      : `${name} ${what}. Its stderr ends with:\n\n${stderr.replace(/^/gm, '    ')}`;
  }

  #readEvent(cli: Cli, line: string, whole: boolean): void {
    if (whole) cli.read(parseJson(line), this.transcript);
    // An overlong line is most likely a large tool result, but it may be the answer unless another message follows.
    else this.transcript.tooLarge = true;
  }

  #progress(line: string): void {
    this.#logged++;
    if (this.#logged <= LOG_LINES) this.#log.info(shortLine(stripVTControlCharacters(line), LOG_LINE_CHARS));
    if (this.#logged === LOG_LINES + 1) this.#log.info(`Progress after ${LOG_LINES} lines is not shown.`);
  }
}

/** Cuts streamed text into lines, and holds no more of any line than `limit` characters. */
export class Lines {
  readonly #limit: number;
  readonly #onLine: (line: string, whole: boolean) => void;
  #line = '';
  #whole = true;

  constructor(limit: number, onLine: (line: string, whole: boolean) => void) {
    this.#limit = limit;
    this.#onLine = onLine;
  }

  write(text: string): void {
    let start = 0;
    for (let end = text.indexOf('\n'); end !== -1; end = text.indexOf('\n', start)) {
      this.#add(text.slice(start, end));
      this.flush();
      start = end + 1;
    }
    this.#add(text.slice(start));
  }

  flush(): void {
    if (this.#line !== '') this.#onLine(this.#line, this.#whole);
    this.#line = '';
    this.#whole = true;
  }

  #add(text: string): void {
    const room = this.#limit - this.#line.length;
    if (text.length > room) this.#whole = false;
    this.#line += text.slice(0, room);
  }
}
