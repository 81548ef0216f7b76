// Chooses which combinations of a job's matrix run.
import type { ExpressionContext } from './expressions.ts';
import { describeLeg, type Leg } from './matrix.ts';
import { type CiStep, isCheck, isTest } from './plan.ts';
import { commandsOf } from './shell.ts';
import type { StepReader } from './steps.ts';

/** The name of a leg or a job for another processor or runtime, a preview, the oldest dependencies or few features. */
export const UNUSUAL =
  /arm|aarch|i686|s390|ppc|riscv|mips|musl|wasm|nightly|canary|beta|head\b|pypy|jruby|lowest|oldest|msrv|minimal/i;

export interface ReadLeg extends Pick<StepReader, 'steps' | 'skipped' | 'toolchains' | 'packages' | 'dropped'> {
  leg: Leg;
  contexts: ExpressionContext;
}

/** Whether the runner has a program, in this version if one is given. */
export type IsInstalled = (program: string, version: string | null) => boolean;

function isUnusual({ leg }: ReadLeg): boolean {
  return UNUSUAL.test(describeLeg(leg));
}

/** Scores that are compared in order: the most checks, then the least that the runner or the sandbox lacks. */
function rankOf(read: ReadLeg, isInstalled: IsInstalled): number[] {
  const { steps, skipped, toolchains, dropped } = read;
  const compilers = new Set(steps.flatMap(({ env }) => [env.CC, env.CXX]));
  const wanted = [...toolchains, ...[...compilers].flatMap((program) => (program ? [{ program, version: null }] : []))];
  const lacking = wanted.filter(({ program, version }) => !isInstalled(program, version));
  return [steps.filter(isCheck).length, -Number(isUnusual(read)), -lacking.length, -skipped.length, -dropped];
}

/** A step's script with the values of its variables, and without versions, in which the legs are meant to differ. */
function commandOf({ run, directory, env }: CiStep, { toolchains }: ReadLeg): string {
  const versions = toolchains.map(({ version }) => version);
  const script = run
    .replace(/\$\{?(\w+)\}?/g, (whole, name: string) => env[name] ?? whole)
    .replace(/\d+(\.\d+)+t?|(?<=py)\d+|\b(latest|stable)\b/g, '')
    .replace(/\d+/g, (number) => (versions.includes(number) ? '' : number));
  return `cd ${directory}\n${script}`;
}

/** What a step does, in any variant: `make unit` is not `make lint`, but `make test-full -j2` is `make test`. */
function workOf(step: CiStep, read: ReadLeg): string {
  const commands = commandsOf(commandOf(step, read))
    .filter(([program = '']) => !/^(\[|test|echo)$/.test(program))
    .map((words) =>
      words
        .join(' ')
        .replace(/[-+].*|\b\w+=\S*|\d/gs, '')
        .trim(),
    );
  return [step.kind, step.directory, ...commands].join('\n');
}

/** The checks of a leg that none of the `others` has. */
function newChecks(read: ReadLeg, others: readonly ReadLeg[], keyOf: typeof workOf): CiStep[] {
  const known = new Set(others.flatMap((other) => other.steps.map((step) => keyOf(step, other))));
  return read.steps.filter((step) => isCheck(step) && !known.has(keyOf(step, read)));
}

/**
 * The best leg, and up to `limit` in all that do other work. `omitted` has the checks that only the remaining
 * legs have, such as the same tests with other options.
 */
export function chooseLegs(
  legs: readonly ReadLeg[],
  isInstalled: IsInstalled,
  limit: number,
): { chosen: ReadLeg[]; omitted: CiStep[] } {
  const ranked = legs
    .map((read) => ({ read, rank: rankOf(read, isInstalled) }))
    .toSorted((a, b) => a.rank.map((score, index) => (b.rank[index] ?? 0) - score).find(Boolean) ?? 0)
    .map(({ read }) => read);
  const chosen = ranked.slice(0, 1);
  for (const read of ranked.slice(1)) {
    const added = newChecks(read, chosen, workOf);
    const hasFirstTests = added.some(isTest) && !chosen.some(({ steps }) => steps.some(isTest));
    if (hasFirstTests || (added.length > 0 && !isUnusual(read) && chosen.length < limit))
      chosen.push({ ...read, steps: read.steps.filter((step) => !isTest(step) || added.includes(step)) });
  }
  return { chosen, omitted: ranked.flatMap((read) => newChecks(read, chosen, commandOf)) };
}
