import { expect, test } from 'vitest';
import { workflowRun } from '../support/github/workflow-runs.ts';
import { startWorld } from '../support/world.ts';

/** Adds the line that it is asked for, and keeps both sides of a conflict. */
const IMPLEMENT = `sed -i '/^[<=>]\\{7\\}/d' greeting.txt
if grep -qs 'Be polite' .pipeline/feedback.md; then sed -i 's/Bob.*/Bob, please./' greeting.txt
elif grep -qs 'full stop' .pipeline/feedback.md; then sed -i 's/Bob$/Bob./' greeting.txt
else name=$(grep -om1 'Ann\\|Bob' .pipeline/task.md); grep -q $name greeting.txt || echo "hello $name" >> greeting.txt; fi
printf 'TITLE: feat: greet one more person\\n\\nAdds a line to greeting.txt.\\n'`;

const permissions = {
  ...({ contents: 'write', issues: 'write', 'pull-requests': 'write', statuses: 'write' } as const),
  ...({ actions: 'read', checks: 'read' } as const),
};

test('the second of two changes to one file outlives a conflict, red CI and "Request changes", and is merged', async () => {
  await using world = await startWorld({
    issue: { title: 'Greet Bob' },
    agents: { implement: IMPLEMENT },
    files: { 'greeting.txt': 'hello\n' },
    run: { permissions },
  });
  const { github } = world;
  const other = github.openIssue({ title: 'Greet Ann', body: 'Add a line.' }).number;
  await world.label('pipeline:quick', { on: other });
  await world.runThrough();
  const [first, second] = github.pulls();
  async function expectReadyAfter(event) {
    const { exitCode, log } = await world.deliver(event);
    expect([exitCode, github.labels(second.number), second.draft], log).toEqual([0, ['pipeline:done'], false]);
    return github.git.readFile(world.branch, 'greeting.txt');
  }

  const merged = github.merge(first.number, { squash: true });
  expect(github.git.mergeTree('main', world.branch)).toBeFalsy();
  expect(await expectReadyAfter(github.pushed('main'))).toBe('hello\nhello Bob\nhello Ann\n');
  await expectReadyAfter(merged);

  const log = '2026-01-01T10:00:00.0Z ##[error]The line for Bob needs a full stop.';
  expect(await expectReadyAfter(workflowRun(github, world.branch, { jobs: [{ name: 'lint', log }] }))).toContain(
    'Bob.',
  );
  await expectReadyAfter(github.review(second.number, { event: 'REQUEST_CHANGES', body: 'Be polite.' }));

  const base = github.git.resolve('main');
  await world.deliver(github.merge(second.number, { squash: true }));
  expect(github.git.run(['diff', '--numstat', base, 'main']).trim()).toBe('1\t0\tgreeting.txt');
  expect(github.git.readFile('main', 'greeting.txt')).toBe('hello\nhello Bob, please.\nhello Ann\n');
  expect(world.history()).toEqual([
    'spec:COMPLETED',
    ...Array(4).fill(['implement:COMPLETED', 'review:COMPLETED']).flat(),
  ]);
  expect(github.issue(world.issue).state).toBe('closed');
});
