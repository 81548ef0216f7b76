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

const Script = z.string().catch('');
export const PackageJson = z.object({
  packageManager: z.string().catch(''),
  name: z.string().catch(''),
  main: z.unknown().optional(),
  exports: z.unknown().optional(),
  scripts: z.object({ test: Script, pretest: Script, build: Script }).catch({ test: '', pretest: '', build: '' }),
  workspaces: z.unknown().optional(),
  dependencies: Table,
  devDependencies: Table,
  optionalDependencies: Table,
  peerDependencies: Table,
});
export type PackageJson = z.infer<typeof PackageJson>;
