import { describeProof, type ProofLine, type ProofStyle } from '../../formats/describe-proof.ts';
import { describeUnmetChecks, excusesOf, failedCommands, toolchainsUsed } from '../../formats/gate.ts';
import type { GateResult } from '../../formats/results.ts';
import type { GateRecord } from '../../machine/message.ts';
import { sanitizeLine } from '../../markdown/sanitize.ts';
import { codeSpan, duration } from '../../util/text.ts';
import { bullets, folded, paragraphs, placeLink, type Room } from './layout.ts';

export function gateOutcome(gate: GateResult): string {
  if (gate.passed) {
    const ran = gate.commands.some(({ phase }) => phase === 'gate');
    const versions = toolchainsUsed(gate);
    return ran
      ? `passed in ${duration(gate.seconds)}${versions && ` with ${versions}`}${excusesOf(gate)}`
      : `passed, but ${gate.left_out ? 'ran no check' : 'has no commands'}`;
  }
  const failed = failedCommands(gate).map(({ command }) => codeSpan(command));
  const where = failed.length > 0 ? ` at ${failed.join(', ')}` : '';
  const causes = [gate.exceeded, ...(gate.faults ?? []).map(sanitizeLine)].filter(Boolean).join(', and ');
  return `${gate.timed_out ? 'timed out' : 'failed'}${where}${causes && `, because ${causes}`}`;
}

/** The command of a gate that ran just one, and passed it. Such a gate needs no list of commands. */
export function onlyCommand({ passed, commands }: GateResult): string | null {
  const [first] = commands;
  return passed && commands.length === 1 && first?.exit_code === 0 ? first.command : null;
}

export function unmetChecksDetail(gate: GateResult, room: Room): string {
  return paragraphs(
    describeUnmetChecks(gate).map(({ heading, lines }) => folded(heading, [bullets(room.items(lines).map(room.line))])),
  );
}

export function gateDetail(summary: string, gate: GateResult, room: Room): string {
  const commands = room
    .items(gate.commands)
    .map(
      ({ command, source, exit_code, excused }) =>
        `${codeSpan(command)}${source ? ` in ${codeSpan(source)}` : ''}: ${exit_code === null ? 'stopped' : `exit ${exit_code}`}${excused ? ', only for tests that are not held against the change' : ''}`,
    );
  return folded(summary, [bullets(commands), !gate.passed && gate.log.trim() && room.log(gate.log)]);
}

const MARKS: Record<ProofLine['mark'], string> = { good: '✅', warning: '⚠️', neutral: '➖' };

/** The proof as list items, with each exception linked to its line. */
export function proofLines(gate: GateRecord, repoUrl: string, style: ProofStyle): string[] {
  const link: ProofStyle['link'] = (label, { commit = gate.commit, ...place }) =>
    placeLink(label, place, commit, repoUrl);
  return describeProof(gate, { link, clean: sanitizeLine, ...style }).map(({ mark, text }) => `${MARKS[mark]} ${text}`);
}
