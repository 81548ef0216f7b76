import { candidateResult } from '../machine/candidates.ts';
import type { CommandName } from '../machine/command.ts';
import { partsOf } from '../machine/plan/parts.ts';
import type { HistoryEntry } from '../machine/records.ts';
import { STANDINGS } from '../machine/standing.ts';
import type { State } from '../machine/state.ts';
import type { View } from '../machine/view.ts';
import { count, duration } from '../util/text.ts';
import { activityOf, describeHosts, type Listing } from './activity.ts';
import { advice, warningsOf } from './attention.ts';
import { hostsIn } from './audit.ts';
import { asShown, totalOf } from './figures.ts';
import { type Content, code, foldAfter, type Html, html, joined, money, prose, type ShownCost, time } from './html.ts';
import { commitLink, runLink, specLink, threadLinks } from './links.ts';
import { badge, type ReportedPipeline, titleOf } from './pipelines.ts';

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
  ask: 'asked a question',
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

function costText(cost: ShownCost): Html {
  return html`<span class="figure">${cost.unmetered ? 'not metered' : money(cost)}</span>`;
}

function resultOf(view: View, run: HistoryEntry): { tone: Tone; result: string; reason?: string | undefined } {
  const { status, verdict, failure } = run;
  const candidate = candidateResult(view, run);
  if (candidate) return { ...candidate, tone: candidate.hasWon ? 'good' : 'bad' };
  if (verdict === 'APPROVE') return { tone: 'good', result: 'approved' };
  if (verdict) return { tone: 'bad', result: 'changes requested' };
  if (status === 'COMPLETED') return { tone: 'good', result: 'done' };
  return { tone: 'bad', result: failure?.code.replaceAll('_', ' ') ?? 'failed', reason: failure?.reason };
}

function runEntry({ site, view }: ReportedPipeline, run: HistoryEntry, cost: ShownCost): TimelineEntry {
  const { tone, result, reason } = resultOf(view, run);
  const facts = [
    duration(run.seconds),
    count(run.num_turns, 'turn'),
    costText(cost),
    run.commit && commitLink(site, run.commit),
    runLink(site, run.run_url),
  ];
  const body = html`<p><b>${run.step}</b> by <bdi>${run.agent}</bdi>: <span class="result">${result}</span>
      <span class="meta facts">${joined(facts, ' · ')}</span></p>
    ${reason && prose(reason)}${activityOf(run).map(names)}`;
  return { at: run.at, tone, body };
}

function commandEntry({ name, by, at }: State['commands'][number]): TimelineEntry {
  return { at, tone: 'person', body: html`<p><b><bdi>${by}</bdi></b> ${COMMAND_TEXT[name] ?? name}</p>` };
}

function standingEntry({ site, replacedAt, since, state, view }: ReportedPipeline): TimelineEntry {
  const { merge, isEdited } = state.branch;
  const run = runLink(site, view.running?.runUrl ?? null);
  const body = html`<p>${joined([html`<b>${view.headline}</b>`, run], ' · ')}</p>${view.stop && advice(state, view.stop.reason)}
    ${isEdited && html`<p>A person edited the change.</p>`}
    ${merge?.reverted_by && html`<p>It was reverted by ${commitLink(site, merge.reverted_by)}.</p>`}
    ${replacedAt && html`<p>A restart replaced this pipeline.</p>`}`;
  return { at: since, tone: 'open', body };
}

/** Until a running step is judged, its entry says that it was interrupted. Its cost already counts. */
function unjudgedEntry(run: HistoryEntry, cost: ShownCost): TimelineEntry {
  const body = html`<p><b>${run.step}</b> by <bdi>${run.agent}</bdi>: not judged yet
      <span class="meta facts">${duration(run.seconds)} · ${costText(cost)}</span></p>
    ${activityOf(run).map(names)}`;
  return { at: run.at, tone: 'open', body };
}

