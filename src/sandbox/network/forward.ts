import http, { type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from 'node:http';
import https from 'node:https';
import { pipeline } from 'node:stream';

const HOP_BY_HOP = /^(connection|keep-alive|proxy-.*|te|trailer|upgrade|expect|host)$/;

/**
 * Passes a request on to `url`, and streams the answer back without the headers named in `hidden`. `options.headers`
 * replace the request's own. Rejects if there is no answer.
 */
export function forwardRequest(
  request: IncomingMessage,
  response: ServerResponse,
  url: URL,
  options: https.RequestOptions,
  hidden: readonly string[] = [],
): Promise<void> {
  return new Promise((resolve, reject) => {
    const outgoing = (url.protocol === 'https:' ? https : http).request(url, {
      method: request.method,
      headers: endToEnd(request.headers),
      ...options,
    });
    outgoing.on('error', (error) => {
      // A server may close an idle connection just as it is reused. A request with no body can be sent again.
      const canRepeat =
        outgoing.reusedSocket && isBodilessRead(request) && !response.headersSent && !response.destroyed;
      if (canRepeat) resolve(forwardRequest(request, response, url, options, hidden));
      else reject(error);
    });
    outgoing.on('response', (answer) => {
      const status = answer.statusCode ?? 0;
      response.writeHead(status < 200 ? 502 : status, endToEnd(answer.headers, hidden));
      pipeline(answer, response, () => resolve());
    });
    response.on('close', () => response.writableFinished || outgoing.destroy());
    request.pipe(outgoing);
  });
}

export function isBodilessRead({ method, headers }: IncomingMessage): boolean {
  const hasBody = Number(headers['content-length'] ?? 0) > 0 || 'transfer-encoding' in headers;
  return (method === 'GET' || method === 'HEAD') && !hasBody;
}

export function refuseRequest(response: ServerResponse, status: number, reason: string): void {
  if (response.headersSent) response.destroy();
  else response.writeHead(status, { 'content-type': 'text/plain; charset=utf-8' }).end(`${reason}\n`);
}

function endToEnd(headers: IncomingHttpHeaders, hidden: readonly string[] = []): IncomingHttpHeaders {
  return Object.fromEntries(
    Object.entries(headers).filter(([name]) => !HOP_BY_HOP.test(name) && !hidden.includes(name)),
  );
}
