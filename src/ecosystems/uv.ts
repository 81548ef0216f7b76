import { join, posix } from 'node:path';
import picomatch from 'picomatch';
import { parse as parseToml, stringify as toToml } from 'smol-toml';
import { z } from 'zod';
import { githubReleases } from './downloads.ts';
import type { Detected, Ecosystem, Registries } from './ecosystem.ts';
import type { Folder } from './shared/folder.ts';
import {
  hasTestFiles,
  hasTests,
  locksPytest,
  PYTHON_TEST_FILE,
  pinOf,
  pipSettings,
  pyprojectOf,
  testGroups,
  withFileHost,
} from './shared/python.ts';
import { type Runner, readToml, urls, withoutLogin } from './shared/runner.ts';
import { fromPython, inFolder, quote, withFlags } from './shared/shell.ts';
import { stringsOf, Table } from './shared/tables.ts';

const DEFAULT_VERSION = '0.13.15';
/** Where uv downloads a Python that the runner lacks. */
const PYTHONS = ['https://releases.astral.sh/', ...githubReleases('astral-sh/python-build-standalone')];

export const uv: Ecosystem = {
  name: 'uv',
  language: 'Python',
  detect,
  manifests: ['uv.toml'],
  lockfiles: ['uv.lock'],
  buildFiles: ['uv.toml'],
  isInstaller: withFlags(/uv (sync|venv)/),
  variables: ['UV_PYTHON'],
  fallbacks: (version = DEFAULT_VERSION) => ({ uv: fromPython('uv', version), uvx: 'exec uv tool run "$@"' }),
  registries,
};

async function detect(folder: Folder): Promise<Detected | null> {
  const root = await pyprojectOf(folder);
  const settings = Table.parse(root.tool.uv);
  // pip can follow neither a workspace nor `sources`.
  if (!folder.has('uv.lock') && !settings.workspace && !settings.sources) return null;
  const members = membersOf(folder, Table.parse(settings.workspace));
  const projects = [root, ...(await Promise.all(members.map((path) => pyprojectOf(folder.child(path)))))];
  const sync = [
    'uv sync',
    ...(folder.has('uv.lock') ? ['--locked'] : []),
    ...(settings.workspace ? ['--all-packages'] : []),
    ...testGroups(...projects.map(({ project }) => project?.['optional-dependencies'])).map(
      (name) => `--extra ${name}`,
    ),
    ...testGroups(...projects.map((project) => project['dependency-groups'])).map((name) => `--group ${name}`),
  ];
  const own = await folder.data('uv.toml', parseToml, Table);
  return {
    setup: [sync.join(' ')],
    gate: await gateOf(folder, members),
    lacksTests: !folder.hasPath(PYTHON_TEST_FILE),
    members,
    version: pinOf(own?.['required-version'] ?? settings['required-version']) ?? (await folder.toolVersion('uv')),
    downloads: PYTHONS,
  };
}

function membersOf(folder: Folder, workspace: Record<string, unknown>): string[] {
  const globs = (list: unknown): string[] =>
    stringsOf(list)
      .map((glob) => glob.replace(/^\.\/|\/$/g, ''))
      .filter(Boolean);
  const matches = picomatch(globs(workspace.members), { ignore: globs(workspace.exclude) });
  const projects = folder.paths.filter((path) => path.endsWith('/pyproject.toml')).map(posix.dirname);
  return projects.filter((path) => matches(path));
}

/** Each member's tests run in its own folder, since two folders named `tests` cannot be imported in one run. */
async function gateOf(folder: Folder, members: string[]): Promise<string[]> {
  const pytest = `uv run ${locksPytest(await folder.text('uv.lock')) ? '' : '--with pytest '}python -m pytest`;
  const tested = members.filter((path) => hasTestFiles(folder.child(path)));
  const atRoot =
    tested.length > 0
      ? folder.names.some((name) => /^(tests?|testing|test_.*\.py)$/.test(name))
      : await hasTests(folder);
  return [
    ...(atRoot ? [[pytest, ...tested.map((path) => `--ignore=${quote(path)}`)].join(' ')] : []),
    ...tested.map((path) => inFolder(path, pytest)),
  ];
}

const UvToml = z.object({
  'index-url': z.string().optional(),
  'extra-index-url': z.array(z.string()).default([]),
  index: z.array(z.object({ url: z.string(), default: z.boolean().optional() })).default([]),
});

/** If uv has no index of its own on the runner, it is given pip's. */
async function registries(runner: Runner): Promise<Registries> {
  const { env, config } = runner;
  const file = await readToml([env.UV_CONFIG_FILE, join(config, 'uv/uv.toml'), '/etc/uv/uv.toml'], UvToml);
  const listed = file?.index ?? [];
  const own =
    env.UV_DEFAULT_INDEX || env.UV_INDEX_URL || listed.find((index) => index.default)?.url || file?.['index-url'];
  const indexes = [
    ...(own ? urls(own) : (await runner.once(pipSettings)).indexes),
    ...urls(env.UV_INDEX, env.UV_EXTRA_INDEX_URL),
    ...urls(
      ...listed.filter((index) => !index.default).map((index) => index.url),
      ...(file?.['extra-index-url'] ?? []),
    ),
  ];
  const [main, ...extra] = indexes.map(withoutLogin);
  return {
    urls: await withFileHost(indexes, runner),
    configure: () => ({
      files: { '.config/uv/uv.toml': toToml({ 'index-url': main, 'extra-index-url': extra }) },
      env: { UV_LINK_MODE: 'copy' },
    }),
  };
}
