import { registryEnvironment } from '../host/exec.ts';
import type { Detected, Ecosystem, Registries } from './ecosystem.ts';
import type { Folder } from './shared/folder.ts';
import { askForRegistry, declaredMembers, detectPackageCommands, npmSettings, packageOf } from './shared/javascript.ts';
import { plainHosts, type Runner, urls, withoutLogin } from './shared/runner.ts';
import { fromNpm, inFolder, withFlags } from './shared/shell.ts';

const CLASSIC = '1.22.22';

export const yarn: Ecosystem = {
  name: 'yarn',
  language: 'JavaScript',
  detect,
  manifests: ['{.yarnrc,.yarnrc.yml}', '.yarn/{releases,plugins,cache}/**'],
  lockfiles: ['yarn.lock'],
  buildFiles: ['{.yarnrc,.yarnrc.yml}', '.yarn/**'],
  isInstaller: withFlags(/(corepack )?yarn( install)?/),
  dependencyDirectories: ['.yarn', '.pnp.*'],
  fallbacks: (version = CLASSIC) => ({
    yarn: fromNpm(version.startsWith('1.') ? 'yarn' : '@yarnpkg/cli-dist', version, 'yarn'),
  }),
  registries,
};

/** Yarn 1's lockfiles name its own registry, which a runner without Yarn cannot tell. */
export const yarnLockfile: Ecosystem = {
  name: 'yarn.lock',
  language: 'JavaScript',
  manifests: ['yarn.lock'],
  registries: async (runner) => ({ urls: urls(await fetchedYarnRegistry(runner)), configure: () => ({}) }),
  onDemand: true,
};

async function detect(folder: Folder): Promise<Detected | null> {
  const found = await packageOf(folder, 'yarn');
  if (!found) return null;
  const declaresBerry = /^yarn@(?!1\.)/.test(found.manifest?.packageManager ?? '');
  const isBerry = declaresBerry || /^__metadata:/m.test(await folder.text('yarn.lock'));
  const isCarried = /^yarnPath:/m.test(await folder.text('.yarnrc.yml'));
  // A runner's own `yarn` is version 1, which runs a later version only if the repository contains it.
  const run = declaresBerry && !isCarried ? 'corepack yarn' : 'yarn';
  const [locked, unlocked] = isBerry ? ['--immutable', '--no-immutable'] : ['--frozen-lockfile', '--no-lockfile'];
  return detectPackageCommands(
    { ...found, version: isCarried ? CLASSIC : found.version },
    {
      install: [`${run} install ${folder.has('yarn.lock') ? locked : unlocked}`],
      test: `${run} test`,
      members: declaredMembers(found),
      testMembers: (tested) => tested.map((path) => inFolder(path, `${run} test`)),
    },
  );
}

/** If the runner has no Yarn, npm fetches the one that the sandbox would get. */
async function fetchedYarnRegistry(runner: Runner): Promise<string> {
  if (await askForRegistry(runner, 'yarn')) return '';
  const args = ['exec', '--yes', '--ignore-scripts', '--', `yarn@${CLASSIC}`, 'config', 'get', 'registry'];
  return runner.ask('npm', args, registryEnvironment(runner.env));
}

async function registries(runner: Runner): Promise<Registries> {
  const [{ registries }, own] = await Promise.all([runner.once(npmSettings), askForRegistry(runner, 'yarn')]);
  const main = registries.get('registry');
  const scopes = [...registries]
    .filter(([key]) => key.startsWith('@'))
    .map(([key, url]) => [key.slice(1, -':registry'.length), { npmRegistryServer: withoutLogin(url) }]);
  const files = {
    '.yarnrc': main ? `registry "${withoutLogin(main)}"` : '',
    '.yarnrc.yml': JSON.stringify({
      npmRegistryServer: main && withoutLogin(main),
      npmScopes: Object.fromEntries(scopes),
      unsafeHttpWhitelist: plainHosts([...registries.values()]),
      enableTelemetry: false,
    }),
  };
  return {
    urls: urls(own),
    configure: ({ proxy }) => ({
      files,
      ...(proxy && { env: { YARN_HTTP_PROXY: proxy.url.origin, YARN_HTTPS_PROXY: proxy.url.origin } }),
    }),
  };
}
