export interface Row {
  measure: string;
  baton: string;
  against?: string;
  result?: string;
}

export interface Rounds {
  warmUps: number;
  rounds: number;
}

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (values.length - 1) / 2;
  return ((sorted[Math.floor(middle)] ?? Number.NaN) + (sorted[Math.ceil(middle)] ?? Number.NaN)) / 2;
}

export async function timed(body: () => Promise<unknown>): Promise<number> {
  const started = performance.now();
  await body();
  return performance.now() - started;
}

/** Each contender's median. They take turns, in an order that flips, so that a busy moment falls on all alike. */
export async function race<Name extends string>(
  { warmUps, rounds }: Rounds,
  contenders: Record<Name, () => Promise<number>>,
): Promise<Record<Name, number>> {
  const lanes = Object.entries<() => Promise<number>>(contenders).map(([name, run]) => ({
    name,
    run,
    samples: [] as number[],
  }));
  for (let round = 0; round < warmUps + rounds; round++) {
    for (const { run, samples } of round % 2 ? lanes.toReversed() : lanes) samples.push(await run());
  }
  const medians = lanes.map(({ name, samples }) => [name, median(samples.slice(warmUps))]);
  return Object.fromEntries(medians);
}

export function duration(ms: number): string {
  return ms >= 1000 ? `${(ms / 1000).toFixed(2)} s` : `${ms.toFixed(0)} ms`;
}

export function ratioRow(measure: string, ms: number, against: string, baselineMs: number): Row {
  return {
    measure,
    baton: duration(ms),
    against: `${against}: ${duration(baselineMs)}`,
    result: `${(ms / baselineMs).toFixed(2)}x`,
  };
}
