// The proof of a finding: a command or a test that fails while the finding holds. It is written in the finding's text,
// as a `proof` code block, so everybody who reads the finding can run it.
import { z } from 'zod';
import { blocksOf, leavesOf } from '../markdown/blocks.ts';
import { codeBlock, narrow, splitLines } from '../util/text.ts';

export const PROOF_OUTPUT_BYTES = 2000;
/** How many new proofs of one review Baton runs, and how many earlier ones. */
export const MAX_PROOFS = 20;

export const FindingProof = z.object({
  command: z.string().optional(),
  /** A file that is added to the commit first. Without a command, the project's test runner runs it. */
  test: z.object({ path: z.string(), content: z.string() }).optional(),
});
export type FindingProof = z.infer<typeof FindingProof>;

/** `cannot_run`: the proof did not get as far as trying the code, so it shows nothing. */
export const ProofRun = z.object({
  result: z.enum(['fails', 'passes', 'cannot_run']),
  output: z.string().max(2 * PROOF_OUTPUT_BYTES),
});
export type ProofRun = z.infer<typeof ProofRun>;

/** What a worker found out: by id for the findings of earlier rounds, and in the review's order for new ones. */
export const ProofRuns = z.object({
  earlier: z.array(ProofRun.extend({ id: z.string().max(20) })).max(MAX_PROOFS),
  reported: z.array(ProofRun).max(MAX_PROOFS),
});
export type ProofRuns = z.infer<typeof ProofRuns>;

/** The opening fence. A language may come first, so that GitHub colours the code. */
const OPENING = /^(?:`{3,}|~{3,}) *(?:[\w+#-]+ +)?proof(?: +(\S.*?))? *$/i;

export function proofIn(text: string): FindingProof | null {
  const proof: FindingProof = {};
  for (const block of /proof/i.test(text) ? leavesOf(blocksOf(splitLines(text), 'literal')) : []) {
    const opening = block.type === 'code' && block.text.trim() !== '' && OPENING.exec(narrow(block.marker));
    if (!opening) continue;
    if (opening[1]) proof.test ??= { path: opening[1].replace(/^\.\//, ''), content: `${block.text.trimEnd()}\n` };
    else proof.command ??= block.text.trim();
  }
  return proof.command || proof.test ? proof : null;
}

/** The code blocks that {@link proofIn} reads. GitHub does not show what follows a fence, so the path is repeated. */
export function proofBlocks({ command, test }: FindingProof): string[] {
  const path = test?.path.replace(/[`\p{Cc}]/gu, '');
  return [
    ...(test ? [`\`${path}\`:`, codeBlock(test.content.trimEnd(), `proof ${path}`)] : []),
    ...(command ? [codeBlock(command.trim(), 'proof')] : []),
  ];
}

const FIRST_RUN: Record<ProofRun['result'], string> = {
  fails: 'confirmed: Baton ran its proof, which fails',
  passes: 'not confirmed: Baton ran its proof, which passes',
  cannot_run: 'not confirmed: its proof could not run',
};
const LATER_RUN: Record<ProofRun['result'], string> = {
  fails: 'its proof still fails',
  passes: 'its proof passes now',
  cannot_run: 'its proof can no longer run',
};

/** What Baton's latest run of a finding's proof showed, as a clause. Empty if there was none. */
export function describeProofRun({
  proof,
  rerun,
}: {
  proof?: ProofRun | undefined;
  rerun?: ProofRun | undefined;
}): string {
  return rerun ? LATER_RUN[rerun.result] : proof ? FIRST_RUN[proof.result] : '';
}
