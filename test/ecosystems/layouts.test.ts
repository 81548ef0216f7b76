import { expect, test } from 'vitest';
import { detectCommands, detectProject } from '../../src/ecosystems/detect.ts';

const from = (detector, files) =>
  detector(
    { names: [], read: async (path) => (path in files ? new TextEncoder().encode(files[path]) : null) },
    Object.keys(files),
  );
const manifest = (scripts, more = {}) => JSON.stringify({ scripts, ...more });
const within = (folder, files) => Object.fromEntries(Object.entries(files).map(([k, v]) => [`${folder}/${k}`, v]));

const GO = { 'go.mod': '', 'a_test.go': '' };
const WEB = { 'package.json': manifest({ test: 'vitest' }), 'src/a.test.ts': '' };
const CPP = { 'CMakeLists.txt': 'PROJECT(a)\r\nENABLE_TESTING()\r\n', 'test/a-test.cc': '' };
const CTEST = [
  'cmake --build build --parallel "$(getconf _NPROCESSORS_ONLN)"',
  'ctest --test-dir build --output-on-failure --no-tests=error',
];
const SITE = { 'manage.py': 'import django', 'shop/tests.py': '    def test_a(self): pass' };
const DJANGO = '.venv/bin/python manage.py test --noinput';
const PYTEST = '.venv/bin/python -m pytest';
const built = (files, more = {}, scripts = {}) => ({
  'package.json': manifest({ build: 'tsc', test: 'node --test', ...scripts }, more),
  ...files,
});
const BUILD = ['npm run build', 'npm test'];

