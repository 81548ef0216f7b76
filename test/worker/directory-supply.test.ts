import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { DirectorySupply, type Original } from '../../src/worker/directory-supply.ts';
import { directory } from '../sandbox/harness.ts';

async function original(supply: DirectorySupply, text: string): Promise<Original> {
  const directories = await supply.empty();
  mkdirSync(join(directories.directory, 'deps'));
  for (const file of [join(directories.directory, 'deps/file'), join(directories.home, 'cache')])
    writeFileSync(file, text);
  return { home: directories.home, files: [{ directory: directories.directory, paths: ['deps'] }] };
}

test('each taker gets an untouched copy of its own original, and one copy at most is made ahead', async () => {
  const scratch = directory();
  const supply = new DirectorySupply(scratch);
  const originals = { a: await original(supply, 'a'), b: await original(supply, 'b') };
  const take = async (name: 'a' | 'b'): Promise<void> => {
    const copy = await supply.copy(originals[name]);
    supply.copyAhead(originals[name]);
    for (const file of [join(copy.directory, 'deps/file'), join(copy.home, 'cache')]) {
      expect(readFileSync(file, 'utf8')).toBe(name);
      writeFileSync(file, 'tampered');
    }
  };
  for (const name of ['a', 'b', 'a'] as const) await take(name);
  await Promise.all([take('a'), take('a'), take('b')]);
  await supply[Symbol.asyncDispose]();
  expect(readdirSync(scratch)).toHaveLength(2 + 6 + 1);
});

test('a copy that failed while it was made ahead is made again', async () => {
  await using supply = new DirectorySupply(directory());
  const source = await original(supply, 'a');
  const asked = [[{ ...source.files[0], paths: ['missing'] }]];
  const flaky = {
    home: source.home,
    get files() {
      return asked.shift() ?? source.files;
    },
  };
  supply.copyAhead(flaky);
  expect(readdirSync((await supply.copy(flaky)).directory)).toEqual(['deps']);
});
