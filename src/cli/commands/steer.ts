// The `baton` subcommands that correspond to the comment commands.

import type { Command } from 'commander';
import type { CommentCommand } from '../../machine/command.ts';
import { parseRelay } from '../../machine/command-text.ts';
import { isFromTerminal } from '../../machine/standing.ts';
import type { State } from '../../machine/state.ts';
import { BatonError } from '../../util/failure.ts';
import { withoutInvisible } from '../../util/invisible.ts';
import { codeSpan, shellWord } from '../../util/text.ts';
import { CliContext, type CliOptions, jsonOption, withRunOptions } from '../local/context.ts';
import { drive, driveNew } from '../local/drive.ts';
import { stageAgentNames } from '../local/machine.ts';
import { latestNumber, NUMBER, parseNumber, readPipeline } from '../local/numbers.ts';
import { type LocalSource, openLocal } from '../local/open.ts';
import { baseBranch } from '../local/project.ts';
import { subjectOf } from '../local/subject.ts';
import { readInput, UsageError } from '../terminal/input.ts';

interface Counterpart {
  name: CommentCommand;
  word: string;
  alias?: string;
  summary: string;
  notes?: 'required' | 'optional';
  /** True if the command may add commits to the pipeline's branch. */
  commits?: boolean;
}

const COUNTERPARTS: readonly Counterpart[] = [
  {
    name: 'approve-spec',
    word: 'approve',
    alias: 'approve-spec',
    summary: 'approve the spec, and have it implemented',
    notes: 'optional',
    commits: true,
  },
  { name: 'revise', word: 'revise', summary: 'have the spec rewritten', notes: 'required', commits: true },
  { name: 'fix', word: 'fix', summary: 'merge the base in, and have another round', notes: 'optional', commits: true },
  { name: 'review', word: 'review', summary: 'gate and review the branch as it is', notes: 'optional' },
  {
    name: 'retry',
    word: 'retry',
    alias: 'resume',
    summary: "go on from where it stopped, or answer an agent's question",
    notes: 'optional',
    commits: true,
  },
  { name: 'cancel', word: 'cancel', summary: 'stop, also in another terminal' },
  { name: 'ask', word: 'ask', summary: "have the implementer's agent answer a question", notes: 'required' },
  { name: 'learn', word: 'learn', summary: 'have lessons for AGENTS.md proposed on a branch' },
];

/** A first word that is a number names the pipeline. Each other word is one line or one word of the notes. */
async function split(words: string[], separator: string): Promise<{ given: number | null; notes: string }> {
  const [first = ''] = words;
  const given = NUMBER.test(first) ? parseNumber(first) : null;
  const notes = words.slice(given ? 1 : 0).join(separator);
  return { given, notes: withoutInvisible(notes === '-' ? await readInput('-') : notes).trim() };
}

/** Reads a pipeline that a terminal may steer. `options` is null for a command that needs no config. */
export async function readLocal(
  source: LocalSource,
  number: number,
  options: CliOptions | null,
): Promise<{ state: State; commit: string }> {
  const stored = await readPipeline(source, number);
  if (!isFromTerminal(stored.state)) {
    const reason = `Pipeline ${number} is GitHub's, and was only fetched here.`;
    throw new BatonError('bad_state', reason, 'Steer it with comments there.');
  }
  if (options) requireConfig(stored.state, options);
  return stored;
}

/** The stored path is shown and never obeyed: a config that the user names needs no consent, and a clone may bring a state. */
function requireConfig({ startOptions, subject }: State, options: CliOptions): void {
  if (!startOptions.config || options.config) return;
  throw new BatonError(
    'bad_config',
    `Pipeline ${subject.number} began with another config than the repository's.`,
    `Add ${codeSpan(`--config ${shellWord(startOptions.config)}`)}, or name the config that it should go on with.`,
  );
}

async function requireMovable({ checkout }: LocalSource, { name: branch, base }: State['branch']): Promise<void> {
  const worktree = branch && (await checkout.worktreeOn(branch));
  if (!branch || !worktree) return;
  throw new BatonError(
    'push_refused',
    `${codeSpan(branch)} is checked out in ${codeSpan(worktree)}, and Baton never moves a branch under your files.`,
    `Commit what you want to keep, run \`git switch ${worktree === checkout.root ? shellWord(base) : '--detach'}\` there, and try again.`,
  );
}

export async function steer(
  counterpart: Omit<Counterpart, 'summary'>,
  words: string[],
  options: CliOptions,
): Promise<void> {
  const { name, word } = counterpart;
  const { given, notes } = await split(words, ' ');
  if (counterpart.notes === 'required' && !notes)
    throw new UsageError(`Add your words: \`baton ${word} "${name === 'ask' ? 'QUESTION' : 'NOTES'}"\`.`);
  await using source = await openLocal();
  const number = given ?? (await latestNumber(source.checkout));
  const { state } = await readLocal(source, number, name === 'cancel' ? null : options);
  const cli = new CliContext(source, state.branch.base, options);
  if (counterpart.commits) await requireMovable(source, state.branch);
  if (name !== 'cancel') await cli.prepare(stageAgentNames(await cli.project.config()));
  const asks = name === 'retry' && !notes && state.progress.status === 'AWAITING_APPROVAL';
  process.exitCode = await drive(cli, { number, state }, asks ? null : { name, notes });
}

async function relay(words: string[], options: CliOptions): Promise<void> {
  const { given, notes } = await split(words, '\n');
  const route = parseRelay(notes);
  if ('problem' in route) throw new UsageError(route.problem);
  await using source = await openLocal();
  const state = given ? (await readLocal(source, given, options)).state : null;
  const cli = new CliContext(source, state?.branch.base ?? (await baseBranch(source.checkout, undefined)), options);
  await cli.prepare(route.hops.map(({ agent }) => agent));
  const subject = state
    ? { title: state.subject.title, text: '', pull: null }
    : subjectOf(route.hops[0]?.instruction ?? '');
  const input = { name: 'relay', notes, subject } as const;
  process.exitCode = await (given ? drive(cli, { number: given, state }, input) : driveNew(cli, input));
}

export function registerSteering(program: Command): void {
  for (const counterpart of COUNTERPARTS) {
    const { word, alias, summary, notes, commits } = counterpart;
    const command = program
      .command(word)
      .description(summary)
      .aliases(alias ? [alias] : []);
    const number = 'the local pipeline (default: the newest)';
    const [argument, meaning] =
      word === 'ask' ? ['[question...]', 'what you want to know'] : ['[notes...]', 'what the agent should know'];
    if (notes) command.argument('[number]', number).argument(argument, `${meaning}, or - for stdin`);
    else command.argument('[number]', number, parseNumber);
    if (commits) command.option('-y, --yes', 'approve a spec without asking');
    if (word === 'cancel') command.addOption(jsonOption());
    else withRunOptions(command);
    command.action(() => steer(counterpart, command.args, command.opts()));
  }
  const command = program
    .command('relay')
    .description('pass a request from agent to agent, in the order given')
    .argument('[number]', 'the local pipeline to add it to (default: a new one)')
    .argument('[hops...]', 'one "AGENT: instruction" each, or - for stdin');
  withRunOptions(command).action((): Promise<void> => relay(command.args, command.opts()));
}
