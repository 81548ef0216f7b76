import type { Command } from 'commander';
import { listFiles, readFile } from '../../git/objects.ts';
import { HistoryEntry } from '../../machine/records.ts';
import type { State } from '../../machine/state.ts';
import { activityOf } from '../../report/activity.ts';
import { roundToTotal, totalOf } from '../../report/figures.ts';
import { readTrail } from '../../store/state-store.ts';
import { codeSpan, oneLine } from '../../util/text.ts';
import { jsonOption } from '../local/context.ts';
import { latestNumber, parseNumber, readPipeline } from '../local/numbers.ts';
import { openSource, remoteOption, type Source, type SourceOptions } from '../local/open.ts';
import { UsageError } from '../terminal/input.ts';
import { historyRow, quotedLines } from '../terminal/messages.ts';
import { compactDuration, dollars, type Line, localTime, Terminal, table } from '../terminal/terminal.ts';

interface LogOptions extends SourceOptions {
  json?: boolean;
  show?: string;
}

function details(entry: HistoryEntry): Line[] {
  const lists = activityOf(entry).map(({ label, items, note }) =>
    items.length > 0
      ? [`${label.toLowerCase()}${note ? ` (${note})` : ''}`, items.join(', ')]
      : [label.toLowerCase(), note],
  );
  const facts = [['turns', entry.num_turns], ['commit', entry.commit?.slice(0, 7)], ...lists, ['run', entry.run_url]];
  const lines = facts.flatMap(([name, value]): Line[] =>
    value ? [[['dim', `    ${name}: `], oneLine(String(value))]] : [],
  );
  return [...lines, ...quotedLines(entry.failure?.reason ?? '')];
}

function agentRuns({ history, coordination, work }: State): Line[] {
  if (history.length === 0) return [];
  const total = totalOf(history);
  const shown = roundToTotal(
    history.map((entry) => ({ entry, usd: entry.cost_usd })),
    total.usd,
  );
  const rows = table([
    ...shown.parts.map(({ entry, usd }): Line => {
      const row = historyRow({ ...entry, cost_usd: usd }, { history, selection: work.selection });
      // A running step's entry says "interrupted" until its outcome is published.
      return [
        ['dim', localTime(entry.at)],
        ...(entry.task === coordination.lease?.task ? row.with(-1, 'not judged yet') : row),
      ];
    }),
    [
      ['bold', 'Total'],
      '',
      '',
      compactDuration(history.reduce((sum, { seconds }) => sum + Math.round(seconds), 0)),
      dollars({ ...total, usd: shown.total }),
    ],
  ]);
  const detailsOf = (entry: HistoryEntry | undefined): Line[] =>
    entry ? details(entry.task === coordination.lease?.task ? { ...entry, failure: null } : entry) : [];
  return [[], [['bold', 'Agent runs']], ...rows.flatMap((row, index) => [row, ...detailsOf(history[index])])];
}

async function showDocument({ repo }: Source, commit: string, name: string, terminal: Terminal): Promise<void> {
  const names = [...(await listFiles(repo, commit, [])).keys()];
  if (!names.includes(name)) throw new UsageError(`There is no ${codeSpan(name)}. There are: ${names.join(', ')}.`);
  const text = String(await readFile(repo, commit, name));
  terminal.answer({ name, text }, [[text.replace(/\n$/, '')]]);
}

async function log(given: number | undefined, options: LogOptions): Promise<void> {
  await using source = await openSource(options);
  const number = given ?? (source.checkout && (await latestNumber(source.checkout)));
  if (!number) throw new UsageError('Say which of its pipelines: `baton log N --remote`.');
  const terminal = new Terminal(options);
  const { state, commit } = await readPipeline(source, number);
  if (options.show) return await showDocument(source, commit, options.show, terminal);
  const { id: pipeline_id, history, commands } = state;
  const { title } = state.subject;
  const transitions = await readTrail(source.repo, commit);
  terminal.answer(
    { number, pipeline_id, title, transitions, commands, history: history.map((entry) => HistoryEntry.encode(entry)) },
    [
      [
        ['bold', oneLine(title)],
        ['dim', ` ${pipeline_id}`],
      ],
      ...table(transitions.map(({ at, subject }) => [['dim', localTime(at)], subject])),
      ...agentRuns(state),
    ],
  );
}

export function registerLog(program: Command): void {
  program
    .command('log')
    .description("show a pipeline's audit trail and each agent run")
    .argument('[number]', 'the pipeline (default: the newest local one)', parseNumber)
    .option('--show <document>', 'print a stored document instead, such as audit_report.md')
    .addOption(remoteOption())
    .addOption(jsonOption())
    .action(log);
}
