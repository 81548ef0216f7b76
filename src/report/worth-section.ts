import { describeFigures, describeOtherCost, NO_CASE, NO_IMPLEMENTER } from './describe-worth.ts';
import { type Content, type Html, html, tile } from './html.ts';
import type { ReportedPipeline } from './pipelines.ts';
import { type Worth, weekStart, worthOf } from './worth.ts';

function agentCard(figures: Worth['by_agent'][number]): Html {
  const name = figures.agent ?? NO_IMPLEMENTER;
  const rows = describeFigures(figures)
    .filter(({ value }) => value !== NO_CASE)
    .map(
      ({ name, value, basis }) =>
        html`<tr><th scope="row">${name}</th><td class="figure">${value}</td><td class="meta">${basis}</td></tr>`,
    );
  return html`<div class="card"><h3><bdi>${name}</bdi></h3>
    <table class="figures" aria-label="Worth of ${name}"><tbody>${rows}</tbody></table></div>`;
}

function figures(worth: Worth): Html {
  const other = describeOtherCost(worth);
  return html`<dl class="tiles">${describeFigures(worth).map(({ name, value, basis }) => tile(name, value, basis))}</dl>
    ${other && html`<p class="meta">${other}</p>`}
    <div class="grid agents">${worth.by_agent.map(agentCard)}</div>`;
}

export function worthSection(pipelines: readonly ReportedPipeline[], now: Date): Content {
  const all = worthOf(pipelines);
  if (all.by_agent.length === 0) return html`<p class="card empty">Baton has begun no change of its own yet.</p>`;
  const since = weekStart(now);
  return html`<p class="legend">All of Baton's own changes so far, in total and by the agent that implemented them.</p>
    ${figures(all)}
    <details class="more"><summary>The last week, since <span class="figure">${since.slice(0, 10)}</span></summary>
      ${figures(worthOf(pipelines, { since }))}</details>`;
}
