import { join } from 'node:path';
import { z } from 'zod';
import type { CachedDownload, Detected, Ecosystem, Manifest, Registries } from './ecosystem.ts';
import type { Folder } from './shared/folder.ts';
import {
  declaredMembers,
  dependenciesOf,
  detectPackageCommands,
  INSTALL_CHROMIUM,
  npmSettings,
  packageOf,
} from './shared/javascript.ts';
import { type Runner, urls, withoutLogin } from './shared/runner.ts';
import { quote, withFlags } from './shared/shell.ts';
import { Table, tableEntries } from './shared/tables.ts';

/** npm uses the first of these that exists. */
const LOCKFILES = ['npm-shrinkwrap.json', 'package-lock.json'];
const DEPENDENCIES = ['dependencies', 'devDependencies', 'optionalDependencies', 'peerDependencies'];
const SETTINGS = 'jest mocha ava c8 nyc babel eslintConfig workspaces overrides resolutions pnpm packageManager';

const isNpmInstall = withFlags(/(corepack )?npm (ci|install|i)/);

/** `npm ci` with flags that do not point it at other files. */
const PLAIN_CI = /^npm ci( --(no-audit|no-fund|prefer-offline|ignore-scripts|legacy-peer-deps|silent|quiet))*$/;
/** The scripts of the project itself that an install runs. */
const INSTALL_SCRIPT = /^((pre|post)?(install|prepare|dependencies)|prepublish)$/;
/** Common packages whose install scripts only check or fetch their own binary, and read nothing of the project. */
const SELF_CONTAINED = ['esbuild', 'fsevents', 'unrs-resolver', '@parcel/watcher'];

const Lockfile = z.object({
  packages: z.record(
    z.string(),
    z.object({
      name: z.string().optional(),
      resolved: z.string().optional(),
      integrity: z.string().optional(),
      hasInstallScript: z.boolean().optional(),
    }),
  ),
});
type LockedPackage = z.infer<typeof Lockfile>['packages'][string];

export const npm: Ecosystem = {
  name: 'npm',
  language: 'JavaScript',
  detect,
  manifests: ['package.json', '{.npmrc,.nvmrc,.node-version,.tool-versions}', 'patches/**', '*.prisma'],
  lockfiles: LOCKFILES,
  buildFiles: ['.npmrc'],
  readers: [[/(^|\/)package\.json$/, readPackage]],
  downloadCaches: ['.npm/_cacache'],
  isInstaller: (command) => command === INSTALL_CHROMIUM || isNpmInstall(command),
  installerInputs,
  cachedDownloads,
  dependencyDirectories: ['node_modules', '.husky/_'],
  variables: ['COREPACK_INTEGRITY_KEYS'],
  toolchain: {
    title: 'Node.js',
    programs: ['node', 'npm', 'npx', 'corepack'],
    step: '- uses: actions/setup-node@v6\n  with: { node-version: 24 }',
    wrongVersion:
      /npm (error|ERR!) code EBADENGINE|ERR_PNPM_UNSUPPORTED_ENGINE|The engine "node" is incompatible|pnpm requires at least Node/,
  },
  registries,
};

