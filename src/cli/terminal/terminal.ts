import { appendFileSync } from 'node:fs';
import { styleText } from 'node:util';
import type { Log } from '../../util/log.ts';
import { redact } from '../../util/redact.ts';
import { oneLine, splitLines } from '../../util/text.ts';

type Style = 'bold' | 'dim' | 'red' | 'green' | 'yellow' | 'cyan';

/** Text in one style. It is sanitised when it is printed, so it may be untrusted. */
export type StyledText = string | readonly [Style, string];
export type Line = readonly StyledText[];

const CLEAR_LINE = '\r\u001B[2K';
const FRAMES = ['◒', '◐', '◓', '◑'];
const FRAME_MS = 250;

/** Replaces control characters, so that untrusted text cannot move the cursor, set the clipboard or reorder a line. */
export function sanitizeTerminal(text: string): string {
  return splitLines(text)
    .join('\n')
    .replace(/[^\P{Cc}\n\t]|[\u202A-\u202E\u2066-\u2069]/gu, '\uFFFD');
}

/** Also escapes the non-ASCII control characters, which `JSON.stringify` keeps and a terminal may obey. */
export function toJson(value: unknown): string {
  return JSON.stringify(value, null, 2).replace(
    /[\u007F-\u009F\u202A-\u202E\u2066-\u2069]/g,
    (control) => `\\u${control.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** Whether a person is there to answer. */
export function isAttended(): boolean {
  return Boolean(process.stdin.isTTY && process.stderr.isTTY);
}

/** Results go to stdout and progress to stderr. With `json`, stdout has the data alone. */
export class Terminal implements Log {
  /** The secrets to redact. Keys, tokens and logins are added as they become known. */
  readonly secrets: string[] = [];
  readonly json: boolean;
  readonly #warned = new Set<string>();
  #activity: (() => string) | null = null;

  constructor({ json = false }: { json?: boolean | undefined } = {}) {
    this.json = json;
  }

  print(...lines: Line[]): void {
    this.#write(this.json ? process.stderr : process.stdout, lines);
  }

  note(...lines: Line[]): void {
    this.#write(process.stderr, lines);
  }

  /** Prints the result: the data with `--json`, and otherwise the lines. */
  answer(data: unknown, lines: Line[]): void {
    if (this.json) process.stdout.write(`${redact(toJson(data), this.secrets)}\n`);
    else this.print(...lines);
  }

  info(line: string): void {
    this.note([['dim', indent(line)]]);
  }

  /** Prints each warning only once, because a worker's warning is logged and later comes back with the state. */
  warn(line: string): void {
    if (!this.#warned.has(line)) this.note([['yellow', '! '], line]);
    this.#warned.add(line);
  }

  group<T>(title: string, body: () => Promise<T>): Promise<T> {
    this.note([
      ['cyan', '▸ '],
      ['bold', title],
    ]);
    return body();
  }

  /** Shows a live progress line below the output, until the result is disposed of. */
  animate(activity: () => string): Disposable {
    if (!process.stderr.isTTY || process.env.TERM === 'dumb') return { [Symbol.dispose]: () => undefined };
    this.#activity = activity;
    const timer = setInterval(() => this.#draw(), FRAME_MS);
    return {
      [Symbol.dispose]: () => {
        clearInterval(timer);
        this.#activity = null;
        process.stderr.write(CLEAR_LINE);
      },
    };
  }

  #draw(): void {
    if (!this.#activity) return;
    const frame = FRAMES[Math.floor(Date.now() / FRAME_MS) % FRAMES.length];
    // Cut the line to the terminal's width, because a wrapped line could not be cleared.
    const text = `${frame} ${sanitizeTerminal(this.#activity())}`.slice(0, (process.stderr.columns || 80) - 4);
    process.stderr.write(CLEAR_LINE + text);
  }

  #write(stream: NodeJS.WriteStream, lines: Line[]): void {
    const coloured = stream.isTTY && stream.hasColors();
    const paint = (span: StyledText): string => {
      const text = sanitizeTerminal(redact(typeof span === 'string' ? span : span[1], this.secrets));
      return coloured && typeof span !== 'string' ? styleText(span[0], text) : text;
    };
    if (this.#activity) process.stderr.write(CLEAR_LINE);
    stream.write(lines.map((line) => `${line.map(paint).join('')}\n`).join(''));
    this.#draw();
  }
}

export function indent(text: string, margin = '  '): string {
  return splitLines(text.trimEnd())
    .map((line) => (margin + line).trimEnd())
    .join('\n');
}

interface Cost {
  usd: number;
  estimated: boolean;
  /** The number of runs whose cost is not in `usd`. */
  unmetered?: number;
}

export function dollars({ usd, estimated, unmetered = 0 }: Cost): string {
  if (unmetered > 0 && usd === 0) return 'unknown';
  return `${estimated ? '~' : ''}$${usd.toFixed(2)}${unmetered > 0 ? '+' : ''}`;
}

export function costInAll(cost: Cost): string {
  return cost.unmetered && cost.usd === 0 ? 'cost unknown' : `${dollars(cost)} in all`;
}

export function compactDuration(seconds: number): string {
  const whole = Math.round(seconds);
  return whole < 60 ? `${whole}s` : `${Math.floor(whole / 60)}m ${String(whole % 60).padStart(2, '0')}s`;
}

/** Formats a time in the user's time zone. */
export function localTime(time: string): string {
  return new Date(time).toLocaleString('sv-SE', { dateStyle: 'short', timeStyle: 'short' });
}

function textOf(span: StyledText): string {
  return oneLine(typeof span === 'string' ? span : span[1]);
}

/** Aligns every column but the last, which may be of any width. */
export function table(rows: readonly Line[], margin = '  '): Line[] {
  const widths = (rows[0] ?? []).map((_, column) => Math.max(...rows.map((row) => textOf(row[column] ?? '').length)));
  return rows.map((row) => [
    margin,
    ...row.map((span, column): StyledText => {
      const text = column === row.length - 1 ? textOf(span) : textOf(span).padEnd((widths[column] ?? 0) + 2);
      return typeof span === 'string' ? text : [span[0], text];
    }),
  ]);
}

/** Writes a pipeline's output to a file, so that it does not bury the evaluation's progress. */
export class LogFile extends Terminal {
  readonly #path: string;

  constructor(path: string) {
    super();
    this.#path = path;
  }

  override print(...lines: Line[]): void {
    this.note(...lines);
  }

  override note(...lines: Line[]): void {
    const texts = lines.map((line) => line.map((span) => (typeof span === 'string' ? span : span[1])).join(''));
    appendFileSync(this.#path, sanitizeTerminal(redact(texts.map((text) => `${text}\n`).join(''), this.secrets)));
  }
}
