import picomatch from 'picomatch';
import { parse as parseToml } from 'smol-toml';
import type { Detected, Ecosystem, Manifest, Registries } from './ecosystem.ts';
import type { Folder } from './shared/folder.ts';
import { hasTests, PYTHON_TEST_FILE, pipSettings, pyprojectOf, testGroups, withFileHost } from './shared/python.ts';
import { plainHosts, type Runner, withoutLogin } from './shared/runner.ts';
import { quote, withFlags } from './shared/shell.ts';
import { dependencyTables, stringsOf, Table, valuesOf } from './shared/tables.ts';

const REQUIREMENTS =
  /^((dev|test)[-_])?requirements([-_](dev|tests?))?\.txt$|^requirements\/(base|common|dev|local|tests?|testing)\.txt$/;
const LISTS = ['*{requirements,constraints}*.{txt,in}', 'requirements/**/*.{txt,in}'];

export const pip: Ecosystem = {
  name: 'pip',
  language: 'Python',
  detect,
  manifests: ['{pyproject.toml,setup.py,setup.cfg,Pipfile,.python-version}', ...LISTS],
  lockfiles: ['{Pipfile,pdm}.lock'],
  buildFiles: ['{setup.py,setup.cfg,Pipfile}'],
  readers: [
    [/(^|\/)pyproject\.toml$/, readPyproject],
    [/(^|\/)([\w-]*requirements[\w.-]*|requirements\/[^/]+)\.(txt|in)$/, readRequirements],
  ],
  downloadCaches: ['.cache/pip'],
  isInstaller,
  dependencyDirectories: ['{.venv,venv,*.egg-info}'],
  variables: ['CONDA_PREFIX', 'PYENV_VERSION'],
  toolchain: {
    title: 'Python',
    programs: ['python', 'python3', 'pip', 'pip3'],
    step: "- uses: actions/setup-python@v6\n  with: { python-version: '3.13' }",
    wrongVersion:
      /requires a different Python.*|ensurepip is not\s+available|Python version \S+ is not supported by the project.*|No interpreter found for Python.*|python-build-standalone\/releases|pyenv: version .* is not installed/,
  },
  registries,
};

async function detect(folder: Folder): Promise<Detected | null> {
  const requirements = folder.paths.filter((path) => REQUIREMENTS.test(path)).toSorted();
  const pyproject = await pyprojectOf(folder);
  const isPackage = Boolean(pyproject.project ?? pyproject['build-system']) || folder.has('setup.py');
  if (!isPackage && requirements.length === 0) return null;
  const tested = await hasTests(folder, ['pyproject.toml', ...requirements]);
  const setuptools = await setuptoolsOf(folder);
  const extras = testGroups(pyproject.project?.['optional-dependencies'], setuptools.extras);
  const groups = testGroups(pyproject['dependency-groups']);
  const wanted = [
    ...requirements.map((name) => `-r ${name}`),
    ...(isPackage ? [extras.length > 0 ? `-e '.[${extras.join()}]'` : '-e .'] : []),
    ...setuptools.forTests.map(quote),
    ...groups.map((name) => `--group ${name}`),
    ...(tested ? ['pytest'] : []),
  ];
  return {
    setup: [
      'python3 -m venv .venv',
      // `--group` is newer than the pip that most Pythons come with.
      ...(groups.length > 0 ? ['.venv/bin/pip install --upgrade pip'] : []),
      `.venv/bin/pip install ${wanted.join(' ')}`,
    ],
    gate: tested ? ['.venv/bin/python -m pytest'] : [],
    lacksTests: !folder.hasPath(PYTHON_TEST_FILE),
  };
}

