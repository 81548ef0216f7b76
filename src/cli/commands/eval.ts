import { type Command, InvalidArgumentError, Option } from 'commander';
import { type Checkout, describeClone } from '../../git/checkout.ts';
import { type PastCommit, pastCommits } from '../../git/past.ts';
import { fetchCommits } from '../../git/remote.ts';
import { caveatsOf, describeRate, type Evaluation, type Score } from '../../report/scores.ts';
import { BatonError } from '../../util/failure.ts';
import { codeSpan } from '../../util/text.ts';
import { openEvalConfigs, requireKeys } from '../eval/configs.ts';
import {
  agreesToSpend,
  describeOutlook,
  evaluate,
  outlook,
  type Plan,
  planOf,
  requireBudgetsFit,
  resultsOf,
} from '../eval/evaluate.ts';
import type { Session } from '../eval/session.ts';
import { EvalStore } from '../eval/store.ts';
import { findTasks } from '../eval/tasks.ts';
import { jsonOption } from '../local/context.ts';
import { openMachine } from '../local/machine.ts';
import { type LocalSource, openLocal } from '../local/open.ts';
import { UsageError } from '../terminal/input.ts';
import { interruption } from '../terminal/signals.ts';
import { compactDuration, dollars, type Line, type StyledText, Terminal, table } from '../terminal/terminal.ts';

interface EvalOptions {
  config?: string[];
  commit?: string[];
  base: string;
  tasks: number;
  search: number;
  maxUsd: number;
  quick?: boolean;
  dryRun?: boolean;
  yes?: boolean;
  json?: boolean;
}

const HEADINGS = ['Config', 'Resolved', 'Wrongly approved', 'Cost', 'Per task', 'Median time'];

function scoreRow({ config, resolved, wrongly_approved, cost_usd, estimated, median_seconds }: Score): Line {
  return [
    config,
    describeRate(resolved),
    describeRate(wrongly_approved),
    dollars({ usd: cost_usd, estimated }),
    resolved.of > 0 ? dollars({ usd: cost_usd / resolved.of, estimated }) : '–',
    median_seconds === null ? '–' : compactDuration(median_seconds),
  ];
}

function renderScores(results: Evaluation): Line[] {
  return [
    [],
    ...table([HEADINGS.map((heading): StyledText => ['bold', heading]), ...results.configs.map(scoreRow)], ''),
    [],
    ...caveatsOf(results).map((text): Line => [['dim', text]]),
  ];
}

function parseCount(word: string): number {
  if (!/^[1-9]\d{0,5}$/.test(word)) throw new InvalidArgumentError('It must be a whole number from 1 to 999999.');
  return Number(word);
}

function parseDollars(word: string): number {
  if (!/^\d{1,9}(\.\d+)?$/.test(word)) throw new InvalidArgumentError('It must be dollars, such as 25 or 7.50.');
  return Number(word);
}

async function openSession(source: LocalSource, { json }: EvalOptions): Promise<Session> {
  const { checkout } = source;
  if ((await describeClone(checkout.root)).isPartial) {
    const reason = 'This clone was made with `--filter`, so it lacks the files of past commits.';
    throw new BatonError('bad_config', reason, 'Run `baton eval` in a clone made without it.');
  }
  const terminal = new Terminal({ json });
  const store = new EvalStore(checkout.root, process.env);
  await store.create();
  // Hide the clone and the store from agents: they hold the later commits and the later tasks' pipelines.
  const concealed = [...(await checkout.directories()), store.root];
  return { source, store, terminal, machine: { ...openMachine(terminal), concealed }, signal: interruption(terminal) };
}

async function requireCommit(checkout: Checkout, name: string): Promise<string> {
  const commit = await checkout.commitOf(name);
  if (commit) return commit;
  throw new UsageError(`${codeSpan(name)} is no commit of this repository. Name one from \`git log\`.`);
}

async function namedCommits({ checkout, repo }: LocalSource, names: readonly string[]): Promise<PastCommit[]> {
  const commits = new Map<string, PastCommit>();
  for (const name of names) {
    const [commit] = await pastCommits(repo, await requireCommit(checkout, name), 1);
    if (!commit) throw new UsageError(`${codeSpan(name)} is a merge, or has no parent here. Name another commit.`);
    commits.set(commit.id, commit);
  }
  return [...commits.values()];
}

async function makePlan(session: Session, options: EvalOptions): Promise<Plan> {
  const { source, terminal } = session;
  const { commit: names, maxUsd } = options;
  const tip = await requireCommit(source.checkout, options.base);
  await fetchCommits(source.repo, [tip]);
  const evalConfigs = await openEvalConfigs(session, options.config ?? [], tip, options.quick ?? false);
  requireBudgetsFit(evalConfigs, maxUsd);
  if (!options.dryRun) await requireKeys(session, evalConfigs);
  const commits = await (names ? namedCommits(source, names) : pastCommits(source.repo, tip, options.search));
  terminal.note([
    ['bold', 'Looking for tasks'],
    ['dim', ' by running the tests of past commits, which costs nothing'],
  ]);
  const search = { wanted: names ? commits.length : options.tasks, namesAll: names !== undefined };
  return planOf(session, await findTasks(session, commits, evalConfigs[0], search), evalConfigs, maxUsd);
}

async function runEval(options: EvalOptions): Promise<void> {
  await using source = await openLocal();
  const session = await openSession(source, options);
  const { terminal, store, signal } = session;
  const plan = await makePlan(session, options);
  terminal.note([['bold', describeOutlook(plan.replays, plan.cap)]]);
  const { more } = outlook(plan.replays, plan.cap);
  if (options.dryRun || (more > 0 && !options.yes && !(await agreesToSpend(more, signal)))) {
    return terminal.answer(resultsOf(plan, 'planned'), [['Nothing was spent.']]);
  }
  terminal.info(`The pipelines and their logs are in ${store.directory}`);
  const results = await evaluate(session, plan).catch((error: unknown) => {
    terminal.warn('The evaluation is not finished. The same command goes on, and pays for nothing twice.');
    throw error;
  });
  const isCapped = results.outcome === 'capped';
  if (isCapped)
    terminal.warn('The cap has no room for the next pipeline. To go on, run this with a higher `--max-usd`.');
  terminal.answer(results, [...renderScores(results), [['dim', '`baton report` shows this as a page, task by task.']]]);
  process.exitCode = isCapped ? 1 : 0;
}

export function registerEval(program: Command): void {
  program
    .command('eval')
    .summary("measure configs on this repository's past commits")
    .description(
      'Give the messages of past commits to pipelines, and judge the results by the tests of those commits. Your repository is only read.',
    )
    .option('--config <files...>', 'the configs to compare; the gate of the first runs the hidden tests')
    .option('--tasks <number>', 'how many tasks to look for', parseCount, 10)
    .option('--search <number>', 'how many commits to look through', parseCount, 500)
    .option('--base <ref>', 'look back from this branch, tag or commit', 'HEAD')
    .addOption(new Option('--commit <refs...>', 'try these commits, and no others').conflicts(['tasks', 'search']))
    .option('--quick', 'start each pipeline at implement, with no spec')
    .option('--max-usd <dollars>', 'the cap on all pipelines together', parseDollars, 50)
    .option('--dry-run', 'find the tasks and state the most that they may cost, but run no agent')
    .option('-y, --yes', 'spend without asking')
    .addOption(jsonOption())
    .action(runEval);
}
