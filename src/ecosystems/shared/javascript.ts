// What npm, pnpm, Yarn and Bun have in common.

import { dirname, join, posix } from 'node:path';
import picomatch from 'picomatch';
import { findProgram } from '../../host/exec.ts';
import type { Detected } from '../ecosystem.ts';
import type { Folder } from './folder.ts';
import { type Runner, readIniFiles, urls } from './runner.ts';
import { inFolder } from './shell.ts';
import { PackageJson, stringsOf, Table, valuesOf } from './tables.ts';

export interface Package {
  folder: Folder;
  /** Null if `package.json` is malformed. */
  manifest: PackageJson | null;
  manager: string;
  /** The version that `packageManager` pins. */
  version: string | undefined;
}

/** The files that identify each package manager, in order of priority, if `packageManager` names none. */
const SIGNS = {
  pnpm: ['pnpm-lock.yaml', 'pnpm-workspace.yaml'],
  yarn: ['yarn.lock'],
  npm: ['package-lock.json', 'npm-shrinkwrap.json'],
  bun: ['bun.lock', 'bun.lockb'],
};

/** The folder's package, or null if it does not use this package manager. */
export async function packageOf(folder: Folder, manager: keyof typeof SIGNS): Promise<Package | null> {
  if (!folder.has('package.json', 'pnpm-workspace.yaml')) return null;
  const manifest = folder.has('package.json')
    ? await folder.data('package.json', JSON.parse, PackageJson)
    : PackageJson.parse({});
  const [, declared, version] = /^(npm|pnpm|yarn|bun)@(\d[\w.-]*)?/.exec(manifest?.packageManager ?? '') ?? [];
  const implied = Object.entries(SIGNS).find(([, names]) => folder.has(...names))?.[0] ?? 'npm';
  return (declared ?? implied) === manager ? { folder, manifest, manager, version } : null;
}

export function dependenciesOf(manifest: PackageJson): string[] {
  const { dependencies, devDependencies, optionalDependencies, peerDependencies } = manifest;
  return Object.keys({ ...dependencies, ...devDependencies, ...optionalDependencies, ...peerDependencies });
}

/** The folders that a workspace's globs match. */
export function declaredMembers({ folder, manifest }: Package, workspace = manifest?.workspaces): string[] {
  const listed = stringsOf(Table.parse(workspace).packages ?? workspace);
  const globs = listed.map((glob) => glob.replace(/^(!?)\.\/|\/$/g, '$1')).filter((glob) => /[^!]/.test(glob));
  const ignore = globs.filter((glob) => glob.startsWith('!')).map((glob) => glob.slice(1));
  const matches = picomatch(
    globs.filter((glob) => !glob.startsWith('!')),
    { ignore: [...ignore, '**/node_modules/**'] },
  );
  const packages = folder.paths.filter((path) => path.endsWith('/package.json')).map(posix.dirname);
  return packages.filter((path) => matches(path));
}

export interface Manager {
  install: string[];
  test: string;
  members: string[];
  /** The gate of a root that has no tests of its own. `all` is false if some other member's script fails on purpose. */
  testMembers(tested: string[], all: boolean): string[];
}

