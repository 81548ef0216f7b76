// How often the project's whole suite runs. Each figure is the most over both layouts and all kinds of gate.
import { countedProject, GATES } from '../../test/support/suite-runs.ts';
import type { Row } from './measure.ts';

export async function suite(): Promise<Row[]> {
  const most = { first: 0, second: 0, candidates: 0 };
  for (const layout of ['one-job', 'split'] as const) {
    for (const gate of GATES) {
      await using alone = await countedProject({ gate, layout });
      most.first = Math.max(most.first, await alone.pipeline('start'));
      most.second = Math.max(most.second, await alone.pipeline('start'));
      await using competing = await countedProject({ gate, layout, candidates: 3 });
      most.candidates = Math.max(most.candidates, await competing.pipeline('quick'));
    }
  }
  return [
    { measure: 'Runs of the whole suite: one round', baton: String(most.first) },
    { measure: 'Runs of the whole suite: a second pipeline on the same base', baton: String(most.second) },
    { measure: 'Runs of the whole suite: three candidates', baton: String(most.candidates) },
  ];
}
