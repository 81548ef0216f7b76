import type { CommandName } from '../machine/command.ts';
import type { HistoryEntry } from '../machine/records.ts';
import { STANDINGS } from '../machine/standing.ts';
import type { State } from '../machine/state.ts';
import { count, duration } from '../util/text.ts';
import { activityOf, type Listing } from './activity.ts';
import { advice, warningsOf } from './attention.ts';
import { blockedHosts } from './audit.ts';
import { asShown, totalOf } from './figures.ts';
import { type Content, code, foldAfter, type Html, html, joined, money, prose, type ShownCost, time } from './html.ts';
import { commitLink, runLink, type Site, specLink, threadLinks } from './links.ts';
import { badge, type ReportedPipeline } from './pipelines.ts';

const SHOWN_NAMES = 8;
const SHOWN_PIPS = 10;

const COMMAND_TEXT: Partial<Record<CommandName, string>> = {
  start: 'started the pipeline',
  quick: 'started the pipeline and approved the task as written',
  'approve-spec': 'approved the spec',
  revise: 'asked for a revised spec',
  'fix-ci': 'failed',
  update: 'found a conflict with the base',
  fix: 'asked for another round',
  review: 'asked for a review',
  retry: 'asked for a retry',
  cancel: 'cancelled it',
  relay: 'started a relay',
  learn: 'asked for lessons',
  triage: 'started a triage',
  close: 'closed it',
  merge: 'merged the pull request',
};

type Tone = 'good' | 'bad' | 'person' | 'open';

interface TimelineEntry {
  at: string;
  tone: Tone;
  body: Content;
}

function names({ label, items, note }: Listing): Html {
  const list = foldAfter(items, SHOWN_NAMES, (some) => joined(some.map(code), ' '));
  return html`<div class="names"><span class="meta">${label}${note && (items.length > 0 ? ` (${note})` : `: ${note}`)}</span> ${list}</div> `;
}

function toneOf({ status, verdict }: HistoryEntry): Tone {
  return status === 'FAILED' || verdict === 'CHANGES_REQUESTED' ? 'bad' : 'good';
}

function resultOf({ status, verdict, failure }: HistoryEntry): string {
  if (verdict) return verdict === 'APPROVE' ? 'approved' : 'changes requested';
  return status === 'COMPLETED' ? 'done' : (failure?.code.replaceAll('_', ' ') ?? 'failed');
}

function runEntry(site: Site, run: HistoryEntry, cost: ShownCost): TimelineEntry {
  const facts = [
    duration(run.seconds),
    count(run.num_turns, 'turn'),
    money(cost),
    run.commit && commitLink(site, run.commit),
    runLink(site, run.run_url),
  ];
  const body = html`<p><b>${run.step}</b> by <bdi>${run.agent}</bdi>: <span class="result">${resultOf(run)}</span>
      <span class="meta facts">${joined(facts, ' · ')}</span></p>
    ${run.failure && prose(run.failure.reason)}${activityOf(run).map(names)}`;
  return { at: run.at, tone: toneOf(run), body };
}

function commandEntry({ name, by, at }: State['commands'][number]): TimelineEntry {
  return { at, tone: 'person', body: html`<p><b><bdi>${by}</bdi></b> ${COMMAND_TEXT[name] ?? name}</p>` };
}

function standingEntry({ site, standing, since, state, view }: ReportedPipeline): TimelineEntry {
  const run = runLink(site, view.running?.runUrl ?? null);
  const body = html`<p>${joined([html`<b>${view.headline}</b>`, run], ' · ')}</p>${view.stop && advice(state, view.stop.reason)}
    ${standing === 'replaced' && html`<p>A restart replaced this pipeline.</p>`}`;
  return { at: since, tone: 'open', body };
}

/** Until a running step is judged, its entry says that it was interrupted. Its cost already counts. */
function unjudgedEntry(run: HistoryEntry, cost: ShownCost): TimelineEntry {
  const body = html`<p><b>${run.step}</b> by <bdi>${run.agent}</bdi>: not judged yet
      <span class="meta facts">${duration(run.seconds)} · ${money(cost)}</span></p>
    ${activityOf(run).map(names)}`;
  return { at: run.at, tone: 'open', body };
}

function timeline(pipeline: ReportedPipeline): Html {
  const { site, state, view } = pipeline;
  const costs = asShown(
    state.history.map((run) => ({ run, ...totalOf([run]) })),
    state.history,
  ).parts;
  const runs = costs.map(({ run, ...cost }) =>
    view.history.includes(run) ? runEntry(site, run, cost) : unjudgedEntry(run, cost),
  );
  const entries = [...state.commands.map(commandEntry), ...runs, standingEntry(pipeline)].sort(
    (first, second) => Date.parse(first.at) - Date.parse(second.at),
  );
  const item = ({ at, tone, body }: TimelineEntry): Html =>
    html`<li class="${tone}">${time(at)}<div>${body}</div></li>`;
  return html`<ol class="timeline">${entries.map(item)}</ol>`;
}

function entry(pipeline: ReportedPipeline): Html {
  const { anchor, site, standing, since, state, view } = pipeline;
  const pips = view.history
    .slice(-SHOWN_PIPS)
    .map((run) => html`<i class="${toneOf(run)}" title="${run.step}: ${resultOf(run)}"></i>`);
  const references = [
    ...threadLinks(site, state),
    state.branch.name && html`Branch ${code(state.branch.name)}`,
    state.work.spec?.path && html`Spec ${specLink(site, state)}`,
    html`State ${commitLink(site, view.stateCommit)}`,
    html`Id ${code(state.id)}`,
  ];
  const blocked = blockedHosts(state);
  const warned =
    view.warnings.length > 0 && html`<span class="badge approval">${count(view.warnings.length, 'warning')}</span>`;
  return html`<details class="pipeline" id="${anchor}" data-standing="${standing}"
    data-number="${state.subject.number}" data-pull="${state.branch.pullRequest}">
    <summary><span class="title"><span class="meta">#${state.subject.number}</span> <bdi>${state.subject.title}</bdi> ${warned}</span>
      <span class="pips" aria-hidden="true">${pips}</span> <span>${badge(standing)}</span>
      <span class="figure">${money(asShown([], state.history).total)}</span> ${time(since)}</summary>
    <div class="body"><p class="meta">${joined(references, ' · ')}</p>
      ${warningsOf(view)}${blocked.length > 0 && names({ label: 'Blocked hosts', items: blocked, note: null })}
      ${timeline(pipeline)}</div>
  </details>`;
}

export function timelines(pipelines: readonly ReportedPipeline[]): Html {
  const choices = Object.entries(STANDINGS).map(([standing, name]) => {
    const { length } = pipelines.filter((pipeline) => pipeline.standing === standing);
    return length > 0 && html`<option value="${standing}">${name} (${length})</option>`;
  });
  return html`<div id="filter" role="search" hidden>
      <input type="search" aria-label="Filter" autocomplete="off" placeholder="Filter by number, URL or any word">
      <select aria-label="Status" autocomplete="off"><option value="">Any status</option>${choices}</select>
      <output class="meta"></output>
    </div>
    <div class="card list">${pipelines.map(entry)}
      <p id="no-match" class="empty" hidden>No pipeline matches.</p></div>`;
}
