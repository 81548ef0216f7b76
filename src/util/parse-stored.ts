import { z } from 'zod';
import { BatonError } from './failure.ts';
import { codeSpan } from './text.ts';
import type { Wording } from './wording.ts';

interface StoredFile {
  /** Markdown that names the file. */
  name: string;
  /** The version that this release writes, which is the newest that it reads. */
  version: number;
  ifDamaged: Wording;
  /** Converts the data of an older version to the newest. */
  upgrade?(json: unknown, from: number): unknown;
}

const Versioned = z.object({ version: z.number() });

/** Parses a file that Baton stored. The error says whether the file is damaged or comes from a newer release. */
export function parseStored<T>(schema: z.ZodType<T>, json: unknown, file: StoredFile): T {
  const { name, version, ifDamaged, upgrade } = file;
  const found = Versioned.safeParse(json).data?.version ?? 0;
  if (found > version) {
    const reason = `${name} was written by a newer release of Baton: it has version ${found}, and this release reads up to ${version}.`;
    throw new BatonError('bad_state', reason, 'Update Baton. Nothing was changed.');
  }
  try {
    return schema.parse(upgrade ? upgrade(json, found) : json);
  } catch (error) {
    if (!(error instanceof z.ZodError)) throw error;
    const [issue] = error.issues;
    const place = codeSpan(issue?.path.join('.') ?? '');
    throw new BatonError('bad_state', `${name} is damaged at ${place}: ${issue?.message}.`, ifDamaged);
  }
}
