// Turns the reports of one command into results with stable ids and bounded text.
import { stripVTControlCharacters } from 'node:util';
import { head, shortLine } from '../util/text.ts';
import { redactTokens } from '../util/tokens.ts';
import type { Project } from './project.ts';
import type { CommandTests, Report, ReportedTest, Runner, TestResult, TestStatus } from './runner.ts';

const MAX_TESTS = 200_000;
const MAX_UNFINISHED = 50;
const NAME_LENGTH = 300;
const MESSAGE_BYTES = 1000;

/** A test that runs twice, as in two environments of tox, gets the status that is later in this list. */
const SEVERITY: TestStatus[] = ['skipped', 'passed', 'unloadable', 'failed'];

export interface ReportFile {
  runner: Runner;
  /** Null if the file is too large to read. */
  text: string | null;
}

function reportOf({ runner, text }: ReportFile, project: Project): Report | null {
  try {
    if (text !== null) return runner.read(text, project);
  } catch {
    // A report that was cut off is not well formed.
  }
  return { tests: [], unfinished: [runner.name] };
}

/** Whether a JUnit file has the tests that a runner has reported already. */
function repeats({ tests }: Report, known: Iterable<TestResult>): boolean {
  const plain = (name: string): string => name.replace(/[^\p{L}\p{N}]/gu, '');
  const names = [...known].flatMap(({ runner, name }) => (runner === 'junit' ? [] : plain(name)));
  return [tests[0], tests.at(-1)].every(
    (test) => test && names.some((name) => name.endsWith(plain(test.name.replace(/^.* > /, '')))),
  );
}

function cleaned(text: string, project: Project): string {
  return redactTokens(stripVTControlCharacters(project.relative(text)));
}

/** A result whose id is not yet unique. */
function resultOf(reported: ReportedTest, runner: string, command: string, project: Project): TestResult {
  const { status, scope, message = '' } = reported;
  const given = project.relative(reported.file ?? '');
  const file = given ? project.sourceOf(given) : undefined;
  // An object's address differs in each run.
  const name = shortLine(cleaned(reported.name, project).replace(/(?<=:|at )0x[\da-f]{8,}/g, '0x'), NAME_LENGTH);
  // A line of a compiled file says nothing of its source.
  const line = file && ((file.endsWith(given) && reported.line) || project.lineOf(file, name));
  const said = status === 'failed' || status === 'unloadable' ? message.slice(0, 4 * MESSAGE_BYTES) : '';
  return {
    id: `${runner}:${(scope ?? file ?? given).slice(0, NAME_LENGTH)}:${name}`,
    ...{ runner, command, name, status, message: said && head(cleaned(said, project).trim(), MESSAGE_BYTES) },
    ...(file && { file }),
    ...(line && Number.isSafeInteger(line) && line > 0 && { line }),
    ...(reported.isHook && { isHook: true }),
  };
}

export function resultsOf(
  command: string,
  files: Iterable<ReportFile>,
  project: Project,
): Pick<CommandTests, 'runners' | 'unfinished' | 'tests' | 'hasUnread'> {
  let hasUnread = false;
  const [runners, unfinished, tests] = [new Set<string>(), new Set<string>(), new Map<string, TestResult>()];
  for (const file of files) {
    const { name: runner } = file.runner;
    const report = reportOf(file, project);
    const mayRepeat = runner === 'junit' && [...runners].some((other) => other !== runner);
    if (!report || (mayRepeat && repeats(report, tests.values()))) continue;
    runners.add(runner);
    for (const subject of report.unfinished) unfinished.add(shortLine(cleaned(subject, project), NAME_LENGTH));
    if (file.text === null || tests.size + report.tests.length > MAX_TESTS) {
      hasUnread = true;
      unfinished.add(runner);
      continue;
    }
    const seen = new Map<string, number>();
    for (const test of report.tests.map((reported) => resultOf(reported, runner, command, project))) {
      const count = (seen.get(test.id) ?? 0) + 1;
      seen.set(test.id, count);
      if (count > 1) test.id += ` #${count}`;
      const earlier = tests.get(test.id);
      if (!earlier || SEVERITY.indexOf(test.status) > SEVERITY.indexOf(earlier.status)) tests.set(test.id, test);
    }
  }
  return {
    runners: [...runners],
    unfinished: [...unfinished].slice(0, MAX_UNFINISHED),
    tests: [...tests.values()],
    ...(hasUnread && { hasUnread }),
  };
}
