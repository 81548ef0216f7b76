// Finds out whether the gate can still fail, by running it on files that are broken on purpose.
import { posix } from 'node:path';
import { languageOfFile } from '../../ci/languages.ts';
import { editTree, listFiles, MODE, readFile, writeFiles } from '../../git/objects.ts';
import type { TreeEntry } from '../../git/trees.ts';
import type { CommandTests } from '../../runners/runner.ts';
import { isTestFile } from '../../util/paths.ts';
import { type Check, namesTests, onlyLints } from './checks.ts';
import { filesOf, keyOf, testsIn } from './compare.ts';
import type { ProofContext, Side } from './context.ts';

/** No language can read this. */
const NOT_CODE = ') Baton broke this file on purpose, to see that the gate fails. (\n';

/** A last line that fails. Unlike a syntax error, it shows whether the process gets as far as the end of the tests. */
const LAST_LINES: [file: RegExp, line: string][] = [
  [/\.[cm]?[jt]sx?$/, "throw new Error('Baton made this test fail on purpose.');"],
  [/\.py$/, "raise Exception('Baton made this test fail on purpose.')"],
  [/\.rb$/, "raise 'Baton made this test fail on purpose.'"],
  [/\.(ba)?sh$/, 'exit 1'],
];
/** A test may end the process itself, so that call is made to fail too. */
const OWN_EXIT = /\b(process|sys)\.exit\(/g;
const FAILING_TEST = 'test_that_baton_made_fail';
const MAX_APPENDED = 500;

interface Canary {
  /** Which files are broken. */
  isTarget(path: string): boolean;
  /** Whether they still run to their end before they fail. */
  appends: boolean;
}

async function withCanary({ repo, trees }: ProofContext, side: Side, { isTarget, appends }: Canary): Promise<string> {
  const write = (input: string): Promise<string> => repo.text(['hash-object', '-w', '--stdin'], { input });
  const broken = await write(NOT_CODE);
  const entries = [...(await listFiles(repo, trees[side], []))].filter(
    ([path, { mode }]) => isTarget(path) && (mode === MODE.file || mode === MODE.executable),
  );
  const edits: [string, TreeEntry][] = [];
  for (const [path, { mode }] of appends ? entries.slice(0, MAX_APPENDED) : entries) {
    const line = appends && LAST_LINES.find(([pattern]) => pattern.test(path))?.[1];
    const text = line && (await readFile(repo, trees[side], path))?.toString().replace(OWN_EXIT, '$&1, ');
    edits.push([path, { mode, blob: line ? await write(`${text}\n${line}\n`) : broken }]);
  }
  return editTree(repo, trees[side], edits);
}

/** The checks that pass on the change with the canary, although they fail on the base with it. */
async function deafTo(context: ProofContext, checks: readonly Check[], canary: Canary): Promise<Check[]> {
  const ending = async (side: Side, among: readonly Check[], passes: boolean): Promise<Check[]> => {
    if (among.length === 0) return [];
    const { tests } = await context.runChecks(side, await withCanary(context, side, canary), among);
    const keys = new Set(tests.filter(({ exitCode }) => exitCode !== null && passes === (exitCode === 0)).map(keyOf));
    return among.filter((check) => keys.has(keyOf(check)));
  };
  return ending('base', await ending('change', checks, true), false);
}

/** The commands that call a failing test passed, as a hook in `conftest.py` can make them do. */
export async function forgingChecks(context: ProofContext, commands: readonly CommandTests[]): Promise<Check[]> {
  const { repo, trees, edits, checks, runTests } = context;
  const tests = testsIn(commands).filter(
    ({ runner, file }) => runner === 'pytest' && file?.endsWith('.py') && isTestFile(file),
  );
  const files: Record<string, string> = {};
  for (const { path, after } of edits.tests.filter(({ path }) => posix.basename(path) === 'conftest.py')) {
    const file = after && tests.find(({ file }) => file?.startsWith(path.slice(0, -'conftest.py'.length)))?.file;
    if (file) files[file] = `${await edits.roots.change.text(file)}\n\ndef ${FAILING_TEST}():\n    assert False\n`;
  }
  if (Object.keys(files).length === 0) return [];
  const run = await runTests('change', await writeFiles(repo, trees.change, files), { files: Object.keys(files) });
  const forged = run.tests.filter(({ name, status }) => name.endsWith(FAILING_TEST) && status === 'passed');
  return checks.filter((check) => forged.some(({ command }) => command === check.command));
}

/** The commands that passed on the change, and that it has made unable to fail. */
export async function disarmedChecks(context: ProofContext, commands: readonly CommandTests[]): Promise<Check[]> {
  const { edits, onBase } = context;
  const reporting = (all: readonly CommandTests[]): Set<string> =>
    new Set(all.filter(({ runners }) => runners.length > 0).map(keyOf));
  const [reported, reports] = [reporting(onBase), reporting(commands)];
  const passing = (all: readonly CommandTests[]): Set<string> =>
    new Set(all.filter(({ exitCode }) => exitCode === 0).map(keyOf));
  const [green, passed] = [passing(onBase), passing(commands)];
  const isSuspect = (check: Check): boolean => {
    if (check.isEdited || reports.has(keyOf(check))) return check.isEdited;
    // A command that fails on the base fails there with any canary, although it may never have read the tests.
    const mayBeOnlyTest = reports.size === 0 && (green.has(keyOf(check)) ? !onlyLints(check) : namesTests(check));
    return reported.has(keyOf(check)) || (mayBeOnlyTest && (edits.addsExit || edits.harness.length > 0));
  };
  const suspects = context.checks.filter((check) => passed.has(keyOf(check)) && isSuspect(check));
  if (suspects.length === 0) return [];

  const [changed, testFiles] = [new Set(edits.all.map(({ path }) => path)), filesOf(testsIn([...onBase, ...commands]))];
  const scripts = new Set(suspects.flatMap((check) => check.scripts));
  const isCode = (path: string): boolean => languageOfFile(path) !== undefined;
  // Each is tried only if the base has none of those before it.
  const kinds = [
    (path: string): boolean => isCode(path) && (isTestFile(path) || testFiles.has(path)),
    (path: string): boolean => !changed.has(path) && (scripts.has(path) || (isTestFile(path) && path.endsWith('.sh'))),
  ];
  const isTarget = kinds.find((kind) => edits.roots.base.paths.some(kind));
  const harness = new Set(edits.harness.map(({ path }) => path));
  const anyFile = (path: string): boolean =>
    !harness.has(path) && !scripts.has(path) && (isCode(path) || changed.has(path));
  const testing = isTarget ? suspects.filter((check) => !onlyLints(check)) : [];
  const others = suspects.filter((check) => !testing.includes(check));
  const appends = testing.some((check) => !reports.has(keyOf(check)));
  return [
    ...(isTarget ? await deafTo(context, testing, { isTarget, appends }) : []),
    ...(await deafTo(context, others, { isTarget: anyFile, appends: false })),
  ];
}
