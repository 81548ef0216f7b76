// Turns test results into the bounded records and texts that leave the worker.
import { describeTests } from '../../formats/describe-proof.ts';
import { type ChangedTest, type NamedTest, PROOF_LIMITS, type TestList } from '../../formats/proof.ts';
import type { GateResult } from '../../formats/results.ts';
import type { CommandTests, TestResult } from '../../runners/runner.ts';
import { LIMITS } from '../../util/limits.ts';
import { codeSpan, head, listSome, shortLine, tail } from '../../util/text.ts';
import { hasFailed, hasPassed, testsIn } from './compare.ts';

/** A fault is one clause of a sentence, so it names few tests, and briefly. */
const IN_A_FAULT = { tests: 3, name: 100, message: 120 };
/** More failed tests than this in one file are one item for the reviewer. */
const ITEMS_PER_FILE = 10;
const LOGGED_TESTS = 30;
const OUTPUT_BYTES = 12 * 1024;

function named({ name, file, line }: TestResult): NamedTest {
  const hasPlace = file !== undefined && file.length <= PROOF_LIMITS.path;
  return { name: shortLine(name, PROOF_LIMITS.name), ...(hasPlace && { file }), ...(hasPlace && line && { line }) };
}

/** Commands or files for a fault, as Markdown. */
export function namesOf(texts: readonly string[]): string {
  return listSome(
    texts.map((text) => codeSpan(shortLine(text, IN_A_FAULT.name))),
    IN_A_FAULT.tests,
  );
}

export function listOf(tests: readonly TestResult[]): TestList {
  return { count: tests.length, named: tests.slice(0, PROOF_LIMITS.listed).map(named) };
}

/** The items for which the reviewer has to account. Tests that fail together, such as in a removed file, are one. */
export function changedItems(tests: readonly TestResult[]): ChangedTest[] {
  const files = new Map<string, TestResult[]>();
  for (const test of tests) {
    const group = files.get(test.file ?? '') ?? [];
    group.push(test);
    files.set(test.file ?? '', group);
  }
  const groups = [...files.values()].flatMap((group) =>
    group.length > ITEMS_PER_FILE || group.every(({ status }) => status === 'unloadable')
      ? [group]
      : group.map((test) => [test]),
  );
  const bounded = [...groups.slice(0, PROOF_LIMITS.changed - 1), groups.slice(PROOF_LIMITS.changed - 1).flat()];
  return bounded.flatMap(([first, ...rest], index) => {
    if (!first) return [];
    const message = head(first.message, PROOF_LIMITS.message);
    return { ...named(first), id: `T${index + 1}`, count: rest.length + 1, message };
  });
}

/** A clause that names tests, with the start of the first one's message. `verbs` are for one test and for several. */
export function faultOf(tests: readonly TestResult[], verbs: [one: string, many: string]): string[] {
  const [first] = tests;
  if (!first) return [];
  const brief = tests.slice(0, IN_A_FAULT.tests).map(({ name }) => ({ name: shortLine(name, IN_A_FAULT.name) }));
  const names = describeTests({ count: tests.length, named: brief }, { named: IN_A_FAULT.tests });
  const message = first.message.trim() && ` (${codeSpan(shortLine(first.message, IN_A_FAULT.message))})`;
  return [tests.length === 1 ? `the test ${names} ${verbs[0]}${message}` : `the tests ${names} ${verbs[1]}${message}`];
}

/**
 * The log for the implementer and the maintainer: each failed test with its message. The end of the output comes first,
 * since a log that is too long loses its start, and only if the tests do not explain the whole failure.
 */
export function failureLog(tests: readonly TestResult[], output: string, isExplained: boolean): string {
  if (tests.length === 0) return tail(output, LIMITS.logBytes);
  const entries = tests.slice(0, LOGGED_TESTS).map(({ name, file, line, message }) => {
    const place = file && file !== name ? ` (${file}${line ? `:${line}` : ''})` : '';
    return `FAILED ${name}${place}\n${message.replace(/^/gm, '    ')}`.trimEnd();
  });
  const more = tests.length > LOGGED_TESTS ? [`${tests.length - LOGGED_TESTS} more tests failed.`] : [];
  const parts = [...(isExplained ? [] : [tail(output.trimEnd(), OUTPUT_BYTES)]), ...entries, ...more];
  return tail(`${parts.join('\n\n')}\n`, LIMITS.logBytes);
}

/** Whether a command that failed on the base can still judge a change, test by test. */
export function failsOnlySomeTests({ exitCode, tests, unfinished }: CommandTests): boolean {
  return Boolean(exitCode) && unfinished.length === 0 && tests.some(hasPassed) && tests.some(hasFailed);
}

/** Names the failed tests in the result of the gate on the base, if nothing else failed there. */
export function withFailingTests(result: GateResult, commands: readonly CommandTests[]): GateResult {
  const failed = result.commands.filter(({ exit_code }) => exit_code !== 0);
  const reports = commands.filter((each) =>
    failed.some(({ command, source }) => command === each.command && (!each.source || source === each.source)),
  );
  if (failed.length === 0 || reports.length < failed.length || !reports.every(failsOnlySomeTests)) return result;
  const tests = testsIn(reports).filter(hasFailed);
  return { ...result, failing: listOf(tests), log: failureLog(tests, result.log, false) };
}
