import { appendFileSync } from 'node:fs';
import { redact } from '../../util/redact.ts';
import { type Line, sanitizeTerminal, Terminal } from '../terminal/terminal.ts';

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
