import type { Command } from 'commander';
import { undeliverable } from '../../desk/model/messages.ts';
import { encodeState } from '../../machine/codec.ts';
import { labelOf } from '../../machine/labels.ts';
import type { State } from '../../machine/state.ts';
import { type View, view } from '../../machine/view.ts';
import { recovery } from '../../report/advice.ts';
import { roundToTotal, totalOf } from '../../report/figures.ts';
import {
  type CloneFacts,
  isFromTerminal,
  type Standing,
  sinceOf,
  stallReason,
  standingOf,
} from '../../report/standing.ts';
import { type Catalog, readCatalog } from '../../store/catalog.ts';
import { objectionOf } from '../local/agent-messages.ts';
import { cloneFacts } from '../local/clone-facts.ts';
import { jsonOption } from '../local/context.ts';
import { parseNumber, readPipeline } from '../local/numbers.ts';
import { openSource, remoteOption, type Source, type SourceOptions } from '../local/open.ts';
import { dollars, localTime, table } from '../terminal/format.ts';
import { coloured, renderSummary } from '../terminal/summary.ts';
import { type Line, Terminal } from '../terminal/terminal.ts';

interface Current {
  shown: View;
  standing: Standing;
  /** The text for the STATE column. */
  word: string;
}

/** Adds what the state cannot know: that its run has died, or that a person has merged its local branch. */
function currentOf(state: State, commit: string, clone: CloneFacts | undefined): Current {
  const stored = view(state, commit);
  const standing = standingOf(state, stored, new Date(), clone);
  const since = localTime(sinceOf(state));
  const isMergedLocally = standing === 'merged' && !state.branch.merged;
  const ready = standing === 'ready' ? '. It is ready to merge' : '';
  const shown = {
    ...stored,
    headline: isMergedLocally ? 'Merged' : `${stored.headline}${ready} (since ${since})`,
    pull: { ...stored.pull, ready: standing === 'ready' },
  };
  if (standing === 'merged') return { shown, standing, word: 'merged' };
  if (standing !== 'stalled') return { shown, standing, word: labelOf(state).slice('pipeline:'.length) };
  const word = clone?.isOrphaned ? 'Interrupted' : 'Stalled';
  const headline = `${word}. ${stallReason(state)} Its last status, from ${since}: ${stored.headline}`;
  const options = [recovery(state), ...shown.options];
  return {
    shown: { ...shown, status: 'HUMAN_INTERVENTION_REQUIRED', headline, options },
    standing,
    word: word.toLowerCase(),
  };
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
  const { state, commit, desk } = await readPipeline(source, number);
  const { shown } = currentOf(state, commit, (await cloneFacts(source, [state]))?.get(state.id));
  const isLocal = isFromTerminal(state);
  const summary = { ...withRoundedCosts(shown), undeliverable: undeliverable(desk, state.id, new Date()) };
  const notes: Line[] = shown.warnings.map((warning) => [['yellow', '! '], warning]);
  if (!isLocal && source.repositoryUrl) notes.push([['dim', `${source.repositoryUrl}/issues/${number}`]]);
  if (!isLocal && source.checkout) {
    notes.push([
      `This copy is as old as your last fetch of it. For the current state, run \`baton status ${number} --remote\`.`,
    ]);
  }
  terminal.answer(encodeState(state), [
    ...renderSummary(summary, isLocal ? { number } : null, await objectionOf(source, commit, shown)),
    ...(notes.length > 0 ? [[], ...notes] : []),
  ]);
}

async function listing(source: Source, pipelines: Catalog['pipelines']): Promise<Line[]> {
  const clone = await cloneFacts(
    source,
    pipelines.map(({ state }) => state),
  );
  const entries = pipelines.map(({ state, commit }) => ({
    state,
    number: `${isFromTerminal(state) ? '' : '#'}${state.subject.number}`,
    ...currentOf(state, commit, clone?.get(state.id)),
  }));
  const rows = entries.map(({ state, number, shown, word }) => ({
    ...shown.cost,
    cells: (cost: string): Line => [
      number,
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
  const ready = entries.filter(({ standing }) => standing === 'ready').map(({ number }) => number);
  const heading: Line = ['N', 'STATE', 'COST', 'SINCE', 'TITLE'].map((name) => ['dim', name]);
  const sum: Line = ['', ['bold', 'Total'], dollars({ ...all, usd: total })];
  return [
    [['bold', source.name]],
    ...table([heading, ...parts.map((row) => row.cells(dollars(row))), sum], ''),
    ...(ready.length > 0 ? [[], [`Ready to merge: ${ready.join(', ')}`]] : []),
  ];
}

async function showAll(source: Source, terminal: Terminal): Promise<void> {
  const { pipelines, unreadable } = await readCatalog(source.repo);
  const none = unreadable.length > 0 ? 'no pipeline that can be read' : 'no pipelines';
  const begin = source.checkout ? ' Begin one with `baton run "TASK"`.' : '';
  const lines = pipelines.length > 0 ? await listing(source, pipelines) : [[`${source.name} has ${none}.${begin}`]];
  if (source.checkout) lines.push([['dim', 'For the pipelines on GitHub, run `baton status --remote`.']]);
  terminal.answer(
    pipelines.map(({ state }) => encodeState(state)),
    lines,
  );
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
