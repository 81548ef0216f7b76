// Sorts a change's files into code, tests and the settings of the gate, and builds trees that mix the two sides.
import { posix } from 'node:path';
import { languageOfFile } from '../../ci/languages.ts';
import { purposeOf } from '../../ci/purpose.ts';
import { isLockfile, isManifest, manifestReader } from '../../ecosystems/manifests.ts';
import type { Folder } from '../../ecosystems/shared/folder.ts';
import { isBuildConfig } from '../../formats/evidence.ts';
import { applyChanges, readBlobs, undoChanges, writeFiles } from '../../git/objects.ts';
import type { Repository } from '../../git/repository.ts';
import type { FileChange } from '../../util/file-change.ts';
import { splitInlineTests } from '../../util/inline-tests.ts';
import { isTestFile } from '../../util/paths.ts';
import type { Check } from './checks.ts';

/** Ways to end a process, or to keep an error from failing it. */
const EXIT_CALL =
  /\b(_?exit(Code|code|_group)?|Exit(Code)?|SystemExit|halt|quit|reallyExit|uncaughtException|unhandledRejection)\b/;

/** Doctests make runners report source files too, and `specifiers.py` or `latest.py` is no test file. */
const NAMED_LIKE_TESTS = /(?<![a-z])(unit)?test|Test|((?<![a-z])s|S)pecs?(?![a-z])/;

