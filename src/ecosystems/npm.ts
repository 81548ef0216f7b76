import { z } from 'zod';
import type { Detected, Ecosystem, Manifest, Registries } from './ecosystem.ts';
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

const LOCKFILES = ['package-lock.json', 'npm-shrinkwrap.json'];
const DEPENDENCIES = ['dependencies', 'devDependencies', 'optionalDependencies', 'peerDependencies'];
const SETTINGS = 'jest mocha ava c8 nyc babel eslintConfig workspaces overrides resolutions pnpm packageManager';

const isNpmInstall = withFlags(/(corepack )?npm (ci|install|i)/);

export const npm: Ecosystem = {
  name: 'npm',
  language: 'JavaScript',
  detect,
  manifests: ['package.json', '{.npmrc,.nvmrc,.node-version,.tool-versions}', 'patches/**', '*.prisma'],
  lockfiles: LOCKFILES,
  buildFiles: ['.npmrc'],
  readers: [[/(^|\/)package\.json$/, readPackage]],
  isInstaller: (command) => command === INSTALL_CHROMIUM || isNpmInstall(command),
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
