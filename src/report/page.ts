import { createHash } from 'node:crypto';
import type { HistoryEntry } from '../machine/records.ts';
import { type CloneFacts, STANDINGS } from '../machine/standing.ts';
import type { Catalog } from '../store/catalog.ts';
import { count } from '../util/text.ts';
import { needsOf, waitingList } from './attention.ts';
import { audit } from './audit.ts';
import { backlogOf } from './backlog.ts';
import { costs } from './costs.ts';
import { evaluationSection } from './evaluation-section.ts';
import { asShown, FIRST_PASS, firstPass } from './figures.ts';
import { type Content, code, foldAfter, type Html, html, joined, money, tile, time } from './html.ts';
import { siteOf } from './links.ts';
import { pipelinesOf, type ReportedPipeline } from './pipelines.ts';
import type { Evaluation } from './scores.ts';
import { SCRIPT } from './script.ts';
import { STYLE } from './style.ts';
import { timelines } from './timeline.ts';
import { worthSection } from './worth-section.ts';

const SHOWN_NEEDS = 6;

export interface About {
  /** Where the catalog was read from, as the page shows it. */
  source: string;
  readAt: Date;
  repositoryUrl: string | null;
  /** Set if the catalog was read from a clone and not from a remote. The keys are the ids of its local pipelines. */
  clone?: ReadonlyMap<string, CloneFacts> | undefined;
  /** The latest results of `baton eval` for this clone. */
  evaluation?: Evaluation | null;
}

interface Section {
  id: string;
  name: string;
  body: Content;
}

/** The Content Security Policy: nothing may load, and only Baton's own script and style apply. */
function policy(): string {
  const hash = (source: string): string => `'sha256-${createHash('sha256').update(source).digest('base64')}'`;
  return `default-src 'none'; script-src ${hash(SCRIPT)}; style-src ${hash(STYLE)}; base-uri 'none'; form-action 'none'`;
}

/** The parts of a tile's figure, as in "2 running, 1 merged". */
function parts(counts: readonly (readonly [number, string])[]): Content {
  const present = counts.filter(([number]) => number > 0);
  return joined(
    present.map(([number, name], index) => html`<span>${number} ${name}${index < present.length - 1 && ','}</span>`),
    ' ',
  );
}

/** The days of the first run and of the last. */
function periodOf(runs: readonly HistoryEntry[]): Content {
  const days = runs.map(({ at }) => at.slice(0, 10)).sort();
  const [first, last] = [days[0], days.at(-1)];
  if (!first) return null;
  return first === last ? html` on <time>${first}</time>` : html` from <time>${first}</time> to <time>${last}</time>`;
}

function overview(pipelines: readonly ReportedPipeline[], needs: number): Html {
  const states = pipelines.map(({ state }) => state);
  const runs = states.flatMap(({ history }) => history);
  const { passed, judged } = firstPass(states);
  const rate = judged > 0 ? `${Math.round((100 * passed) / judged)}%` : '–';
  const tally = (wanted: string): number => pipelines.filter(({ standing }) => standing === wanted).length;
  const toDo = parts([
    [needs - tally('approval') - tally('ready'), 'to look into'],
    [tally('approval'), 'to approve'],
    [tally('ready'), 'to merge'],
  ]);
  const standings = parts(Object.entries(STANDINGS).map(([standing, name]) => [tally(standing), name.toLowerCase()]));
  return html`<dl class="tiles" id="overview">
      ${tile('Needs a person', needs, toDo)}
      ${tile('Pipelines', pipelines.length, standings)}
      ${tile('Cost', money(asShown([], runs).total), [count(runs.length, 'agent run'), periodOf(runs)])}
      ${tile('First-pass rate*', rate, judged > 0 ? `${passed} of ${judged} judged` : 'none judged yet')}
    </dl>
    <p class="meta">* ${FIRST_PASS}</p>`;
}

/** `git clone` and `git fetch` bring no pipelines, so a clone's page must not pass for the whole repository's. */
function cloneNotice(pipelines: readonly ReportedPipeline[], clone: NonNullable<About['clone']>): Html {
  const hasCopies = pipelines.some(({ replacedAt, state }) => !replacedAt && !clone.has(state.id));
  return html`<p class="card notice">This page shows only what is stored in this clone.
    ${hasCopies && "Its copies of GitHub's pipelines are as old as your last fetch of them."}
    For the pipelines on GitHub, run ${code('baton report --remote')}.</p>`;
}

function sectionsOf(pipelines: readonly ReportedPipeline[], needs: readonly Html[], about: About): Section[] {
  const isClone = about.clone !== undefined;
  const calm = html`<p class="card empty">${isClone ? 'No pipeline in this clone' : 'Nothing'} needs a person.</p>`;
  const attention = {
    id: 'attention',
    name: 'Needs a person',
    body: needs.length > 0 ? foldAfter(needs, SHOWN_NEEDS, (some) => some) : calm,
  };
  if (pipelines.length === 0) {
    const first = isClone
      ? html`Run <code>baton run "TASK"</code>`
      : html`Add the label <code>pipeline:start</code> to an issue`;
    const body = html`<p class="card empty">There are no pipelines to show. ${first} to begin one.</p>`;
    return [...(needs.length > 0 ? [attention] : []), { id: 'pipelines', name: 'Pipelines', body }];
  }
  const { waiting } = backlogOf(pipelines);
  return [
    attention,
    ...(waiting.length > 0 ? [{ id: 'waiting', name: 'Waiting', body: waitingList(waiting) }] : []),
    { id: 'worth', name: 'Worth', body: worthSection(pipelines, about.readAt) },
    { id: 'cost', name: 'Cost', body: costs(pipelines.flatMap(({ state }) => state.history)) },
    { id: 'audit', name: 'Audit', body: audit(pipelines) },
    { id: 'pipelines', name: 'Pipelines', body: timelines(pipelines) },
  ];
}

/** Renders the report as one self-contained page. */
export function renderReport(catalog: Catalog, about: About): string {
  const isClone = about.clone !== undefined;
  const pipelines = pipelinesOf(catalog, siteOf(about.repositoryUrl), about.readAt, about.clone);
  const needs = needsOf(pipelines, catalog, isClone);
  const sections = sectionsOf(pipelines, needs, about);
  if (about.evaluation)
    sections.push({ id: 'evaluation', name: 'Evaluation', body: evaluationSection(about.evaluation) });
  return html`<!doctype html>
    <html lang="en">
    <head>
      <meta charset="utf-8">
      <meta http-equiv="Content-Security-Policy" content="${policy()}">
      <meta http-equiv="x-dns-prefetch-control" content="off">
      <meta name="referrer" content="no-referrer">
      <meta name="viewport" content="width=device-width, initial-scale=1">
      <title>Baton report: ${about.source}</title>
      <style>${{ markup: STYLE }}</style>
    </head>
    <body>
      <header>
        <div><h1>Baton report</h1>
          <p class="meta">Read from <bdi>${about.source}</bdi> at ${time(about.readAt.toISOString())} (all times are UTC).
            This page does not update itself.</p></div>
        <nav aria-label="Sections">${sections.map(({ id, name }) => html`<a href="#${id}">${name}</a>`)}</nav>
      </header>
      <main>
        ${about.clone && cloneNotice(pipelines, about.clone)}
        ${pipelines.length > 0 && overview(pipelines, needs.length)}
        ${sections.map(({ id, name, body }) => html`<section id="${id}"><h2>${name}</h2>${body}</section>`)}
      </main>
      ${pipelines.length > 0 && html`<script>${{ markup: SCRIPT }}</script>`}
    </body>
    </html>
  `.markup;
}