/** An example in a Python docstring or a Rust comment, which runs as a test. */
const DOCTEST = /^[ \t]*>>> .*(?:\r?\n(?![ \t]*(?:"""|'''|>>>|$)).*)*|^[ \t]*\/\/[/!] ```[^`]*```/gm;

/** A source file whose own module of tests was edited. */
interface InlineEdit {
  path: string;
  before: ReturnType<typeof splitInlineTests>;
  after: ReturnType<typeof splitInlineTests>;
}

export interface Edits {
  roots: Record<'base' | 'change', Folder>;
  all: FileChange[];
  /** Tests, with their snapshots, fixtures and helpers. */
  tests: FileChange[];
  inline: InlineEdit[];
  /** The source files in which a doctest was rewritten or removed. */
  doctests: string[];
  /** The scripts and settings that decide what the gate runs. */
  harness: FileChange[];
  /** The part of `harness` that can be taken back without the dependencies that the code needs. */
  restorable: FileChange[];
  hasCode: boolean;
  /** Whether the code gains a way to end the process. This is only a reason to look closer. */
  addsExit: boolean;
}

async function textsOf(repo: Repository, { before, after }: FileChange): Promise<[string, string]> {
  const [old, current] = await Promise.all([before, after].map((side) => side && readBlobs(repo, [side.blob])));
  return [old?.[0]?.toString() ?? '', current?.[0]?.toString() ?? ''];
}

/** Whether a line that can end the process is new or edited. */
function gainsExit(old: string, current: string): boolean {
  const [before = [], after = []] = [old, current].map((text) =>
    text.split('\n').filter((line) => EXIT_CALL.test(line)),
  );
  const known = new Set(before);
  return after.length > before.length || after.some((line) => !known.has(line));
}

async function changesDependencies(repo: Repository, change: FileChange): Promise<boolean> {
  const read = manifestReader(change.path);
  if (!read || isLockfile(change.path)) return isManifest(change.path);
  try {
    const [before, after] = (await textsOf(repo, change)).map((text) => read(text).dependencies.toSorted().join());
    return before !== after;
  } catch {
    return true;
  }
}

/** `reported` are the files in which runners found tests, which may be named in ways that Baton does not know. */
export async function sortEdits(
  repo: Repository,
  given: Pick<Edits, 'roots' | 'all'> & { checks: readonly Check[]; reported: ReadonlySet<string> },
): Promise<Edits> {
  const { roots, all, checks, reported } = given;
  const isTest = (path: string): boolean =>
    isTestFile(path) ||
    (reported.has(path) && (!languageOfFile(path) || (NAMED_LIKE_TESTS.test(path) && !path.endsWith('.rs'))));
  const scripts = new Set(checks.flatMap((check) => check.scripts));
  const isHarness = (path: string): boolean =>
    !path.startsWith('.github/') && (scripts.has(path) || isManifest(path) || isBuildConfig(path));
  const tests = all.filter(({ path }) => isTest(path));
  const harness = all.filter(({ path }) => !isTest(path) && isHarness(path));
  const others = all.filter(({ path }) => !isTest(path));

  const inline: InlineEdit[] = [];
  const doctests: string[] = [];
  let addsExit = false;
  for (const change of all.filter(({ path }) => languageOfFile(path) || path.endsWith('.sh'))) {
    const { path } = change;
    const [old, current] = await textsOf(repo, change);
    // An edited script of the gate is looked into anyway, and a shell test often ends with `exit`.
    if (!(path.endsWith('.sh') && (isTest(path) || scripts.has(path)))) addsExit ||= gainsExit(old, current);
    const examples = reported.has(path) && !isTest(path) ? (old.match(DOCTEST) ?? []) : [];
    if (examples.some((example) => !current.includes(example))) doctests.push(path);
    const [before, after] = [splitInlineTests(path, old), splitInlineTests(path, current)];
    if (!isTest(path) && before.tests !== after.tests) inline.push({ path, before, after });
  }
  const manifests = harness.filter(({ path }) => isManifest(path));
  const needsManifests = (await Promise.all(manifests.map((each) => changesDependencies(repo, each)))).includes(true);
  const isOnlyTests = (path: string): boolean =>
    inline.some((edit) => edit.path === path && edit.before.code.trim() === edit.after.code.trim());
  return {
    ...{ roots, all, tests, inline, doctests, harness, addsExit },
    restorable: harness.filter(({ path }) => !(needsManifests && isManifest(path))),
    hasCode: others.some(({ path }) => !isOnlyTests(path)),
  };
}

/** The files whose tests the change adds, edits or removes. */
export function editedTestFiles({ tests, inline }: Edits): Set<string> {
  return new Set([...tests, ...inline].map(({ path }) => path));
}

/** The edited files that hold tests, among them a script of the gate such as `test.py`. */
export function testsAndScripts({ tests, harness }: Edits, checks: readonly Check[]): FileChange[] {
  const scripts = new Set(checks.flatMap((check) => check.scripts));
  return [...tests, ...harness.filter(({ path }) => scripts.has(path) && purposeOf([path]) === 'tests')];
}

function joined(edits: InlineEdit[], code: 'before' | 'after', tests: 'before' | 'after'): Record<string, string> {
  const whole = edits.filter((edit) => edit[code].code !== '');
  return Object.fromEntries(whole.map((edit) => [edit.path, `${edit[code].code.trimEnd()}\n\n${edit[tests].tests}`]));
}

/** The change's code with the base's tests, and with the base's version of these other files. */
export async function withOldTests(
  repo: Repository,
  tree: string,
  edits: Edits,
  others: FileChange[],
): Promise<string> {
  const undone = await undoChanges(repo, tree, [...edits.tests, ...others]);
  return writeFiles(repo, undone, joined(edits.inline, 'after', 'before'));
}

/** The base's code with the change's tests. */
export async function withNewTests(repo: Repository, baseTree: string, edits: Edits): Promise<string> {
  return writeFiles(repo, await applyChanges(repo, baseTree, edits.tests), joined(edits.inline, 'before', 'after'));
}

/**
 * The test files that a snapshot, a fixture or a helper may affect. `isGuess` is set if none of them names it, so that
 * all those near it have to stand in.
 */
export async function filesThatUse(
  path: string,
  testFiles: readonly string[],
  root: Folder,
): Promise<{ files: string[]; isGuess: boolean }> {
  const { base, name, dir } = posix.parse(path);
  const directories = dir.split('/').map((_, depth, parts) => `${parts.slice(0, depth + 1).join('/')}/`);
  const nearest = directories.findLast((directory) => testFiles.some((file) => file.startsWith(directory))) ?? '';
  const near = testFiles.filter((file) => file.startsWith(nearest));
  const owners = near.filter((file) => name === posix.basename(file) || name === posix.parse(file).name);
  if (owners.length > 0) return { files: owners, isGuess: false };
  // Code can be loaded by a runner's settings or by another helper, but data is read by its name.
  const texts = languageOfFile(path) ? [] : await Promise.all(near.map((file) => root.text(file)));
  const readers = near.filter((_, index) => texts[index]?.includes(base));
  return readers.length > 0 ? { files: readers, isGuess: false } : { files: near, isGuess: true };
}

/** The files of the change's own tests: those that it edits, and those whose snapshots or fixtures it edits. */
export async function ownTestFiles(edits: Edits, testFiles: ReadonlySet<string>): Promise<Set<string>> {
  const own = editedTestFiles(edits);
  const editsTests = [...own].some((path) => testFiles.has(path));
  for (const { path } of edits.tests.filter(
    ({ path, after }) => after && !testFiles.has(path) && !languageOfFile(path),
  )) {
    const { files, isGuess } = await filesThatUse(path, [...testFiles], edits.roots.change);
    if (!(isGuess && editsTests)) for (const file of files) own.add(file);
  }
  return own;
}
