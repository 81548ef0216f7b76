import type { Command } from 'commander';
import { encodeState } from '../../machine/codec.ts';
import { pendingChecks } from '../../machine/observation.ts';
import { type CloneFacts, isFromTerminal, type StandingName, standingOf } from '../../machine/standing.ts';
import type { State } from '../../machine/state.ts';
import type { View } from '../../machine/view.ts';
import { backlogOf, recovery, stepsFor } from '../../report/backlog.ts';
import { roundToTotal, totalOf } from '../../report/figures.ts';
import { pipelinesOf, placeInPlan, type ReportedPipeline, sinceOf, stallReason } from '../../report/pipelines.ts';
import { weekStart, worthOf } from '../../report/worth.ts';
import { type Catalog, readCatalog } from '../../store/catalog.ts';
import { jsonOption } from '../local/context.ts';
import { cloneFacts, refreshCatalog } from '../local/fresh-state.ts';
import { parseNumber, readPipeline } from '../local/numbers.ts';
import { openSource, remoteOption, type Source, type SourceOptions } from '../local/open.ts';
import { UsageError } from '../terminal/input.ts';
import { coloured, renderSummary } from '../terminal/messages.ts';
import { dollars, type Line, localTime, Terminal, table } from '../terminal/terminal.ts';
import { worthLines } from '../terminal/worth.ts';

/** The standings that say more than their labels do. */
const OWN_WORDS: readonly StandingName[] = ['merged', 'closed', 'question', 'awaiting-ci'];

interface Current {
  state: State;
  shown: View;
  /** The text for the STATE column. */
  word: string;
}

function currentOf({ state, view: shown }: ReportedPipeline, clone: CloneFacts | undefined): Current {
  const since = localTime(sinceOf(state));
  if (shown.standing === 'stalled') {
    const word = clone?.isOrphaned ? 'Interrupted' : 'Stalled';
    const headline = `${word}. ${stallReason(state)} Its last status, from ${since}: ${shown.headline}`;
    const options = [recovery(state), ...shown.options];
    return {
      state,
      shown: { ...shown, status: 'HUMAN_INTERVENTION_REQUIRED', headline, options },
      word: word.toLowerCase(),
    };
  }
  const label = standingOf(state).label.slice('pipeline:'.length);
  const word = OWN_WORDS.includes(shown.standing) ? shown.standing : (shown.problems[0]?.kind ?? label);
  // The state does not know when a person changed something in git.
  const isUndated = state.branch.merge?.at === null || (shown.standing === 'closed' && !state.branch.closedAt);
  if (isUndated || shown.standing === 'blocked') return { state, shown, word };
  const once = pendingChecks(shown.checks).length > 0 ? ' once CI passes' : '';
  const ready = shown.standing === 'ready' ? `. It is ready to merge${once}` : '';
  return { state, shown: { ...shown, headline: `${shown.headline}${ready} (since ${since})` }, word };
}

interface Reading {
  catalog: Catalog;
  /** Those that a restart replaced too. */
  pipelines: ReportedPipeline[];
  /** The lowest number first. */
  entries: Current[];
}

async function read(source: Source, stored: Catalog): Promise<Reading> {
  const catalog = await refreshCatalog(source, stored);
  const clone = await cloneFacts(source, catalog);
  const pipelines = pipelinesOf(catalog, null, new Date(), clone);
  const current = pipelines.filter(({ replacedAt }) => !replacedAt).reverse();
  return { catalog, pipelines, entries: current.map((each) => currentOf(each, clone?.get(each.state.id))) };
}

function jsonOf({ state, shown: { standing, problems, number } }: Current, { pipelines }: Reading): object {
  return { ...encodeState(state), standing, problems, worth: worthOf(pipelines, { only: number }) };
}

/** Rounds the costs so that the printed amounts add up to the printed total. */
function withRoundedCosts(shown: View): View {
  const runs = shown.history.map((entry) => ({ entry, usd: entry.cost_usd }));
  const { parts, total } = roundToTotal(runs, totalOf(shown.history).usd);
  const unjudged = shown.cost.usd - totalOf(shown.history).usd;
  const history = parts.map(({ entry, usd }) => ({ ...entry, cost_usd: usd }));
  return { ...shown, history, cost: { ...shown.cost, usd: total + unjudged } };
}

/** The number of the plan that a pipeline is a part of, or else its own. The figures of a plan's parts belong together. */
function planOf({ work, subject }: State): number {
  return work.part?.issue ?? subject.number;
}

