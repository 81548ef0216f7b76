import type { GateResult } from '../../formats/results.ts';
import { duration } from '../../util/display.ts';
import { codeSpan } from '../../util/text.ts';
import { bullets, folded, type Room } from './layout.ts';

export function gateOutcome(gate: GateResult): string {
  const last = gate.commands.at(-1);
  if (gate.passed) {
    const ran = gate.commands.some(({ phase }) => phase === 'gate');
    return ran ? `passed in ${duration(gate.seconds)}` : 'passed, but has no commands';
  }
  const where = last ? ` at ${codeSpan(last.command)}` : '';
  return `${gate.timed_out ? 'timed out' : 'failed'}${where}${gate.exceeded ? `, because ${gate.exceeded}` : ''}`;
}

export function gateDetail(summary: string, gate: GateResult, room: Room): string {
  const commands = room
    .items(gate.commands)
    .map(({ command, exit_code }) => `${codeSpan(command)}: ${exit_code === null ? 'stopped' : `exit ${exit_code}`}`);
  return folded(summary, [bullets(commands), !gate.passed && gate.log.trim() && room.log(gate.log)]);
}
