import { COMMENT_COMMANDS, type CommandName } from '../../src/machine/command.ts';
import type { Timing } from '../../src/machine/commands/definition.ts';
import { COMMANDS } from '../../src/machine/commands/index.ts';
import { COMMAND_OF_LABEL } from '../../src/machine/labels.ts';
import { SITUATIONS } from '../../src/machine/situation.ts';
import { table } from './table.ts';

const WORDS: Record<Timing, string> = {
  now: '**yes**',
  'after-step': 'after the stage',
  'when-idle': 'at the next stop',
  'if-lease-expired': 'if stalled',
  ignore: 'ignored',
  refuse: 'refused',
};

/** For the commands that are neither a comment nor a label. */
const EVENTS: Partial<Record<CommandName, string>> = {
  close: 'closing',
  'fix-ci': 'failed CI',
  update: 'a push to the base',
  merge: 'merging',
  relabel: 'another state label',
  wake: '`repository_dispatch`',
};

function commentOf(name: string): string {
  if (name === 'start' || name === 'quick') return `\`/start-pipeline${name === 'quick' ? ' --quick' : ''}\``;
  return COMMENT_COMMANDS.some((command) => command === name) ? `\`/${name}\`` : '';
}

function labelOf(name: string): string {
  const label = Object.keys(COMMAND_OF_LABEL).find((key) => COMMAND_OF_LABEL[key] === name);
  return label ? `\`${label}\`` : '';
}

/** What each comment and label does. */
export function effectsTable(): string {
  const rows = Object.entries(COMMANDS).map(([name, { summary }]) => [commentOf(name), labelOf(name), summary]);
  return table(
    ['Comment', 'Or add the label', 'Effect'],
    rows.filter(([comment, label]) => comment || label),
  );
}

/** Every command in every situation, apart from `part`, which only Baton gives. */
export function commandsTable(): string {
  const commands = Object.entries(COMMANDS).filter(([name]) => name !== 'part');
  const rows = commands.map(([name, { when }]) => [
    commentOf(name) || labelOf(name) || (EVENTS[name as CommandName] ?? name),
    ...SITUATIONS.map((situation) => WORDS[when[situation] ?? 'refuse']),
  ]);
  return table(['Command', ...SITUATIONS.map((situation) => (situation === 'none' ? 'no pipeline' : situation))], rows);
}
