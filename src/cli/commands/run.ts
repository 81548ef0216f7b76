import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Command } from 'commander';
import { readHandover } from '../../formats/handover.ts';
import { NO_CONVERSATION } from '../../machine/conversation.ts';
import { unescapeLine } from '../../markdown/escape.ts';
import { withAddresses } from '../../markdown/images.ts';
import { withoutInvisible } from '../../util/invisible.ts';
import {
  CliContext,
  type CliOptions,
  configOption,
  jsonOption,
  sandboxOption,
  type TerminalCommand,
  warnOfUncommitted,
} from '../local/context.ts';
import { driveNew } from '../local/drive.ts';
import { refuseLinksOut } from '../local/links.ts';
import { requireGate, stageAgentNames } from '../local/machine.ts';
import { openLocal } from '../local/open.ts';
import { baseBranch } from '../local/project.ts';
import { subjectOf } from '../local/subject.ts';
import { readTaskImages, type TaskText } from '../local/task-images.ts';
import { readInput, UsageError } from '../terminal/input.ts';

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

async function readTask(words: string[], { file, handover }: RunOptions): Promise<TaskText> {
  const given = words.join(' ');
  if (file && given) throw new UsageError('Give the task either as words or with `--file`.');
  if (file) return readText(file);
  if (given === '-' || (!given && !handover && !process.stdin.isTTY)) return readText('-');
  if (isFile(given)) return readText(given);
  if (/^[\w./-]+\.(md|txt)$/i.test(given)) throw new UsageError(`There is no file \`${given}\`.`);
  return { text: given, file: null };
}

/** The task, and the handover if there is one. */
async function readTexts(words: string[], options: RunOptions): Promise<TaskText[]> {
  const { text, file } = await readTask(words, options);
  const task = { text: withoutInvisible(text).trim(), file };
  if (options.handover) return [task, await readText(options.handover)];
  if (task.text) return [task];
  throw new UsageError('Say what to do: `baton run "TASK"`, `baton run --file FILE`, or pipe the task in.');
}

function commandInputOf([task = '', handover]: string[], { quick, base, part }: RunOptions): TerminalCommand {
  if (handover === undefined) return { name: quick ? 'quick' : 'start', subject: subjectOf(task), base, part };
  const goal = unescapeLine(readHandover(handover).goal);
  return { name: 'quick', subject: { ...subjectOf(task || goal), handover }, base, part };
}

async function run(words: string[], options: RunOptions): Promise<void> {
  const texts = await readTexts(words, options);
  await using source = await openLocal();
  for (const { file } of texts) if (file) refuseLinksOut(source.checkout.root, file);
  const { images, paths, omitted } = await readTaskImages(texts, source.checkout.root);
  const input = commandInputOf(
    texts.map(({ text }) => withAddresses(text, paths)),
    options,
  );
  const cli = new CliContext(source, await baseBranch(source.checkout, options.base), options);
  // Later commands read the config of the pipeline's base, so this one does too.
  const base = options.base ?? (await cli.project.config()).base ?? cli.project.branch;
  if (base !== cli.project.branch) {
    cli.project = cli.projectOn(await baseBranch(source.checkout, base));
    input.base = base;
  }
  const config = await cli.project.config();
  const { implement, review } = config.stages;
  requireGate(config);
  await cli.prepare(input.name === 'quick' ? [...implement.agents, ...review.agents] : stageAgentNames(config));
  await warnOfUncommitted(cli);
  if (paths.size > 0) cli.terminal.info(`Agents get these images: ${[...paths.keys()].join(', ')}`);
  cli.attached = { ...NO_CONVERSATION, images, omitted };
  process.exitCode = await driveNew(cli, { ...input, config: options.config && resolve(options.config) });
}

export function registerRun(program: Command): void {
  program
    .command('run')
    .summary('take a task to a tested, reviewed branch, with no GitHub')
    .description('Take a task to a tested, reviewed branch. Your working tree and index are left alone.')
    .argument('[task...]', 'what to do, or a file that says it, or - for stdin')
    .option('-f, --file <file>', 'read the task from a file')
    .option('--handover <file>', 'start at implement, from a finished handover')
    .option('--quick', 'start at implement, with the task as the spec')
    .option('-y, --yes', 'approve the spec without asking')
    .option('--base <branch>', 'start from this branch (default: `base` in the config, else the current one)')
    .option('--part', 'tell the agents to do only a part of the task')
    .addOption(configOption())
    .addOption(sandboxOption())
    .addOption(jsonOption())
    .action(run);
}
