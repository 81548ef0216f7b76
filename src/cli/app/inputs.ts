// Gives a workflow the App's two inputs by adding lines, so that all else in the file stays as a person wrote it.
import { isMap, isNode, isScalar, isSeq, parseDocument, type YAMLMap } from 'yaml';
import { isBatonStep } from '../../ci/baton-workflow.ts';

export const ID_VARIABLE = 'BATON_APP_ID';
export const KEY_SECRET = 'BATON_APP_PRIVATE_KEY';
export const ID_INPUT = `app-id: \${{ vars.${ID_VARIABLE} }}`;
export const KEY_INPUT = `app-private-key: \${{ secrets.${KEY_SECRET} }}`;

function usesBaton(step: YAMLMap): boolean {
  const inputs = step.get('with');
  return isBatonStep(String(step.get('uses')), isMap(inputs) ? inputs.items.map(({ key }) => String(key)) : []);
}

/** For each use of Baton, the node that takes each line. */
function placesIn(job: YAMLMap): [node: unknown, line: string][][] {
  const both = (forId: unknown, forKey: unknown): [unknown, string][] => [
    [forId, ID_INPUT],
    [forKey, KEY_INPUT],
  ];
  if (/\/stages(-oidc)?\.yml\b/.test(String(job.get('uses')))) return [both(job.get('with'), job.get('secrets'))];
  const steps = job.get('steps');
  const uses = isSeq(steps) ? steps.items.filter(isMap).filter(usesBaton) : [];
  return uses.map((step) => both(step.get('with'), step.get('with')));
}

/** Null unless the workflow uses Baton in exactly one place, with its inputs one to a line. */
export function withAppInputs(text: string): string | null {
  const document = parseDocument(text);
  const jobs = document.get('jobs');
  if (document.errors.length > 0 || !isMap(jobs)) return null;
  const [places, ...others] = jobs.items.flatMap(({ value }) => (isMap(value) ? placesIn(value) : []));
  if (!places || others.length > 0) return null;
  const newline = text.includes('\r\n') ? '\r\n' : '\n';
  const insertions: { at: number; text: string }[] = [];
  for (const [map, line] of places) {
    if (!isMap(map) || map.flow) return null;
    if (map.has(line.split(':')[0])) continue;
    const { key, value } = map.items.at(-1) ?? {};
    if (!isScalar(key) || !key.range || !isNode(value) || !value.range) return null;
    const margin = text.slice(text.lastIndexOf('\n', key.range[0]) + 1, key.range[0]);
    // The end of the line on which the last value ends.
    const end = text.slice(0, value.range[1]).trimEnd().length;
    const at = end + text.slice(end).search(/\r?\n|$/);
    insertions.push({ at, text: `${newline}${margin}${line}` });
  }
  return insertions
    .sort((first, second) => first.at - second.at)
    .reduceRight((result, { at, text }) => result.slice(0, at) + text + result.slice(at), text);
}