async function detect(folder: Folder): Promise<Detected | null> {
  const found = await packageOf(folder, 'npm');
  if (!found) return null;
  const { manifest } = found;
  const isBare = manifest && dependenciesOf(manifest).length === 0 && manifest.workspaces === undefined;
  const lock = manifest?.workspaces
    ? await folder.data('package-lock.json', JSON.parse, z.object({ packages: Table }))
    : null;
  const locked = Object.keys(lock?.packages ?? {}).filter((path) => path && !/(^|\/)node_modules\//.test(path));
  return detectPackageCommands(found, {
    install: isBare ? [] : [folder.has(...LOCKFILES) ? 'npm ci' : 'npm install --no-package-lock'],
    test: 'npm test',
    members: lock ? locked : declaredMembers(found),
    testMembers: (tested, all) => [
      all
        ? 'npm test --workspaces --if-present'
        : `npm ${tested.map((path) => `--workspace ${quote(`./${path}`)}`).join(' ')} test`,
    ],
  });
}

/** The dependencies by their paths. Null without a lockfile of npm 7 or later. */
async function lockedPackages(root: Folder): Promise<[path: string, locked: LockedPackage][] | null> {
  const lock = await root.data(LOCKFILES.find((name) => root.has(name)) ?? '', JSON.parse, Lockfile);
  return lock && Object.entries(lock.packages).filter(([path]) => path !== '');
}

/** Whether a package is a download that npm only unpacks. Others are workspaces, local files or git repositories. */
function isSelfContained([path, { name, resolved, hasInstallScript }]: [string, LockedPackage]): boolean {
  const isDownload = path.startsWith('node_modules/') && (resolved === undefined || /^https?:/.test(resolved));
  return isDownload && (!hasInstallScript || SELF_CONTAINED.includes(name ?? path.replace(/.*node_modules\//, '')));
}

async function installerInputs(command: string, root: Folder): Promise<string[] | null> {
  // npm compiles a project that has a `binding.gyp`, and looks for the files of one that has workspaces.
  if (!PLAIN_CI.test(command) || root.has('binding.gyp')) return null;
  const manifest = await root.data(
    'package.json',
    JSON.parse,
    z.object({ scripts: Table, workspaces: z.never().optional() }),
  );
  if (!manifest || Object.keys(manifest.scripts).some((name) => INSTALL_SCRIPT.test(name))) return null;
  const isKnown = (await lockedPackages(root))?.every(isSelfContained);
  return isKnown ? ['package.json', ...LOCKFILES, '.npmrc', 'binding.gyp'] : null;
}

/** npm looks for a locked package by its hash, so it needs no index beside these files. */
async function cachedDownloads(root: Folder, { env, home }: Runner): Promise<CachedDownload[]> {
  const cache = env.npm_config_cache || env.NPM_CONFIG_CACHE || join(home, '.npm');
  const hashes = ((await lockedPackages(root)) ?? []).flatMap(
    ([, { integrity = '' }]) => /\bsha512-([\w+/=]+)/.exec(integrity)?.[1] ?? [],
  );
  return [...new Set(hashes)].map((base64) => {
    const hex = Buffer.from(base64, 'base64').toString('hex');
    const path = join('_cacache/content-v2/sha512', hex.slice(0, 2), hex.slice(2, 4), hex.slice(4));
    return { file: join(cache, path), inHome: join('.npm', path), algorithm: 'sha512', hex };
  });
}

function readPackage(text: string): Manifest {
  const json = Table.parse(JSON.parse(text || '{}'));
  const declared = DEPENDENCIES.flatMap((key) => tableEntries(json[key]));
  return {
    dependencies: declared.map(([name, range]) =>
      /^(?!workspace:|catalog:).*[:/]/.test(String(range)) ? `${name}@${range}` : name,
    ),
    scripts: new Map(tableEntries(json.scripts).map(([name, script]) => [name, String(script)])),
    settings: JSON.stringify(SETTINGS.split(' ').map((key) => json[key])),
  };
}

/** pnpm, Yarn 1 and Bun read the same `.npmrc`. */
async function registries(runner: Runner): Promise<Registries> {
  const { registries, cafile } = await runner.once(npmSettings);
  const main = registries.get('registry');
  const lines = [...registries].map(([key, url]) => `${key}=${withoutLogin(url)}`);
  return {
    urls: [...registries.values(), ...urls(runner.env.COREPACK_NPM_REGISTRY)],
    certificateFiles: cafile ? [cafile] : [],
    configure: () => ({
      files: { '.npmrc': [...lines, 'audit=false', 'fund=false', 'update-notifier=false'].join('\n') },
      env: {
        ...(main && { COREPACK_NPM_REGISTRY: withoutLogin(main).replace(/\/$/, '') }),
        COREPACK_ENABLE_AUTO_PIN: '0',
        COREPACK_ENABLE_DOWNLOAD_PROMPT: '0',
      },
    }),
  };
}