const PLACEHOLDER_TEST = /^\s*(echo\s+["']?(Error: )?no tests? specified["']?\s*(&&\s*exit \d)?\s*)?$/i;

export async function detectPackageCommands(
  { folder, manifest, version }: Package,
  manager: Manager,
): Promise<Detected> {
  // The package manager explains a broken manifest better than "nothing was detected" would.
  if (!manifest) return { setup: manager.install, gate: [manager.test], version };
  const members = new Map<string, PackageJson | null>();
  for (const path of manager.members)
    members.set(path, await folder.data(`${path}/package.json`, JSON.parse, PackageJson));
  const packages = new Map([['.', manifest], ...members]);
  // A recursive command passes if no package has tests, so that is checked here.
  const scripted = [...members].filter(([, member]) => member?.scripts.test);
  const tested = scripted
    .filter(([, member]) => !PLACEHOLDER_TEST.test(member?.scripts.test ?? ''))
    .map(([path]) => path);
  const ofMembers = tested.length > 0 ? manager.testMembers(tested, tested.length === scripted.length) : [];
  const tests = PLACEHOLDER_TEST.test(manifest.scripts.test) ? ofMembers : [manager.test];
  const needsBuild = tests.length > 0 && (await testsNeedBuild(folder, packages));
  return {
    setup: [...manager.install, ...installBrowser([...packages])],
    gate: needsBuild ? [manager.test.replace(/(run )?test$/, 'run build'), ...tests] : tests,
    members: manager.members,
    version,
  };
}

/** The install may fail, since many projects with Playwright have a `test` script that needs no browser. */
export const INSTALL_CHROMIUM = 'npx --no playwright install chromium || true';

function installBrowser(packages: [string, PackageJson | null][]): string[] {
  const user = packages.find(
    ([, manifest]) =>
      manifest && dependenciesOf(manifest).some((name) => /^(playwright|@playwright\/test)$/.test(name)),
  );
  if (!user) return [];
  return [user[0] === '.' ? INSTALL_CHROMIUM : inFolder(user[0], INSTALL_CHROMIUM)];
}

export interface NpmSettings {
  /** The registries by `.npmrc` key: `registry` or `@scope:registry`. */
  registries: Map<string, URL>;
  cafile: string | undefined;
}

/** The files are read first because npm takes long to start, and will not print a URL that has a password. */
export async function npmSettings(runner: Runner): Promise<NpmSettings> {
  const { env, home } = runner;
  const fromEnv = new Map(
    Object.entries(env).flatMap(([name, value]) =>
      value && /^npm_config_/i.test(name) ? [[name.slice('npm_config_'.length).toLowerCase(), value] as const] : [],
    ),
  );
  const npm = findProgram('npm', env);
  const files = await readIniFiles([
    fromEnv.get('globalconfig') ?? (npm && join(dirname(npm), '../etc/npmrc')),
    fromEnv.get('userconfig') ?? join(home, '.npmrc'),
  ]);
  const expand = (value: string): string => value.replace(/\$\{(\w+)\}/g, (_, name) => env[name] ?? '');
  const settings = new Map([...[...files].map(([key, value]) => [key, expand(value)] as const), ...fromEnv]);
  if (!settings.has('registry')) settings.set('registry', await askForRegistry(runner, 'npm'));
  const registries = [...settings].filter(([key]) => /^(@.+:)?registry$/.test(key));
  return {
    registries: new Map(registries.flatMap(([key, value]) => urls(value).map((url) => [key, url] as const))),
    cafile: settings.get('cafile'),
  };
}

export function askForRegistry(runner: Runner, program: string): Promise<string> {
  const quiet = { COREPACK_ENABLE_NETWORK: '0', npm_config_update_notifier: 'false' };
  return runner.ask(program, ['config', 'get', 'registry'], quiet);
}

const TEST_FILE = /((^|\/)(tests?|specs?|__tests__)(\/.*)?|[._-](test|spec))\.[cm]?[jt]sx?$/;
const MAX_TEST_FILES = 50;
const IMPORT = /\b(?:from|import|require)[ (]*['"]([^'"\n]+)['"]/g;
const RUNNER_CONFIG = /^(vitest|vite|jest)\.config\.\w+$/;
const OUTPUT_FOLDERS = ['build', 'out', 'lib'];

function withoutExtension(path: string): string {
  return path.replace(/(\.d)?\.([cm]?[jt]sx?|json|vue|svelte)$|\/$|\?.*/, '');
}

function targetsOf(entry: unknown): string[] {
  return typeof entry === 'string' ? [entry] : valuesOf(entry).flatMap(targetsOf);
}

/**
 * Whether the tests need what the `build` script makes. `packages` has the manifest of the folder itself under `.`, and
 * those of its workspace's members.
 */
async function testsNeedBuild(folder: Folder, packages: Map<string, PackageJson | null>): Promise<boolean> {
  const { build, test = '', pretest = '' } = packages.get('.')?.scripts ?? {};
  if (!build || `${pretest} ${test}`.includes(build) || /\bbuild(?![\w/])/.test(`${pretest} ${test}`)) return false;
  const sources = new Set(folder.paths.flatMap((path) => [withoutExtension(path), posix.dirname(path)]));
  const isMissing = (path: string): boolean => !path.startsWith('..') && !sources.has(withoutExtension(path));
  const built = [...packages].filter(([path, manifest]) =>
    targetsOf(manifest?.exports ?? manifest?.main).some(
      (target) => !target.includes('*') && isMissing(posix.join(path, target)),
    ),
  );
  // A test runner's aliases can map a package's name to its source, which needs no build.
  const hasAliases = await folder.contains(RUNNER_CONFIG, /\b(alias|moduleNameMapper|tsconfigPaths)\b/);
  const names = hasAliases ? [] : built.map(([, manifest]) => manifest?.name);
  const used = [...packages.values()].flatMap((one) => Object.keys({ ...one?.dependencies, ...one?.devDependencies }));
  if (used.some((name) => names.includes(name))) return true;

  const outputs = [
    'dist',
    ...OUTPUT_FOLDERS.filter((name) => !folder.paths.some((path) => path.split('/').includes(name))),
  ];
  const namesOutput = new RegExp(`(^|[\\s'"\`]|\\./)(${outputs.join('|')})/|['"]dist['"]`);
  if (namesOutput.test(test)) return true;
  for (const file of folder.paths.filter((path) => TEST_FILE.test(path)).slice(0, MAX_TEST_FILES)) {
    const text = await folder.text(file);
    const importsBuild = [...text.matchAll(IMPORT)].some(([, name = '']) => {
      if (!name.startsWith('.')) return names.includes(name);
      const target = posix.join(posix.dirname(file), name, '.').replace(/\/$/, '');
      return isMissing(target) || (built.some(([path]) => path === target) && isMissing(posix.join(target, 'index')));
    });
    if (importsBuild || namesOutput.test(text)) return true;
  }
  return false;
}
