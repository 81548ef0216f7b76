// The files in a pipeline's ref.
import { head } from '../util/text.ts';

export const STATE_FILE = 'pipeline_state.json';

/** The file with the last state of each pipeline that a restart replaced, one JSON document a line. */
export const EARLIER_FILE = 'earlier.jsonl';

/** The documents of one pipeline. A restart removes them. */
export const DOCUMENT = {
  task: 'task.md',
  handover: 'HANDOVER.md',
  /** For a part: the plan that it belongs to. A restart keeps it. */
  plan: 'plan.md',
  feedback: 'feedback.md',
  /** Every failure, for `/learn`; `feedback.md` forgets one once it is fixed. */
  failures: 'failures.md',
  research: 'research.md',
  /** A triage's result and its test, which a start keeps. */
  triage: 'triage.md',
  reproduction: 'reproduction.patch',
  /** For a triage: the issues that look related, and the repository's labels. */
  related: 'related.md',
  labels: 'labels.json',
  /** The failed checks of a person's pull request, as its review began. */
  ci: 'ci.md',
  audit: 'audit_report.md',
  /** For each reviewer, the reports on one commit that a limit cut short. */
  unfinishedReviews: 'unfinished-reviews',
  attempt: 'attempt.patch',
  /** The answer of the agent that left `attempt.patch`. */
  attemptAnswer: 'attempt.md',
  candidates: 'candidates',
  relay: 'relay.md',
  artifacts: 'artifacts',
  images: 'images',
  /** The images attached to the last side task. */
  sideImages: 'side-images',
  /** The question of `/ask`, and its answer. */
  ask: 'ask.md',
  answer: 'answer.md',
  /** The notes of the last `/learn`. */
  learnNotes: 'notes.md',
  /** An agent's question, or its reasons to change nothing. */
  objection: 'objection.md',
  /** The result of each test on the base, so that the suite runs there only once. */
  baseTests: 'base-tests.json',
  runningTask: 'task.json',
  outcome: 'outcome.json',
  pausedTask: 'paused-task.json',
  pausedOutcome: 'paused-outcome.json',
} as const;

/** Where a candidate's work is kept. */
export function candidateFiles(agent: string): { patch: string; answer: string } {
  return { patch: `${DOCUMENT.candidates}/${agent}.patch`, answer: `${DOCUMENT.candidates}/${agent}.md` };
}

/** New contents by name; null removes a document or a directory. */
export type Documents = Record<string, string | Buffer | null>;

export interface DocumentReader {
  /** Returns an empty string if there is no such document. */
  document(name: string): Promise<string>;
}

const FEEDBACK_BYTES = 1024 * 1024;

/** Puts a section first in a document that keeps the newest on top. */
export async function prepend(reader: DocumentReader, name: string, section: string): Promise<Documents> {
  return { [name]: head(`${section.trim()}\n\n${await reader.document(name)}`.trim(), FEEDBACK_BYTES).concat('\n') };
}
