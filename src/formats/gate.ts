import { LIMITS } from '../util/limits.ts';
import { codeSpan, count, listSome, tail } from '../util/text.ts';
import { type GateResult, MAX_TOOLCHAIN_VERSIONS, type NamedCheck } from './results.ts';

const NAMED_COMMANDS = 5;
const NAMED_PATHS = 5;

export function failedCommands({ commands }: GateResult): GateResult['commands'] {
  return commands.filter(({ exit_code, excused }) => exit_code !== 0 && !excused);
}

/** Combines the results of several runs. Unless only the last one failed, each failure gets a share of the log. */
export function joinResults(results: readonly GateResult[]): GateResult {
  const failed = results.filter(({ passed }) => !passed);
  const endsInFailure = failed.every((result) => result === results.at(-1));
  const share = Math.floor(LIMITS.logBytes / failed.length) - 1;
  const logs = endsInFailure
    ? results.map(({ log }) => log)
    : failed.map(({ log }) => `${tail(log.trimEnd(), share)}\n`);
  const exceeded = results.findLast((result) => result.exceeded)?.exceeded;
  const versions = results.flatMap(({ toolchains = [] }) => toolchains);
  const toolchains = [...new Map(versions.map((one) => [`${one.title} ${one.pinned} ${one.ran}`, one])).values()];
  return {
    passed: failed.length === 0,
    commands: results.flatMap(({ commands }) => commands),
    timed_out: results.some(({ timed_out }) => timed_out),
    ...(exceeded && { exceeded }),
    log: tail(logs.join(''), LIMITS.logBytes),
    seconds: results.reduce((sum, { seconds }) => sum + seconds, 0),
    blocked_hosts: [...new Set(results.flatMap(({ blocked_hosts }) => blocked_hosts))].slice(0, 50),
    ...(toolchains.length > 0 && { toolchains: toolchains.slice(0, MAX_TOOLCHAIN_VERSIONS) }),
  };
}

/** The words that have to follow "passed" if the gate passed in spite of failed tests. */
export function excusesOf({ proof }: GateResult): string {
  const { flaky, failing_already } = proof?.tests ?? {};
  const excuses = [
    flaky?.count && count(flaky.count, 'flaky test'),
    failing_already?.count && `${count(failing_already.count, 'test')} failing on the base too`,
  ].filter(Boolean);
  return excuses.length > 0 ? `, apart from ${excuses.join(' and ')}` : '';
}

export function describeGate(gate: GateResult): string {
  const ran = gate.commands.filter(({ phase }) => phase === 'gate').map(({ command }) => `\`${command}\``);
  if (gate.passed && ran.length === 0) return gate.left_out ? 'No check ran' : 'No gate commands are configured';
  if (gate.passed)
    return `${ran.length > NAMED_COMMANDS ? count(ran.length, 'check') : ran.join(', ')} passed${excusesOf(gate)}`;
  const failures = failedCommands(gate).map(({ command, exit_code }, index, all) => {
    const isLast = index === all.length - 1;
    if (isLast && gate.exceeded) return `\`${command}\` failed because ${gate.exceeded}`;
    return `\`${command}\` ${isLast && gate.timed_out ? 'ran out of time' : `exited with ${exit_code}`}`;
  });
  return [...failures, ...(gate.faults ?? [])].join(', and ') || 'The gate could not run';
}

/** A Markdown sentence about changed code that no check covers. Empty if there is none. */
export function describeUncovered({ uncovered = [], lost_tests }: GateResult): string {
  const names = listSome(uncovered.map(codeSpan), NAMED_PATHS);
  if (lost_tests) return `The main tests (${codeSpan(lost_tests)}) are left out, so they have not tested ${names}.`;
  return names && `No check covers ${names}, so nothing has tested that part of the change.`;
}

/** The checks of the project's CI that did not have to pass, in groups with a heading and a line of Markdown for each. */
export function describeUnmetChecks({
  left_out = [],
  compared = [],
}: GateResult): { heading: string; lines: string[] }[] {
  const lineOf = ({ source, command, cause }: NamedCheck): string =>
    `${command ? `${codeSpan(command)} in ` : ''}${codeSpan(source)}: ${cause}`;
  const ofCi = (checks: NamedCheck[]): string => `${count(checks.length, 'check')} of the project's CI`;
  return [
    { heading: `Baton did not run ${ofCi(left_out)}`, lines: left_out.map(lineOf) },
    { heading: `Baton only compared ${ofCi(compared)} with the base`, lines: compared.map(lineOf) },
  ].filter(({ lines }) => lines.length > 0);
}

/** The toolchains that the gate ran on, such as "Node.js 18.20.8, Go 1.22.0". Empty if the project pins none. */
export function toolchainsUsed({ toolchains = [] }: GateResult): string {
  return [...new Set(toolchains.map(({ title, ran }) => `${title} ${ran}`))].join(', ');
}

/** Markdown sentences for each pinned version that the gate did not run on. */
export function unmetPins({ toolchains = [] }: GateResult): string[] {
  return toolchains
    .filter(({ differs }) => differs)
    .map(
      ({ title, ran, pinned, source }) =>
        `The gate ran on ${title} ${ran}, but ${codeSpan(source)} asks for ${codeSpan(pinned)}. To use that version, install it where Baton runs.`,
    );
}

/** For a command that hit a limit of the sandbox. The limits follow from the size of the machine. */
export const LIMIT_REMEDY =
  'Look for a loop or a test that never stops. If the project really needs that much, run fewer jobs in parallel, or use a larger machine.';

/** The gate's own commands that ran and passed. */
export function passedChecks({ commands }: GateResult): string[] {
  return commands.flatMap(({ phase, exit_code, excused, command }) =>
    phase === 'gate' && (exit_code === 0 || excused) ? command : [],
  );
}
