import { describeProof, type ProofLine, type ProofStyle } from '../../formats/describe-proof.ts';
import type { GateRecord } from '../../machine/message.ts';
import { sanitizeLine } from '../../markdown/sanitize.ts';
import { placeLink } from './layout.ts';

const MARKS: Record<ProofLine['mark'], string> = { good: '✅', warning: '⚠️', neutral: '➖' };

/** The proof as list items, with each exception linked to its line. */
export function proofLines(gate: GateRecord, repoUrl: string, style: ProofStyle): string[] {
  const link: ProofStyle['link'] = (label, { commit = gate.commit, ...place }) =>
    placeLink(label, place, commit, repoUrl);
  return describeProof(gate, { link, clean: sanitizeLine, ...style }).map(({ mark, text }) => `${MARKS[mark]} ${text}`);
}
