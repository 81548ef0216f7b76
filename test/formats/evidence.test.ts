import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { anchorsOf } from '../../src/formats/diff.ts';
import { computeEvidence, describeEvidence, outOfScope } from '../../src/formats/evidence.ts';

/** The change between two sets of files, as real git reports it. */
function changeOf(before, after) {
  const cwd = mkdtempSync(join(tmpdir(), 'baton-evidence-'));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: '1' };
  const git = (...args) => execFileSync('git', ['-c', 'core.quotePath=false', ...args], { cwd, env, encoding: 'utf8' });
  git('init', '-q', '-b', 'main');
  const trees = [before, after].map((files) => {
    git('rm', '-rfq', '--ignore-unmatch', '.');
    for (const [path, content] of Object.entries(files)) {
      mkdirSync(dirname(join(cwd, path)), { recursive: true });
      if (content.target) symlinkSync(content.target, join(cwd, path));
      else writeFileSync(join(cwd, path), content);
    }
    git('add', '-A');
    return git('write-tree').trim();
  });
  const raw = git('diff-tree', '-r', '-z', '--no-renames', ...trees).matchAll(
    /:(\d+) (\d+) (\w+) (\w+) (\w)\0([^\0]+)\0/g,
  );
  const changes = [...raw].map(([, oldMode, mode, oldBlob, blob, letter, path]) => ({
    path,
    status: { A: 'added', D: 'deleted' }[letter] ?? 'modified',
    before: letter === 'A' ? null : { mode: oldMode, blob: oldBlob },
    after: letter === 'D' ? null : { mode, blob },
  }));
  const read = async (blob) => git('cat-file', 'blob', blob);
  return {
    changes,
    diff: git('diff', '--no-renames', ...trees),
    scope: [],
    ignore: [],
    isProtected: () => false,
    read,
  };
}

const described = async (before, after) => describeEvidence(await computeEvidence(changeOf(before, after)));

test("counts and scope leave out Baton's own documents", async () => {
  const after = { 'src/a.ts': '++ b\nc\n', 'x`y.md': 'x\n', 'spec.md': 'x\n' };
  const change = changeOf({ 'src/a.ts': '-- a\n' }, after);
  const evidence = await computeEvidence({ ...change, scope: ['src'], ignore: ['spec.md'] });
  expect(evidence).toMatchObject({ files: 2, additions: 3, deletions: 1, out_of_scope: ['x`y.md'], sensitive: [] });
  expect(describeEvidence(evidence)).toEqual(["- Outside the spec's scope: `` x`y.md ``"]);
  expect((await computeEvidence(change)).out_of_scope).toBeNull();
  expect(outOfScope(['a.test.ts', 'web/pnpm-lock.yaml', 'b.ts'], ['src'], [])).toEqual(['b.ts']);
});

test('manifests are compared by what they mean', async () => {
  const before = {
    'package.json': '{"scripts":{"test":"vitest","a":"a"},"dependencies":{"old":"1","moved":"1"}}',
    'Cargo.toml': '[dependencies]\nold = "1"',
    'go.mod': 'module m\nrequire a.example/old v1.0.0',
    'pyproject.toml': '[project]\ndependencies = ["Old_One>=1"]',
  };
  const after = {
    'package.json':
      '\uFEFF{"scripts":{"a":"a","test":"true"},"dependencies":{"old":"2","moved":"github:x/y","new":"1"}}',
    'Cargo.toml': '[dependencies]\nold = "2"\n[dev-dependencies.new]\nversion = "1"',
    'go.mod': 'module m\nrequire (\n\ta.example/old v1.1.0\n\ta.example/new v1.0.0 // indirect\n)',
    'pyproject.toml':
      '[project]\ndependencies = ["old-one>=2", "new[x]"]\n[tool.pytest.ini_options]\naddopts = "-k none"',
    'requirements-dev.txt': '# why\r\nnew==1\r\n',
    'web/package.json': '{',
  };
  expect(await described(before, after)).toEqual([
    '- Package scripts changed: `package.json` (`test`)',
    '- Test, build or CI settings changed: `pyproject.toml` (tool settings)',
    '- Test, build or CI settings changed: `web/package.json` (not well formed, so its changes could not be listed)',
    '- New dependencies: `Cargo.toml` (`new`)',
    '- New dependencies: `go.mod` (`a.example/new`)',
    '- New dependencies: `package.json` (`moved@github:x/y`, `new`)',
    '- New dependencies: `pyproject.toml` (`new`)',
    '- New dependencies: `requirements-dev.txt` (`new`)',
  ]);
});

