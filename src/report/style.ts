export const STYLE = `
:root {
  color-scheme: light dark;
  --page: #f5f6f8; --card: #ffffff; --inset: #f0f2f5; --line: #dde1e7; --text: #1b2130; --quiet: #586174;
  --accent: #2457d6; --estimate: #9db7f5; --good: #17703a; --bad: #bd2430; --wait: #875a00; --merged: #7440cc;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #0e1117; --card: #171b24; --inset: #212733; --line: #2e3543; --text: #e5e9f0; --quiet: #9ca6b8;
    --accent: #7da6ff; --estimate: #3f5a94; --good: #5ccb80; --bad: #ff8b8b; --wait: #e6b450; --merged: #bd9cff;
  }
}
* { box-sizing: border-box; }
[hidden] { display: none !important; }
body {
  max-width: 74rem; margin: 0 auto; padding: 1.75rem 1.5rem 4rem; background: var(--page); color: var(--text);
  font: 0.875rem/1.5 Inter, system-ui, sans-serif; overflow-wrap: anywhere;
}
h1, h2, h3, p, ul, ol, dl, dd, pre { margin: 0; padding: 0; }
h1 { font-size: 1.5rem; letter-spacing: -0.02em; }
h2 { font-size: 1.125rem; margin: 1.75rem 0 0.625rem; }
h3 { font-size: 0.9375rem; }
h1, h2, h3, b { font-weight: 600; }
small { margin-left: 0.375rem; font-size: 0.8125rem; font-weight: 400; }
a { color: var(--accent); text-underline-offset: 0.2em; text-decoration-thickness: 1px; }
nav a, h3 a { text-decoration: none; }
a:hover { text-decoration: underline; }
:focus-visible { outline: 2px solid var(--accent); outline-offset: 2px; }
code, pre { font: 0.75rem/1.5 ui-monospace, Menlo, Consolas, monospace; background: var(--inset); border-radius: 4px; }
code { padding: 0.1em 0.35em; unicode-bidi: isolate; }
pre { margin: 0.375rem 0; padding: 0.5rem 0.75rem; white-space: pre-wrap; }
time, .figure { font-variant-numeric: tabular-nums; white-space: nowrap; }
summary { cursor: pointer; }
small, .meta, .empty, .legend, dt, thead, .plot { color: var(--quiet); }
.meta, .legend { font-size: 0.8125rem; }
.prose { white-space: pre-line; }
.figure { text-align: right; }
.more > summary { width: fit-content; margin-top: 0.5rem; color: var(--accent); }

header { display: flex; flex-wrap: wrap; gap: 0.5rem 2rem; justify-content: space-between; align-items: baseline; }
nav { display: flex; flex-wrap: wrap; gap: 0.25rem 1.25rem; font-weight: 500; }
.card { min-width: 0; padding: 0.875rem 1.125rem; border: 1px solid var(--line); border-radius: 8px; background: var(--card); }
.grid { display: grid; grid-template-columns: 1fr 1fr; gap: 0.75rem; }
.notice { margin-top: 1.25rem; border-left: 3px solid var(--accent); }
.warning { margin: 0.375rem 0; padding-left: 0.625rem; border-left: 2px solid var(--wait); font-size: 0.8125rem; }
.warning b { color: var(--wait); }
.warning b + p { display: inline; }
.wide { grid-column: 1 / -1; }
.tiles { display: grid; grid-template-columns: repeat(4, 1fr); gap: 0.75rem; margin: 1.25rem 0 0.5rem; }
.tiles .value { font-size: 1.625rem; font-weight: 600; line-height: 1.3; letter-spacing: -0.02em; white-space: nowrap; }
#worth .tiles { margin-top: 0.625rem; }
.agents { margin-top: 0.75rem; }
.figures td.figure { font-weight: 600; }
.figures tr > * { vertical-align: baseline; overflow-wrap: normal; }
.parts { margin: 0.5rem 0 0 1.5rem; }
.ledger th:first-child:nth-last-child(3) { width: 45%; }
.waiting { list-style: none; }
.waiting li { padding-block: 0.25rem; }

.stalled, .stopped, .blocked, .bad { --tone: var(--bad); }
.approval { --tone: var(--wait); }
.running, .person { --tone: var(--accent); }
.ready, .good { --tone: var(--good); }
.merged { --tone: var(--merged); }
.queued, .awaiting-ci, .needs-info, .triaged, .question, .done, .closed, .cancelled, .replaced, .open { --tone: var(--quiet); }
.badge {
  padding: 0.1rem 0.55rem; border-radius: 1rem; font-size: 0.75rem; font-weight: 600; white-space: nowrap;
  color: var(--tone); background: color-mix(in srgb, var(--tone) 11%, transparent);
}

.need { display: grid; grid-template-columns: 3fr 2fr; gap: 0.5rem 1.5rem; margin-top: 0.5rem; border-left: 3px solid var(--tone); }
.need .meta { margin: 0.25rem 0 0.375rem; }
.need .badge { margin-right: 0.375rem; }
.options { padding-left: 1.5rem; border-left: 1px solid var(--line); list-style: none; font-size: 0.8125rem; }
.options li + li { margin-top: 0.25rem; color: var(--quiet); }
.options code { color: var(--text); user-select: all; }

.legend { display: flex; flex-wrap: wrap; gap: 0 1rem; margin: -0.375rem 0 0.625rem; }
.metered { --fill: var(--accent); }
.estimated { --fill: var(--estimate); }
.key::before { content: ""; display: inline-block; width: 0.7em; height: 0.7em; margin-right: 0.4em; background: var(--fill); }
rect { fill: var(--fill); }
line { stroke: var(--line); }
g:hover { opacity: 0.7; }
.plot { display: grid; grid-template-columns: auto 1fr; gap: 0.375rem 0.625rem; margin-top: 1rem; font-size: 0.75rem; }
.plot svg { width: 100%; height: 8rem; overflow: visible; }
.x-axis, .y-axis { display: flex; justify-content: space-between; white-space: nowrap; }
.x-axis { grid-column: 2; }
.y-axis { flex-direction: column; margin: -0.75em 0; text-align: right; }

table { width: 100%; margin-top: 0.375rem; border-collapse: collapse; }
th, td { padding: 0.25rem 0.75rem 0.25rem 0; font-weight: 400; text-align: left; }
tr > :last-child { padding-right: 0; }
thead { font-size: 0.75rem; }
tfoot th, tfoot td { border-top: 1px solid var(--line); font-weight: 600; }
.shares tbody th { width: 26%; min-width: 6.5em; }
.bar { width: 50%; }
.bar svg { display: block; width: 100%; height: 0.625rem; }
.ledger { table-layout: fixed; }
.ledger td { padding-block: 0.375rem; border-top: 1px solid var(--line); vertical-align: baseline; }
.wide .ledger th:nth-child(3) { width: 45%; }
td .more > summary, .names .more > summary { margin: 0; }
.scores { overflow-x: auto; }
.scores + * { margin-top: 0.75rem; }
.scores tbody > tr > * { min-width: 5.5rem; padding-block: 0.375rem; border-top: 1px solid var(--line); vertical-align: baseline; }
.scores svg { display: block; width: 100%; height: 0.625rem; margin-top: 0.25rem; background: var(--inset); overflow: visible; }

#filter { display: flex; flex-wrap: wrap; gap: 0.5rem 0.75rem; align-items: center; margin-bottom: 0.75rem; }
input, select { height: 2.25rem; padding: 0 0.75rem; border: 1px solid var(--line); border-radius: 6px; background: var(--card); color: inherit; font: inherit; }
input { flex: 1 1 18rem; min-width: 0; }
::placeholder { color: var(--quiet); }
/* Or the page would jump as the filter shortens it. */
#pipelines:has(#filter) { min-height: 90vh; }
.list { padding: 0; overflow: hidden; }
.list > .empty { padding: 1rem; }
.pipeline { margin-top: -1px; border-top: 1px solid var(--line); }
.pipeline > summary {
  display: grid; grid-template-columns: 0.5rem 1fr 6rem 8.5rem 5rem auto; gap: 0.25rem 0.75rem; align-items: center;
  padding: 0.55rem 1.125rem; outline-offset: -2px;
}
.pipeline > summary::-webkit-details-marker { display: none; }
.pipeline > summary::before { content: ""; width: 0.4rem; height: 0.4rem; border: solid var(--quiet); border-width: 0 1.5px 1.5px 0; rotate: -45deg; }
.pipeline[open] > summary::before { rotate: 45deg; }
.pipeline > summary:hover { background: var(--inset); }
.pipeline time { color: var(--quiet); font-size: 0.8125rem; }
.title { font-weight: 500; }
.title .meta { margin-right: 0.25rem; }
.title .meta, a[href^="#pipeline-"] { overflow-wrap: normal; }
.pips { display: flex; gap: 2px; }
.pips i { width: 7px; height: 12px; border-radius: 2px; background: var(--tone); }
.pips .bad { border: 2px solid var(--tone); background: none; }
.body { padding: 0.125rem 1.125rem 0.75rem 2.375rem; }
.names { margin-top: 0.125rem; }
.names code, .notice code, .tiles .meta span { display: inline-block; }
.names code { padding-block: 0; }
.facts { margin-left: 0.5rem; }
.result { color: var(--tone); font-weight: 500; }
.timeline { margin-top: 0.875rem; list-style: none; }
.timeline li { display: grid; grid-template-columns: 8.75rem 1fr; }
.timeline li > div { position: relative; padding: 0 0 0.75rem 1.125rem; border-left: 2px solid var(--line); }
.timeline li:last-child > div { padding-bottom: 0.25rem; border-color: transparent; }
.timeline li > div::before {
  content: ""; position: absolute; top: 0.35rem; left: -6px; width: 10px; height: 10px; border-radius: 50%;
  background: var(--tone); box-shadow: 0 0 0 3px var(--card);
}

@media (max-width: 48rem) {
  body { padding: 1rem 0.75rem 2rem; }
  .tiles { grid-template-columns: 1fr 1fr; }
  .tiles .card { padding-inline: 0.625rem; }
  .tiles .value { font-size: clamp(1rem, 5vw, 1.25rem); }
  /* A finger needs 24 pixels. */
  a, .more > summary { min-width: 1.5rem; min-height: 1.5rem; line-height: 1.5rem; }
  a { display: inline-block; max-width: 100%; }
  .grid, .need, .timeline li { grid-template-columns: 1fr; }
  .options { padding: 0.5rem 0 0; border-left: 0; border-top: 1px solid var(--line); }
  .wide .ledger thead { display: none; }
  .wide .ledger tr { display: grid; grid-template-columns: auto 1fr auto; padding: 0.375rem 0; border-top: 1px solid var(--line); }
  .wide .ledger td { padding-block: 0; border: 0; }
  .wide .ledger td:nth-child(3) { grid-area: 2 / 1 / 3 / -1; }
  .shares .figure { padding-left: 0.375rem; }
  th, td { padding-right: 0.375rem; }
  input, select { font-size: 1rem; }
  .pipeline > summary { grid-template-columns: 0.5rem 1fr auto; }
  .title { grid-column: 2 / -1; }
  .pips, .pipeline > summary time { display: none; }
  .pips + span { grid-column: 2; }
  .body { padding-left: 1.125rem; }
  .timeline li > time { padding-left: 1.125rem; border-left: 2px solid var(--line); }
  .facts { display: block; margin: 0; }
}
`;
