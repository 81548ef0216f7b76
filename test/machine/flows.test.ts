import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Phase } from '../../src/machine/flows/flow.ts';
import { FLOWS } from '../../src/machine/flows/index.ts';
import { StageName } from '../../src/machine/stages.ts';

test.each(Object.entries(FLOWS))(
  'every stage of the flow %s is declared, and can be reached from a command',
  (_, flow) => {
    const reached = new Set(Object.values(flow.entries));
    for (const stage of reached) {
      for (const edge of Object.values(flow.route[stage])) if (edge?.to in flow.route) reached.add(edge.to);
    }
    expect([...reached].sort()).toEqual(Object.keys(flow.route).sort());
    expect(StageName.options).toEqual(expect.arrayContaining([...reached]));
  },
);

test.each(['engine', 'worker'])('%s/ compares no stage, phase or flow by name', (folder) => {
  const name = `'(${[...StageName.options, ...Phase.options, ...Object.keys(FLOWS)].join('|')})'`;
  const subject = '\\b(stage|step|variant|flow)';
  const comparison = new RegExp(`${subject} [!=]== ${name}|case ${name}|${name}\\]\\.includes\\([\\w.]*${subject}`);
  const directory = join(import.meta.dirname, '..', '..', 'src', folder);
  const files = readdirSync(directory, { recursive: true }).filter((file) => file.endsWith('.ts'));
  const lines = files.flatMap((file) =>
    readFileSync(join(directory, file), 'utf8')
      .split('\n')
      .map((line) => `${file}: ${line}`),
  );
  expect(lines.filter((line) => comparison.test(line))).toEqual([]);
});