test('weakened tests and what agents trust are pointed out', async () => {
  const before = {
    'a.test.ts': "it('a', f);\nit('b', f);\nit.skip('c', f);\n",
    'test_b.py': 'x\n',
    'lib.rs': '#[test]\n',
  };
  const after = {
    'a.test.ts': "it.only('a', f);\n  it.skip('c', f);\n",
    'lib.rs': '#[test]\n#[ignore]\n',
    '.claude/settings.json': '{}',
    'AGENTS.md': 'x',
    'vitest.config.ts': 'x',
    'a "b".png': '\0',
    link: { target: 'AGENTS.md' },
  };
  expect(await described(before, after)).toEqual([
    '- Test, build or CI settings changed: `vitest.config.ts` (added)',
    '- Agent instructions or settings changed: `.claude/settings.json` (added)',
    '- Agent instructions or settings changed: `AGENTS.md` (added)',
    '- Tests removed: `a.test.ts` (1 fewer test case)',
    '- Tests removed: `test_b.py` (the whole file)',
    "- Tests newly skipped or singled out: `a.test.ts` (`it.only('a', f);`)",
    '- Tests newly skipped or singled out: `lib.rs` (`#[ignore]`)',
    '- Binary file: `a "b".png` (added)',
    '- Symbolic link: `link` (added)',
  ]);
});

test('a flood of one kind is counted and hides no other', async () => {
  const images = Object.fromEntries(Array.from({ length: 40 }, (_, index) => [`${index}.png`, '\0']));
  const items = await described({}, { ...images, Makefile: 'x' });
  expect(items).toHaveLength(16);
  expect(items[0]).toContain('Makefile');
  expect(items.at(-1)).toContain('25 more');
});

test.each(['a.ts', 'a b/c b/日本.ts', 'a"\t.ts'])('lines of %j are anchored inside a hunk only', (path) => {
  const lines = Array.from({ length: 20 }, (_, index) => `${index + 1}\n`).join('');
  const inside = anchorsOf(
    changeOf({ [path]: lines, gone: 'x\n' }, { [path]: lines.replace('10', '@@ -1 +20 @@') }).diff,
  );
  expect([6, 7, 13, 14, 20].map((line) => inside(path, line))).toEqual([false, true, true, false, false]);
  expect([inside('gone', 1), inside('other', 10)]).toEqual([false, false]);
});

test('new suppressions are named in any language, and moved or quoted ones are not', async () => {
  const marks = {
    '.eslintignore': 'src',
    'A.cs': '#pragma warning disable CS0168',
    'A.java': '@SuppressWarnings("all")',
    'a.c': '// NOLINT',
    'a.go': '//nolint:errcheck',
    'a.js': '/* eslint-disable */',
    'a.php': '// @phpstan-ignore-line',
    'a.py': '# type: ignore[misc]',
    'a.rb': '# rubocop:disable all',
    'a.rs': '#![allow(warnings)]',
    'a.ts': '// @ts-nocheck',
    'b.py': '# NOQA',
  };
  const files = Object.fromEntries(Object.entries(marks).map(([path, mark]) => [path, `${mark}\r\n`]));
  const harmless = { 'c.py': 'b()  # noqa\n', 'README.md': 'Write `// @ts-ignore`.\n', 'c.js': '// no lint here\n' };
  expect(await described({ 'c.py': 'a()  # noqa\n' }, { ...files, ...harmless })).toEqual(
    Object.entries(marks).map(([path, mark]) => `- Checks switched off: \`${path}\` (\`${mark}\`)`),
  );
});

test('a changelog or an entry of one is never out of scope, and code beside it is', () => {
  const entries = `CHANGELOG.md packages/a/CHANGELOG.md .changeset/brave-cats.md changelog.d/12.bugfix
    src/a/newsfragments/+x.feature.rst changes/12.misc releasenotes/notes/fix.yaml .changes/unreleased/Fixed-1.yaml`;
  const others = [
    '.changeset/config.json',
    'changelog.d/build.py',
    'src/news/index.md',
    'src/history.ts',
    'news/app.js',
  ];
  expect(outOfScope([...entries.split(/\s+/), ...others], ['lib/**'], [])).toEqual(others);
});
