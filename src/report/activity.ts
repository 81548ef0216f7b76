// What one agent run did, as the report and `baton log` both list it.
import type { HostUse } from '../formats/hosts.ts';
import type { HistoryEntry } from '../machine/records.ts';
import { groupBy } from './figures.ts';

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

function files(run: HistoryEntry): Listing {
  const { step, output_artifacts: paths, artifact_count: total, artifact_changes: changes } = run;
  // Earlier releases listed a review's report, which is in no commit.
  if (step === 'review') return { label: 'Files', items: [], note: null };
  const items = paths.flatMap((path) => {
    const change = changes?.find((each) => each.path === path);
    if (change?.from) return `${path} (renamed from ${change.from})`;
    if (changes?.some(({ from }) => from === path)) return [];
    return change ? `${path} (${change.status})` : path;
  });
  const cut = total === undefined ? maybeCut(paths, KEPT_FILES) : total > paths.length && `${paths.length} of ${total}`;
  const unmarked = !changes && step === 'implement' && items.length > 0 && `the kind of change was ${NOT_RECORDED}`;
  return { label: 'Files', items, note: [cut, unmarked].filter(Boolean).join('; ') || null };
}

function toolsUsed({ tools }: HistoryEntry): Listing {
  const items = Object.entries(tools ?? {})
    .sort(([, first], [, second]) => second - first)
    .map(([name, calls]) => `${name} ×${calls}`);
  const empty = tools ? 'none' : NOT_RECORDED;
  return { label: 'Tools used', items, note: items.length > 0 ? null : empty };
}

/** A host of a run or a pipeline. `by` is null if it was not recorded who asked for it. */
export type KnownHost = Omit<HostUse, 'by'> & { by: HostUse['by'] | null };

const ASKERS: Record<HostUse['by'], string> = { agent: 'the agent', setup: 'setup', gate: 'the gate' };

/** Earlier releases recorded only what the agent itself reached, and not for whom a host was blocked. */
export function hostsOf({ hosts, reached_hosts = [], blocked_hosts }: HistoryEntry): KnownHost[] {
  const reached = reached_hosts.map((host): KnownHost => ({ host, by: 'agent', blocked: false }));
  return withBlocked(hosts ?? reached, blocked_hosts);
}

/** Adds the blocked hosts that `known` lacks. */
export function withBlocked(known: readonly KnownHost[], names: readonly string[]): KnownHost[] {
  const missing = names.filter((name) => !known.some(({ host, blocked }) => blocked && host === name));
  return [...known, ...missing.map((host) => ({ host, by: null, blocked: true }))];
}

export function askersOf(uses: readonly KnownHost[]): string {
  return [...new Set(uses.flatMap(({ by }) => (by ? ASKERS[by] : [])))].join(', ') || NOT_RECORDED;
}

/** Each host that was reached, or each that was blocked, with who asked for it. */
export function describeHosts(uses: readonly KnownHost[], isBlocked: boolean): string[] {
  const wanted = uses.filter(({ blocked }) => blocked === isBlocked);
  return groupBy(wanted, ({ host }) => host).map(([host, group]) =>
    group.some(({ by }) => by) ? `${host} (by ${askersOf(group)})` : host,
  );
}

/** The gateway's own requests are not among the hosts: a company's base URL may be a secret. */
function hostsReached(run: HistoryEntry): Listing {
  const { hosts, vendor, provider, num_turns } = run;
  const label = 'Hosts reached';
  const items = describeHosts(hostsOf(run), false);
  if (!hosts) return { label, items, note: items.length > 0 ? `others were ${NOT_RECORDED}` : NOT_RECORDED };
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
    { label: 'Blocked hosts', items: describeHosts(hostsOf(run), true), note: maybeCut(run.blocked_hosts, KEPT_NAMES) },
    { label: 'Refused writes', items: run.refused_writes ?? [], note: null },
    { label: 'Denied tools', items: run.denied_tools, note: maybeCut(run.denied_tools, KEPT_NAMES) },
  ].filter(({ items, note }) => items.length > 0 || note);
}
