import { REDACTED } from './tokens.ts';

/** A shorter secret is not redacted, because it would match ordinary text. */
const MIN_LENGTH = 8;

/** Replaces each known secret, also where it is in base64, hex or a URL. */
export function redact(text: string, secrets: readonly string[]): string {
  const spans = formsOf(secrets).flatMap((form) => spansOf(text, form));
  let result = '';
  let done = 0;
  // All spans are found first, so that hiding one secret cannot leave the rest of one that overlaps it.
  for (const [start, end] of spans.sort((a, b) => a[0] - b[0])) {
    if (start >= done) result += text.slice(done, start) + REDACTED;
    done = Math.max(done, end);
  }
  return result + text.slice(done);
}

/** Looks for the known secrets in a text that comes in pieces. */
export class SecretSearch {
  isFound = false;
  readonly #forms: string[];
  readonly #longest: number;
  /** The end of the text so far, kept because a secret may span two pieces. */
  #end = '';

  constructor(secrets: readonly string[]) {
    this.#forms = formsOf(secrets);
    this.#longest = Math.max(1, ...this.#forms.map((form) => form.length));
  }

  add(piece: string): void {
    const text = this.#end + piece;
    this.isFound ||= this.#forms.some((form) => text.includes(form));
    this.#end = text.slice(-this.#longest);
  }
}

function spansOf(text: string, form: string): [number, number][] {
  const spans: [number, number][] = [];
  for (let at = text.indexOf(form); at >= 0; at = text.indexOf(form, at + 1)) spans.push([at, at + form.length]);
  return spans;
}

function formsOf(secrets: readonly string[]): string[] {
  const long = secrets.map((secret) => secret.trim()).filter((secret) => secret.length >= MIN_LENGTH);
  return [...new Set(long.flatMap(encodings))];
}

function encodings(secret: string): string[] {
  const bytes = Buffer.from(secret);
  const hex = bytes.toString('hex');
  const base64 = [0, 1, 2].map((shift) => base64Core(bytes, shift));
  const url = [
    encodeURIComponent(bytes.toString()),
    new URLSearchParams({ '': secret }).toString().slice(1),
    hex.toUpperCase().replace(/../g, '%$&'),
  ];
  return [
    secret,
    JSON.stringify(secret).slice(1, -1),
    hex,
    hex.toUpperCase(),
    ...base64,
    ...base64.map((form) => form.replaceAll('+', '-').replaceAll('/', '_')),
    ...url,
    ...url.map((form) => form.replace(/%../g, (byte) => byte.toLowerCase())),
  ];
}

/** The base64 characters that depend on the secret alone, when `shift` other bytes come before it. */
function base64Core(bytes: Buffer, shift: number): string {
  const encoded = Buffer.concat([Buffer.alloc(shift), bytes]).toString('base64');
  return encoded.slice(Math.ceil((shift * 8) / 6), Math.floor(((shift + bytes.length) * 8) / 6));
}
