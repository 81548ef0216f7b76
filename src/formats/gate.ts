import type { GateResult } from './results.ts';

export function describeGate(gate: GateResult): string {
  const last = gate.commands.at(-1);
  if (!last) return gate.passed ? 'No gate commands are configured' : 'The gate could not run';
  if (gate.passed) {
    const ran = gate.commands.filter(({ phase }) => phase === 'gate').map(({ command }) => `\`${command}\``);
    return ran.length > 0 ? `${ran.join(', ')} passed` : 'No gate commands are configured';
  }
  if (gate.exceeded) return `\`${last.command}\` failed because ${gate.exceeded}`;
  return `\`${last.command}\` ${gate.timed_out ? 'ran out of time' : `exited with ${last.exit_code}`}`;
}

/** For a command that hit a limit of the sandbox. The limits follow from the size of the machine. */
export const LIMIT_REMEDY =
  'Look for a loop or a test that never stops. If the project really needs that much, run fewer jobs in parallel, or use a larger machine.';

/** The gate's own commands that ran and passed. */
export function passedChecks({ commands }: GateResult): string[] {
  return commands.filter(({ phase, exit_code }) => phase === 'gate' && exit_code === 0).map(({ command }) => command);
}
