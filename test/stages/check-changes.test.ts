import { afterAll, expect, test } from 'vitest';
import { loadConfig } from '../../src/config/load.ts';
import { changesBetween, editTree, MODE } from '../../src/git/objects.ts';
import type { Task } from '../../src/machine/task.ts';
import { checkChanges } from '../../src/stages/check-changes.ts';
import { openScratch } from '../git/scratch.ts';

const SECRET = 'dummy-secret-0123456789';
const { repo, empty, edit, close } = await openScratch();
afterAll(close);

const config = await loadConfig(
  { names: [], read: async () => null },
  { path: '.github/pipeline.yml', vendors: ['openai'] },
);
const base = await edit(
  empty,
  `mkdir -p .github/workflows infra; echo ci > .github/workflows/ci.yml; echo tf > infra/main.tf
   echo '*.psd filter=lfs' > .gitattributes; echo pointer > logo.psd`,
);

function judge(tree: string, changes: Partial<Task> = {}, conflicts: string[] = []) {
  const task = {
    number: 1,
    documents: { spec: 'docs/specs/issue-1.md', research: 'docs/research/issue-1.md' },
    step: { stage: 'implement', agent: 'any' },
    protected: ['.github/workflows/**', 'CODEOWNERS', 'infra/**'],
    agent: { command: 'any' },
    judged: [],
    scope: ['work'],
    config,
    ...changes,
  } as Task;
  return checkChanges(
    { repo, task, start: { tree: base, headTree: base, conflicts, removed: new Map() }, secrets: [SECRET] },
    tree,
  );
}

const work = await edit(base, 'echo done > work');

test.each([
  ['an edit of a workflow', 'echo x >> .github/workflows/ci.yml', 'protected_path', '`.github/workflows/ci.yml`'],
  ['a rename out of a protected path', 'git mv -f infra/main.tf work; echo done > work', 'protected_path', 'main.tf'],
  ['a mode', 'chmod +x infra/main.tf', 'protected_path', 'main.tf'],
  ['another letter case', 'echo x > CodeOwners', 'protected_path', 'CodeOwners'],
  ['a name with a line break', String.raw`echo x > "$(printf 'infra/a\nb')"`, 'protected_path', 'infra/a'],
  ['a name that is not UTF-8', String.raw`echo x > "$(printf 'infra/\377')"`, 'protected_path', 'infra/'],
  ['a symlink for the directory', 'rm -r .github; ln -s infra .github', 'protected_path', '`.github`'],
  ['a file for the directory', 'rm -r .github; echo x > .github', 'protected_path', 'ci.yml'],
  ['a secret', `echo ${SECRET} > .env`, 'secret_in_change', '`.env`'],
  ['a secret in base64, in a binary file', `(printf '\\0'; echo k=${SECRET} | base64) > b`, 'secret_in_change', '`b`'],
  ['a secret as a link', `ln -s ${SECRET} link`, 'secret_in_change', '`link`'],
  ['a secret as a name', `touch ${SECRET}`, 'secret_in_change', '`[redacted]`'],
  ['a device of Windows', 'mkdir src; touch src/Aux.js', 'unsupported_change', '`src/Aux.js`'],
  ['a name that Windows refuses', 'touch "why?" end.', 'unsupported_change', '`end.`, `why?`'],
  ['a name in another case', 'touch Logo.PSD', 'unsupported_change', '`Logo.PSD` differs'],
  ['a folder in another case', 'mkdir .GitHub; touch .GitHub/a', 'unsupported_change', '`.GitHub/a` differs'],
  ['a file of Git LFS', 'echo image > logo.psd', 'unsupported_change', 'Git LFS tracks `logo.psd`'],
  [
    'two kinds at once',
    'echo x > new.psd; echo x > CODEOWNERS',
    'protected_path',
    '`CODEOWNERS`. Git LFS tracks `new.psd`',
  ],
])('%s is undone and named, and the rest is kept', async (_, script, code, named) => {
  const { tree, failure } = await judge(await edit(work, script));
  expect(failure).toMatchObject({ code, reason: expect.stringContaining(named) });
  expect(tree).toBe(work);
});

test('dropping the LFS attribute does not let its file through', async () => {
  const { changes, failure } = await judge(await edit(work, 'rm .gitattributes; echo image > logo.psd'));
  expect(failure?.code).toBe('unsupported_change');
  expect(changes.map(({ path }) => path)).not.toContain('logo.psd');
});

test("a gitlink in a worker's patch is refused", async () => {
  const linked = await editTree(repo, work, [['lib', { mode: MODE.gitlink, blob: 'a'.repeat(40) }]]);
  expect(await judge(linked)).toMatchObject({ tree: work, failure: { code: 'unsupported_change' } });
});

test("too many files in a worker's patch are refused", async () => {
  const entry = (await changesBetween(repo, base, work))[0]?.after ?? null;
  const files = Array.from({ length: 2001 }, (_, index) => [`f${index}`, entry] as const);
  await expect(judge(await editTree(repo, base, files))).rejects.toThrow('2001 files');
});

test('an unchanged or already judged tree is no progress', async () => {
  expect((await judge(work)).failure).toBeNull();
  expect((await judge(base)).failure?.reason).toContain('changed nothing');
  expect((await judge(work, { judged: [work] })).failure?.reason).toContain('judged already');
});

test('conflict markers have to be resolved', async () => {
  const marked = await edit(base, `echo '<<<<<<< ${'a'.repeat(40)}' > work`);
  expect((await judge(marked, {}, ['work'])).failure?.reason).toContain('Conflict markers are left in `work`');
  expect((await judge(work, {}, ['work'])).failure).toBeNull();
  // With no agent, nobody has looked at a conflict that left no marker.
  expect((await judge(work, { agent: null }, ['work'])).failure?.reason).toContain('conflicts with `work`');
});

test('scope fails an attempt only if it is enforced, and never for tests or lockfiles', async () => {
  const tree = await edit(work, 'touch stray work.test.js package-lock.json');
  expect((await judge(tree)).failure).toBeNull();
  const { failure } = await judge(tree, { config: { ...config, scope: 'enforce' } });
  expect(failure?.reason).toMatch(/^The change leaves the spec's scope: `stray`\./);
});

test('stray files are left out and named, but not the input of a test or a file of the scope', async () => {
  const wanted = await edit(work, 'mkdir -p test/fixtures; touch test/fixtures/a.bak test/.env .env.example in.orig');
  const strays = 'work.orig work.rej test/a.js.bak work~ nohup.out .env .env.local nul .DS_Store';
  const { tree, failure, warning } = await judge(await edit(wanted, `touch ${strays}`), { scope: ['in.orig'] });
  expect([tree, failure]).toEqual([wanted, null]);
  for (const path of strays.split(' ')) expect(warning).toContain(`\`${path}\``);
});

test('renaming a file to another letter case is no collision', async () => {
  const renamed = await edit(base, 'echo done > Work; mv .gitattributes .GitAttributes');
  expect(await judge(renamed)).toMatchObject({ tree: renamed, failure: null });
});
