// The results on a base commit that pipelines share.
import { expect, test } from 'vitest';
import { parseBases, withBase } from '../../src/machine/bases.ts';
import { mayShareBase } from '../../src/stages/base.ts';
import { Harness } from './harness.ts';
import { openTestProject } from './project.ts';

const shared = (key, data = '') => ({ key, tests: { key: 'of the pipeline', data } });

test('only a task that begins with the base alone shares its result, and later pipelines get it for a day', async () => {
  using project = await openTestProject();
  const pipeline = await new Harness(project).play('quick');
  await pipeline.finish('rejected', undefined, { shared_base: shared('first try') });
  await pipeline.finish('ok', undefined, { shared_base: shared('with an attempt') });
  await pipeline.finish('ok', undefined, { shared_base: shared("on an agent's commit") });
  await pipeline.play('start');
  expect(pipeline.current.task.shared_bases).toEqual([shared('first try')]);

  await pipeline.play('ok cancel');
  pipeline.wait(24 * 60);
  await pipeline.play('start');
  expect(pipeline.current.task.shared_bases).toBeUndefined();
});

test("a project with services shares nothing, since a change's data would reach the later run on the base", () => {
  const taskWith = (ports) => ({ commit: 'a', base: 'a', config: { sandbox: { ports } } });
  expect([[], [5432]].map(taskWith).map(mayShareBase)).toEqual([true, false]);
});

test('the shared results are bounded in number and size, and a replaced one keeps its date', () => {
  const commit = 'a'.repeat(40);
  let bases = [];
  for (const [minute, key] of [...'abcdefc'].entries())
    bases = withBase(bases, { ...shared(key), commit }, new Date(minute * 60_000));
  expect(bases.map(({ key, at }) => `${key}${new Date(at).getMinutes()}`)).toEqual(['c2', 'f5', 'e4', 'd3', 'b1']);

  const large = (key, megabytes) => ({ ...shared(key, 'x'.repeat(megabytes * 2 ** 20)), commit });
  const now = new Date(0);
  expect(withBase(withBase([], large('old', 3), now), large('new', 3), now).map(({ key }) => key)).toEqual(['new']);
  expect(withBase(bases, large('huge', 6), now)).toBeNull();
  expect([parseBases(JSON.stringify(bases)), parseBases('[{')]).toEqual([bases, []]);
});
