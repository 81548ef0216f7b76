// How Baton recognises its own posts: by a hidden marker with a key, and by a digest of the text.
import { hash } from 'node:crypto';

const OPENING = '<!-- baton:';

function markerOf(key: string): string {
  return `${OPENING}${encodeURIComponent(key).replaceAll('%3A', ':')} -->`;
}

/** The marker comes first in the body, where nobody else's text can appear. */
export function marked(key: string, body: string): string {
  return `${markerOf(key)}\n${body}`;
}

/** Whether a body starts with this key's marker or, given no key, with any. */
export function isMarked(body: string, key?: string): boolean {
  return body.startsWith(key === undefined ? OPENING : markerOf(key));
}

export const DIGEST_KEY = 'digest';

/** Whether an issue's body is that of the digest. */
export function isDigest(body: string | null | undefined): boolean {
  return isMarked(body ?? '', DIGEST_KEY);
}

/** The key in the marker that a body starts with, as it is spelt there. */
export function markerKey(body: string): string | null {
  return isMarked(body) ? body.slice(OPENING.length, body.indexOf(' -->')) : null;
}

/** Ignores line endings and surrounding whitespace, which GitHub and its editor change. */
export function digest(text: string): string {
  return hash('sha256', text.replaceAll('\r\n', '\n').trim()).slice(0, 16);
}
