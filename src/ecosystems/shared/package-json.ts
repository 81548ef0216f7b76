import { z } from 'zod';
import { Table } from './tables.ts';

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
