// The report's section on what `baton eval` found.
import { count, duration } from '../util/text.ts';
import { type Content, code, type Html, html, money, time } from './html.ts';
import {
  caveatsOf,
  describeRate,
  describeTrial,
  type Evaluation,
  type Rate,
  type Score,
  type Trial,
} from './scores.ts';

/** Draws the confidence interval as a band on a scale from 0 to 100%, with a mark at the share. */
function band({ share, low, high }: Rate): Content {
  const percent = (part: number): string => `${(100 * part).toFixed(1)}%`;
  return (
    share !== null &&
    html`<svg aria-hidden="true"><rect class="estimated" height="100%" x="${percent(low)}" width="${percent(high - low)}"/>
      <rect class="metered" height="100%" x="${percent(share)}" width="4" transform="translate(-2)"/></svg>`
  );
}

function scoreRow({ config, resolved, wrongly_approved, cost_usd, estimated, median_seconds }: Score): Html {
  return html`<tr><th scope="row">${code(config)}</th>
    <td>${describeRate(resolved)}${band(resolved)}</td>
    <td>${describeRate(wrongly_approved)}${band(wrongly_approved)}</td>
    <td class="figure">${money({ usd: cost_usd, estimated })}</td>
    <td class="figure">${resolved.of > 0 ? money({ usd: cost_usd / resolved.of, estimated }) : '–'}</td>
    <td class="figure">${median_seconds === null ? '–' : duration(median_seconds)}</td></tr>`;
}

function trialCell(trial: Trial | undefined): Html {
  if (!trial) return html`<td class="meta">not finished</td>`;
  const { resolved, cost_usd, estimated, seconds } = trial;
  return html`<td><span class="result ${resolved ? 'good' : 'bad'}">${describeTrial(trial)}</span>
    <p class="meta">${money({ usd: cost_usd, estimated })}, ${duration(seconds)}</p></td>`;
}

export function evaluationSection(results: Evaluation): Html {
  const { at, tasks, configs } = results;
  const taskRow = ({ commit, title }: Evaluation['tasks'][number]): Html =>
    html`<tr><th scope="row">${code(commit.slice(0, 7))} <bdi>${title}</bdi></th>
      ${configs.map(({ trials }) => trialCell(trials.find((trial) => trial.commit === commit)))}</tr>`;
  return html`<div class="card scores">
      <h3>By config <small>${code('baton eval')} on ${count(tasks.length, 'past commit')}, at ${time(at)}</small></h3>
      <table aria-label="Results by config">
        <thead><tr><th>Config</th><th>Resolved</th><th>Wrongly approved</th>
          <th class="figure">Cost</th><th class="figure">Per task</th><th class="figure">Median time</th></tr></thead>
        <tbody>${configs.map(scoreRow)}</tbody></table>
      ${caveatsOf(results).map((text) => html`<p class="meta">${text}</p>`)}</div>
    <div class="card scores"><h3>By task</h3>
      <table aria-label="Results by task">
        <thead><tr><th>Commit</th>${configs.map(({ config }) => html`<th>${code(config)}</th>`)}</tr></thead>
        <tbody>${tasks.map(taskRow)}</tbody></table></div>`;
}
