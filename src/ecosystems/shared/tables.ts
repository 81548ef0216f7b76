// Lenient readers for the parts of a manifest.
import { z } from 'zod';

export const Table = z.record(z.string(), z.unknown()).catch({});

export function tableEntries(table: unknown): [string, unknown][] {
  return Object.entries(Table.parse(table));
}

export function valuesOf(table: unknown): unknown[] {
  return Object.values(Table.parse(table));
}

export function stringsOf(list: unknown): string[] {
  return Array.isArray(list) ? list.filter((item) => typeof item === 'string') : [];
}

/** The names in a TOML table's `dependencies`, `dev-dependencies` and `build-dependencies`. */
export function dependencyTables(table: unknown): string[] {
  const declared = tableEntries(table).flatMap(([key, value]) =>
    key.endsWith('dependencies') ? tableEntries(value) : [],
  );
  return declared.map(([name, details]) => {
    const { git, url, package: renamed } = Table.parse(details);
    const source = git ?? url ?? renamed;
    return source ? `${name}@${source}` : name;
  });
}
