// Reads the images in a task. The task's file may come from anyone, so it may use only its own directory.

import { hash } from 'node:crypto';
import { realpathSync } from 'node:fs';
import { readFile, stat } from 'node:fs/promises';
import { dirname, parse, resolve } from 'node:path';
import { unescape as percentDecode } from 'node:querystring';
import {
  type CollectedImages,
  collectImages,
  IMAGE_LIMITS,
  ImageRefusal,
  type ImageSource,
  TOO_LARGE,
} from '../../formats/images.ts';
import { imageAddresses } from '../../markdown/visible.ts';
import { isWithin } from '../../sandbox/paths.ts';

export interface TaskText {
  text: string;
  /** The task's file. Null for arguments and stdin, whose paths are relative to the current directory. */
  file: string | null;
}

const URL_START = /^(?:[a-z][a-z\d+.-]*:|\/\/)/i;
const STEM_LENGTH = 40;

/** A task within the repository at `root` may also show any image of that repository. */
export function readTaskImages(texts: readonly TaskText[], root: string): Promise<CollectedImages> {
  const directories = new Map(
    texts.flatMap(({ text, file }) => imageAddresses(text).map((address) => [address, dirname(file ?? '.')] as const)),
  );
  return collectImages([...directories.keys()], (address) =>
    locate(address, realpathSync(directories.get(address) ?? '.'), realpathSync(root)),
  );
}

function locate(address: string, directory: string, root: string): ImageSource {
  if (URL_START.test(address)) throw new ImageRefusal('`baton run` downloads nothing. Save it beside the task');
  const path = realPathOf(resolve(directory, percentDecode(address.replace(/[?#].*/s, ''))));
  if (!isWithin(path, isWithin(directory, root) ? root : directory))
    throw new ImageRefusal('a task may not read outside its own directory or repository. Copy it beside the task');
  const name = parse(path).name.replace(/\W+/g, '-').replace(/^-|-$/g, '').slice(0, STEM_LENGTH) || 'image';
  return { stem: `${name}-${hash('sha256', path).slice(0, 8)}`, read: () => read(path).catch(refuse) };
}

function realPathOf(path: string): string {
  try {
    return realpathSync(path);
  } catch (error) {
    return refuse(error);
  }
}

async function read(path: string): Promise<Buffer> {
  const file = await stat(path);
  if (!file.isFile()) throw new ImageRefusal('it is not a file');
  if (file.size > IMAGE_LIMITS.bytes) throw new ImageRefusal(TOO_LARGE);
  return readFile(path);
}

function refuse(error: unknown): never {
  if (error instanceof ImageRefusal) throw error;
  const { code } = error as NodeJS.ErrnoException;
  throw new ImageRefusal(code === 'ENOENT' ? 'there is no such file' : `the file cannot be read (${code})`);
}
