// What Baton knows of a test runner: how to get a result for each test, and how to run only some tests.
import type { Project } from './project.ts';

/** `unloadable` stands for a whole file or package whose tests could not be imported or compiled. */
export const TEST_STATUSES = ['passed', 'failed', 'skipped', 'unloadable'] as const;
export type TestStatus = (typeof TEST_STATUSES)[number];

/** More names of tests would not fit in a command's arguments. */
export const MAX_CHOSEN_NAMES = 1000;

/** The project's code wrote the name and the message, so they are untrusted text. */
export interface TestResult {
  /** The same in every run and workspace, and unique among the results of one command. */
  id: string;
  runner: string;
  /** The gate's command that ran it. */
  command: string;
  name: string;
  /** A tracked file. */
  file?: string;
  line?: number;
  status: TestStatus;
  message: string;
  /** Set on a failure around a file's tests, as in a `before` hook. Unlike a test, that has no result when it passes. */
  isHook?: true;
}

/** What the test runners reported while one command of the gate ran. */
export interface CommandTests {
  command: string;
  /** The job of CI that has the command. */
  source?: string;
  exitCode: number | null;
  /** The runners that reported. If there are some and `tests` is empty, they say that no test ran. */
  runners: string[];
  /** The files, packages or runners that started and did not get to the end of their tests. */
  unfinished: string[];
  tests: TestResult[];
  /** Set if a report was too large to read, or had more tests than Baton keeps. */
  hasUnread?: true;
  /** Set if the command's output says that it misses a threshold of coverage. */
  missesCoverage?: true;
  /** Set on a base's results that another pipeline found. */
  isBorrowed?: true;
}

/** Chosen tests: these results again, and all tests of these files. With neither, every test. */
export interface Selection {
  tests?: readonly TestResult[];
  files?: readonly string[];
  /** Whether the linters that share a command with the chosen tests run too, so that its exit code speaks for them. */
  keepsLinters?: boolean;
}

export interface ReportedTest {
  name: string;
  status: TestStatus;
  /** What tells it from a test of the same name elsewhere. By default, its file. */
  scope?: string | undefined;
  /** A path as the runner gives it, or the end of one. */
  file?: string | undefined;
  line?: number | undefined;
  message?: string | undefined;
  isHook?: boolean | undefined;
}

export interface Report {
  tests: ReportedTest[];
  unfinished: string[];
}

export interface HookRequest {
  /** The directory of the hooks, as a command sees it. A hook writes its report to `results/RUNNER-*` there. */
  directory: string;
  project: Project;
  /**
   * Null in the gate, where a hook only watches. Otherwise a failed test must neither end the run nor fail the command, so
   * that its later parts run too. A hook may run more tests than were chosen.
   */
  selection: Required<Selection> | null;
  /** The names of the chosen tests' files, without directory or extension. Null if every file has to run. */
  stems: string[] | null;
}

export interface Hook {
  /** Files for the hooks' directory. */
  files?: Record<string, string>;
  /** Shell code, by the name of a program, that runs in its place. `$real` is the program, which runs afterwards. */
  shims?: Record<string, string>;
  /** Shell code that runs before the command. Here and in a shim, `$hooks` is the hooks' directory. */
  prelude?: string;
  /** JavaScript that runs before the main script of each Node.js process. `shared/node.ts` says what it can use. */
  preload?: string;
}

export interface Runner {
  name: string;
  /** Matches a file of any project that may use it. Other projects' commands are left alone. */
  usedWith: RegExp;
  hook(request: HookRequest): Hook;
  /** Globs of the report files that it writes into the workspace. */
  reports?: readonly string[];
  /** Null if the text is not a report. */
  read(text: string, project: Project): Report | null;
}
