// Puts the runners' hooks in place for one command, and reads the reports that it leaves.
import { closeSync, constants, fstatSync, lstatSync, openSync, readFileSync, realpathSync } from 'node:fs';
import { mkdir, readdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { type Workspace, writtenFiles } from '../git/workspace.ts';
import { removeDirectory } from '../host/directories.ts';
import { hooksFor } from '../runners/hooks.ts';
import { junit } from '../runners/junit.ts';
import { Project } from '../runners/project.ts';
import { RUNNERS } from '../runners/registry.ts';
import { type ReportFile, resultsOf } from '../runners/results.ts';
import type { Runner, Selection } from '../runners/runner.ts';
import { realPath } from '../sandbox/paths.ts';
import type { SandboxSession } from '../sandbox/sandbox.ts';
import { pathMatcher } from '../util/paths.ts';

/** The hooks lie in the home, so that they leave nothing in the tree. */
const HOOKS = '.baton-tests';
const MAX_BYTES = { source: 2 * 2 ** 20, report: 64 * 2 ** 20, all: 512 * 2 ** 20 };
const MAX_REPORTS = 20_000;

export interface WatchRequest {
  /** The host's directory that is the command's home. */
  home: string;
  workspace: Workspace;
  /** The config's `reports`. */
  reports: readonly string[];
  /** Set outside the gate. A failed test then does not fail the command. */
  selection?: Selection | undefined;
}

export interface Watch {
  /** The words that go before the command's own. */
  prefix: string[];
  /** Call it once the command has ended. */
  results(command: string): Promise<ReturnType<typeof resultsOf>>;
}

/**
 * Reads a file that a command may have replaced with a symlink or a FIFO. Returns undefined unless it is a plain file
 * within `root` that changed after `since`, and null if it is too large.
 */
function readPlainFile(root: string, path: string, maxBytes: number, since = 0): string | null | undefined {
  const file = join(root, path);
  let descriptor: number | undefined;
  try {
    if (realpathSync(file) !== file || !lstatSync(file).isFile()) return undefined;
    descriptor = openSync(file, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    const { size, ctimeMs } = fstatSync(descriptor);
    if (ctimeMs <= since) return undefined;
    if (size > maxBytes) return null;
    const bytes = readFileSync(descriptor);
    return new TextDecoder(bytes[0] === 0xff && bytes[1] === 0xfe ? 'utf-16le' : 'utf-8').decode(bytes);
  } catch {
    return undefined;
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

interface Found {
  runner: Runner;
  root: string;
  path: string;
}

async function writtenByHooks(runners: Runner[], root: string): Promise<Found[]> {
  const directory = join(root, HOOKS, 'results');
  const names = realPath(directory) === directory ? await readdir(directory).catch(() => []) : [];
  return names.sort().flatMap((name) => {
    const runner = runners.find((each) => name.startsWith(`${each.name}-`));
    return runner ? { runner, root, path: join(HOOKS, 'results', name) } : [];
  });
}

async function writtenInWorkspace(runners: Runner[], workspace: Workspace, root: string): Promise<Found[]> {
  if (!runners.some(({ reports }) => reports)) return [];
  const left = new Set(await writtenFiles(workspace));
  return runners.flatMap((runner) =>
    [...left]
      .filter(pathMatcher(runner.reports ?? []))
      .flatMap((path) => (left.delete(path) ? { runner, root, path } : [])),
  );
}

/** Reads one file at a time, so that their texts are not all in memory at once. */
function* readReports(found: Found[], since: number): Generator<ReportFile> {
  let bytesLeft = MAX_BYTES.all;
  for (const [index, { runner, root, path }] of found.entries()) {
    const text = index < MAX_REPORTS ? readPlainFile(root, path, Math.min(MAX_BYTES.report, bytesLeft), since) : null;
    if (text !== undefined) yield { runner, text };
    if (index === MAX_REPORTS) return;
    bytesLeft -= text?.length ?? 0;
  }
}

/** Null if the project can use none of the runners. */
export async function watchTests(request: WatchRequest, { inside }: SandboxSession): Promise<Watch | null> {
  const { workspace, reports, selection } = request;
  const [home, root] = [realpathSync(request.home), realpathSync(workspace.directory)];
  const paths = [...workspace.files.values()].map(({ path }) => path);
  const runners = RUNNERS.filter(({ usedWith }) => paths.some((path) => usedWith.test(path)));
  if (reports.length > 0) runners.push(junit(reports));
  if (runners.length === 0) return null;
  const read = (path: string): string => readPlainFile(root, path, MAX_BYTES.source) ?? '';
  // Without the sandbox, runners report the workspace by its real path.
  const project = new Project(inside.workspace === workspace.directory ? root : inside.workspace, paths, read);
  const directory = join(inside.home === request.home ? home : inside.home, HOOKS);
  const { files, prefix } = hooksFor(runners, directory, project, selection);

  // An earlier command may have left symlinks here.
  await removeDirectory(join(home, HOOKS));
  await mkdir(join(home, HOOKS, 'results'), { recursive: true });
  for (const [path, text] of Object.entries(files)) {
    await mkdir(dirname(join(home, HOOKS, path)), { recursive: true });
    await writeFile(join(home, HOOKS, path), text, { mode: 0o755, flag: 'wx' });
  }
  // No command can set a file's ctime, so it tells a new report from a stale or committed one.
  const since = lstatSync(join(home, HOOKS)).ctimeMs;
  return {
    prefix,
    async results(command) {
      const found = await Promise.all([writtenByHooks(runners, home), writtenInWorkspace(runners, workspace, root)]);
      return resultsOf(command, readReports(found.flat(), since), project);
    },
  };
}
