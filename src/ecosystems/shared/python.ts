// What uv, Poetry and pip have in common.
import { devNull } from 'node:os';
import { join } from 'node:path';
import { parse as parseToml } from 'smol-toml';
import { z } from 'zod';
import type { Folder } from './folder.ts';
import { type Runner, readIniFiles, urls } from './runner.ts';
import { Table } from './tables.ts';

const PyProject = z.object({
  project: z.object({ 'optional-dependencies': Table }).optional(),
  'build-system': z.unknown().optional(),
  'dependency-groups': Table,
  tool: Table,
});
type PyProject = z.infer<typeof PyProject>;

export async function pyprojectOf(folder: Folder): Promise<PyProject> {
  return (await folder.data('pyproject.toml', parseToml, PyProject)) ?? PyProject.parse({});
}

/** The extras or groups in these tables that hold what tests need. */
export function testGroups(...tables: unknown[]): string[] {
  return ['dev', 'test', 'tests', 'testing'].filter((name) => tables.some((table) => name in Table.parse(table)));
}

export const PYTHON_TEST_FILE = /test.*\.py$/i;

export function hasTestFiles(folder: Folder): boolean {
  return folder.names.some((name) =>
    /^(tests?|testing|pytest\.(ini|toml)|conftest\.py|test_.*\.py|.*_test\.py)$/.test(name),
  );
}

/** The gate is always pytest, which runs unittest's tests too and, unlike unittest, fails when it finds none. */
export async function hasTests(folder: Folder, manifests = ['pyproject.toml']): Promise<boolean> {
  const texts = await Promise.all(manifests.map((name) => folder.text(name)));
  return hasTestFiles(folder) || texts.some((text) => /\bpytest\b/i.test(text));
}

export function locksPytest(lockfile: string): boolean {
  return /^name = "pytest"/m.test(lockfile);
}

/** A version or a range that pip can install. */
export function pinOf(value: unknown): string | undefined {
  return typeof value === 'string' && /^[\d<>=!~][\w.*,<>=!~ ]*$/.test(value) ? value : undefined;
}

/** A Python without pip may still have the copy that it puts in each virtual environment. */
const PRINT_INDEX = `import glob, os, sys, sysconfig
for folder in sysconfig.get_config_var('WHEEL_PKG_DIR'), os.path.dirname(os.__file__) + '/ensurepip/_bundled':
    sys.path += glob.glob('%s/pip-*.whl' % folder) if folder else []
from pip._internal.models.index import PyPI
print(PyPI.simple_url)`;

/** Commands that print the default index. The first is several times faster than pip's help, but pip may drop it. */
const INDEX_QUESTIONS: [program: string, args: string[]][] = [
  ['python3', ['-c', PRINT_INDEX]],
  ['pip3', ['install', '--help']],
  ['uv', ['pip', 'install', '--help']],
];

/** The default index keeps its files on this host. uv and Poetry learn it only from the index's pages. */
const FILE_HOST = 'https://files.pythonhosted.org';

async function defaultIndex(runner: Runner): Promise<string> {
  for (const [program, args] of INDEX_QUESTIONS) {
    const answer = await runner.ask(program, args, { PIP_CONFIG_FILE: devNull });
    const index = /https:\/\/[\w.-]+\/simple\b/.exec(answer)?.[0];
    if (index) return index;
  }
  return '';
}

/** Reads pip's settings on the runner. The main index comes first. */
export async function pipSettings(runner: Runner): Promise<{ indexes: URL[]; cert: string | undefined }> {
  const { env, home, config } = runner;
  const settings = await readIniFiles([
    ...['/etc/xdg/pip/pip.conf', '/etc/pip.conf', join(home, '.pip/pip.conf'), join(config, 'pip/pip.conf')],
    env.PIP_CONFIG_FILE,
  ]);
  const indexes = urls(
    env.PIP_INDEX_URL || settings.get('index-url') || (await runner.once(defaultIndex)),
    env.PIP_EXTRA_INDEX_URL || settings.get('extra-index-url'),
  );
  return { indexes, cert: settings.get('cert') };
}

export async function withFileHost(indexes: URL[], runner: Runner): Promise<URL[]> {
  const [usual] = urls(await runner.once(defaultIndex));
  return [...indexes, ...urls(indexes.some(({ host }) => host === usual?.host) ? FILE_HOST : '')];
}
