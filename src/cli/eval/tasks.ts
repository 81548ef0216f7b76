// Finds the past commits that can serve as tasks.
import type { Config } from '../../config/schema.ts';
import { isManifest } from '../../ecosystems/manifests.ts';
import { isBuildConfig } from '../../formats/evidence.ts';
import { describeGate } from '../../formats/gate.ts';
import type { GateResult } from '../../formats/results.ts';
import { changesBetween, treeOf } from '../../git/objects.ts';
import type { PastCommit } from '../../git/past.ts';
import { BatonError } from '../../util/failure.ts';
import { withoutInvisible } from '../../util/invisible.ts';
import { isTestFile } from '../../util/paths.ts';
import { count, splitLines } from '../../util/text.ts';
import { causesOf, explain } from '../../worker/readiness.ts';
import { subjectOf } from '../local/subject.ts';
import { mark } from '../terminal/messages.ts';
import type { EvalConfig } from './configs.ts';
import { failedInSetup, HiddenTests } from './hidden-tests.ts';
import type { Session } from './session.ts';

export interface EvalTask {
  commit: PastCommit;
  /** All that agents are told. */
  subject: ReturnType<typeof subjectOf>;
  /** The config whose `setup` and gate run the hidden tests, for every compared config alike. */
  config: Config;
}

/** Why a commit cannot be a task. `red` is a gate that should have passed. */
interface Flaw {
  reason: string;
  red?: GateResult;
}

/** After this many failed gates, the set-up is wrong or the older history no longer builds. */
const MAX_RED_IN_A_ROW = 10;
const TRAILER = /^(?:(?:[a-z-]+-by|change-id):\s|\(cherry picked from commit )/i;
const REVERT = /^revert\b|^This reverts commit /im;

export function taskTextOf(message: string): string {
  const lines = splitLines(withoutInvisible(message)).filter((line) => !TRAILER.test(line));
  return lines.join('\n').trim();
}

/** Why a commit cannot be a task, as far as that shows without running anything. */
export function staticFlawOf(message: string, paths: readonly string[]): string | null {
  if (!taskTextOf(message)) return 'it has no message';
  if (REVERT.test(message)) return 'it is a revert, so the history has its answer';
  if (!paths.some(isTestFile)) return 'it changes no test file';
  if (paths.every((path) => isTestFile(path) || isManifest(path) || isBuildConfig(path)))
    return 'it changes only tests and build files';
  return null;
}

async function flawOfTests(tests: HiddenTests, before: string, after: string): Promise<Flaw | null> {
  const without = await tests.gate(await tests.withTests(before));
  if (without.passed) return { reason: 'its tests pass without its code' };
  if (failedInSetup(without)) return { reason: '`setup` fails on its parent', red: without };
  const own = await tests.gate(after);
  if (!own.passed) return { reason: 'the gate fails on it', red: own };
  const base = await tests.gate(before);
  return base.passed ? null : { reason: 'the gate fails on its parent', red: base };
}

async function flawWhenRun(session: Session, { commit, config }: EvalTask): Promise<Flaw | null> {
  if (!config.gate?.length) return { reason: 'no gate is configured or detected' };
  const { repo } = session.source;
  await using tests = new HiddenTests(session, commit, config);
  const flaw = await flawOfTests(tests, await treeOf(repo, commit.parent), await treeOf(repo, commit.id));
  if (!flaw?.red) await tests.keep();
  return flaw;
}

function noTasks(searched: number, lastRed: string): BatonError {
  return new BatonError(
    'bad_config',
    `No task was found in ${count(searched, 'commit')}. A task is a commit whose tests fail before it and pass after it.${lastRed}`,
    lastRed
      ? 'Run `baton doctor`, and name a `setup` and a `gate` that also work on older commits in the first config.'
      : 'Look further back with `--search N`, or elsewhere with `--base REF`. The first config needs a gate that runs the tests.',
  );
}

/** The first `wanted` commits that can be tasks. With `namesAll`, it prints why each other commit was skipped. */
export async function findTasks(
  session: Session,
  commits: readonly PastCommit[],
  judge: EvalConfig,
  { wanted, namesAll }: { wanted: number; namesAll: boolean },
): Promise<EvalTask[]> {
  const { source, terminal, machine, signal } = session;
  const tasks: EvalTask[] = [];
  let [searched, redInARow, lastRed] = [0, 0, ''];
  using _line = terminal.animate(() => `Testing commit ${searched} of ${commits.length} · ${tasks.length} found`);
  for (const commit of commits) {
    if (tasks.length === wanted || redInARow === MAX_RED_IN_A_ROW) break;
    signal.throwIfAborted();
    searched += 1;
    const subject = subjectOf(taskTextOf(commit.message));
    const name = `${commit.id.slice(0, 7)} ${subject.title}`;
    const paths = (await changesBetween(source.repo, commit.parent, commit.id)).map(({ path }) => path);
    const plain = staticFlawOf(commit.message, paths);
    if (plain) {
      if (namesAll) terminal.info(`${name}: skipped, as ${plain}`);
      continue;
    }
    const task = { commit, subject, config: await judge.configAt(commit.parent) };
    const flaw = await flawWhenRun(session, task);
    if (flaw) terminal.info(`${name}: skipped, as ${flaw.reason}`);
    else terminal.note([mark(true), `Task ${tasks.push(task)}: ${name}`]);
    if (flaw?.red) {
      const causes = causesOf(flaw.red, task.config, machine.env);
      lastRed = ` At ${commit.id.slice(0, 7)}, ${describeGate(flaw.red)}.${explain(flaw.red, causes)}`;
    }
    redInARow = flaw?.red ? redInARow + 1 : 0;
  }
  if (tasks.length === 0) throw noTasks(searched, lastRed);
  if (redInARow === MAX_RED_IN_A_ROW)
    terminal.warn(`The gate was red on ${redInARow} commits in a row, so the search ends.`);
  else if (tasks.length < wanted && !namesAll) {
    terminal.warn(
      `Found ${tasks.length} of ${wanted} tasks in ${count(searched, 'commit')}. \`--search N\` looks further back.`,
    );
  }
  return tasks;
}
