// Recognises the URLs of files that people attach on GitHub.

export interface Attachment {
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
