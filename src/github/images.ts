// Fetches the images that people attached. GitHub has no API for this, but rendering an attachment's URL gives a signed
// URL, which needs no token and is itself a secret for five minutes.

import { once } from 'node:events';
import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { z } from 'zod';
import { collectImages, IMAGE_LIMITS, ImageRefusal, TOO_LARGE } from '../formats/images.ts';
import { agentFor } from '../host/proxy.ts';
import { imageAddresses, withAddresses } from '../markdown/visible.ts';
import { messageOf } from '../util/failure.ts';
import { readAtMost } from '../util/limits.ts';
import type { GitHub } from './client.ts';

export interface FetchedImages {
  /** The texts, in order. Each image that was fetched is referred to as `.pipeline/NAME` in them. */
  texts: string[];
  /** The images by file name. An attachment has the same name in every call. */
  images: Record<string, Buffer>;
  /** Sentences for the status comment about the images that were not fetched. */
  omitted: string[];
}

const SECONDS_EACH = 20;
const SECONDS_IN_ALL = 60;
const MAX_REDIRECTS = 3;
/** Baton tries more images than it can keep, since some may be refused. */
const MAX_TRIED = 2 * IMAGE_LIMITS.count;

const AGAIN = 'Attach it to a comment, and give your next command';
const ELSEWHERE = `Baton fetches only what is attached on GitHub. ${AGAIN}`;
const UNAVAILABLE = `GitHub did not hand it over. ${AGAIN}`;
const TOO_MANY = `Baton tries ${MAX_TRIED} images for one command`;

interface Attachment {
  /** The attachment's UUID, which is the same in all of its URLs. */
  id: string;
  url: URL;
}

const ID = String.raw`([\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12})`;
const ON_SERVER = new RegExp(
  String.raw`^/(?:user-attachments/assets|[\w.-]+/[\w.-]+/assets/\d+|storage/user/\d+/files)/${ID}$`,
  'i',
);
/** The path on an Enterprise Server with subdomain isolation. */
const ON_MEDIA_HOST = new RegExp(String.raw`^/user/\d+/files/${ID}$`, 'i');
const IN_STORAGE = new RegExp(String.raw`^/\d+/\d+-${ID}(?:\.\w{1,5})?$`, 'i');
const STORAGE_OF_GITHUB_COM = [
  'https://user-images.githubusercontent.com',
  'https://private-user-images.githubusercontent.com',
  'https://github-production-user-asset-6210df.s3.amazonaws.com',
];

function pathsAt(origin: string, server: URL): RegExp | null {
  if (origin === server.origin) return ON_SERVER;
  if (server.origin === 'https://github.com') return STORAGE_OF_GITHUB_COM.includes(origin) ? IN_STORAGE : null;
  return origin === `${server.protocol}//media.${server.host}` ? ON_MEDIA_HOST : null;
}

/** Null unless the URL is that of an attachment on this server. */
export function attachmentAt(address: string, serverUrl: string): Attachment | null {
  if (!URL.canParse(address)) return null;
  const url = new URL(address);
  const id = pathsAt(url.origin, new URL(serverUrl))?.exec(url.pathname)?.[1];
  return id && !url.username && !url.password ? { id: id.toLowerCase(), url } : null;
}

/**
 * Fetches the images that visible texts show. It never throws, and makes no request if there are none.
 * `threads` are the issues and pull requests that the texts come from.
 */
export async function fetchImages(
  github: GitHub,
  texts: readonly string[],
  threads: readonly number[] = [],
): Promise<FetchedImages> {
  const addresses = texts.flatMap(imageAddresses);
  const attachments = addresses.flatMap((address) => attachmentAt(address, github.serverUrl) ?? []);
  const tried = await signed(github, [...byId(attachments).values()].slice(0, MAX_TRIED), threads);
  const deadline = Date.now() + SECONDS_IN_ALL * 1000;
  const { images, paths, omitted } = await collectImages(addresses, (address) => {
    const id = attachmentAt(address, github.serverUrl)?.id;
    if (!id) throw new ImageRefusal(ELSEWHERE);
    const attachment = tried.get(id);
    if (!attachment) throw new ImageRefusal(TOO_MANY);
    return { stem: id, read: () => download(github, attachment, deadline) };
  });
  return { texts: texts.map((text) => withAddresses(text, paths)), images, omitted };
}

