// Checks and collects the images for agents, within what every vendor's model accepts.

import { imageDimensionsFromData } from 'image-dimensions';
import { formatBytes } from '../util/limits.ts';
import { codeSpan, listSome } from '../util/text.ts';

const MB = 2 ** 20;

/** The strictest of the vendors' limits on one request. A CLI sends all of a run's images with each request. */
export const IMAGE_LIMITS = {
  count: 20,
  bytes: 5 * MB,
  /** Even when encoded as base64, this total leaves room for the text in a request of 20 MB. */
  totalBytes: 12 * MB,
  minPixels: 24,
  maxPixels: 8000,
} as const;

const EXTENSIONS: Record<string, string> = { png: 'png', jpeg: 'jpg', webp: 'webp' };
const NAMED_IMAGES = 3;
const MAX_ADDRESS = 120;

/** Why an image is left out, and what to do about it. The message ends a sentence that names the image. */
export class ImageRefusal extends Error {}

export const TOO_LARGE = `the file is over ${formatBytes(IMAGE_LIMITS.bytes)}. Crop it or scale it down`;
const NO_ROOM = `the limit is ${IMAGE_LIMITS.count} images and ${formatBytes(IMAGE_LIMITS.totalBytes)} in all`;

export interface CollectedImages {
  /** The images' contents, by file name. */
  images: Record<string, Buffer>;
  /** The path that an agent finds each image at, by its address. */
  paths: Map<string, string>;
  /** Sentences that say which images were left out, and why. */
  omitted: string[];
}

export interface ImageSource {
  /** The file name without its extension. Addresses with the same stem are one image. */
  stem: string;
  read(): Promise<Buffer>;
}

export function fitTogether(images: readonly Buffer[]): boolean {
  const bytes = images.reduce((sum, { length }) => sum + length, 0);
  return images.length <= IMAGE_LIMITS.count && bytes <= IMAGE_LIMITS.totalBytes;
}

export function requireImagesFit(images: readonly Buffer[]): void {
  if (!fitTogether(images)) throw new ImageRefusal(NO_ROOM);
}

/** Reads images in order for as long as they fit. `locate` and `read` throw an `ImageRefusal` to leave one out. */
export async function collectImages(
  addresses: readonly string[],
  locate: (address: string) => ImageSource,
): Promise<CollectedImages> {
  const images: CollectedImages['images'] = {};
  const names = new Map<string, Promise<string>>();
  const paths = new Map<string, string>();
  const refused = new Map<string, string[]>();

  async function add({ stem, read }: ImageSource): Promise<string> {
    if (Object.keys(images).length >= IMAGE_LIMITS.count) throw new ImageRefusal(NO_ROOM);
    const bytes = await read();
    const name = `${stem}.${EXTENSIONS[typeOfImage(bytes)]}`;
    requireImagesFit([...Object.values(images), bytes]);
    images[name] = bytes;
    return name;
  }

  for (const address of new Set(addresses)) {
    try {
      const source = locate(address);
      if (!names.has(source.stem)) names.set(source.stem, add(source));
      paths.set(address, `.pipeline/${await names.get(source.stem)}`);
    } catch (error) {
      if (!(error instanceof ImageRefusal)) throw error;
      const alike = refused.get(error.message) ?? [];
      refused.set(error.message, alike);
      alike.push(address);
    }
  }
  return { images, paths, omitted: [...refused].map(([reason, alike]) => describeRefused(alike, reason)) };
}

/** `png`, `jpeg` or `webp`. Throws an `ImageRefusal` for an image that some vendor's model would not take. */
export function typeOfImage(bytes: Buffer): string {
  if (bytes.length > IMAGE_LIMITS.bytes) throw new ImageRefusal(TOO_LARGE);
  const { type = '', width = 0, height = 0 } = imageDimensionsFromData(bytes) ?? {};
  const { minPixels, maxPixels } = IMAGE_LIMITS;
  if (!EXTENSIONS[type]) throw new ImageRefusal('only PNG, JPEG and WebP work with every model. Use one of those');
  if (Math.min(width, height) < minPixels || Math.max(width, height) > maxPixels)
    throw new ImageRefusal(`each side has to be ${minPixels} to ${maxPixels} pixels long`);
  return type;
}

function describeRefused(addresses: readonly string[], reason: string): string {
  // Drop each URL's query, which may hold a signature.
  const named = addresses.map((address) => codeSpan(address.replace(/\?.*/s, '').slice(0, MAX_ADDRESS)));
  return `Agents did not get the image${addresses.length > 1 ? 's' : ''} ${listSome(named, NAMED_IMAGES)}: ${reason}.`;
}
