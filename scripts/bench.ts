// Measures the built action against the baselines that docs/contributing/performance.md describes. Usage: npm run bench [-- NAME...]
import { availableParallelism, cpus, loadavg, release, totalmem, type } from 'node:os';
import { markdown } from './bench/markdown.ts';
import type { Row } from './bench/measure.ts';
import { panel } from './bench/panel.ts';
import { calls, cold, warm } from './bench/pipeline.ts';
import { results } from './bench/results.ts';
import { large, scale } from './bench/scale.ts';
import { suite } from './bench/suite.ts';
import { tokens } from './bench/tokens.ts';

const BENCHMARKS: Record<string, () => Promise<Row[]>> = {
  warm,
  cold,
  calls,
  panel,
  scale,
  large,
  results,
  suite,
  markdown,
  tokens,
};

const names = process.argv.slice(2);
const unknown = names.filter((name) => !Object.hasOwn(BENCHMARKS, name));
if (unknown.length > 0) {
  console.error(`There is no benchmark ${unknown.join(', ')}. Choose from ${Object.keys(BENCHMARKS).join(', ')}.`);
  process.exit(2);
}

console.log(
  `${availableParallelism()} cores of ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GB, ${type()} ${release()},`,
  `Node ${process.versions.node}, load ${loadavg()[0]?.toFixed(1)} at the start.`,
);
console.log('The stand-ins for GitHub and the models run on the same cores, and their time is counted.\n');
console.log('| Measure | Baton | Baseline | Ratio |\n|---|---|---|---|');
for (const [name, run] of Object.entries(BENCHMARKS)) {
  if (names.length > 0 && !names.includes(name)) continue;
  for (const { measure, baton, against = '', result = '' } of await run()) {
    console.log(`| ${[measure, baton, against, result].join(' | ')} |`);
  }
}
