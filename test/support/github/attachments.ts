// Attachments as a private repository has them: only a signed address serves one, and only for five minutes.
import { randomBytes, randomUUID } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { micromark } from 'micromark';
import type { Call, Prepared, Reply } from './call.ts';
import type { Model } from './model.ts';
import { type Handler, needs } from './request.ts';

/** Plain data, which `Model.copy` clones. */
export type Attachments = {
  files: Record<string, { base64: string; isPublic: boolean }>;
  signatures: Record<string, { id: string; expires: number }>;
};

const SIGNED_MS = 5 * 60_000;
const UNSIGNED_PATH = /^\/user-attachments\/assets\/([\w-]+)$/;
const SIGNED_PATH = /^\/storage\/user\/1\/files\/([\w-]+)$/;
const NOT_FOUND = { status: 404, body: Buffer.from('Not Found') };

/** Uploads a file, and returns the address that GitHub puts in the text. */
export function attach({ model }: { model: Model }, content: Buffer, { isPublic = false } = {}): string {
  const { attachments, serverUrl } = model;
  const id = randomUUID();
  attachments.files = { ...attachments.files, [id]: { base64: content.toString('base64'), isPublic } };
  return `${serverUrl}/user-attachments/assets/${id}`;
}

export function expireSignatures({ model }: { model: Model }): void {
  for (const signature of Object.values(model.attachments.signatures ?? {})) signature.expires = 0;
}

function sign({ attachments, serverUrl }: Model, id: string): string {
  const jwt = randomBytes(24).toString('hex');
  attachments.signatures = { ...attachments.signatures, [jwt]: { id, expires: Date.now() + SIGNED_MS } };
  return `${serverUrl}/storage/user/1/files/${id}?v=1&jwt=${jwt}`;
}

export function renderHtml(model: Model, markdown: string, signs: boolean): string {
  return micromark(markdown).replace(/<img src="([^"]*)"[^>]*>/g, (tag, source: string) => {
    const id = UNSIGNED_PATH.exec(source.replace(model.serverUrl, ''))?.[1] ?? '';
    if (!signs || !model.attachments.files?.[id]) return tag;
    const address = sign(model, id).replaceAll('&', '&amp;');
    return `<a target="_blank" href="${address}"><img src="${address}" alt="" style="max-width: 100%;"></a>`;
  });
}

export const ATTACHMENT_ROUTES: Record<string, Handler> = {
  'POST /markdown': (request) =>
    needs(['contents'], ({ model, body }) => {
      const isInRepository = body.mode === 'gfm' && body.context === model.fullName;
      const html = renderHtml(model, String(body.text), isInRepository && model.settings.markdownSigns);
      return { status: 200, headers: { 'content-type': 'text/html;charset=utf-8' }, body: Buffer.from(html) };
    })({ ...request, write: false }),
};

/** Answers a request that carries no token of the API, or leaves it alone. */
export function serveAttachment(model: Model, request: IncomingMessage, url: URL): Prepared | undefined {
  const unsigned = UNSIGNED_PATH.exec(url.pathname)?.[1];
  const id = unsigned ?? SIGNED_PATH.exec(url.pathname)?.[1];
  if (!id || request.method !== 'GET') return undefined;
  if (request.headers.authorization) model.violations.push(`GET ${url.pathname}: a token went to an attachment`);
  const query = Object.fromEntries(url.searchParams);
  const call: Call = { kind: 'rest', write: false, method: 'GET', path: url.pathname, query, login: '' };

  function perform(id: string): Reply {
    const file = model.attachments.files?.[id];
    if (unsigned) return file?.isPublic ? { status: 302, headers: { location: sign(model, id) } } : NOT_FOUND;
    const signature = model.attachments.signatures?.[query.jwt ?? ''];
    if (!file || signature?.id !== id || signature.expires <= Date.now()) return NOT_FOUND;
    return { status: 200, body: Buffer.from(file.base64, 'base64') };
  }

  return { call, perform: () => perform(id) };
}
