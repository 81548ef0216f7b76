import type { Command } from 'commander';
import { undeliverable } from '../../desk/model/messages.ts';
import { encodeState } from '../../machine/codec.ts';
import { pendingChecks } from '../../machine/observation.ts';
import { type CloneFacts, isFromTerminal, standingOf } from '../../machine/standing.ts';
import type { State } from '../../machine/state.ts';
import { type View, view } from '../../machine/view.ts';
import { recovery } from '../../report/attention.ts';
import { roundToTotal, totalOf } from '../../report/figures.ts';
import { sinceOf, stallReason } from '../../report/pipelines.ts';
import { type Catalog, readCatalog } from '../../store/catalog.ts';
import { objectionOf } from '../local/agent-messages.ts';
import { jsonOption } from '../local/context.ts';
import { cloneFacts, refreshCatalog, stateRefresher } from '../local/fresh-state.ts';
import { parseNumber, readPipeline } from '../local/numbers.ts';
import { openSource, remoteOption, type Source, type SourceOptions } from '../local/open.ts';
import { coloured, renderSummary } from '../terminal/messages.ts';
import { dollars, type Line, localTime, Terminal, table } from '../terminal/terminal.ts';

interface Current {
  state: State;
  shown: View;
  /** The text for the STATE column. */
  word: string;
}

function currentOf(state: State, commit: string, clone: CloneFacts | undefined): Current {
  const shown = view(state, commit, { now: new Date(), clone });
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
  const isMerged = shown.standing === 'merged';
  const label = standingOf(state).label.slice('pipeline:'.length);
  const word = isMerged || shown.standing === 'question' ? shown.standing : (shown.problems[0]?.kind ?? label);
  // The state does not know when a person changed something in git.
  if ((isMerged && !state.branch.merged) || shown.standing === 'blocked') return { state, shown, word };
  const once = pendingChecks(shown.checks).length > 0 ? ' once CI passes' : '';
  const ready = shown.standing === 'ready' ? `. It is ready to merge${once}` : '';
  return { state, shown: { ...shown, headline: `${shown.headline}${ready} (since ${since})` }, word };
}

function jsonOf({ state, shown: { standing, problems } }: Current): object {
  return { ...encodeState(state), standing, problems };
}

/** Rounds the costs so that the printed amounts add up to the printed total. */
function withRoundedCosts(shown: View): View {
  const runs = shown.history.map((entry) => ({ entry, usd: entry.cost_usd }));
  const { parts, total } = roundToTotal(runs, totalOf(shown.history).usd);
  const unjudged = shown.cost.usd - totalOf(shown.history).usd;
  const history = parts.map(({ entry, usd }) => ({ ...entry, cost_usd: usd }));
  return { ...shown, history, cost: { ...shown.cost, usd: total + unjudged } };
}

async function showOne(source: Source, terminal: Terminal, number: number): Promise<void> {
  const { state: stored, commit, desk } = await readPipeline(source, number);
  const state = await stateRefresher(source)(stored);
  const current = currentOf(state, commit, (await cloneFacts(source, [state]))?.get(state.id));
  const { shown } = current;
  const isLocal = isFromTerminal(state);
  const summary = { ...withRoundedCosts(shown), undeliverable: undeliverable(desk, state.id, new Date()) };
  const notes: Line[] = shown.warnings.map((warning) => [['yellow', '! '], warning]);
  if (!isLocal && source.repositoryUrl) notes.push([['dim', `${source.repositoryUrl}/issues/${number}`]]);
  if (!isLocal && source.checkout) {
    notes.push([
      `This copy is as old as your last fetch of it. For the current state, run \`baton status ${number} --remote\`.`,
    ]);
  }
  terminal.answer(jsonOf(current), [
    ...renderSummary(summary, isLocal ? { number } : null, await objectionOf(source, commit, shown)),
    ...(notes.length > 0 ? [[], ...notes] : []),
  ]);
}

function numberOf(state: State): string {
  return `${isFromTerminal(state) ? '' : '#'}${state.subject.number}`;
}

function listing(source: Source, pipelines: Catalog['pipelines'], entries: readonly Current[]): Line[] {
  const rows = entries.map(({ state, shown, word }) => ({
    ...shown.cost,
    cells: (cost: string): Line => [
      numberOf(state),
      coloured(shown, word),
      cost,
      localTime(sinceOf(state)),
      state.subject.title,
    ],
  }));
  const replaced = pipelines.flatMap(({ earlier }) => earlier.flatMap(({ history }) => history));
  if (replaced.length > 0) {
    rows.push({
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
    ...(ready.length > 0 ? [[], [`Ready to merge: ${ready.join(', ')}`]] : []),
  ];
}

async function showAll(source: Source, terminal: Terminal): Promise<void> {
  const { pipelines, unreadable } = await refreshCatalog(source, await readCatalog(source.repo));
  const clone = await cloneFacts(
    source,
    pipelines.map(({ state }) => state),
  );
  const entries = pipelines.map(({ state, commit }) => currentOf(state, commit, clone?.get(state.id)));
  const none = unreadable.length > 0 ? 'no pipeline that can be read' : 'no pipelines';
  const begin = source.checkout ? ' Begin one with `baton run "TASK"`.' : '';
  const lines = pipelines.length > 0 ? listing(source, pipelines, entries) : [[`${source.name} has ${none}.${begin}`]];
  if (source.checkout) lines.push([['dim', 'For the pipelines on GitHub, run `baton status --remote`.']]);
  terminal.answer(entries.map(jsonOf), lines);
  for (const { failure } of unreadable) terminal.warn(failure.reason);
}

export function registerStatus(program: Command): void {
  program
    .command('status')
    .description('list the pipelines, or say where one stands')
    .argument('[number]', 'one pipeline', parseNumber)
    .addOption(remoteOption())
    .addOption(jsonOption())
    .action(async (number: number | undefined, options: SourceOptions & { json?: boolean }) => {
      await using source = await openSource(options);
      const terminal = new Terminal(options);
      await (number ? showOne(source, terminal, number) : showAll(source, terminal));
    });
}
