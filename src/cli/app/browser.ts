// Only a signed-in browser can create an App. This file serves the form on loopback, and waits for GitHub's redirect.
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { createInterface } from 'node:readline';
import { formUrl, type HostedRepository, manifestFor, type OwnerKind } from '../../github/manifest.ts';
import { type Html, html } from '../../report/html.ts';
import { BatonError } from '../../util/failure.ts';
import type { Terminal } from '../terminal/terminal.ts';

/** GitHub allows an hour for the whole flow. */
const TIMEOUT_MS = 60 * 60_000;
const CALLBACK = '/created';

function sendPage(response: ServerResponse, status: number, body: Html): void {
  const page = html`<!doctype html><html lang="en"><meta charset="utf-8"><title>Baton</title>${body}</html>`;
  response
    .writeHead(status, {
      'content-type': 'text/html; charset=utf-8',
      'content-security-policy': "default-src 'none'; frame-ancestors 'none'",
      'cache-control': 'no-store',
      connection: 'close',
    })
    .end(page.markup);
}

function formsPage(repository: HostedRepository, kinds: readonly OwnerKind[], origin: string, state: string): Html {
  const manifest = JSON.stringify(manifestFor(repository, `${origin}${CALLBACK}`));
  const forms = kinds.map(
    (kind) => html`<form method="post" action="${formUrl(repository, kind, state)}">
      <input type="hidden" name="manifest" value="${manifest}">
      <p><button>Create the App for the ${kind} ${repository.owner}</button></p>
    </form>`,
  );
  return html`<h1>Create a GitHub App for Baton</h1>
    <p>The App is private and has no webhook. In the repositories that you install it on, it can write contents, issues,
    pull requests and commit statuses, and read Actions and checks. GitHub asks you to confirm its name.</p>
    ${forms}`;
}

/** The code in the URL that GitHub redirected to, if the URL's `state` is this run's. */
function codeIn(address: string, state: string): string | null {
  const query = new URLSearchParams(address.trim().split('?')[1]);
  return query.get('state') === state ? query.get('code') : null;
}

/** Resolves to the code that GitHub exchanges for the new App's key. */
export async function confirmInBrowser(
  repository: HostedRepository,
  kinds: readonly OwnerKind[],
  terminal: Terminal,
): Promise<string> {
  // The page contains the `state` value, so its path is random, to keep out other users and other web pages.
  const [path, state] = [`/${randomBytes(16).toString('hex')}`, randomBytes(16).toString('hex')];
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  const origin = `http://127.0.0.1:${port}`;
  const pasted = createInterface({ input: process.stdin, terminal: false });
  let timer: NodeJS.Timeout | undefined;
  terminal.print(
    [],
    ['To create the App, open this page in a browser that is signed in to GitHub:'],
    [['cyan', `  ${origin}${path}`]],
    [`If the browser is on another machine, first run there: ssh -N -L ${port}:127.0.0.1:${port} THIS_MACHINE`],
    ['If GitHub then sends you to a page that does not load, paste the address of that page here.'],
    [['dim', 'Waiting for GitHub. Ctrl-C gives up.']],
  );
  try {
    return await new Promise<string>((resolve, reject) => {
      server.on('request', ({ url = '' }, response) => {
        if (url === path) return sendPage(response, 200, formsPage(repository, kinds, origin, state));
        if (!url.startsWith(`${CALLBACK}?`))
          return sendPage(response, 404, html`<p>Open the address in your terminal.</p>`);
        const code = codeIn(url, state);
        if (!code) return sendPage(response, 400, html`<p>This is not the answer that Baton is waiting for.</p>`);
        response.on('close', () => resolve(code));
        sendPage(response, 200, html`<p>Go back to your terminal, which has the next steps.</p>`);
      });
      pasted.on('line', (line) => {
        const code = codeIn(line, state);
        if (code) resolve(code);
        else if (line.trim()) terminal.note([`That is not the address. It begins with ${origin}${CALLBACK}?code=`]);
      });
      timer = setTimeout(() => {
        reject(new BatonError('timeout', 'No App was created within an hour.', 'Run `baton init --app` again.'));
      }, TIMEOUT_MS);
    });
  } finally {
    clearTimeout(timer);
    pasted.close();
    server.close();
    server.closeAllConnections();
  }
}
