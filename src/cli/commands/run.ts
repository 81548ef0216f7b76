import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Command } from 'commander';
import { readHandover } from '../../formats/handover.ts';
import { NO_CONVERSATION } from '../../machine/conversation.ts';
import { DOCUMENT } from '../../machine/documents.ts';
import { unescapeLine } from '../../markdown/escape.ts';
import { withAddresses } from '../../markdown/visible.ts';
import { withoutInvisible } from '../../util/invisible.ts';
import { storedText } from '../local/agent-messages.ts';
import {
  CliContext,
  type CliOptions,
  type TerminalCommand,
  warnOfUncommitted,
  withRunOptions,
} from '../local/context.ts';
import { drive, driveNew } from '../local/drive.ts';
import { refuseLinksOut } from '../local/links.ts';
import { requireGate, stageAgentNames } from '../local/machine.ts';
import { NUMBER, parseNumber } from '../local/numbers.ts';
import { openLocal } from '../local/open.ts';
import { baseBranch } from '../local/project.ts';
import { subjectOf } from '../local/subject.ts';
import { readTaskImages, type TaskText } from '../local/task-images.ts';
import { readInput, UsageError } from '../terminal/input.ts';
import { readLocal, steer } from './steer.ts';

interface RunOptions extends CliOptions {
  file?: string;
  handover?: string;
  quick?: boolean;
  base?: string;
  part?: boolean;
}

function isFile(path: string): boolean {
  try {
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

async function readText(path: string): Promise<TaskText> {
  return { text: await readInput(path), file: path === '-' ? null : path };
}

async function readWords(words: string[], { file, handover }: RunOptions): Promise<TaskText> {
  const given = words.join(' ');
  if (file && given) throw new UsageError('Give the task either as words or with `--file`.');
  if (file) return readText(file);
  if (given === '-' || (!given && !handover && !process.stdin.isTTY)) return readText('-');
  if (isFile(given)) return readText(given);
  if (/^[\w./-]+\.(md|txt)$/i.test(given)) throw new UsageError(`There is no file \`${given}\`.`);
  return { text: given, file: null };
}

/** Throws `usage` if there is neither a task nor a handover. */
async function readTask(words: string[], options: RunOptions, usage: string): Promise<TaskText> {
  const { text, file } = await readWords(words, options);
  const task = { text: withoutInvisible(text).trim(), file };
  if (task.text || options.handover) return task;
  throw new UsageError(usage);
}

function commandInputOf([task = '', handover]: string[], { quick, base, part }: RunOptions): TerminalCommand {
  if (handover === undefined) return { name: quick ? 'quick' : 'start', subject: subjectOf(task), base, part };
  const goal = unescapeLine(readHandover(handover).goal);
  return { name: 'quick', subject: { ...subjectOf(task || goal), handover }, base, part };
}

/** Checks that the gate and the agents are ready for what the command begins, and returns it with its `--config`. */
async function prepared(cli: CliContext, input: TerminalCommand): Promise<TerminalCommand> {
  const config = await cli.project.config();
  requireGate(config);
  const { triage, implement, review } = config.stages;
  const agents = input.name === 'quick' ? [...implement.agents, ...review.agents] : stageAgentNames(config);
  await cli.prepare(input.name === 'triage' ? triage.agents : agents);
  return { ...input, config: cli.options.config && resolve(cli.options.config) };
}

/** Begins a new pipeline with the command that `inputOf` makes of the texts. */
async function begin(
  texts: TaskText[],
  options: RunOptions,
  inputOf: (texts: string[]) => TerminalCommand,
): Promise<void> {
  await using source = await openLocal();
  for (const { file } of texts) if (file) refuseLinksOut(source.checkout.root, file);
  const { images, paths, omitted } = await readTaskImages(texts, source.checkout.root);
  const input = inputOf(texts.map(({ text }) => withAddresses(text, paths)));
  const cli = new CliContext(source, await baseBranch(source.checkout, options.base), options);
  // Later commands read the config of the pipeline's base, so this one does too.
  const base = options.base ?? (await cli.project.config()).base ?? cli.project.branch;
  if (base !== cli.project.branch) {
    cli.project = cli.projectOn(await baseBranch(source.checkout, base));
    input.base = base;
  }
  const first = await prepared(cli, input);
  await warnOfUncommitted(cli);
  if (paths.size > 0) cli.terminal.info(`Agents get these images: ${[...paths.keys()].join(', ')}`);
  cli.attached = { ...NO_CONVERSATION, images, omitted };
  process.exitCode = await driveNew(cli, first);
}

/** Starts a pipeline from a triage, with its report as the task. */
async function runTriaged(number: number, options: RunOptions): Promise<void> {
  await using source = await openLocal();
  const { state, commit } = await readLocal(source, number, options);
  if (!state.work.triage) {
    throw new UsageError(`Pipeline ${number} has no triage to start from. Say what to do: \`baton run "TASK"\`.`);
  }
  const base = await baseBranch(source.checkout, options.base ?? state.branch.base);
  const cli = new CliContext(source, base, options);
  const input = commandInputOf([await storedText(source, commit, DOCUMENT.task)], { ...options, base });
  process.exitCode = await drive(cli, { number, state }, await prepared(cli, input));
}

async function run(words: string[], options: RunOptions): Promise<void> {
  const given = words.join(' ');
  if (NUMBER.test(given) && !options.file && !options.handover) return runTriaged(parseNumber(given), options);
  const usage = 'Say what to do: `baton run "TASK"`, `baton run --file FILE`, or pipe the task in.';
  const task = await readTask(words, options, usage);
  const texts = options.handover ? [task, await readText(options.handover)] : [task];
  await begin(texts, options, (read) => commandInputOf(read, options));
}

export function registerRun(program: Command): void {
  const command = program
    .command('run')
    .summary('take a task to a tested, reviewed branch, with no GitHub')
    .description('Take a task to a tested, reviewed branch. Your working tree and index are left alone.')
    .argument('[task...]', 'what to do, or a file that says it, or - for stdin, or the number of a triage')
    .option('-f, --file <file>', 'read the task from a file')
    .option('--handover <file>', 'start at implement, from a finished handover')
    .option('--quick', 'start at implement, with the task as the spec')
    .option('-y, --yes', 'approve the spec without asking')
    .option('--base <branch>', 'start from this branch (default: `base` in the config, else the current one)')
    .option('--part', 'tell the agents to do only a part of the task');
  withRunOptions(command).action(run);
}

async function triage(words: string[], options: RunOptions): Promise<void> {
  if (NUMBER.test(words[0] ?? '')) return steer({ name: 'triage', word: 'triage' }, words, options);
  const usage = 'Say what is wrong: `baton triage "REPORT"`, `baton triage --file FILE`, or pipe the report in.';
  const report = await readTask(words, options, usage);
  await begin([report], options, ([text = '']) => ({ name: 'triage', subject: subjectOf(text), base: options.base }));
}

export function registerTriage(program: Command): void {
  const command = program
    .command('triage')
    .summary('reproduce a report, and find the commit that caused it')
    .description('Look into a report. With the number of a triage first, look again, with your answer or notes.')
    .argument('[report...]', 'what is wrong, or a file that says it, or - for stdin')
    .option('-f, --file <file>', 'read the report from a file')
    .option('--base <branch>', 'look at this branch (default: `base` in the config, else the current one)');
  withRunOptions(command).action(triage);
}
