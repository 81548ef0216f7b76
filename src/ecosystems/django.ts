import { posix } from 'node:path';
import type { Detected, Ecosystem } from './ecosystem.ts';
import { pip } from './pip.ts';
import { poetry } from './poetry.ts';
import type { Folder } from './shared/folder.ts';
import { inFolder } from './shared/shell.ts';
import { uv } from './uv.ts';

const MANAGE = /^((?!tests?\/|examples?\/|demo\/)\w[\w-]*\/)?manage\.py$/;
const TEST_FILE = /(^|\/)test[^/]*\.py$/;
const PYTEST_SIGNS = /^(pytest\.(ini|toml)|pyproject\.toml|setup\.cfg|tox\.ini|[\w-]*requirements[\w/-]*\.txt)$/;

/** Django's own test runner, in the environment that the project's package manager makes. */
export const django: Ecosystem = { name: 'django', language: 'Python', detect };

async function detect(folder: Folder): Promise<Detected | null> {
  const manage = folder.has('manage.py') ? 'manage.py' : folder.paths.find((path) => MANAGE.test(path));
  if (!manage || !/django/i.test(await folder.text(manage))) return null;
  if (await folder.contains(PYTEST_SIGNS, /pytest[-_]django|DJANGO_SETTINGS_MODULE/i)) return null;
  // `manage.py test` passes when it finds no tests, so that is checked here.
  if (!(await folder.contains(TEST_FILE, /^[ \t]+(async )?def test/m))) return null;
  const site = posix.dirname(manage);
  const test = '.venv/bin/python manage.py test --noinput';
  for (const manager of [uv, poetry, pip]) {
    const installed = await manager.detect?.(folder);
    if (installed) return { ...installed, manager, gate: [site === '.' ? test : inFolder(site, `../${test}`)] };
  }
  return null;
}
