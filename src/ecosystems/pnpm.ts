import { join } from 'node:path';
import { parse as parseYaml } from 'yaml';
import { z } from 'zod';
import type { Detected, Ecosystem, Place, Settings } from './ecosystem.ts';
import type { Folder } from './shared/folder.ts';
import { declaredMembers, detectPackageCommands, packageOf } from './shared/javascript.ts';
import { fromNpm, quote, withFlags } from './shared/shell.ts';
import { Table } from './shared/tables.ts';

const DEFAULT_VERSION = '10.34.5';
/** The pnpm version for each old lockfile format, which later versions refuse. */
const VERSION_FOR_LOCKFILE: Record<string, string> = { 5: '7.33.7', 6: '8.15.9' };

export const pnpm: Ecosystem = {
  name: 'pnpm',
  language: 'JavaScript',
  detect,
  manifests: ['{pnpm-workspace.yaml,.pnpmfile.cjs,.pnpmfile.mjs}'],
  lockfiles: ['pnpm-lock.yaml'],
  buildFiles: ['pnpm-workspace.yaml', '.pnpmfile.*'],
  downloadCaches: ['.local/share/pnpm/store'],
  isInstaller: withFlags(/(corepack )?pnpm (install|i|fetch)/),
  dependencyDirectories: ['.pnpm-store'],
  // From version 10, pnpm itself switches to the version that a project names.
  fallbacks: (version) => ({ pnpm: fromNpm('pnpm', version ?? DEFAULT_VERSION, 'pnpm') }),
  registries: async () => ({ configure }),
};

async function detect(folder: Folder): Promise<Detected | null> {
  const found = await packageOf(folder, 'pnpm');
  if (!found) return null;
  // Only `importers` is parsed, since the file can be megabytes long. From pnpm 11, another document may come first.
  const importers = (text: string): unknown => parseYaml(text.match(/^importers:.*(\r?\n( .*)?)*/gm)?.at(-1) ?? '');
  const lock = await folder.data('pnpm-lock.yaml', importers, z.object({ importers: Table }));
  const format = /^lockfileVersion: '?(\d+)/m.exec(await folder.text('pnpm-lock.yaml'))?.[1] ?? '';
  found.version ??= (await folder.toolVersion('pnpm')) ?? VERSION_FOR_LOCKFILE[format];
  return detectPackageCommands(found, {
    install: [`pnpm install ${folder.has('pnpm-lock.yaml') ? '--frozen-lockfile' : '--no-lockfile'}`],
    test: 'pnpm test',
    members: lock
      ? Object.keys(lock.importers).filter((path) => path !== '.')
      : declaredMembers(found, await folder.data('pnpm-workspace.yaml', parseYaml, Table)),
    testMembers: (tested, all) => [
      all ? 'pnpm --recursive test' : `pnpm ${tested.map((path) => `--filter ${quote(`./${path}`)}`).join(' ')} test`,
    ],
  });
}

/**
 * By default pnpm would put its store in the workspace, because the home is another mount. It would also cache the
 * output of a dependency's script there, and not run the script again on a change.
 */
function configure({ home }: Place): Settings {
  const store = join(home, '.local/share/pnpm/store');
  return {
    files: { '.config/pnpm/rc': `store-dir=${store}\nside-effects-cache=false` },
    env: { pnpm_config_store_dir: store, pnpm_config_side_effects_cache: 'false' },
  };
}