function byId(attachments: readonly Attachment[]): Map<string, Attachment> {
  return new Map(attachments.map((attachment) => [attachment.id, attachment]));
}

/** The HTML of a thread's description and of its newest comments, as one text. */
async function readThreadHtml(github: GitHub, number: number): Promise<string> {
  const comments = 'comments(last: 100) { nodes { bodyHTML } }';
  const fields = `issueOrPullRequest(number: ${number}) {
    ... on Issue { bodyHTML ${comments} }
    ... on PullRequest {
      bodyHTML ${comments} reviews(last: 100) { nodes { bodyHTML } } reviewThreads(last: 100) { nodes { ${comments} } }
    }
  }`;
  return textsIn(await github.queryRepository(fields, z.unknown())).join('\n\n');
}

function textsIn(value: unknown): string[] {
  return typeof value === 'string' ? [value] : Object.values(value ?? {}).flatMap(textsIn);
}

/**
 * Gets signed URLs for the attachments. One that GitHub does not sign keeps its own URL, which works if it is public.
 */
async function signed(
  github: GitHub,
  attachments: readonly Attachment[],
  threads: readonly number[],
): Promise<Map<string, Attachment>> {
  async function signedIn(rendering: Promise<string>): Promise<Attachment[]> {
    const html = await rendering.catch((error: unknown) => {
      github.log.info(`The images' addresses were not signed: ${messageOf(error)}`);
      return '';
    });
    return imageAddresses(html)
      .flatMap((source) => attachmentAt(source.replaceAll('&amp;', '&'), github.serverUrl) ?? [])
      .filter(({ url }) => url.search !== '');
  }

  if (attachments.length === 0) return new Map();
  const markdown = attachments.map(({ url }) => `![](${url.origin}${url.pathname})`).join('\n\n');
  const rendered = byId(await signedIn(github.render(markdown)));
  // Rendering may not sign for every kind of token. The HTML of the posts themselves is the other source.
  const isComplete = attachments.every(({ id }) => rendered.has(id));
  const posts = isComplete ? [] : [...new Set(threads)].map((number) => signedIn(readThreadHtml(github, number)));
  const posted = byId((await Promise.all(posts)).flat());
  return byId(attachments.map((each) => rendered.get(each.id) ?? posted.get(each.id) ?? each));
}

async function download(github: GitHub, { id, url }: Attachment, deadline: number): Promise<Buffer> {
  const milliseconds = Math.min(SECONDS_EACH * 1000, deadline - Date.now());
  try {
    if (milliseconds <= 0) throw new Error('no time is left');
    return await follow(github, url, AbortSignal.timeout(milliseconds), MAX_REDIRECTS);
  } catch (error) {
    if (error instanceof ImageRefusal) throw error;
    // Node's own errors name a host at most, and never the signature.
    github.log.info(`The image ${id} was not fetched: ${messageOf(error)}`);
    throw new ImageRefusal(UNAVAILABLE);
  }
}

async function follow(github: GitHub, url: URL, signal: AbortSignal, redirects: number): Promise<Buffer> {
  const agent = agentFor(url, github.env);
  try {
    const options = { agent, signal, headers: { 'user-agent': 'baton' } };
    const request = (url.protocol === 'https:' ? https : http).get(url, options);
    // An error after the reply has begun also ends its body, and is handled there.
    request.on('error', () => undefined);
    const [response] = (await once(request, 'response', { signal })) as [IncomingMessage];
    const { statusCode, headers } = response;
    if (statusCode === 200) {
      const body = await readAtMost(response, IMAGE_LIMITS.bytes);
      if (body) return body;
      throw new ImageRefusal(TOO_LARGE);
    }
    if (!headers.location) throw new Error(`GitHub answered ${statusCode}`);
    const next = attachmentAt(new URL(headers.location, url).href, github.serverUrl);
    if (!next || redirects === 0) throw new Error('GitHub redirected to something other than an attachment');
    return await follow(github, next.url, signal, redirects - 1);
  } finally {
    agent.destroy();
  }
}