/** `setup.py` is a program, so this finds only what is written out. pip merely warns of an extra that does not exist. */
async function setuptoolsOf(folder: Folder): Promise<{ extras: Record<string, unknown>; forTests: string[] }> {
  const script = await folder.text('setup.py');
  const section = /^\[options\.extras_require\]((?:\r?\n(?!\[).*)*)/m.exec(await folder.text('setup.cfg'))?.[1] ?? '';
  const names = [
    ...(script.includes('extras_require') ? script.matchAll(/(?<=['"])\w+(?=['"]\s*[:\]])|(?<=[(,]\s*)\w+(?==)/g) : []),
    ...section.matchAll(/^\w+/gm),
  ];
  const listed = /\btests_require\s*=\s*\[((?:'[^'\n]*'|"[^"\n]*"|[\s,])*)\]/.exec(script)?.[1] ?? '';
  return {
    extras: Object.fromEntries(names.map(([name]) => [name, true])),
    forTests: [...listed.matchAll(/(['"])(\w.*?)\1/g)].map(([, , requirement = '']) => requirement),
  };
}

const PIP_INSTALL = /^(?:uv |[\w./-]*python[\d.]* -m |[\w./-]*\/)?pip3? install (.+)$/;
const EDITABLE_SELF = /(?<=^| )-e (['"]?)\.(\[[\w,-]+\])?\1(?= |$)/;
const PUBLISHED = /^(-[rcUq]|--(?!no-editable)[a-z-]+|[a-z\d][\w-]*(\[[\w,-]+\])?(==[\w.]+)?)$/i;
const isList = picomatch([...LISTS, 'pyproject.toml'].map((glob) => `**/${glob}`));
const makesVenv = withFlags(/python[\d.]* -m venv [\w./-]+/);

function isInstaller(command: string): boolean {
  const wanted = PIP_INSTALL.exec(command)?.[1]?.replace(EDITABLE_SELF, '').split(' ').filter(Boolean);
  const isListed = (word: string): boolean => /^[\w./-]+$/.test(word) && isList(word.replace(/^\.\//, ''));
  return wanted ? wanted.every((word) => PUBLISHED.test(word) || isListed(word)) : makesVenv(command);
}

function readPyproject(text: string): Partial<Manifest> {
  const toml = parseToml(text);
  const project = Table.parse(toml.project);
  const { poetry: poetryTable, ...tools } = Table.parse(toml.tool);
  const poetry = Table.parse(poetryTable);
  const lists = [
    project.dependencies,
    ...valuesOf(project['optional-dependencies']),
    ...valuesOf(toml['dependency-groups']),
  ];
  const tables = [poetry, ...valuesOf(poetry.group)].flatMap(dependencyTables);
  return {
    dependencies: [...lists.flatMap(stringsOf).map(nameOf), ...tables.filter((name) => name !== 'python')],
    settings: JSON.stringify([toml['build-system'], tools, poetry.source]),
  };
}

function readRequirements(text: string): Partial<Manifest> {
  const lines = text.split('\n').map((line) => line.replace(/(^|\s)#.*/s, '').trim());
  return { dependencies: lines.filter((line) => line !== '' && !line.startsWith('--hash')).map(nameOf) };
}

function nameOf(requirement: string): string {
  const name = /^\w[\w.-]*/.exec(requirement)?.[0];
  return name && !requirement.includes('://') ? name.toLowerCase().replace(/[_.]/g, '-') : requirement;
}

async function registries(runner: Runner): Promise<Registries> {
  const { indexes, cert } = await runner.once(pipSettings);
  const [main, ...extra] = indexes.map(withoutLogin);
  const lines = [
    '[global]',
    ...(main ? [`index-url = ${main}`] : []),
    `extra-index-url = ${extra.join(' ')}`,
    `trusted-host = ${plainHosts(indexes).join(' ')}`,
  ];
  return {
    urls: await withFileHost(indexes, runner),
    certificateFiles: cert ? [cert] : [],
    configure: () => ({
      files: { '.config/pip/pip.conf': lines.join('\n') },
      env: { PIP_DISABLE_PIP_VERSION_CHECK: '1' },
      // Tests call the project's own programs, as they can in an activated environment.
      path: ['.venv/bin'],
    }),
  };
}
