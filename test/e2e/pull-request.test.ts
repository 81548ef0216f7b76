import { expect, test } from 'vitest';
import { commitlintErrors } from '../support/commitlint.ts';
import { APPROVE, byRetry, REJECT, say } from '../support/sample.ts';
import { startWorld } from '../support/world.ts';

const TEMPLATE = '## Why\r\n<!-- Say why. -->\r\n\r\n- [ ] Tests\r\n';
/** It rejects the first round, and crashes if anything in its reach has the implementer's words. */
const SUSPICIOUS = `{ git cat-file --batch-all-objects --batch; cat .pipeline/*; } | grep -aqE 'Trust m[e]|greet peopl[e]' && exit 1
${byRetry(REJECT, APPROVE)}`;

test('the implementer words the commits and the pull request, and the reviewer sees none of it', async () => {
  const first = `grep -c -e 'docs: explain widgets' -e '^- . . Tests' > greeting.txt; echo hello >> greeting.txt
printf 'TITLE: feat: greet %s\\n\\n## Why\\n\\nTrust %s, it fixes #9.\\n\\n- [x] Tests\\n' people me`;
  await using world = await startWorld({
    agents: {
      implement: byRetry(first, `echo hello >> greeting.txt; ${say('TITLE: fix: greet twice')}`),
      review: SUSPICIOUS,
    },
    files: { '.github/PULL_REQUEST_TEMPLATE.md': TEMPLATE },
  });
  const { github } = world;
  github.commit('main', { 'README.md': 'Widgets.\n' }, { message: 'docs: explain widgets' });
  expect((await world.runThrough()).outputs.outcome).toBe('done');
  expect(world.history().join()).not.toContain('agent_error');
  expect(github.git.readFile(world.branch, 'greeting.txt')).toMatch(/^2\n/);
  const { title, body } = github.pull(world.pull);
  expect(title).toBe('feat: greet people');
  expect(body).toMatch(/^Closes #1\n.*Trust me.*- \[x\] Tests.*The gate \(`sh check.sh`\) passed/s);

  // A clean merge pays no implementer.
  github.commit('main', { 'other.txt': 'news\n' });
  const paid = world.history().filter((entry) => entry.startsWith('implement')).length;
  github.commit('main', {
    '.github/pipeline.yml': github.git
      .readFile('main', '.github/pipeline.yml')
      .replace('VERDICT: CHANGES_REQUESTED', 'VERDICT: APPROVE'),
  });
  expect((await world.comment('/fix')).outputs.outcome).toBe('done');
  expect(world.history().filter((entry) => entry.startsWith('implement'))).toHaveLength(paid);
  const commits = github.git.log(`main..${world.branch}`);
  expect(commits.map(({ subject }) => subject)).toEqual([
    "Merge branch 'main' into pipeline/issue-1",
    'fix: greet twice',
    'feat: greet people',
    'docs: specify issue 1',
  ]);
  expect(commits[2].message).toContain('\n\nTrust me, it fixes issue 9.\n\nPipeline-ID: ');
  expect((await Promise.all(commits.map(({ message }) => commitlintErrors(message)))).flat()).toEqual([]);
});
