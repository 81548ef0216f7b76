import type { Repository } from './repository.ts';

export interface TrackedFile {
  path: string;
  mode: string;
  /** The id of the blob or, for a submodule, of its commit. */
  id: string;
  size: number;
}

/** Every file of a tree. A name need not be UTF-8, so the keys are its bytes, as Latin-1. */
export type Inventory = ReadonlyMap<string, TrackedFile>;

export function decodeName(name: string): string {
  return /[\x80-\xff]/.test(name) ? Buffer.from(name, 'latin1').toString() : name;
}

export function encodeName(path: string): string {
  return Buffer.from(path).toString('latin1');
}

export function splitFileNames(output: Buffer): string[] {
  return output.toString('latin1').split('\0').slice(0, -1);
}

export function joinNames(names: readonly string[]): Buffer {
  return Buffer.from(names.map((name) => `${name}\0`).join(''), 'latin1');
}

export async function inventoryOf(repo: Repository, tree: string): Promise<Inventory> {
  const rows = splitFileNames(await repo.run(['ls-tree', '-r', '-l', '-z', tree]));
  return new Map(
    rows.map((row) => {
      const tab = row.indexOf('\t');
      const [mode = '', , id = '', size] = row.slice(0, tab).split(/ +/);
      const name = row.slice(tab + 1);
      return [name, { path: decodeName(name), mode, id, size: Number(size) || 0 }];
    }),
  );
}

/** The path itself, and each directory above it, outermost first. */
export function stepsTo(name: string): string[] {
  return name.split('/').map((_, depth, parts) => parts.slice(0, depth + 1).join('/'));
}
