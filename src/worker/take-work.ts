// Collects the changes that an agent has left in its workspace.

import { lstatSync } from 'node:fs';
import { lstat, readFile, realpath } from 'node:fs/promises';
import { join } from 'node:path';
import { changesBetween, patchBetween, readBlobs, undoChanges } from '../git/objects.ts';
import type { Repository } from '../git/repository.ts';
import { bulkyPaths, editedSubmodules, type SnapshotOptions, snapshot } from '../git/snapshot.ts';
import { resetIndex, untrackedPaths } from '../git/workspace.ts';
import { DOCUMENT } from '../machine/documents.ts';
import type { Task } from '../machine/task.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';
import { STAGES } from '../stages/registry.ts';
import { type Failure, failureOf } from '../util/failure.ts';
import type { FileChange } from '../util/file-change.ts';
import { isTestFile } from '../util/paths.ts';
import { codeSpan } from '../util/text.ts';
import type { PreparedWorkspace } from './workspace-factory.ts';

interface Taking {
  task: Task;
  /** The tree that the agent began with. */
  given: string;
  warn(text: string): void;
}

type UsedWorkspace = Pick<PreparedWorkspace, 'workspace' | 'home' | 'installed'>;

/** A literal `~`, Baton's settings for a CLI, and the files in which the CLIs keep logins and sessions. */
const PRIVATE_HOME_PATH =
  /(^|\/)(~\/|\.baton-agent|\.claude\.json|\.claude\/(\.credentials\.json|projects\/|sessions\/)|\.(codex|grok)\/(auth\.json|sessions\/)|\.gemini\/(oauth_creds\.json|tmp\/))/;

const LIST_IGNORED = 'git -c core.fsmonitor=false ls-files -z --cached --ignored --exclude-per-directory=.gitignore';
const MAX_LISTING_LENGTH = 16 * 1024 * 1024;

/** A value that changes whenever git in the sandbox writes the workspace's index. */
export function indexStamp(directory: string): string {
  try {
    const { ino, size, ctimeMs } = lstatSync(join(directory, '.git', 'index'));
    return `${ino} ${size} ${ctimeMs}`;
  } catch {
    return '';
  }
}

/** The ignored files that are in the agent's index. Its `.git` is hostile, so it is read inside the sandbox. */
export async function forceAddedPaths(sandbox: Sandbox, { home, workspace }: UsedWorkspace): Promise<string[]> {
  await using session = await sandbox.open({
    workspace: workspace.directory,
    home,
    mounts: workspace.mounts,
    access: 'read',
    network: 'none',
  });
  let listing = '';
  await session.run({
    argv: LIST_IGNORED.split(' '),
    timeoutMs: 30_000,
    onStdout: (text) => {
      if (listing.length < MAX_LISTING_LENGTH) listing += text;
    },
  });
  return listing.split('\0').slice(0, -1);
}

/** Whether the file is a copy of one in the home. It is read only if the home has that path, as it may be huge. */
async function isInHome(repo: Repository, home: string, { path, after }: FileChange): Promise<boolean> {
  const inHome = path.slice(path.search(/(?<=^|\/)[.~]/));
  const file = join(home, inHome);
  const stats = await lstat(file).catch(() => null);
  // The agent made this directory, so a symlink in it may lead anywhere.
  if (!stats?.isFile() || stats.size === 0 || (await realpath(file)) !== join(await realpath(home), inHome))
    return false;
  const [content] = await readBlobs(repo, [after?.blob ?? '']);
  return content?.length === stats.size && ((await readFile(file).catch(() => null))?.equals(content) ?? false);
}

/** The added files that the agent copied from its home, such as settings and logins. They are not part of its work. */
async function homeCopies(repo: Repository, home: string, changes: readonly FileChange[]): Promise<FileChange[]> {
  const added = changes.filter(({ status, path }) => status === 'added' && /(^|\/)[.~]/.test(path));
  const verdicts = await Promise.all(
    added.map((change) => PRIVATE_HOME_PATH.test(change.path) || isInHome(repo, home, change)),
  );
  return added.filter((_, index) => verdicts[index]);
}

/** The dependency directories that the agent installed and that no `.gitignore` excludes. */
async function ownInstallations({ workspace }: UsedWorkspace, task: Task): Promise<string[]> {
  if (STAGES[task.step.stage].agent?.access !== 'write') return [];
  return (await untrackedPaths(workspace)).filter(
    (path) => /(^|\/)(node_modules|\.venv)\/?$/.test(path) && !isTestFile(path),
  );
}

async function takeTree(
  { task, given, warn }: Taking,
  prepared: UsedWorkspace,
  select: SnapshotOptions,
): Promise<string> {
  const { repo } = prepared.workspace;
  const { output } = STAGES[task.step.stage];
  if (output === 'none') return given;
  const only = output === 'artifacts' ? [DOCUMENT.artifacts] : undefined;
  const tree = await snapshot(prepared.workspace, { ...select, only });
  for (const path of await editedSubmodules(prepared.workspace)) {
    warn(
      `Files in the submodule ${codeSpan(path)} were changed. Baton cannot commit to a submodule, so that is left out.`,
    );
  }
  return undoChanges(repo, tree, await homeCopies(repo, prepared.home, await changesBetween(repo, given, tree)));
}

/** Collects the agent's changes. If they exceed a size limit, drops the bulky files so that the rest can be kept. */
export async function takeWork(
  step: Taking,
  prepared: UsedWorkspace,
  forced: readonly string[],
): Promise<{ tree: string; patch: Buffer; failure: Failure | null }> {
  const { repo } = prepared.workspace;
  const excluded = [...new Set([...prepared.installed, ...(await ownInstallations(prepared, step.task))])];
  const select = { excluded, forced };
  try {
    const tree = await takeTree(step, prepared, select);
    return { tree, patch: await patchBetween(repo, step.given, tree), failure: null };
  } catch (error) {
    const refusal = failureOf(error);
    if (refusal.code !== 'too_large' || STAGES[step.task.step.stage].output !== 'tree') throw error;
    await resetIndex(prepared.workspace, step.given);
    const bulky = await bulkyPaths(prepared.workspace, select);
    if (bulky.length === 0) throw error;
    const reason = `${refusal.reason} The work is kept without ${bulky.slice(0, 10).map(codeSpan).join(', ')}.`;
    const tree = await takeTree(step, prepared, { ...select, leftOut: bulky });
    return { tree, patch: await patchBetween(repo, step.given, tree), failure: { ...refusal, reason } };
  }
}