async function showOne(source: Source, terminal: Terminal, number: number): Promise<void> {
  const catalog = await readCatalog(source.repo);
  const one = catalog.pipelines.find(({ state }) => state.subject.number === number);
  // This throws the reason why there is no such pipeline, or why it cannot be read.
  if (!one) return void (await readPipeline(source, number));
  const reading = await read(source, {
    ...catalog,
    pipelines: catalog.pipelines.filter(({ state }) => planOf(state) === planOf(one.state)),
  });
  const current = reading.entries.find(({ shown }) => shown.number === number);
  if (!current) throw new Error(`Pipeline ${number} was read, and is missing.`);
  const { state, shown } = current;
  const isLocal = isFromTerminal(state);
  const summary = { ...withRoundedCosts(shown), undeliverable: one.undeliverable };
  const notes: Line[] = shown.warnings.map((warning) => [['yellow', '! '], warning]);
  if (!isLocal && source.repositoryUrl) notes.push([['dim', `${source.repositoryUrl}/issues/${number}`]]);
  if (!isLocal && source.checkout) {
    notes.push([
      `This copy is as old as your last fetch of it. For the current state, run \`baton status ${number} --remote\`.`,
    ]);
  }
  terminal.answer(jsonOf(current, reading), [
    ...renderSummary(summary, isLocal ? { number } : null, one.objection ?? ''),
    ...(notes.length > 0 ? [[], ...notes] : []),
  ]);
}

function numberOf(state: State): string {
  return `${isFromTerminal(state) ? '' : '#'}${state.subject.number}`;
}

function whatToDo(pipelines: readonly ReportedPipeline[]): Line[] {
  const { needs } = backlogOf(pipelines);
  const rows = needs.map((each): Line => [numberOf(each.state), stepsFor(each)[0] ?? each.view.headline]);
  return needs.length > 0 ? [[], [['bold', 'Needs a person']], ...table(rows)] : [];
}

function listing(source: Source, { catalog: { pipelines }, pipelines: reported, entries }: Reading): Line[] {
  const rows = entries.map(({ state, shown, word }) => ({
    ...shown.cost,
    cells: (cost: string): Line => [
      numberOf(state),
      coloured(shown, word),
      cost,
      localTime(sinceOf(state)),
      [state.subject.title, placeInPlan(state)].filter(Boolean).join(' · '),
    ],
  }));
  const replaced = pipelines.flatMap(({ earlier }) => earlier.flatMap(({ history }) => history));
  if (replaced.length > 0) {
    rows.push({
      unmetered: 0,
      ...totalOf(replaced),
      cells: (cost) => ['', 'replaced', cost, '', 'Pipelines that were started over'],
    });
  }
  const all = totalOf([...pipelines.flatMap(({ state }) => state.history), ...replaced]);
  const { parts, total } = roundToTotal(rows, all.usd);
  const ready = entries.filter(({ shown }) => shown.standing === 'ready').map(({ state }) => numberOf(state));
  const heading: Line = ['N', 'STATE', 'COST', 'SINCE', 'TITLE'].map((name) => ['dim', name]);
  const sum: Line = ['', ['bold', 'Total'], dollars({ ...all, usd: total })];
  return [
    [['bold', source.name]],
    ...table([heading, ...parts.map((row) => row.cells(dollars(row))), sum], ''),
    ...whatToDo(reported),
    ...(ready.length > 0 ? [[], [`Ready to merge: ${ready.join(', ')}`]] : []),
  ];
}

async function showAll(source: Source, terminal: Terminal): Promise<void> {
  const reading = await read(source, await readCatalog(source.repo));
  const { pipelines, unreadable } = reading.catalog;
  const none = unreadable.length > 0 ? 'no pipeline that can be read' : 'no pipelines';
  const begin = source.checkout ? ' Begin one with `baton run "TASK"`.' : '';
  const lines = pipelines.length > 0 ? listing(source, reading) : [[`${source.name} has ${none}.${begin}`]];
  if (pipelines.some(({ state }) => state.branch.merged))
    lines.push([
      ['dim', `For what the work was worth, run \`baton status --worth${source.checkout ? '' : ' --remote'}\`.`],
    ]);
  if (source.checkout) lines.push([['dim', 'For the pipelines on GitHub, run `baton status --remote`.']]);
  terminal.answer(
    reading.entries.map((each) => jsonOf(each, reading)),
    lines,
  );
  for (const { failure } of unreadable) terminal.warn(failure.reason);
}

async function showWorth(source: Source, terminal: Terminal): Promise<void> {
  const { catalog, pipelines } = await read(source, await readCatalog(source.repo));
  const since = weekStart(new Date());
  const [all, week] = [worthOf(pipelines), worthOf(pipelines, { since })];
  terminal.answer({ ...all, last_week: { since, ...week } }, [
    ...worthLines(source.name, all),
    [],
    ...worthLines(`The last week, since ${since.slice(0, 10)}`, week),
  ]);
  for (const { failure } of catalog.unreadable) terminal.warn(failure.reason);
}

export function registerStatus(program: Command): void {
  program
    .command('status')
    .description('list the pipelines, or say where one stands')
    .argument('[number]', 'one pipeline', parseNumber)
    .option('--worth', 'show what all the pipelines were worth, in total and by agent')
    .addOption(remoteOption())
    .addOption(jsonOption())
    .action(async (number: number | undefined, options: SourceOptions & { json?: boolean; worth?: boolean }) => {
      if (number && options.worth) throw new UsageError('`--worth` is about all pipelines, so give it no number.');
      await using source = await openSource(options);
      const terminal = new Terminal(options);
      if (number) await showOne(source, terminal, number);
      else await (options.worth ? showWorth : showAll)(source, terminal);
    });
}
