// Pull requests that Baton did not open: the reviews of `auto.review_pulls: all`, and what their authors may ask for.
import type { PipelineHandle } from '../engine/pipeline-handle.ts';
import { wakeCommand } from '../engine/split/next-run.ts';
import { readChecks } from '../github/checks/read.ts';
import { type Access, isBot } from '../github/people.ts';
import { findPullOfRun, headUnchangedSince, readEnding } from '../github/pulls-of-others.ts';
import type { PullFacts } from '../github/resources.ts';
import type { Command } from '../machine/command.ts';
import { flowOf, hasSideTask, ownsPullRequest, queuedOf } from '../machine/queries.ts';
import { namesCommit } from '../machine/restricted.ts';
import type { State } from '../machine/state.ts';
import { messageOf } from '../util/failure.ts';
import { isBefore } from '../util/time.ts';
import type { ReadAuto } from './automatic.ts';
import type { ActionContext } from './context.ts';
import { ciListener } from './heard-ci.ts';
import { type CiEnd, type Request, requestFor } from './triggers/request.ts';

/** The reviewer should get all of CI's failures, so the review waits for any workflow whose end Baton will hear of. */
async function awaitsMoreCi({ github, repo, project }: ActionContext, commit: string): Promise<boolean> {
  return ciListener(repo, project, github.env)((await readChecks(github, commit)).checks, null);
}

/** The review that the end of CI stands for, with the pull request as GitHub has it now. Its author is the sender. */
export async function requestOfCiEnd(context: ActionContext, end: CiEnd, auto: ReadAuto): Promise<Request | null> {
  if ((await auto())?.review_pulls !== 'all') return null;
  const found = await findPullOfRun(context.github, end, context.project.branch);
  if (!found?.user || (await awaitsMoreCi(context, found.head.sha))) return null;
  const { head, base, sameRepository, user } = found;
  const pull = { head: head.sha, headBranch: head.ref, baseBranch: base.ref, sameRepository };
  // A draft gets no review, but one that a maintainer asked for may be waiting for this result.
  const input = { name: found.draft ? 'status' : 'review', id: end.id, at: end.at, commit: head.sha } as const;
  return { ...requestFor({ sender: user, thread: found, pull }, input), impliedBy: 'push' };
}

/** Only a maintainer's own branch gets the full sandbox. A bot that has a branch here has the right to push. */
function onPush({ sender }: Request, { sameRepository }: PullFacts, command: Command, access: Access): Command {
  if (sameRepository && access === 'write' && !isBot(sender)) return command;
  return { ...command, unasked: { automatic: true, has_role: access !== 'none' || (sameRepository && isBot(sender)) } };
}

/** An author's notes join the description, so that nothing takes them for a maintainer's. */
function onAuthorsRequest({ notes, subject, ...command }: Command, access: Access): Command {
  const text = [subject?.text, notes && `The author adds, with /review:\n\n${notes}`].filter(Boolean).join('\n\n');
  const unasked = { automatic: false, has_role: access !== 'none' };
  return { ...command, notes: '', subject: subject && { ...subject, text }, unasked };
}

interface OnPull {
  state: State | null;
  request: Request;
  pull: PullFacts | null;
  access: Access;
}

/** The review as the pull request's author may cause it. Null if the command is not such a review. */
export async function asAuthor(
  { state, request, pull, access }: OnPull,
  command: Command,
  auto: ReadAuto,
): Promise<Command | null> {
  const { sender, thread, impliedBy } = request;
  if (!pull || (state && ownsPullRequest(state))) return null;
  if (impliedBy === 'push') return onPush(request, pull, command, access);
  const isTyped = command.name === 'review' && !impliedBy && !command.label;
  const isAuthor = sender.login === thread.user?.login && !isBot(sender) && thread.state !== 'closed';
  if (!isTyped || !isAuthor || access === 'write' || (await auto())?.review_pulls !== 'all') return null;
  return onAuthorsRequest(command, access);
}

/** Why `/adopt` is refused, or null. It takes only a commit that the maintainer can have seen. */
export async function adoptionProblem(
  { github }: ActionContext,
  pull: PullFacts | null,
  { notes, thread, at }: Command,
): Promise<string | null> {
  if (!pull) return "It is for a fork's pull request.";
  if (pull.sameRepository) return 'This branch is not in a fork. With `pull_request.fix_others`, `/fix` adds to it.';
  const head = pull.head.slice(0, 12);
  const named = /^`?(?=[a-f]*\d)([0-9a-f]{7,64})\b/i.exec(notes)?.[1]?.toLowerCase();
  if (named && !pull.head.startsWith(named)) return `The head is ${head}, and not the commit that you named.`;
  if (namesCommit(notes, pull.head) || !isBefore(at, await headUnchangedSince(github, thread))) return null;
  return `The pull request may have changed since your command. Read ${head}, then comment \`/adopt ${pull.head}\`.`;
}

/** The command that ends a queued review whose pull request was closed meanwhile. A fork's event cannot give it. */
export async function missedEnding({ github, log }: ActionContext, pipeline: PipelineHandle): Promise<Command | null> {
  const { state } = pipeline;
  if (!state || !queuedOf(state.progress) || hasSideTask(state) || flowOf(state).branch !== 'read-only') return null;
  const ending = await readEnding(github, state.subject.number).catch((error) => log.warn(messageOf(error)));
  // A maintainer may ask for the review of a pull request that is closed already.
  if (!ending || isBefore(ending.at, state.commands.at(-1)?.at ?? state.createdAt)) return null;
  const wake = wakeCommand(pipeline);
  return { ...wake, id: `ending-${wake.id}`, name: ending.isMerged ? 'merge' : 'close', at: ending.at };
}
