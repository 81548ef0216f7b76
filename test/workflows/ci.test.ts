import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { PARTS, testFiles } from '../parts.ts';
import { ROOT, read } from './tools.ts';

const names = Object.keys(PARTS);

test('each test file is in exactly one part, and no part is empty', () => {
  expect(names.flatMap((name) => testFiles(name)).sort()).toEqual(testFiles().sort());
  expect(names.filter((name) => testFiles(name).length === 0)).toEqual([]);
});

test("Baton's own CI runs the checks, and every shard of every part", () => {
  const jobs = parse(read('.github/workflows/ci.yml')).jobs.check.strategy.matrix.part;
  const expected = ['checks', ...names].flatMap((name) => {
    const count = jobs.filter((job) => job.startsWith(`${name} `)).length;
    return count ? Array.from({ length: count }, (_, index) => `${name} ${index + 1}/${count}`) : [name];
  });
  expect(jobs.toSorted()).toEqual(expected.sort());
});

test('.ci/run refuses an unknown part, and names every known one', () => {
  const { status, stderr } = spawnSync('bash', ['.ci/run', 'e3e'], { cwd: ROOT, encoding: 'utf8' });
  expect(status).toBe(2);
  expect(
    stderr
      .match(/(?<=Use ).*(?=\.)/)[0]
      .split(/, | or /)
      .sort(),
  ).toEqual(['checks', ...names].sort());
});
