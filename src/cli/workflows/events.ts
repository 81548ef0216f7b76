// The names that the events of Baton's workflow have to list: the base branches, and the project's CI workflows.
import { parseDocument, stringify } from 'yaml';
import { z } from 'zod';
import { batonWorkflow, dataOf } from '../../ci/baton-workflow.ts';

export interface WorkflowFile {
  path: string;
  text: string;
}

const List = z.preprocess((value) => value && [value].flat(), z.array(z.coerce.string()).nullish());
const Filters = z.object({ types: List, branches: List, workflows: List }).catch({});
const Listener = z.object({
  name: z.coerce.string().optional(),
  on: z.union([
    z.record(z.string(), Filters),
    List.transform((names) => Object.fromEntries((names ?? []).map((name) => [name, Filters.parse(null)]))),
  ]),
});
type Listener = z.infer<typeof Listener>;

/** A workflow's name, and its events with their filters. */
export function listenerOf(text: string): Listener {
  return Listener.catch({ on: {} }).parse(dataOf(parseDocument(text, { merge: true })));
}

/** The workflows that run on Baton's pull requests. GitHub names one that has no name by its path. */
export function ciWorkflowNames(files: readonly WorkflowFile[]): string[] {
  const names = files.flatMap(({ path, text }) => {
    const { name, on } = listenerOf(text);
    const isCi = on.pull_request || (on.push && (on.push.branches?.includes('**') ?? true));
    return isCi && !batonWorkflow(text) ? name || path : [];
  });
  return [...new Set(names)];
}

/** Filters are patterns, so the characters that would make a name one are escaped. */
function patternsOf(names: readonly string[]): string[] {
  return names.map((name) => name.replace(/[*+?![\]\\]/g, '\\$&'));
}

/** A filter's list in YAML, on one line. */
export function filterList(names: readonly string[]): string {
  return stringify(patternsOf(names), { collectionStyle: 'flow', flowCollectionPadding: false, lineWidth: 0 }).trim();
}

/** The shipped workflow, with this project's names in its events. */
export function withEventNames(workflow: string, base: string, ciNames: readonly string[]): string {
  const named = ['main', 'master'].includes(base)
    ? workflow
    : workflow.replace('[main, master', () => filterList([base]).slice(0, -1));
  if (ciNames.every((name) => name === 'CI')) return named;
  // A longer line would fail the project's own check with Prettier.
  const list = stringify({ workflows: patternsOf(ciNames) }, { lineWidth: 0 });
  return named.replace(
    /\{ workflows: \[CI\], (types: .*), (branches: .*) \} (#.*)/,
    (_, types, branches, comment) => `${comment}\n${`${list}${types}\n${branches}`.replace(/^/gm, '    ')}`,
  );
}
