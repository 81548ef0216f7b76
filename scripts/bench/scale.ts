import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { lengthenHistory } from '../../test/support/footprint.ts';
import { GREET } from '../../test/support/sample.ts';
import { startWorld, type World } from '../../test/support/world.ts';
import { type Row, ratioRow, timed } from './measure.ts';

const FULL = { files: 50_000, commits: 20_000, outputBytes: 100e6 };
/** GitHub refuses a file of 100 MB. */
const LARGE_FILE_BYTES = 99e6;

async function largeWorld(share: number): Promise<World> {
  const files = Array.from({ length: FULL.files * share }, (_, index) => [
    `packages/${Math.floor(index / 1000)}/${Math.floor(index / 50) % 20}/${index}.js`,
    `export const value = ${index};\n`.repeat(20),
  ]);
  const talk = `yes 'One more line of progress from a talkative agent.' | head -c ${FULL.outputBytes * share} >&2`;
  const world = await startWorld({ files: Object.fromEntries(files), agents: { implement: `${talk}; ${GREET}` } });
  lengthenHistory(world.github, FULL.commits * share);
  return world;
}

/** The kernel's record of the most memory that a process has held. Zero once it has ended. */
function peakMegabytes(pid: number | undefined): number {
  try {
    return (Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1] ?? 0) * 1024) / 1e6;
  } catch {
    return 0;
  }
}

export async function quickPipeline(world: World): Promise<{ ms: number; megabytes: number }> {
  let megabytes = 0;
  const ms = await timed(async () => {
    const job = world.launch(world.github.label(world.issue, 'pipeline:quick'));
    using _polling = setInterval(() => {
      megabytes = Math.max(megabytes, peakMegabytes(job.pid));
    }, 50);
    const { outputs, log } = await job.done;
    assert.equal(outputs.verdict, 'APPROVE', log);
  });
  return { ms, megabytes };
}

export function memoryRow(where: string, megabytes: number): Row {
  return {
    measure: `Baton's own peak memory ${where}`,
    baton: `${megabytes.toFixed(0)} MB`,
  };
}

export async function scale(): Promise<Row[]> {
  await using small = await largeWorld(0.1);
  await using whole = await largeWorld(1);
  const tenth = await quickPipeline(small);
  const { ms, megabytes } = await quickPipeline(whole);
  return [
    ratioRow('50,000 files, 20,000 commits, 100 MB of agent output', ms, 'a tenth of each', tenth.ms),
    memoryRow('there', megabytes),
  ];
}

/** The implementer edits the file, so Baton has to read it, and not only check it out. */
export async function large(): Promise<Row[]> {
  const row = 'One row of a table that is kept in the repository.\n';
  await using world = await startWorld({
    files: { 'table.csv': row.repeat(LARGE_FILE_BYTES / row.length) },
    agents: { implement: `echo 'One more row.' >> table.csv; ${GREET}` },
  });
  return [memoryRow('when the change edits a file of 99 MB', (await quickPipeline(world)).megabytes)];
}
