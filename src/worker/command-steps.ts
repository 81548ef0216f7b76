// Describes commands of the config as steps of CI, so that the two can be compared.

import { followCommands } from '../ci/follow.ts';
import type { CiPlan, CiStep, SkippedCheck } from '../ci/plan.ts';
import { isLinter } from '../ci/purpose.ts';
import { commandsOf } from '../ci/shell.ts';
import { Folder } from '../ecosystems/shared/folder.ts';
import { listFiles, readFile } from '../git/objects.ts';
import type { Repository } from '../git/repository.ts';

/** `treeish` has the package scripts and Makefiles that the commands lead to. */
export async function stepsOfCommands(
  repo: Repository,
  treeish: string,
  commands: readonly string[],
): Promise<CiStep[]> {
  if (commands.length === 0) return [];
  const paths = [...(await listFiles(repo, treeish, [])).keys()];
  const place = { root: new Folder(paths, (path) => readFile(repo, treeish, path)), directory: '.' };
  const settings = { shell: 'bash -eo pipefail {0}', directory: '.', env: {}, id: null, optional: false };
  const steps: CiStep[] = [];
  for (const run of commands) {
    const followed = await followCommands(run, place);
    const onlyReads = commandsOf(run).every((words) => isLinter(words) || /^(grep|diff|git)$/.test(words[0] ?? ''));
    steps.push({
      ...settings,
      kind: onlyReads ? 'check' : 'test',
      run,
      commands: followed.map(({ words }) => words.join(' ')),
    });
  }
  return steps;
}

/** The checks of CI that a configured gate does not run. */
export function checksLacking(plan: CiPlan, gate: readonly CiStep[]): SkippedCheck[] {
  const plain = (command = ''): string => command.replace(/^(npm|pnpm|yarn|bun) run /, '$1 ');
  const known = new Set(gate.flatMap(({ commands }) => commands.map(plain)));
  const isRun = ({ commands }: CiStep): boolean => known.has(plain(commands[0])) || known.has(plain(commands.at(-1)));
  const cause = 'The `gate` in the config does not run it.';
  const lacking = plan.jobs.flatMap(({ name, steps, filter }) =>
    steps
      .filter((step) => step.kind !== 'setup' && !isRun(step))
      .map(({ run }) => ({ job: name, step: run, cause, filter })),
  );
  return [...lacking, ...plan.skipped];
}
