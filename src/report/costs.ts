import { type HistoryEntry, isUnmetered } from '../machine/records.ts';
import { count } from '../util/text.ts';
import { asShown, type Share, sharesOf } from './figures.ts';
import { type Content, type Html, html, money, usdText } from './html.ts';

const CHARTED_DAYS = 30;
const DAY_MS = 24 * 60 * 60_000;

function percent(part: number, whole: number): string {
  return `${(whole > 0 ? Math.max(0, part / whole) * 100 : 0).toFixed(2)}%`;
}

/** A round amount for the top of the axis, whose half is round too. */
function ceiling(usd: number): number {
  const unit = 10 ** Math.floor(Math.log10(Math.max(usd, 0.1)));
  return unit * ([1, 2, 3, 4, 6, 8].find((step) => step * unit >= usd) ?? 10);
}

function column(day: Share, position: number, top: number): Html {
  const part = (kind: string, from: number, to: number): Html =>
    html`<rect class="${kind}" x="${percent(position + 0.14, CHARTED_DAYS)}" width="${percent(0.72, CHARTED_DAYS)}"
      y="${percent(top - to, top)}" height="${percent(to - from, top)}"/>`;
  const metered = day.usd - day.estimatedUsd;
  return html`<g><title>${day.name}: ${money(day)}, ${count(day.runs, 'agent run')}</title>
    ${part('metered', 0, metered)}${part('estimated', metered, day.usd)}</g>`;
}

/** Charts every day up to `last`, including idle ones, so that the axis is even. */
function dayChart(days: readonly Share[], last: string): Html {
  const dates = Array.from({ length: CHARTED_DAYS }, (_, index) =>
    new Date(Date.parse(last) - (CHARTED_DAYS - 1 - index) * DAY_MS).toISOString().slice(0, 10),
  );
  const charted = days.filter(({ name }) => dates.includes(name));
  const top = ceiling(Math.max(...charted.map(({ usd }) => usd)));
  return html`<div class="plot">
    <div class="y-axis" aria-hidden="true">${[top, top / 2, 0].map((usd) => html`<span>${usdText(usd)}</span>`)}</div>
    <svg role="img" aria-label="Cost by day from ${dates[0]} to ${last}. The table below has the figures.">
      ${[0, 50, 100].map((y) => html`<line x2="100%" y1="${y}%" y2="${y}%"/>`)}
      ${charted.map((day) => column(day, dates.indexOf(day.name), top))}
    </svg>
    <div class="x-axis" aria-hidden="true"><span>${dates[0]}</span><span>${last}</span></div>
  </div>`;
}

function shareTable(subject: string, exact: readonly Share[], runs: readonly HistoryEntry[]): Html {
  const { parts: shares, total } = asShown(exact, runs);
  const most = Math.max(...shares.map(({ usd }) => usd));
  const row = (share: Share): Html => {
    const metered = percent(share.usd - share.estimatedUsd, most);
    return html`<tr><th scope="row">${share.name}</th>
      <td class="bar"><svg aria-hidden="true"><rect class="metered" height="100%" width="${metered}"/>
        <rect class="estimated" height="100%" x="${metered}" width="${percent(share.estimatedUsd, most)}"/></svg></td>
      <td class="figure">${share.runs}</td><td class="figure">${money(share)}</td></tr>`;
  };
  return html`<table class="shares" aria-label="Cost by ${subject.toLowerCase()}">
    <thead><tr><th>${subject}</th><td></td><th class="figure">Runs</th><th class="figure">Cost</th></tr></thead>
    <tbody>${shares.map(row)}</tbody>
    <tfoot><tr><th scope="row">Total</th><td></td><td class="figure">${runs.length}</td><td class="figure">${money(total)}</td></tr></tfoot></table>`;
}

export function costs(runs: readonly HistoryEntry[]): Content {
  const days = sharesOf(runs, ({ at }) => at.slice(0, 10)).sort((first, second) => (first.name < second.name ? 1 : -1));
  const [latest] = days;
  if (!latest) return html`<p class="card empty">No agent has run yet.</p>`;
  const stages = sharesOf(runs, ({ step }) => step);
  const agents = sharesOf(runs, ({ agent }) => agent);
  return html`<p class="legend"><span class="key metered">Metered</span>
      <span class="key estimated">Estimated. ≈ marks an amount that includes an estimate.</span>
      ${runs.some(isUnmetered) && html`<span>+ marks one that lacks the runs that Baton cannot meter.</span>`}</p>
    <div class="grid">
      <div class="card wide"><h3>By day <small>the ${CHARTED_DAYS} days up to the latest run</small></h3>
        ${runs.every(isUnmetered) ? html`<p class="empty">Baton could meter no run.</p>` : dayChart(days, latest.name)}
        <details class="more"><summary>Figures for every day</summary>${shareTable('Day', days, runs)}</details></div>
      <div class="card"><h3>By stage</h3>${shareTable('Stage', stages, runs)}</div>
      <div class="card"><h3>By agent</h3>${shareTable('Agent', agents, runs)}</div>
    </div>`;
}
