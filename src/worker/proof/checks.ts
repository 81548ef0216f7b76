// What the gate's commands lead to on the base and on the change, as far as the project's files tell.
import { posix } from 'node:path';
import { followCommands } from '../../ci/follow.ts';
import { isLinter, purposeOf } from '../../ci/purpose.ts';
import type { Words } from '../../ci/shell.ts';
import { Folder } from '../../ecosystems/shared/folder.ts';
import { listFiles, readFile } from '../../git/objects.ts';
import type { Repository } from '../../git/repository.ts';
import { isTestFile } from '../../util/paths.ts';
import type { GateCommand } from '../gate.ts';

const INTERPRETER = /^((ba|z)?sh|node|tsx|ts-node|deno|bun|python[\d.]*|ruby|perl|php|source|\.)$/;

/** These name a script, and do not run it. */
const SYNTAX_CHECK = /^(\w*sh -n|node (-c|--check)|ruby -c|php -l) [^;&|]*$/;

/** These run one suite, and do nothing after it. A build tool does so only in a project of one module. */
const ONE_SUITE =
  /^((c8|nyc|coverage run)( \S+)*? )?(jest|vitest|mocha|py\.?test|unittest|rspec|node .*--test|go test|cargo test|dotnet test)\b/;
const BUILD_TOOL = /^(\.\/)?(mvnw?|gradlew?) /;
const MODULE = /(^|\/)(pom\.xml|build\.gradle(\.kts)?)$/;

export interface Check extends GateCommand {
  /** The programs that it ends up running, with their arguments, on each side. */
  programs: Record<'base' | 'change', Words[]>;
  /** Whether the change alters the scripts that it runs. */
  isEdited: boolean;
  /** The files that it runs as scripts on either side. */
  scripts: string[];
}

export async function rootOf(repo: Repository, tree: string): Promise<Folder> {
  return new Folder([...(await listFiles(repo, tree, [])).keys()], (path) => readFile(repo, tree, path));
}

function scriptOf([program = '', ...args]: Words): string {
  return INTERPRETER.test(program) ? (args.find((word) => !word.startsWith('-')) ?? '') : program;
}

export async function followChecks(
  commands: readonly GateCommand[],
  roots: Record<'base' | 'change', Folder>,
  changed: ReadonlySet<string>,
): Promise<Check[]> {
  const checks: Check[] = [];
  for (const command of commands) {
    const { run, directory } = command;
    const base = await followCommands(run, { root: roots.base, directory });
    const change = await followCommands(run, { root: roots.change, directory });
    const all = [...base, ...change].map(({ words }) => words);
    const directories = [
      directory,
      ...all.flatMap(([name, path = '']) => (name === 'cd' ? posix.join(directory, path) : [])),
    ];
    const named = all.flatMap((words) => directories.map((each) => posix.join(each, scriptOf(words))));
    const scripts = [...new Set(named)].filter((path) => changed.has(path) || roots.base.paths.includes(path));
    const leaves = (followed: typeof base): Words[] => followed.flatMap(({ words, isLeaf }) => (isLeaf ? [words] : []));
    const hadScript = base.some(({ isLeaf }) => !isLeaf) || scripts.some((path) => roots.base.paths.includes(path));
    const differs =
      JSON.stringify(base) !== JSON.stringify(change) || scripts.some((path) => changed.has(path) && !isTestFile(path));
    const isEdited = hadScript && differs && !SYNTAX_CHECK.test(run);
    checks.push({ ...command, programs: { base: leaves(base), change: leaves(change) }, isEdited, scripts });
  }
  return checks;
}

/** Whether a command is known to run tests on the base, as opposed to a script that may do anything. */
export function namesTests({ programs, run }: Check): boolean {
  return [[run], ...programs.base].some((words) => purposeOf(words) === 'tests');
}

export function onlyLints(check: Check): boolean {
  const working = check.programs.base.filter((words) => purposeOf(words) !== 'helps');
  return working.length > 0 && working.every(isLinter);
}

/** Whether a failed test can keep other tests of the command from running, as in `jest unit && jest api`. */
export function mayHideTests({ programs }: Check, root: Folder): boolean {
  const isOneModule = root.paths.filter((path) => MODULE.test(path)).length === 1;
  const lines = programs.change.map((words) => words.join(' '));
  const last = lines.findLastIndex((line) => purposeOf([line]) === 'tests');
  const first = lines.findIndex((line) => ONE_SUITE.test(line) || (isOneModule && BUILD_TOOL.test(line)));
  // A variable may belong to a loop.
  return first < 0 || first < last || lines.slice(0, first + 1).some((line) => line.includes('$'));
}

/** Whether nothing follows the tests in a command. */
export function endsWithTests({ programs }: Check): boolean {
  const purposes = programs.change.map(purposeOf).filter((purpose) => purpose !== 'helps');
  return purposes.indexOf('tests') === purposes.length - 1;
}