function timeline(pipeline: ReportedPipeline): Html {
  const { state, view } = pipeline;
  const costs = asShown(
    state.history.map((run) => ({ run, ...totalOf([run]) })),
    state.history,
  ).parts;
  const runs = costs.map(({ run, ...cost }) =>
    view.history.includes(run) ? runEntry(pipeline, run, cost) : unjudgedEntry(run, cost),
  );
  const entries = [
    ...state.commands.filter(({ name }) => name !== 'part').map(commandEntry),
    ...runs,
    standingEntry(pipeline),
  ].sort((first, second) => Date.parse(first.at) - Date.parse(second.at));
  const item = ({ at, tone, body }: TimelineEntry): Html =>
    html`<li class="${tone}">${time(at)}<div>${body}</div></li>`;
  return html`<ol class="timeline">${entries.map(item)}</ol>`;
}

/** A part that has not begun has no timeline to link to. */
function partList({ work: { plan }, forge }: State): Content {
  const rows = partsOf(plan).map(({ title, state, standing }, index) => {
    const issue = forge.cache.parts?.[index]?.issue;
    const hasTimeline = issue && state !== 'waiting' && state !== 'skipped';
    return html`<li>${hasTimeline && html`<a href="#pipeline-${issue}">#${issue}</a> `}<bdi>${title}</bdi>
      <span class="meta">${state === 'begun' ? standing.toLowerCase() : state}</span></li>`;
  });
  return plan && html`<ol class="parts" aria-label="Parts">${rows}</ol>`;
}

function entry(pipeline: ReportedPipeline): Html {
  const { anchor, site, standing, since, state, view } = pipeline;
  const pips = view.history
    .slice(-SHOWN_PIPS)
    .map((run) => ({ step: run.step, ...resultOf(view, run) }))
    .map(({ step, tone, result }) => html`<i class="${tone}" title="${step}: ${result}"></i>`);
  const references = [
    ...threadLinks(site, state),
    state.branch.name && html`Branch ${code(state.branch.name)}`,
    state.work.spec?.path && html`Spec ${specLink(site, state)}`,
    html`State ${commitLink(site, view.stateCommit)}`,
    html`Id ${code(state.id)}`,
  ];
  const blocked = describeHosts(hostsIn(state), true);
  const warned =
    view.warnings.length > 0 && html`<span class="badge approval">${count(view.warnings.length, 'warning')}</span>`;
  return html`<details class="pipeline" id="${anchor}" data-standing="${standing}"
    data-number="${state.subject.number}" data-pull="${state.branch.pullRequest}">
    <summary><span class="title"><span class="meta">#${state.subject.number}</span> ${titleOf(pipeline)} ${warned}</span>
      <span class="pips" aria-hidden="true">${pips}</span> <span>${badge(standing)}</span>
      <span class="figure">${money(asShown([], state.history).total)}</span> ${time(since)}</summary>
    <div class="body"><p class="meta">${joined(references, ' · ')}</p>
      ${warningsOf(view)}${blocked.length > 0 && names({ label: 'Blocked hosts', items: blocked, note: null })}
      ${partList(state)}${timeline(pipeline)}</div>
  </details>`;
}

export function timelines(pipelines: readonly ReportedPipeline[]): Html {
  const choices = Object.entries(STANDINGS).map(([standing, name]) => {
    const { length } = pipelines.filter((pipeline) => pipeline.standing === standing);
    return length > 0 && html`<option value="${standing}">${name} (${length})</option>`;
  });
  return html`<div id="filter" role="search" hidden>
      <input type="search" aria-label="Filter" autocomplete="off" placeholder="Number, URL or any word">
      <select aria-label="Status" autocomplete="off"><option value="">Any status</option>${choices}</select>
      <output class="meta"></output>
    </div>
    <div class="card list">${pipelines.map(entry)}
      <p id="no-match" class="empty" hidden>No pipeline matches.</p></div>`;
}
