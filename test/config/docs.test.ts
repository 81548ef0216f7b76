import { readFileSync } from 'node:fs';
import { Ajv } from 'ajv';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { generatedFiles } from '../../scripts/generate-docs.ts';
import { loadConfig } from '../../src/config/load.ts';

const read = (path) => readFileSync(new URL(`../../${path}`, import.meta.url), 'utf8');
const example = /```yaml\n([^`]+)```/.exec(read('docs/reference/configuration.md'))[1];

test.each(Object.entries(generatedFiles()))('%s is current (run scripts/generate-docs.ts)', (path, text) => {
  expect(read(path)).toBe(text);
});

test('the example in the docs loads', async () => {
  const files = { names: [], read: async () => Buffer.from(example) };
  const config = await loadConfig(files, { path: 'pipeline.yml', vendors: [] });
  expect(config.stages.implement).toMatchObject({ agents: ['opus'], max_usd: 8 });
});

test.each(['node-postgres', 'python', 'rust'])('the config of the %s example loads', async (name) => {
  const files = { names: [], read: async () => Buffer.from(read(`docs/examples/${name}/pipeline.yml`)) };
  const { gate, sandbox } = await loadConfig(files, { path: 'pipeline.yml', vendors: [] });
  expect(gate.length).toBeGreaterThan(0);
  const { steps, services = {} } = parse(read(`docs/examples/${name}/baton.yml`)).jobs.baton;
  expect(Object.keys(steps.at(-1).env ?? {})).toEqual(sandbox.env);
  expect(Object.values(services).flatMap(({ ports }) => ports)).toEqual(sandbox.ports.map((port) => `${port}:${port}`));
});

test('the JSON Schema takes the example and refuses mistakes', () => {
  const valid = new Ajv({ validateFormats: false }).compile(JSON.parse(read('pipeline.schema.json')));
  expect(valid(parse(example))).toBe(true);
  expect(valid({})).toBe(true);
  expect([{ gates: [] }, { gate: [{}] }, { limits: { max_usd: 0 } }].map((file) => valid(file))).toEqual([
    false,
    false,
    false,
  ]);
});
