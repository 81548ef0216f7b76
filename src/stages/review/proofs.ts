// What a review does with the proofs of findings.
import {
  describeProofRun,
  type FindingProof,
  MAX_PROOFS,
  type ProofRun,
  type ProofRuns,
  proofIn,
} from '../../formats/finding-proof.ts';
import type { Finding } from '../../formats/results.ts';
import type { State } from '../../machine/state.ts';
import type { Task } from '../../machine/task.ts';
import { codeBlock } from '../../util/text.ts';

/** The proofs of the open findings that were confirmed. No other can show that something has been fixed. */
export function confirmedProofs({ review }: State): NonNullable<Task['finding_proofs']> {
  const confirmed = review.findings.filter(({ open, proof }) => open && proof?.result === 'fails');
  const proofs = confirmed.flatMap(({ id, text }) => {
    const proof = proofIn(text);
    return proof ? { id, ...proof } : [];
  });
  return proofs.slice(0, MAX_PROOFS);
}

export function proofsOf(findings: readonly Finding[]): FindingProof[] {
  return findings.flatMap(({ text }) => proofIn(text) ?? []);
}

/** Gives each finding the run of its proof. The worker ran them in the order of {@link proofsOf}. */
export function withProofRuns(findings: readonly Finding[], runs?: ProofRuns): (Finding & { proof?: ProofRun })[] {
  const left = [...(runs?.reported ?? [])];
  return findings.map((finding) => {
    const proof = proofIn(finding.text) && left.shift();
    return proof ? { ...finding, proof } : finding;
  });
}

/** The task with the results of the earlier proofs, for the reviewer to read and for its tool to hold it to. */
export function withReruns(task: Task, reruns: ProofRuns['earlier']): Task {
  if (reruns.length === 0) return task;
  const sections = reruns.map((rerun) =>
    [`## ${rerun.id}: ${describeProofRun({ rerun })}`, rerun.output && codeBlock(rerun.output, 'text')].join('\n\n'),
  );
  const still_failing = reruns.flatMap(({ id, result }) => (result === 'fails' ? id : []));
  return {
    ...task,
    inputs: { ...task.inputs, 'proofs.md': sections.join('\n\n') },
    ...(task.checklist && { checklist: { ...task.checklist, still_failing } }),
  };
}
