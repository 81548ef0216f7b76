import type { Detected, Ecosystem } from './ecosystem.ts';
import type { Folder } from './shared/folder.ts';
import { declaredMembers, detectPackageCommands, packageOf } from './shared/javascript.ts';
import { fromNpm, inFolder, withFlags } from './shared/shell.ts';

const DEFAULT_VERSION = '1.5.0';
const LOCKFILES = ['bun.lock', 'bun.lockb'];
/** The file names that Bun's own test runner looks for. */
const TEST_FILE = /[._](test|spec)\.[cm]?[jt]sx?$/;

/** Bun reads the `.npmrc` and the variables that npm is given. */
export const bun: Ecosystem = {
  name: 'bun',
  language: 'JavaScript',
  detect,
  manifests: ['bunfig.toml', '.bun-version'],
  lockfiles: LOCKFILES,
  buildFiles: ['bunfig.toml'],
  isInstaller: withFlags(/bun (install|i|ci)/),
  fallbacks: (version = DEFAULT_VERSION) => ({ bun: fromNpm('bun', version, 'bun'), bunx: 'exec bun x "$@"' }),
};

async function detect(folder: Folder): Promise<Detected | null> {
  const found = await packageOf(folder, 'bun');
  if (!found) return null;
  found.version ??= /\d[\w.-]*/.exec(await folder.text('.bun-version'))?.[0] ?? (await folder.toolVersion('bun'));
  const detected = await detectPackageCommands(found, {
    install: [`bun install ${folder.has(...LOCKFILES) ? '--frozen-lockfile' : '--no-save'}`],
    test: 'bun run test',
    members: declaredMembers(found),
    testMembers: (tested) => tested.map((path) => inFolder(path, 'bun run test')),
  });
  const needsNoScript = detected.gate.length === 0 && folder.paths.some((path) => TEST_FILE.test(path));
  return needsNoScript ? { ...detected, gate: ['bun test'] } : detected;
}
