// A project that counts the runs of its whole suite. One of its tests, which no change concerns, asks a local package
// registry for a file each time that it runs.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { ISSUE, say } from './sample.ts';
import { type Setup, startWorld, World } from './world.ts';

export const GATES = ['ci', 'detected', 'configured'] as const;

interface Counting extends Pick<Setup, 'agents' | 'files'> {
  gate: (typeof GATES)[number];
  candidates?: number;
  layout?: 'one-job' | 'split';
}

interface CountedProject extends AsyncDisposable {
  /** Takes a new issue from this label to the verdict, and returns how often the whole suite ran. */
  pipeline(label: 'start' | 'quick'): Promise<number>;
}

const HEAD = "const { test } = require('node:test'), { equal } = require('assert'), lib = require('../lib.js');\n";
const ADDS = `${HEAD}test('adds', () => equal(lib.add(1, 2), 3));\n`;
const FILES_OF: Record<Counting['gate'], Record<string, string>> = {
  ci: {
    '.github/workflows/ci.yml':
      'on: pull_request\njobs: { test: { runs-on: ubuntu-latest, steps: [run: node --test] } }',
  },
  detected: { 'package.json': '{ "scripts": { "test": "node --test" } }' },
  configured: {},
};

/** Adds a function, and a test of it to an old file. No two implementers write the same. */
function implementer(index: number): string {
  const test = `test('doubles ${index}', () => equal(lib.double(${index}), ${2 * index}));`;
  return `echo 'exports.double = (n${index}) => 2 * n${index};' >> lib.js; ${say(test)} >> test/lib.test.js; echo Done.`;
}

export async function countedProject({
  gate,
  candidates = 1,
  layout,
  agents,
  files,
}: Counting): Promise<CountedProject> {
  let runs = 0;
  const registry = createServer(({ url }, response) => {
    if (url === '/simple/counted') runs += 1;
    response.writeHead(404).end();
  });
  await once(registry.listen(0, '127.0.0.1'), 'listening');
  const index = `http://127.0.0.1:${(registry.address() as AddressInfo).port}/simple`;
  const names = Array.from({ length: candidates }, (_, position) => `author${position + 1}`);
  const run = { env: { PIP_INDEX_URL: index }, ...(layout && { layout }) };
  const first = await startWorld({
    files: {
      'lib.js': 'exports.add = (a, b) => a + b;\n',
      'test/lib.test.js': ADDS,
      'test/other.test.js': `${HEAD}test('counts', () => void require('child_process').execSync('curl -s ${index}/counted'));\n`,
      ...FILES_OF[gate],
      ...files,
    },
    agents: { ...Object.fromEntries(names.map((name, position) => [name, implementer(position + 1)])), ...agents },
    config: { gate: gate === 'configured' ? 'node --test' : undefined, stages: { implement: { agent: names } } },
  });
  return {
    async pipeline(label) {
      const world = new World(first.github, first.github.openIssue(ISSUE).number, run);
      runs = 0;
      const { outputs, log } = await (label === 'start' ? world.runThrough() : world.label('pipeline:quick'));
      assert.equal(outputs.verdict, 'APPROVE', log);
      return runs;
    },
    async [Symbol.asyncDispose]() {
      registry.close();
      await first[Symbol.asyncDispose]();
    },
  };
}
