// The labels that a triage may add: those that the repository has, and that start nothing.
import { z } from 'zod';
import { listFiles, readBlobs } from '../../git/objects.ts';
import type { Repository } from '../../git/repository.ts';
import { DOCUMENT } from '../../machine/documents.ts';
import type { Task } from '../../machine/task.ts';
import { parseJson } from '../../util/json.ts';
import { fold } from '../../util/text.ts';
import type { StageContext } from '../stage.ts';

export const MAX_LABELS = 3;

const Labels = z.array(z.object({ name: z.string(), description: z.string() })).catch([]);

/** The quoted strings and plain values of the workflows that a label can start. Any of them may name a label. */
async function namesInWorkflows(repo: Repository, commit: string): Promise<{ quoted: string[]; plain: string[] }> {
  const files = [...(await listFiles(repo, commit, ['.github/workflows'])).values()];
  const blobs = await readBlobs(
    repo,
    files.map(({ blob }) => blob),
  );
  // A workflow that lists no types for `issues` gets them all.
  const texts = blobs.map((blob) => fold(String(blob))).filter((text) => /\bissues\b/.test(text) && /label/.test(text));
  const matches = (pattern: RegExp): string[] =>
    texts.flatMap((text) => [...text.matchAll(pattern)].map(([, name = '']) => name.trim()));
  return {
    quoted: [...matches(/(?<!\w)'([^'\n]{2,50})'/g), ...matches(/"([^"\n]{2,50})"/g)],
    plain: matches(/(?:label[\w-]*: +\[?|^ *- )([^\n#\]]{1,200})/gm).flatMap((value) => value.split(/ *, */)),
  };
}

/** The text of the agent's `labels.json`. Empty if it may add no label. */
export async function offeredLabels({ repo, document }: StageContext, task: Task): Promise<string> {
  const labels = Labels.parse(parseJson(await document(DOCUMENT.labels)));
  if (labels.length === 0) return '';
  const { quoted, plain } = await namesInWorkflows(repo, task.rules_commit);
  const exact = [...plain, ...task.config.rules.flatMap((rule) => rule.if.labels ?? []).map(fold)];
  // A workflow may test for a prefix, as Baton's own does.
  const prefixes = ['pipeline:', ...quoted];
  const offered = labels.filter(
    ({ name }) => !exact.includes(fold(name)) && !prefixes.some((prefix) => fold(name).startsWith(prefix)),
  );
  return offered.length > 0 ? JSON.stringify(offered, null, 1) : '';
}

/** The chosen labels that the agent was offered, as the repository spells them. */
export function existingLabels({ inputs }: Task, chosen: readonly string[]): string[] {
  const offered = Labels.parse(parseJson(inputs[DOCUMENT.labels] ?? ''));
  const names = chosen.flatMap((wanted) => offered.find(({ name }) => fold(name) === fold(wanted))?.name ?? []);
  return [...new Set(names)].slice(0, MAX_LABELS);
}
