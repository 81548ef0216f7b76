// Whether a step tests, checks something else, or only prepares its job.
import type { followCommands } from './follow.ts';
import type { CiStep } from './plan.ts';
import { type CommandPurpose, isLinter, purposeOf } from './purpose.ts';
import { commandsOf, IN_BACKGROUND, statementsOf, type Words } from './shell.ts';

const PREPARES: CommandPurpose[] = ['installs', 'helps', 'leaves-change'];

/** `followed` has the commands that `run` leads to. */
export function kindOf(
  run: string,
  followed: Awaited<ReturnType<typeof followCommands>>,
  env: CiStep['env'],
): CiStep['kind'] {
  // tox and nox also take what to run from a variable.
  const session = env.TOXENV ?? env.NOXSESSION;
  const purposeHere = (words: Words): CommandPurpose =>
    purposeOf(session && /^(tox|nox)$/.test(words[0] ?? '') ? [...words, '-e', session] : words);
  const direct = commandsOf(run).map(purposeHere);
  if (direct.every((purpose) => PREPARES.includes(purpose))) return 'setup';
  const { statements } = statementsOf(run);
  const inForeground = statements.filter((statement) => !IN_BACKGROUND.test(statement));
  const onlyHelps = (statement: string): boolean =>
    commandsOf(statement).every((words) => PREPARES.includes(purposeOf(words)));
  if (inForeground.every(onlyHelps)) return 'setup';
  const leaves = followed.filter(({ isLeaf }) => isLeaf).map(({ words }) => words);
  const ofLeaves = leaves.map(purposeHere);
  // A task such as `make init` only installs. One that is named like the tests may try the installation.
  const onlyInstalls = ofLeaves.includes('installs') && ofLeaves.every((purpose) => PREPARES.includes(purpose));
  if (onlyInstalls && !direct.includes('tests') && !/check|verify|lint/.test(run)) return 'setup';
  // A script such as `test:types` is named like the tests, and runs a linter.
  const isNamedTest = direct.includes('tests') && !leaves.some(isLinter);
  if (isNamedTest || ofLeaves.includes('tests')) return 'test';
  const passesValuesOn = /GITHUB_(ENV|OUTPUT|PATH)/.test(run) && !/\bexit [1-9]/.test(run);
  return passesValuesOn && !leaves.some(isLinter) ? 'setup' : 'check';
}
