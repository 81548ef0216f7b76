import type { HistoryEntry } from '../machine/records.ts';
import type { State } from '../machine/state.ts';
import { count } from '../util/text.ts';
import { askersOf, hostsOf, type KnownHost, withBlocked } from './activity.ts';
import { groupBy } from './figures.ts';
import { type Content, code, foldAfter, type Html, html, joined, time } from './html.ts';
import { type Site, specLink } from './links.ts';
import { type ReportedPipeline, timelineLink } from './pipelines.ts';

const SHOWN_ROWS = 8;
const SHOWN_LINKS = 6;

/** Includes the hosts of the steps that have no agent. */
export function hostsIn({ work, history }: State): KnownHost[] {
  return withBlocked([...work.hosts, ...history.flatMap(hostsOf)], work.blockedHosts);
}

function inRuns(field: 'denied_tools' | 'refused_writes'): (state: State) => string[] {
  return ({ history }) => [...new Set(history.flatMap((run) => run[field] ?? []))];
}

/** `unknown` is the number of agent runs that did not record what the table lists. */
function table(name: string, headings: readonly string[], rows: readonly Html[], unknown = 0): Html {
  const render = (some: readonly Html[]): Html => html`<table class="ledger" aria-label="${name}">
    <thead><tr>${headings.map((heading) => html`<th>${heading}</th>`)}</tr></thead><tbody>${some}</tbody></table>`;
  return html`<h3>${name} ${(rows.length > 0 || unknown === 0) && html`<small>${rows.length}</small>`}</h3>
    ${rows.length > 0 ? foldAfter(rows, SHOWN_ROWS, render) : unknown === 0 && html`<p class="empty">None.</p>`}
    ${unknown > 0 && html`<p class="empty">Not recorded, or only in part, for ${count(unknown, 'agent run')}.</p>`}`;
}

/** A row for each name, with the pipelines that have it. The most common is first. */
function byName(
  pipelines: readonly ReportedPipeline[],
  namesOf: (state: State) => string[],
  noteOn?: (name: string) => string,
): Html[] {
  const cases = pipelines.flatMap((pipeline) => namesOf(pipeline.state).map((name) => ({ name, pipeline })));
  return groupBy(cases, ({ name }) => name)
    .sort(([, first], [, second]) => second.length - first.length)
    .map(([name, group]) => {
      const links = group.map(({ pipeline }) => timelineLink(pipeline));
      return html`<tr><td>${code(name)}</td>${noteOn && html`<td>${noteOn(name)}</td>`}<td>${foldAfter(links, SHOWN_LINKS, (some) => joined(some, ', '))}</td></tr>`;
    });
}

function hostRows(pipelines: readonly ReportedPipeline[], isBlocked: boolean): Html[] {
  const usesIn = (state: State): KnownHost[] => hostsIn(state).filter(({ blocked }) => blocked === isBlocked);
  const all = pipelines.flatMap(({ state }) => usesIn(state));
  return byName(
    pipelines,
    (state) => [...new Set(usesIn(state).map(({ host }) => host))],
    (name) => askersOf(all.filter(({ host }) => host === name)),
  );
}

function toolCalls(runs: readonly HistoryEntry[]): Html[] {
  const uses = runs.flatMap(({ tools = {} }) => Object.entries(tools).map(([tool, calls]) => ({ tool, calls })));
  return groupBy(uses, ({ tool }) => tool)
    .map(([tool, group]) => ({ tool, calls: group.reduce((sum, { calls }) => sum + calls, 0) }))
    .sort((first, second) => second.calls - first.calls)
    .map(({ tool, calls }) => html`<tr><td>${code(tool)}</td><td>${calls}</td></tr>`);
}

function approved(site: Site, state: State, { name, at }: State['commands'][number]): Content {
  if (name === 'quick' && state.work.part)
    return `Part ${state.work.part.position} of the plan in #${state.work.part.issue}`;
  if (name === 'quick') return 'The task as written, with no spec';
  const { approval } = state.work;
  if (approval?.at !== at || !approval.blob) return 'A spec that was revised since';
  return html`${specLink(site, state)} <span class="meta">as blob ${code(approval.blob.slice(0, 7))}</span>`;
}

function approvals(pipelines: readonly ReportedPipeline[]): Html[] {
  return pipelines
    .flatMap((pipeline) => pipeline.state.commands.map((command) => ({ pipeline, command })))
    .filter(({ command }) => command.name === 'approve-spec' || command.name === 'quick')
    .sort((first, second) => Date.parse(second.command.at) - Date.parse(first.command.at))
    .map(
      ({ pipeline, command }) => html`<tr><td>${timelineLink(pipeline)}</td><td>${command.by}</td>
        <td>${approved(pipeline.site, pipeline.state, command)}</td><td>${time(command.at)}</td></tr>`,
    );
}

export function audit(pipelines: readonly ReportedPipeline[]): Html {
  const runs = pipelines.flatMap(({ state }) => state.history);
  const without = (field: 'tools' | 'hosts'): number => runs.filter((run) => !run[field]).length;
  const hostHeadings = ['Host', 'Asked for by', 'Pipelines'];
  return html`<p class="legend">The timelines below have the files, tools and hosts of each agent run. Model requests through Baton's gateway are not listed as hosts.</p>
    <div class="grid">
      <div class="card wide">${table('Approvals', ['Pipeline', 'Who', 'What', 'When'], approvals(pipelines))}</div>
      <div class="card">${table('Tools used', ['Tool', 'Calls'], toolCalls(runs), without('tools'))}</div>
      <div class="card">${table('Denied tools', ['Tool', 'Pipelines'], byName(pipelines, inRuns('denied_tools')), without('tools'))}</div>
      <div class="card">${table('Hosts reached', hostHeadings, hostRows(pipelines, false), without('hosts'))}</div>
      <div class="card">${table('Blocked hosts', hostHeadings, hostRows(pipelines, true), without('hosts'))}</div>
      <div class="card wide">${table('Refused writes to registries', ['Request', 'Pipelines'], byName(pipelines, inRuns('refused_writes')), without('hosts'))}</div>
    </div>`;
}
