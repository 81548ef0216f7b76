import type { Undeliverable } from '../desk/model/messages.ts';
import { isFromTerminal } from '../machine/standing.ts';
import type { State } from '../machine/state.ts';
import type { View } from '../machine/view.ts';
import type { Catalog } from '../store/catalog.ts';
import { remedyOf } from '../util/failure.ts';
import { head } from '../util/text.ts';
import { inTerminal, onGitHub, type Wording } from '../util/wording.ts';
import { backlogOf, stepsFor } from './backlog.ts';
import { type Content, code, foldAfter, type Html, html, joined, prose, spans, time } from './html.ts';
import { lastRunLink, specLink, threadLinks } from './links.ts';
import { badge, type ReportedPipeline, stallReason, timelineLink, titleOf } from './pipelines.ts';

const SHOWN_WAITING = 5;
const SHOWN_MESSAGES = 2;
const MESSAGE_BYTES = 1000;
const QUESTION_BYTES = 4000;

function reasonOf({ site, standing, state, view, objection }: ReportedPipeline): Content {
  if (view.stop && objection)
    return [advice(state, view.stop.reason), html`<pre>${head(objection, QUESTION_BYTES)}</pre>`];
  if (view.stop) return [view.stop.reason, remedyOf(view.stop)].map((text) => advice(state, text));
  if (standing === 'approval')
    return html`<p>The ${state.work.spec?.is_plan ? 'plan' : 'spec'} is ready to read: ${specLink(site, state)}</p>`;
  if (standing === 'blocked')
    return view.problems.length > 0 ? view.problems.map(({ reason }) => prose(reason)) : prose(`${view.headline}.`);
  if (standing === 'ready') return html`<p>The gate passed and the review approves.</p>`;
  return html`<p>${stallReason(state)}</p><p class="meta">${view.headline}</p>`;
}

function pipelineCard(pipeline: ReportedPipeline): Html {
  const { site, standing, since, state, view } = pipeline;
  const run = lastRunLink(site, state);
  return html`<article class="card need ${standing}">
    <div><h3>${timelineLink(pipeline)} ${titleOf(pipeline)}</h3>
      <p class="meta">${badge(standing)}
        ${joined([html`since ${time(since)}`, ...threadLinks(site, state), run], ' · ')}</p>
      ${reasonOf(pipeline)}${warningsOf(view)}</div>
    <ul class="options">${stepsFor(pipeline).map((step) => html`<li>${spans(step)}</li>`)}</ul>
  </article>`;
}

function unreadableCard({ ref, failure }: Catalog['unreadable'][number], isClone: boolean): Html {
  const number = Number(ref.split('/').at(-1));
  const spelled = (wording: Wording): Content => prose(isClone ? inTerminal(wording, { number }) : onGitHub(wording));
  return html`<article class="card need stopped">
    <div><h3>${ref}</h3>
      <p class="meta"><span class="badge stopped">Unreadable</span> left out of the pipelines, costs and audit on this page</p>
      ${spelled(failure.reason)}</div>
    <div class="options">${spelled(remedyOf(failure))}</div>
  </article>`;
}

function lostMessage({ id, from, to, reason, text }: Undeliverable): Html {
  return html`<p>Message ${code(id)} from ${code(from)} to ${code(to)}: ${reason}</p><pre>${head(text, MESSAGE_BYTES)}</pre>`;
}

/** Cards for undeliverable messages, which no longer matter once a pipeline is merged or cancelled. */
function messagesCards(pipeline: ReportedPipeline): Html[] {
  const { site, standing, state, undeliverable = [] } = pipeline;
  if (undeliverable.length === 0 || ['merged', 'closed', 'cancelled'].includes(standing)) return [];
  const card = html`<article class="card need approval">
    <div><h3>${timelineLink(pipeline)} ${titleOf(pipeline)}</h3>
      <p class="meta"><span class="badge approval">Undeliverable</span> ${joined(threadLinks(site, state), ' · ')}</p>
      ${foldAfter(undeliverable, SHOWN_MESSAGES, (some) => some.map(lostMessage))}</div>
    <p class="options">These messages reached nobody, and nobody has checked them. Pass on what matters,
      then clear each message with the tool ${code('acknowledge')} of ${code('baton mcp')}.</p>
  </article>`;
  return [card];
}

/** A card for each thing that waits for a person, sorted by urgency and then by the longest wait. */
export function needsOf(pipelines: readonly ReportedPipeline[], catalog: Catalog, isClone: boolean): Html[] {
  const byWait = pipelines.toSorted((first, second) => Date.parse(first.since) - Date.parse(second.since));
  const { needs, ready } = backlogOf(pipelines);
  return [
    ...catalog.unreadable.map((unreadable) => unreadableCard(unreadable, isClone)),
    ...needs.map(pipelineCard),
    ...byWait.flatMap(messagesCards),
    ...ready.map(pipelineCard),
  ];
}

/** A failure's reason or remedy. A pipeline on GitHub takes commands as comments, and a local one in the terminal. */
export function advice(state: State, wording: Wording): Content {
  const target = { number: state.subject.number, config: state.startOptions.config };
  return prose(isFromTerminal(state) ? inTerminal(wording, target) : onGitHub(wording));
}

/** The pipelines that need no maintainer yet, each with what it waits for. */
export function waitingList(waiting: readonly ReportedPipeline[]): Html {
  const row = (pipeline: ReportedPipeline): Html =>
    html`<li>${timelineLink(pipeline)} ${titleOf(pipeline)}
      <p class="meta">${badge(pipeline.standing)} ${pipeline.view.headline} · since ${time(pipeline.since)}</p></li>`;
  return html`<div class="card">${foldAfter(waiting, SHOWN_WAITING, (some) => html`<ul class="waiting">${some.map(row)}</ul>`)}</div>`;
}

export function warningsOf(view: View): Content {
  return view.warnings.map((text) => html`<div class="warning"><b>Warning</b> ${prose(text)}</div>`);
}
