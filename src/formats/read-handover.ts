import { BatonError } from '../util/failure.ts';
import { type Handover, parseAgentHandover } from './handover.ts';

/** Parses a spec or throws. What GitHub would hide is escaped, so the approver sees all that the implementer gets. */
export function readHandover(text: string): Handover {
  const parsed = parseAgentHandover(text);
  if (parsed.ok) return parsed.handover;
  throw new BatonError(
    'invalid_output',
    `The spec is not a valid handover:\n${parsed.problems.map((problem) => `- ${problem}`).join('\n')}`,
    'It needs the seven sections of the Agent Handover Protocol.',
  );
}
