// Finds out whether a JavaScript project's tests need what its `build` script makes.
import { posix } from 'node:path';
import type { Folder } from './folder.ts';
import type { PackageJson } from './tables.ts';
import { valuesOf } from './tables.ts';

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

/** `packages` has the manifest of the folder itself under `.`, and those of its workspace's members. */
export async function testsNeedBuild(folder: Folder, packages: Map<string, PackageJson | null>): Promise<boolean> {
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
