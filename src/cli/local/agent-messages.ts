// Reads an agent's question, objection or answer from the state's documents.
import { readFile } from '../../git/objects.ts';
import { DOCUMENT } from '../../machine/documents.ts';
import type { View } from '../../machine/view.ts';
import { isObjection } from '../../util/failure.ts';
import type { Source } from './open.ts';

export async function storedText({ repo }: Source, commit: string, name: string): Promise<string> {
  return (await readFile(repo, commit, name))?.toString() ?? '';
}

/** The question that the pipeline waits on, or the reasons to change nothing. Empty if there is neither. */
export async function objectionOf(source: Source, commit: string, view: View): Promise<string> {
  return isObjection(view.stop) ? storedText(source, commit, DOCUMENT.objection) : '';
}

/** The answer to `baton ask`. Empty unless the last run answered a question. */
export async function answerOf(source: Source, commit: string, { history }: View): Promise<string> {
  const last = history.at(-1);
  return last?.step === 'ask' && !last.failure ? storedText(source, commit, DOCUMENT.answer) : '';
}
