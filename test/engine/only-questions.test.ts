// A thread on which people have only asked questions.
import { expect, onTestFinished, test } from 'vitest';
import { Harness } from './harness.ts';
import { openTestProject } from './project.ts';

async function after(script: string) {
  const project = await openTestProject();
  onTestFinished(() => project[Symbol.dispose]());
  return new Harness(project).play(script);
}

test.each(['ask ok', 'ask cancel', 'ask close'])(
  'after %s there is no pipeline, and nothing is done',
  async (script) => {
    const { view } = await after(script);
    expect(view).toMatchObject({ hasPipeline: false, hasStatusComment: false, standing: 'question' });
  },
);

test('a start waits for the answer', async () => {
  expect((await after('ask quick ok')).place).toBe('implement');
});
