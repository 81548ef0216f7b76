// The images that a pipeline keeps. A side task's are kept apart, so that it cannot push out the task's.

import { posix } from 'node:path';
import { fitTogether } from '../formats/images.ts';
import { DOCUMENT, type Documents } from '../machine/documents.ts';
import { hasSideTask } from '../machine/queries.ts';
import type { Task } from '../machine/task.ts';
import { codeSpan } from '../util/text.ts';
import type { Transaction } from './transaction.ts';

/** Images' contents, by file name. */
type Images = Record<string, Buffer>;

async function storedImages(tx: Transaction, directory: string): Promise<Images> {
  const images: Images = {};
  for (const path of await tx.paths(directory)) {
    const bytes = await tx.bytes(path);
    if (bytes) images[posix.basename(path)] = bytes;
  }
  return images;
}

/** The new images, and as many of the earlier ones as fit beside them. The largest are left out first. */
function fitBeside(added: Images, earlier: Images): { images: Images; leftOut: string[] } {
  const others = Object.entries(earlier)
    .filter(([name]) => !(name in added))
    .sort(([, first], [, second]) => first.length - second.length);
  const fits = (count: number): boolean =>
    fitTogether([...Object.values(added), ...others.slice(0, count).map(([, bytes]) => bytes)]);
  const kept = others.findLastIndex((_, index) => fits(index + 1)) + 1;
  return {
    images: { ...Object.fromEntries(others.slice(0, kept)), ...added },
    leftOut: others.slice(kept).map(([name]) => name),
  };
}

/** A command's documents, with its images added to `directory`. */
export async function withImages(
  tx: Transaction,
  documents: Documents,
  added: Images,
  directory: string,
): Promise<{ documents: Documents; omitted: string[] }> {
  const keepsEarlier = Object.keys(added).length > 0 && documents[directory] !== null;
  const { leftOut } = fitBeside(added, keepsEarlier ? await storedImages(tx, directory) : {});
  const changes = [...leftOut.map((name) => [name, null] as const), ...Object.entries(added)];
  const note = `To make room for the new images, agents no longer get ${leftOut.map(codeSpan).join(', ')}. Attach any that still matter again.`;
  return {
    documents: { ...documents, ...Object.fromEntries(changes.map(([name, bytes]) => [`${directory}/${name}`, bytes])) },
    omitted: leftOut.length > 0 ? [note] : [],
  };
}

/** The images of the step that begins. A worker reads them from the repository, where they arrive with the state. */
export async function imagesForTask(tx: Transaction): Promise<Pick<Task, 'images'>> {
  const own = hasSideTask(tx.state) ? await storedImages(tx, DOCUMENT.sideImages) : {};
  const images: NonNullable<Task['images']> = {};
  for (const [name, input] of Object.entries(fitBeside(own, await storedImages(tx, DOCUMENT.images)).images)) {
    images[name] = await tx.repo.text(['hash-object', '-w', '--stdin'], { input });
  }
  return Object.keys(images).length > 0 ? { images } : {};
}
