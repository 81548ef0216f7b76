// Takes back each hunk of a change in turn, and runs the change's own tests, to find the hunks that no test notices.
import { failedCommands } from '../formats/gate.ts';
import { type HunkProof, PROOF_LIMITS } from '../formats/proof.ts';
import { editTree, undoChanges } from '../git/objects.ts';
import type { Repository } from '../git/repository.ts';
import { type FileHunk, findHunks, isDocumentation } from '../hunks/find.ts';
import type { TestResult } from '../runners/runner.ts';
import { failureOf } from '../util/failure.ts';
import type { FileChange } from '../util/file-change.ts';
import { isTestFile } from '../util/paths.ts';
import type { TestSession } from './test-session.ts';
import type { Contents } from './workspace-factory.ts';

export interface HunkCheck {
  repo: Repository;
  session: Pick<TestSession, 'run'>;
  contents: Contents;
  /** From the base to the tree, without Baton's documents and the test files. */
  changes: readonly FileChange[];
  /** The change's own tests that pass. Empty if only exit codes are known. */
  tests: TestResult[];
  /** The test files that the change adds or edits. */
  files: string[];
  /** Whether some of these tests fail without the change. Null if that is not known. */
  failsWithout: boolean | null;
  /** Set if they fail there only because they do not load, which tests nothing. */
  onlyFailToLoad: boolean;
  gateSeconds: number;
  signal: AbortSignal;
  warn(text: string): void;
}

/** `inseparable`: the rest of the change does not load or compile without the hunk. */
type Verdict = 'tested' | 'untested' | 'inseparable';

const MIN_SECONDS = 120;
/** A run hangs if it takes this many times as long as on the change itself, and some more seconds. */
const HANG = { factor: 3, seconds: 10 };

/** How a language with no compiler says that a hunk defined something which the others use. */
const UNDEFINED_NAME = /\b(ReferenceError|NameError|UnboundLocalError|ModuleNotFoundError)\b|\bis not defined\b/;

class Trials {
  readonly #check: HunkCheck;
  readonly #signal: AbortSignal;
  #hangMs: number | undefined;

  constructor(check: HunkCheck, signal: AbortSignal) {
    this.#check = check;
    this.#signal = signal;
  }

