// Shows a maintainer how the config was parsed, since YAML may not read a value as its author meant it.
import { codeSpan } from '../util/text.ts';
import { DEFAULT_CONFIG_PATHS } from './find.ts';
import { type Config, gateOfCi } from './schema.ts';

const MAX_ITEMS = 20;

function listed(values: readonly string[], separator: string): string {
  const spans = values.slice(0, MAX_ITEMS).map((value) => codeSpan(value.replaceAll('\n', ' ⏎ ')));
  const rest = values.length - MAX_ITEMS;
  return spans.join(separator) + (rest > 0 ? `, and ${rest} more` : '');
}

/** Markdown lines with each command and each protected pattern in a code span of its own. */
export function describeSettings(config: Config): string[] {
  const { setup, format, gate, rules } = config;
  // The config is always protected. Listing it would suggest that the workflows, which are too, are not.
  const patterns = config.protected.filter((pattern) => !DEFAULT_CONFIG_PATHS.includes(pattern));
  const jobs = gateOfCi(config)?.jobs.map(({ name }) => name);
  const commands = { Setup: setup, Format: format, [jobs ? 'Tests, where CI has none that pass' : 'Gate']: gate ?? [] };
  const added = rules.flatMap((rule) => rule.add_gate ?? []);
  return [
    ...Object.entries(commands).map(([name, list]) => list.length > 0 && `${name}: ${listed(list, ', then ')}`),
    jobs ? `Gate: the checks of ${listed([...new Set(jobs)], ', ')}` : !gate?.length && 'Gate: no command',
    added.length > 0 && `Rules may add to the gate: ${listed(added, ', ')}`,
    patterns.length > 0 && `Protected: ${listed([...new Set(patterns)], ', ')}`,
  ].filter((line) => line !== false);
}
