// What one agent run did, as the report and `baton log` both list it.
import type { HistoryEntry } from '../machine/records.ts';

export interface Listing {
  label: string;
  items: string[];
  /** A note such as that there are more items, that there are none, or that they were not recorded. */
  note: string | null;
}

const NOT_RECORDED = 'not recorded';
/** The lengths at which lists are cut without a count of the rest. Version 1 of the state has no count of files. */
const KEPT_FILES = 200;
const KEPT_NAMES = 50;

function maybeCut(items: readonly string[], kept: number): string | null {
  return items.length >= kept ? `the first ${items.length}; there may be more` : null;
}

function files({ output_artifacts: items, artifact_count: total }: HistoryEntry): Listing {
  if (total === undefined) return { label: 'Files', items, note: maybeCut(items, KEPT_FILES) };
  return { label: 'Files', items, note: total > items.length ? `${items.length} of ${total}` : null };
}

function toolsUsed({ tools }: HistoryEntry): Listing {
  const items = Object.entries(tools ?? {})
    .sort(([, first], [, second]) => second - first)
    .map(([name, calls]) => `${name} ×${calls}`);
  const empty = tools ? 'none' : NOT_RECORDED;
  return { label: 'Tools used', items, note: items.length > 0 ? null : empty };
}

/** The gateway's own requests are not among the hosts: a company's base URL may be a secret. */
function hostsReached({ reached_hosts: items, vendor, provider, num_turns }: HistoryEntry): Listing {
  const label = 'Hosts reached';
  if (!items) return { label, items: [], note: NOT_RECORDED };
  const api = provider ? `the provider ${provider}` : `the ${vendor} API`;
  const model = vendor && num_turns > 0 ? api : null;
  if (items.length === 0) return { label, items, note: model ? `only ${model}` : 'none' };
  return {
    label,
    items,
    note: [model && `besides ${model}`, maybeCut(items, KEPT_NAMES)].filter(Boolean).join(', ') || null,
  };
}

function models({ models: served = [] }: HistoryEntry): Listing {
  const items = served.map(
    ({ name, replies, instead_of }) => `${name} ×${replies}${instead_of ? `, instead of ${instead_of}` : ''}`,
  );
  return { label: 'Models', items, note: null };
}

export function activityOf(run: HistoryEntry): Listing[] {
  return [
    models(run),
    files(run),
    toolsUsed(run),
    hostsReached(run),
    { label: 'Blocked hosts', items: run.blocked_hosts, note: maybeCut(run.blocked_hosts, KEPT_NAMES) },
    { label: 'Refused writes', items: run.refused_writes ?? [], note: null },
    { label: 'Denied tools', items: run.denied_tools, note: maybeCut(run.denied_tools, KEPT_NAMES) },
  ].filter(({ items, note }) => items.length > 0 || note);
}
