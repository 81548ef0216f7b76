import { z } from 'zod';

export const JsonObject = z.record(z.string(), z.unknown());
export type JsonObject = z.infer<typeof JsonObject>;

export function entriesOf(value: unknown): [string, unknown][] {
  return typeof value === 'object' && value !== null ? Object.entries(value) : [];
}

function plain(field: string): string {
  return (field.includes('_') ? field.replaceAll('_', '') : field).toLowerCase();
}

export function sameField(a: string, b: string): boolean {
  return plain(a) === plain(b);
}

/** Uses plain loops, since it visits every message of every request. `wanted` must be normalised already. */
function childrenOf(parents: unknown[], wanted: string): unknown[] {
  const children: unknown[] = [];
  for (const parent of parents) {
    if (typeof parent !== 'object' || parent === null) continue;
    for (const key of Object.keys(parent)) {
      if (key !== wanted && (key.length < wanted.length || plain(key) !== wanted)) continue;
      const value = (parent as JsonObject)[key] ?? [];
      for (const child of Array.isArray(value) ? value : [value]) children.push(child);
    }
  }
  return children;
}

/** Caches the split paths, which are a few constants looked up in every event of a stream. */
const FIELDS_OF_PATH = new Map<string, string[]>();

/**
 * Every value at a dotted path, through any lists on the way. It reads as loosely as the most lenient server does
 * (`file_data` for `fileData`, one item for a list), so that no spelling carries a field past a check.
 */
export function valuesAt(root: unknown, path: string): unknown[] {
  const fields = FIELDS_OF_PATH.get(path) ?? plain(path).split('.');
  FIELDS_OF_PATH.set(path, fields);
  let found: unknown[] = Array.isArray(root) ? root : [root];
  for (const field of fields) found = childrenOf(found, field);
  return found;
}

export function textAt(root: unknown, path: string): string | undefined {
  return valuesAt(root, path).find((value) => typeof value === 'string');
}

/** The given objects, and all that they hold at any depth under the given fields. */
export function nested(roots: unknown[], fields: string[]): unknown[] {
  if (roots.length === 0) return [];
  const children = ([] as unknown[]).concat(...fields.map((field) => childrenOf(roots, plain(field))));
  return roots.concat(nested(children, fields));
}
