// What uv, Poetry and pip have in common.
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

const PYPI = 'https://pypi.org/simple';

/** Reads pip's settings on the runner. The main index comes first. */
export async function pipSettings({
  env,
  home,
  config,
}: Runner): Promise<{ indexes: URL[]; cert: string | undefined }> {
  const settings = await readIniFiles([
    ...['/etc/xdg/pip/pip.conf', '/etc/pip.conf', join(home, '.pip/pip.conf'), join(config, 'pip/pip.conf')],
    env.PIP_CONFIG_FILE,
  ]);
  const indexes = urls(
    env.PIP_INDEX_URL || settings.get('index-url') || PYPI,
    env.PIP_EXTRA_INDEX_URL || settings.get('extra-index-url'),
  );
  return { indexes, cert: settings.get('cert') };
}

/** The public index keeps its files on another host. */
export function withFileHost(indexes: URL[]): URL[] {
  return [
    ...indexes,
    ...urls(indexes.some((url) => url.host === new URL(PYPI).host) ? 'https://files.pythonhosted.org' : ''),
  ];
}