  /** Whether the tests pass on the change when they run alone. If not, their failure would prove nothing. */
  async passOnChange(): Promise<boolean> {
    const started = performance.now();
    const verdict = await this.run(this.#check.contents.tree);
    this.#hangMs = HANG.factor * (performance.now() - started) + HANG.seconds * 1000;
    return verdict === 'untested';
  }

  async without({ change: { path, bytes, after }, without }: FileHunk): Promise<Verdict> {
    const { repo, contents } = this.#check;
    const blob = await repo.text(['hash-object', '-w', '--stdin'], { input: Buffer.from(without(), 'latin1') });
    return this.run(await editTree(repo, contents.tree, [[bytes ?? path, after && { ...after, blob }]]));
  }

  async run(tree: string): Promise<Verdict> {
    const { session, contents, tests: own, files } = this.#check;
    const limits = { signal: this.#signal, ...(this.#hangMs && { timeoutMs: this.#hangMs }) };
    const { tests, result } = await session.run(
      { ...contents, tree },
      own.length > 0 ? { tests: own } : { files },
      limits,
    );
    this.#signal.throwIfAborted();
    if (result.timed_out || result.exceeded) return 'tested';
    if (failedCommands(result).some(({ phase }) => phase === 'setup')) return 'inseparable';
    if (own.length === 0 && result.passed) return 'untested';
    if (own.length === 0) return UNDEFINED_NAME.test(result.log) ? 'inseparable' : 'tested';
    if (tests.some(({ status, message }) => status === 'failed' && !UNDEFINED_NAME.test(message))) return 'tested';
    const passed = new Set(tests.flatMap(({ id, status }) => (status === 'passed' ? id : [])));
    return own.every(({ id }) => passed.has(id)) ? 'untested' : 'inseparable';
  }
}

/** Whether taking the only hunk back gives the base, on which the tests have run already. */
function isWholeChange(hunks: readonly FileHunk[], { changes }: HunkCheck): boolean {
  const others = changes.filter(({ path }) => !isTestFile(path) && !isDocumentation(path));
  return hunks.length === 1 && hunks[0]?.parts.length === 0 && others.length === 1;
}

function withParts(hunks: readonly FileHunk[]): FileHunk[] {
  return hunks.flatMap((hunk) => [hunk, ...withParts(partsOf(hunk))]);
}

function partsOf({ parts, change }: FileHunk): FileHunk[] {
  return parts.map((part) => ({ ...part, change }));
}

function listOf(hunks: readonly FileHunk[]): HunkProof['untested'] {
  const named = hunks.map(({ change, line, operand }) => ({
    file: change.path.slice(0, PROOF_LIMITS.path),
    line,
    ...(operand && { operand: operand.slice(0, PROOF_LIMITS.name) }),
  }));
  named.sort((one, other) => one.file.localeCompare(other.file, 'en') || one.line - other.line);
  return { count: hunks.length, named: named.slice(0, PROOF_LIMITS.listed) };
}

/** Whether the tests pass even without all of the code, although they fail on the base. Then they ran a stale build. */
async function runsStaleCode(trials: Trials, { repo, contents, changes, failsWithout }: HunkCheck): Promise<boolean> {
  const code = changes.filter(({ path }) => !isTestFile(path));
  return failsWithout === true && (await trials.run(await undoChanges(repo, contents.tree, code))) === 'untested';
}

function giveUp({ warn }: HunkCheck, why: string): undefined {
  warn(`Baton could not find out which hunks are tested. ${why}`);
  return undefined;
}

async function tryEach(check: HunkCheck, hunks: FileHunk[], overdue: AbortSignal): Promise<HunkProof | undefined> {
  const trials = new Trials(check, AbortSignal.any([check.signal, overdue]));
  const found: Record<Verdict, FileHunk[]> = { tested: [], untested: [], inseparable: [] };
  // Branches and operands wait until every whole hunk has had its turn.
  const queue = [...hunks];
  try {
    if (!(await trials.passOnChange())) return giveUp(check, "The change's tests do not pass when they run alone.");
    for (let hunk = queue[0]; hunk; hunk = queue[0]) {
      const verdict = await trials.without(hunk);
      found[verdict].push(hunk);
      queue.shift();
      if (verdict !== 'untested') queue.push(...partsOf(hunk));
    }
    if (found.untested.length > 0 && found.tested.length === 0 && (await runsStaleCode(trials, check)))
      return giveUp(check, 'The tests use an earlier build of the code.');
  } catch (error) {
    if (!overdue.aborted || check.signal.aborted) throw error;
  }
  return { tested: found.tested.length, untested: listOf(found.untested), unreached: listOf(withParts(queue)) };
}

async function prove(check: HunkCheck, overdue: AbortSignal): Promise<HunkProof | undefined> {
  const hunks = await findHunks(check.repo, check.contents, check.changes);
  if (hunks.length === 0) return undefined;
  const none = listOf([]);
  const untested = { tested: 0, untested: listOf(hunks), unreached: none };
  // The old tests pass with and without the change, so there is nothing to run.
  if (check.tests.length + check.files.length === 0) return untested;
  if (check.failsWithout === null || !isWholeChange(hunks, check)) return tryEach(check, hunks, overdue);
  return check.failsWithout ? { tested: check.onlyFailToLoad ? 0 : 1, untested: none, unreached: none } : untested;
}

/** Blocks nothing, and takes as long as the gate or two minutes, whichever is more. Undefined if there is no code. */
export function checkHunks(check: HunkCheck): Promise<HunkProof | undefined> {
  const overdue = AbortSignal.timeout(Math.ceil(Math.max(MIN_SECONDS, check.gateSeconds) * 1000));
  return prove(check, overdue).catch((error: unknown) => {
    check.signal.throwIfAborted();
    return giveUp(check, failureOf(error).reason);
  });
}
