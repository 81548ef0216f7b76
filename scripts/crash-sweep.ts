// Runs every case of the crash sweep against dist/ and then the races, or only the cases whose titles match the regular
// expression given. With `--app` it runs the cases of an App's tokens and of signing instead, with `--candidates` those
// of candidates and a panel, and with `--queue` those of the queue. `--split` has one runner per stage, and `--triage` is
// a triage with a question and its answer. `--race` runs only the races, and `--race N` only a backlog of N issues.
// `--plan` runs the cases of a plan's approval and of the merge that starts its next part, and then a whole plan.

import { availableParallelism } from 'node:os';
import { parseArgs } from 'node:util';
import { messageOf } from '../src/util/failure.ts';
import { count } from '../src/util/text.ts';
import { workThroughBacklog } from '../test/support/backlog.ts';
import { prepareSweep, titleOf } from '../test/support/crash-sweep.ts';
import { mergeThreeParts, preparePlanSweep } from '../test/support/plan-sweep.ts';
import { prepareQueueSweep } from '../test/support/queue-sweep.ts';
import { raceOnOneIssue } from '../test/support/races.ts';

const BACKLOG = 50;

const flag = { type: 'boolean' } as const;
const options = { app: flag, candidates: flag, split: flag, triage: flag, queue: flag, plan: flag, race: flag };
const { values, positionals } = parseArgs({ options, allowPositionals: true });
const variant = (['app', 'candidates', 'split', 'triage'] as const).find((name) => values[name]) ?? 'plain';

async function sweepCrashes(wanted: RegExp): Promise<void> {
  await using sweep = await (values.queue
    ? prepareQueueSweep()
    : values.plan
      ? preparePlanSweep()
      : prepareSweep(variant));
  const crashes = sweep.crashes.filter((crash) => wanted.test(titleOf(crash)));
  const queue = crashes.values();
  let [failed, repeated] = [0, 0];

  async function drain(): Promise<void> {
    for (const crash of queue) {
      try {
        const lost = await sweep.survive(crash);
        repeated += lost;
        console.log(`ok      ${titleOf(crash)}${lost ? `: ${count(lost, 'agent')} ran again` : ''}`);
      } catch (error) {
        failed += 1;
        console.log(`FAILED  ${titleOf(crash)}\n${messageOf(error)}`);
      }
    }
  }

  console.log(
    `${crashes.length} of ${sweep.crashes.length} crashes, four at each of ${sweep.crashes.length / 4} writes`,
  );
  await Promise.all(Array.from({ length: availableParallelism() }, drain));
  console.log(`${crashes.length - failed} survived, ${failed} failed; ${count(repeated, 'agent')} ran again`);
  process.exitCode = failed > 0 || crashes.length === 0 ? 1 : 0;
}

async function race(): Promise<void> {
  const issues = Number(positionals[0] ?? BACKLOG);
  console.log(
    `${issues} issues that were labelled at once each had their work done once:`,
    await workThroughBacklog(issues),
  );
  if (positionals[0]) return;
  await raceOnOneIssue(20);
  console.log('20 runs on one issue did its work once');
}

if (!values.race) await sweepCrashes(new RegExp(positionals[0] ?? ''));
if (values.race || (!positionals[0] && variant === 'plain' && !values.queue && !values.plan)) await race();
for (const layout of values.plan && !positionals[0] ? (['one-job', 'split'] as const) : []) {
  await mergeThreeParts(layout);
  console.log(`A plan of three parts went from one label to three merges (${layout})`);
}
