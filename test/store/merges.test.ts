// Merges and reverts as people make them with git, read back from the base's history.
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Checkout } from '../../src/git/checkout.ts';
import { followMerges } from '../../src/store/merges.ts';
import { Desktop } from '../cli/desktop.ts';
import { pipeline, REVIEWED } from '../report/sample.ts';

/** Each takes the branch into `main`. */
const WAYS = {
  'fast-forward': (branch) => [
    ['rebase', 'main', branch],
    ['switch', 'main'],
    ['merge', '--ff-only', branch],
  ],
  merge: (branch) => [['merge', '--no-ff', '--message=Take it', branch]],
  squash: (branch) => [
    ['merge', '--squash', branch],
    ['commit', '--message=Take it'],
  ],
  rebase: (branch) => [['cherry-pick', `main..${branch}`]],
};

test('each kind of merge is found after its branch is deleted, with its edits and its revert', async () => {
  using desktop = new Desktop();
  const lines = (first: string, last: string) => `${first}\n${'same\n'.repeat(9)}${last}\n`;
  const cases = [
    ...Object.keys(WAYS).flatMap((way) => ['kept', 'reverted', 'undone'].map((fate) => [way, fate])),
    ['merge', 'edited'],
    ['squash', 'edited'],
    ['squash', 'dropped'],
  ];
  desktop.commit(Object.fromEntries(cases.map((_, index) => [`${index}.txt`, lines('old', 'old')])));
  const base_commit = desktop.git('rev-parse', 'main');
  const states = cases.map(([way, fate], index) => {
    const [branch, id, file] = [`pipeline/local-${index}`, `pipe_local_${index}`, `${index}.txt`];
    desktop.git('switch', '--create', branch, base_commit);
    for (const files of [{ [file]: lines('new', 'old') }, { [`${index}.test`]: 'test\n' }]) {
      desktop.write(files);
      desktop.git('add', '.');
      desktop.git('commit', `--message=Work\n\nPipeline-ID: ${id}\nPipeline-Stage: implement`);
    }
    const head = desktop.git('rev-parse', 'HEAD');
    if (fate === 'edited') desktop.commit({ [`${index}.more`]: 'more\n' });
    desktop.git('switch', 'main');
    const before = desktop.git('rev-parse', 'main');
    if (fate !== 'dropped') for (const args of WAYS[way](branch)) desktop.git(...args);
    const last = desktop.git('rev-parse', 'main');
    desktop.git('branch', '-D', branch);
    // Later work on the same file is no revert, and does not hide one.
    desktop.commit({ [file]: lines(fate === 'dropped' ? 'other' : 'new', 'later') });
    if (fate === 'reverted' || fate === 'undone')
      desktop.git(
        'revert',
        fate === 'undone' ? '--no-commit' : '--no-edit',
        ...(way === 'merge' ? ['-m1', last] : [`${before}..${last}`]),
      );
    if (fate === 'undone') desktop.git('commit', '--message=Back out');
    return pipeline(index + 1, { ...REVIEWED, pipeline_id: id, branch, head, base_commit, edited: false });
  });

  const checkout = await Checkout.find(desktop.repo);
  const repo = await checkout.asRemote(join(desktop.root, 'reader'));
  const found = await followMerges(repo, states, (branch) => checkout.movesOf(branch));
  const fates = states.map(({ id }) => {
    const branch = found.get(id)?.branch;
    if (!branch) return 'dropped';
    expect(branch.merge.at).not.toBeNull();
    return [branch.isEdited && 'edited', branch.merge.reverted_by && 'reverted'].filter(Boolean).join() || 'kept';
  });
  expect(fates).toEqual(cases.map(([, fate]) => fate.replace('undone', 'reverted')));
});
