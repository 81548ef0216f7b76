// Small projects whose detected commands run in the sandbox, with real package managers and the machine's registries.
import { readdirSync, readFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import http from 'node:http';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { detectProject } from '../../src/ecosystems/detect.ts';
import { writeFiles } from '../../src/git/objects.ts';
import { Repository } from '../../src/git/repository.ts';
import { reopenWorkspace } from '../../src/git/workspace.ts';
import { watchTests } from '../../src/worker/test-watch.ts';
import { need, PATH, run, serveFiles } from '../e2e/projects-services.ts';
import { lines } from '../runners/lines.ts';
import { company } from '../sandbox/company.ts';
import { directory, listen, open } from '../sandbox/harness.ts';

const json = (value) => JSON.stringify(value);
const EMPTY_TREE = '4b825dc642cb6eb9a060e54bf8d69288fbee4904';
const MACHINE = { ...process.env, PATH, npm_config_registry: process.env.npm_config_registry };

/**
 * `before` stands for what a contributor has run and committed, such as making a lockfile. It has the same sandbox.
 * `tests` are the results that the runners must report.
 */
async function gate(files, { before = ':', env = {}, tests = undefined } = {}) {
  const workspace = directory(files);
  const home = directory();
  const read = (path) => readFile(join(workspace, path)).catch(() => null);
  const { needs, setup, gate } = await detectProject({ names: [], read }, Object.keys(files));
  const { sh, session } = await open(
    { env: { ...MACHINE, ...env }, needs },
    { workspace, home, network: 'registries' },
  );
  const repo = await Repository.create(join(directory(), 'git'), { remote: workspace, env: process.env });
  const tracked = await reopenWorkspace(repo, workspace, await writeFiles(repo, EMPTY_TREE, files), []);
  const watch = tests && (await watchTests({ home, workspace: tracked, reports: [] }, session));
  const script = ['set -e', 'exec 2>&1', before, ...setup, ...gate].join('\n');
  const argv = [...(watch?.prefix ?? []), 'sh', '-c', script];
  const { code, stdout, stderr } = await sh('', { argv, timeoutMs: 280_000 });
  expect([code, session.blockedHosts()], stdout + stderr).toEqual([0, []]);
  if (watch) expect(lines((await watch.results('')).tests)).toEqual(tests);
  return stdout;
}

const SLOW = { timeout: 300_000 };
const USES_MS = "console.log('an hour is', require('ms')('1h'))";
const USES_SIX = 'import six\ndef test_six(): assert six.PY3\n';

test('a Bun workspace, with the Bun that it pins', SLOW, async () => {
  const log = await gate(
    {
      'package.json': json({ packageManager: 'bun@1.2.20', workspaces: ['app'] }),
      'bun.lock': '',
      'app/package.json': json({ name: 'app', scripts: { test: 'bun check.js' }, dependencies: { ms: '2.1.3' } }),
      'app/check.js': USES_MS,
    },
    { before: 'rm bun.lock; bun install --lockfile-only' },
  );
  expect(log).toContain('an hour is 3600000');
});

test("a Yarn 1 project whose lockfile names Yarn's own registry", SLOW, async () => {
  const log = await gate(
    {
      'package.json': json({ scripts: { test: 'node check.js' }, dependencies: { ms: '2.1.3' } }),
      'yarn.lock': '',
      'check.js': USES_MS,
    },
    { before: 'yarn install --no-default-rc --cache-folder /tmp/cache; rm -r node_modules; cat yarn.lock' },
  );
  expect(log).toMatch(/resolved "https:\/\/[^/]*yarn.*an hour is 3600000/s);
});

test('a Yarn 4 project', SLOW, async () => {
  const manifest = { scripts: { test: 'node check.js' }, dependencies: { ms: '2.1.3' } };
  const log = await gate(
    {
      'package.json': json(manifest),
      'yarn.lock': '__metadata:\n',
      '.yarnrc.yml': 'yarnPath: .yarn/yarn.js',
      'check.js': USES_MS,
    },
    {
      before: `npm pack -s @yarnpkg/cli-dist@4.9.2 && mkdir .yarn && tar -xzOf yarnpkg*.tgz package/bin/yarn.js > .yarn/yarn.js
        : > yarn.lock; yarn install --no-immutable --mode=update-lockfile`,
    },
  );
  expect(log).toContain('an hour is 3600000');
});

test('a uv workspace', SLOW, async (context) => {
  await need(context, 'python3-venv', 'python3 -c "import ensurepip"');
  const member = (name) => ({
    [`${name}/pyproject.toml`]: `[project]\nname = "${name}"\nversion = "1"\ndependencies = ["six"]\n[dependency-groups]\ntest = ["pytest"]\n`,
    [`${name}/tests/test_it.py`]: USES_SIX,
  });
  const log = await gate(
    {
      'pyproject.toml': '[tool.uv.workspace]\nmembers = ["a", "b"]\n',
      'uv.lock': 'name = "pytest"',
      ...member('a'),
      ...member('b'),
    },
    { before: 'rm uv.lock; uv lock', tests: ['a', 'b'].map((name) => `passed ${name}/tests/test_it.py:2 test_six`) },
  );
  expect(log.match(/1 passed/g)).toHaveLength(2);
});

test('a Poetry project in a subfolder, whose test group is optional', SLOW, async (context) => {
  await need(context, 'python3-venv', 'python3 -c "import ensurepip"');
  const log = await gate(
    {
      'api/pyproject.toml': `[tool.poetry]\npackage-mode = false\n[tool.poetry.dependencies]\npython = "^3.10"\nsix = "1.16.0"
[tool.poetry.group.test]\noptional = true\n[tool.poetry.group.test.dependencies]\npytest = "8.3.3"\n`,
      'api/tests/test_it.py': USES_SIX,
    },
    { tests: ['passed api/tests/test_it.py:2 test_six'] },
  );
  expect(log).toContain('1 passed');
});

test('a Go workspace', SLOW, async (context) => {
  await need(context, 'go');
  const log = await gate(
    {
      'go.work': 'go 1.19\nuse ./ids\n',
      'ids/go.mod': 'module example.com/ids\ngo 1.19\nrequire github.com/google/uuid v1.6.0\n',
      'ids/a_test.go':
        'package ids\nimport ("testing"; "github.com/google/uuid")\nfunc TestA(t *testing.T) { if uuid.New() == uuid.Nil { t.Fail() } }\n',
    },
    { tests: ['passed ids/a_test.go:3 TestA'] },
  );
  expect(log).toMatch(/^ok\s+example\.com\/ids/m);
});

const JAVA_TEST = {
  'src/test/java/ATest.java':
    'public class ATest { @org.junit.Test public void a() { System.out.println("the test ran"); } }',
};

const JAVA_RESULT = { tests: ['passed src/test/java/ATest.java:1 ATest > a'] };

test('a Maven project', SLOW, async (context) => {
  await need(context, 'mvn');
  const log = await gate(
    {
      ...JAVA_TEST,
      'pom.xml': `<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>a</artifactId><version>1</version>
      <properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>
      <dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version></dependency></dependencies></project>`,
    },
    JAVA_RESULT,
  );
  expect(log).toContain('Tests run: 1, Failures: 0');
});

/** A home whose Maven settings name a mirror that wants a login. It has one POM. */
async function mavenMirror() {
  const mirror = await serveFiles(`Basic ${btoa('ci:p&ss word')}`);
  const pom =
    '<project><modelVersion>4.0.0</modelVersion><groupId>corp</groupId><artifactId>base</artifactId><version>1</version><packaging>pom</packaging></project>';
  mirror.files['/maven/corp/base/1/base-1.pom'] = pom;
  const HOME = directory({
    '.m2/settings.xml': `<settings><mirrors><mirror><id>ours</id><mirrorOf>*</mirrorOf><url>${mirror.origin}/maven</url></mirror></mirrors>
      <servers><server><id>ours</id><username>ci</username><password>\${env.MIRROR_LOGIN}</password></server></servers></settings>`,
  });
  return { HOME, MIRROR_LOGIN: 'p&ss word' };
}

test("Maven uses the runner's mirror, whose login stays outside", SLOW, async (context) => {
  await need(context, 'mvn');
  const workspace = directory({
    'pom.xml': `<project><modelVersion>4.0.0</modelVersion><artifactId>a</artifactId>
      <parent><groupId>corp</groupId><artifactId>base</artifactId><version>1</version></parent></project>`,
  });
  const settings = { env: { PATH, ...(await mavenMirror()) }, needs: { ecosystems: ['mvn'], versions: {} } };
  const { sh } = await open(settings, { workspace, network: 'registries' });
  const { stdout } = await sh('mvn -B validate; env; cat ~/.m2/settings.xml');
  expect(stdout).toContain('BUILD SUCCESS');
  expect(stdout).not.toMatch(/ss( |%20)word/);
});

test('a Gradle project', SLOW, async (context) => {
  await need(context, 'gradle');
  const log = await gate(
    {
      ...JAVA_TEST,
      'build.gradle': `plugins { id 'java' }\nrepositories { mavenCentral() }
      dependencies { testImplementation 'junit:junit:4.13.2' }\ntest { testLogging.showStandardStreams = true }`,
    },
    JAVA_RESULT,
  );
  expect(log).toContain('the test ran');
});

test("Gradle uses Maven's mirror in place of the central repository", SLOW, async (context) => {
  await need(context, 'gradle', 'command -v gradle && command -v mvn');
  const workspace = directory({
    'build.gradle': `repositories { mavenCentral() }\nconfigurations { c }\ndependencies { c 'corp:base:1@pom' }\nprintln configurations.c.files*.name`,
  });
  const settings = { env: { PATH, ...(await mavenMirror()) }, needs: { ecosystems: ['gradle'], versions: {} } };
  const { sh } = await open(settings, { workspace, network: 'registries' });
  const { stdout, stderr } = await sh('gradle --no-daemon -q help');
  expect(stdout, stderr).toContain('[base-1.pom]');
});

test("a Java program reaches an allowed host and its own server, trusts the runner's authority, and prints nothing else", async (context) => {
  await need(context, 'javac');
  const env = await company('www.corp.invalid', (_, response) => response.end('outside'));
  const port = await listen(http.createServer((_, response) => response.end('local')));
  const workspace = directory({
    'Get.java': `class Get { public static void main(String[] urls) throws Exception {
      for (String url : urls) System.out.println(new String(java.net.URI.create(url).toURL().openStream().readAllBytes())); } }`,
  });
  const settings = { env, network: { allow: ['www.corp.invalid'] }, sandbox: { ports: [port] } };
  const { sh, session } = await open(settings, { workspace, network: 'registries' });
  expect(await sh(`java Get.java https://www.corp.invalid http://localhost:${port}`)).toMatchObject({
    stdout: 'outside\nlocal\n',
    stderr: '',
  });
  expect(session.reachedHosts()).toEqual(['www.corp.invalid']);
});

test("a Ruby project gets its gem from the runner's mirror", SLOW, async (context) => {
  await need(context, 'bundler', 'bundle --version');
  const cwd = directory({
    'g.gemspec':
      "Gem::Specification.new('greeter', '1.0') { |s| s.summary = s.author = 'a'; s.files = ['lib/greeter.rb'] }",
    'lib/greeter.rb': "puts 'hello from the gem'",
    'r.gemspec': "Gem::Specification.new('rspec', '1.0') { |s| s.summary = s.author = 'a'; s.executables = ['rspec'] }",
    'bin/rspec': "#!/usr/bin/env ruby\nDir['./spec/*_spec.rb'].each { |path| require path }",
  });
  await run('sh', ['-c', 'gem build g.gemspec && gem build r.gemspec'], { cwd });
  const mirror = await serveFiles();
  const info = '---\n1.0 |\n';
  mirror.files['/versions'] =
    `created_at: 2026-01-01T00:00:00Z\n---\n${['greeter', 'rspec'].map((name) => `${name} 1.0 0\n`).join('')}`;
  for (const gem of readdirSync(cwd).filter((name) => name.endsWith('.gem'))) {
    mirror.files[`/gems/${gem}`] = readFileSync(join(cwd, gem));
    mirror.files[`/info/${gem.split('-')[0]}`] = info;
  }
  const log = await gate(
    { Gemfile: "source 'https://gems.invalid'\ngem 'greeter'\ngem 'rspec'\n", 'spec/a_spec.rb': "require 'greeter'" },
    { env: { BUNDLE_MIRROR__ALL: mirror.origin } },
  );
  expect(log).toContain('hello from the gem');
});

test("headless Chromium shows a page of the gate's own server", SLOW, async (context) => {
  await need(context, 'chromium');
  const workspace = directory({
    'check.js': `const server = require('http').createServer((_, r) => r.end('<html><script>document.write(6 * 7)</script>')).listen(3000, () =>
      require('child_process').exec('chromium --headless --disable-background-networking --dump-dom http://localhost:3000', (error, dom, log) => {
        console.log(error ? log : dom); process.exit(); }));`,
  });
  const { sh } = await open({}, { workspace, network: 'registries' });
  expect((await sh('node check.js')).stdout).toContain('<body>42</body>');
});