test.each([
  ['a front end beside Go', { ...GO, ...within('web', WEB) }, ['go test ./...', '(cd web && npm test)']],
  ['a front end with no tests', { ...GO, 'web/package.json': WEB['package.json'] }, ['go test ./...']],
  ['Go that has no tests yet', { 'go.mod': '', ...within('ui', WEB) }, ['go test ./...', '(cd ui && npm test)']],
  ...['examples/a', 'test/projects/a', 'e2e', 'pkg/testdata/a', 'react-example', 'deps/a', 'tools/a'].map((path) => [
    `a package in ${path}`,
    { ...GO, ...within(path, WEB) },
    ['go test ./...'],
  ]),
  [
    "a workspace's own packages",
    {
      'package.json': manifest({ test: 'turbo test' }, { workspaces: ['p/*'] }),
      ...within('p/a', { ...WEB, ...GO }),
    },
    ['npm test'],
  ],
  ['a crate with no tests', { ...WEB, 'native/Cargo.toml': '', 'native/src/lib.rs': 'fn a() {}' }, ['npm test']],
  [
    'a crate with tests',
    { ...WEB, 'native/Cargo.toml': '', 'native/src/lib.rs': '#[cfg(test)]' },
    ['npm test', '(cd native && cargo test --workspace)'],
  ],
  ['C++ with a Gradle file for packaging', { ...CPP, 'support/build.gradle': '' }, CTEST],
  ['the same with no CMake', { 'a.cc': '', 'support/build.gradle': '' }, null],
  ['C++ with requirements for its docs', { ...CPP, 'requirements.txt': 'sphinx' }, CTEST],
  ['CMake with no tests', { 'CMakeLists.txt': 'project(a)\n# enable_testing()' }, null],
  ['a Go module with no tests', { 'MODULE.bazel': '', 'registry/go.mod': '', 'registry/main.go': '' }, null],
  ["a Go module beside another tool's tests", { 'go.mod': '', 'tests/a_test.bzl': '' }, null],
  ['a Makefile', { Makefile: '\uFEFFall: a\r\nlint test : all\r\n\t./t\r\n' }, ['make test']],
  ['a Makefile with `check`', { GNUmakefile: 'check:\n\t./t' }, ['make check']],
  ['a Makefile with no such target', { Makefile: '.PHONY: test\ntest := 1\n# test:\nunit-test:\n\techo test:' }, null],
  ['an included Makefile', { Makefile: 'include mk/a.mk', 'mk/a.mk': 'test:' }, ['make test']],
  [
    'a Makefile that hands every target on',
    { Makefile: '.DEFAULT:\n\tcd src && $(MAKE) $@', 'src/Makefile': 'test: all' },
    ['make test'],
  ],
  [
    'a Makefile that hands every target on in a loop',
    { Makefile: '%:\n\tfor d in $(DIRS); do $(MAKE) -C $$d $@; done', 'src/Makefile': 'test:' },
    ['make test'],
  ],
  ['a Makefile beside Go', { ...GO, Makefile: 'test:' }, ['go test ./...']],
  ['a Makefile above the projects', { Makefile: 'test:', ...within('api', GO) }, ['(cd api && go test ./...)']],
  [
    'a Makefile with tests of its own',
    { Makefile: 'test:', 'tests/a.c': '', ...within('web', WEB) },
    ['make test', '(cd web && npm test)'],
  ],
  ['Django', { ...SITE, 'requirements.txt': 'django', 'tests/__init__.py': '' }, [DJANGO]],
  ['Django with a folder of requirements', { ...SITE, 'requirements/base.txt': 'django' }, [DJANGO]],
  [
    'Django in a subfolder',
    { ...within('src', SITE), 'uv.lock': '' },
    ['(cd src && ../.venv/bin/python manage.py test --noinput)'],
  ],
  ['Django with pytest', { ...SITE, 'requirements.txt': 'pytest-django' }, [PYTEST]],
  ['Django with no tests', { ...SITE, 'shop/tests.py': '# Create your tests here.', 'requirements.txt': '' }, null],
  ["Flask's manage.py", { 'manage.py': 'import flask', 'test_a.py': 'def test_a', 'requirements.txt': '' }, [PYTEST]],
  ['tests that import the build', built({ 'test/a.js': "require('../gen/a.js')" }), BUILD],
  ['tests that read the build', built({ 'a.test.js': "read(join(root, 'dist', 'a'))" }), BUILD],
  ['tests that are built', built({}, {}, { test: 'node --test out/' }), BUILD],
  ['tests that import the package', built({ 'test/a.js': "import a from '..'" }, { main: 'lib/a.js' }), BUILD],
  [
    "a workspace's packages that import each other's build",
    built(
      {
        'p/a/package.json': manifest({}, { name: 'a', exports: { '.': { import: './index.js' } } }),
        'p/b/package.json': manifest({}, { dependencies: { a: '*' } }),
      },
      { workspaces: ['p/*'] },
    ),
    BUILD,
  ],
  [
    'tests that import the source',
    built({ 'test/a.ts': "import '../src/a.js'; import b from '../src'", 'src/a.ts': '' }, { main: 'dist/a.js' }),
    ['npm test'],
  ],
  [
    'tests that build by themselves',
    built({ 'test/a.js': "'../dist/a'" }, {}, { pretest: 'npm run build' }),
    ['npm test'],
  ],
])('the gate of %s', async (_, files, gate) => {
  expect((await from(detectCommands, files)).gate).toEqual(gate);
});

test.each([
  [{ 'setup.py': "setup(extras_require={\r\n'docs': [], \"test\": ['a']})" }, "pip install -e '.[test]'"],
  [{ 'setup.py': 'setup(extras_require=dict(dev=A, testing=[]))' }, "pip install -e '.[dev,testing]'"],
  [{ 'setup.py': 'setup(tests_require=[\'mock>=1\', "six"])' }, "pip install -e . 'mock>=1' six"],
  [{ 'setup.py': '', 'setup.cfg': '[options.extras_require]\r\ntests =\r\n  a\r\n[b]\r\ndev = 1' }, "-e '.[tests]'"],
  [
    { ...CPP, 'CMakeLists.txt': 'project(a)\noption(A_BUILD_TESTS "Tests" OFF)\ninclude(CTest)' },
    ' -DA_BUILD_TESTS=ON',
  ],
])('%j is set up with %s', async (files, command) => {
  expect((await from(detectCommands, files)).setup.at(-1)).toContain(command);
});

test("a Django project keeps its package manager's pin", async () => {
  const { needs } = await from(detectProject, { ...SITE, 'uv.lock': '', '.tool-versions': 'uv 0.9.1' });
  expect(needs.versions).toEqual({ uv: '0.9.1' });
});
