import { z } from 'zod';
import type { Command } from '../machine/command.ts';
import type { Forge, SyncOptions, SyncResult } from '../machine/forge.ts';
import { ForgeCache } from '../machine/forge-cache.ts';
import { START_LABELS } from '../machine/labels.ts';
import type { View } from '../machine/view.ts';
import { BatonError, type Failure, messageOf } from '../util/failure.ts';
import { onGitHub } from '../util/wording.ts';
import { failedChecks } from './checks/failures.ts';
import type { GitHub } from './client.ts';
import { ensureComment, planStatusComment, planStatusCorrection, specCommentEdit } from './comments.ts';
import { readConversation } from './conversation/read.ts';
import { isGone } from './errors.ts';
import { planHandover } from './handover.ts';
import { type HearsEnd, inspectPull } from './inspect.ts';
import { addProjectLabels, planLabels, removeLabel } from './labels.ts';
import { deliverMessages } from './messages.ts';
import { readOpenThreads } from './open-work.ts';
import { ACTIONS_BOT, recallLogins } from './people.ts';
import { ensurePullRequest, planDescription, pullBase } from './pull-request.ts';
import { renderNote } from './render/notices.ts';
import { repairStatuses } from './statuses.ts';
import { ensureSubIssues } from './sub-issues.ts';
import { readSurroundings } from './surroundings.ts';
import { applyEdits } from './sync.ts';
import { findIssueGone, isIssueGone, withIssueGone } from './threads.ts';

export function gitHubForge(github: GitHub, hearsEnd?: HearsEnd): Forge {
  const warn = (what: string) => (error: unknown) => github.log.warn(`Could not ${what}: ${messageOf(error)}`);
  /** Only logs an error, so that a failed reaction or reply never loses a command. */
  const bestEffort = (what: string, work: Promise<unknown>): Promise<void> => work.then(() => undefined, warn(what));

  return {
    sync: (view, options) => sync(github, withPull(view), options),
    syncWithoutLease: (view) =>
      applyEdits([
        { edit: planStatusCorrection(github, view), onError: warn('correct the status comment') },
        ...planLabels({ github, view, cache: {}, fresh: [], report: (_, error) => warn('correct a label')(error) }),
      ]),
    acknowledge: (command, accepted) => bestEffort('acknowledge the command', acknowledge(github, command, accepted)),
    reply: (thread, key, text) =>
      bestEffort(`reply "${onGitHub(text)}"`, ensureComment(github, thread, key, renderNote(onGitHub(text)))),
    conversation: (view, command, earlier) => readConversation(github, withPull(view), command, earlier),
    surroundings: (number, title) => readSurroundings(github, number, title),
    openThreads: (base) => readOpenThreads(github, base),
    failedChecks: (view) => failedChecks(github, withPull(view)),
    inspectPull: (view) => inspectPull(github, withPull(view), hearsEnd),
    pullBase: (view) => pullBase(github, withPull(view)),
    specCommentEdit: (view) => specCommentEdit(github, view),
  };
}

function withPull(view: View, number = view.pull.number): View {
  return { ...view, pull: { ...view.pull, number: view.kind === 'pull_request' ? view.number : number } };
}

/** Drops the entries that a repair reads from GitHub again. */
function cacheForRepair(cache: ForgeCache): ForgeCache {
  const { status, labels, draft, lagging, logins, ...kept } = cache;
  return kept;
}

/** Syncs the view. If the issue turns out to be gone, it syncs again on the pull request. */
async function sync(github: GitHub, view: View, options: SyncOptions): Promise<SyncResult> {
  recallLogins(github, view.forgeCache);
  const { missing, ...result } = await show(github, view, options);
  if (!missing || view.kind !== 'issue' || isIssueGone(view)) return result;
  if (!(await findIssueGone(github, view.number))) return result;
  github.log.warn(`Issue ${view.number} was deleted or transferred, so the pipeline goes on in its pull request.`);
  const moved = { ...withPull(view, result.pullRequest), forgeCache: withIssueGone(result.forgeCache) };
  return sync(github, moved, { repair: options.repair });
}

/** `missing` is true if any request failed with "not found". */
async function show(github: GitHub, given: View, options: SyncOptions): Promise<SyncResult & { missing: boolean }> {
  const { repair } = options;
  const fresh = repair ? [] : (options.fresh ?? []);
  const cache = repair ? cacheForRepair(given.forgeCache) : { ...given.forgeCache };
  let missing = false;
  const errors: string[] = [];
  const faults: Failure[] = [];
  // Only a pipeline that is still going can be blocked. For a stopped one, a failure is just logged as an error.
  const stopped = ['HUMAN_INTERVENTION_REQUIRED', 'CANCELLED', 'COMPLETED'].includes(given.status);

  function report(what: string, error: unknown): undefined {
    missing ||= isGone(error);
    if (error instanceof BatonError && !stopped) faults.push(error.failure);
    // The first fault is reported as the blocker.
    if (!(error instanceof BatonError && error.failure === faults[0])) errors.push(`${what}: ${messageOf(error)}`);
  }

  const pull = await ensurePullRequest(github, given, cache).catch((error) => report('The pull request', error));
  const view = withPull(given, pull);
  await addProjectLabels(github, view, cache).catch((error) => report('The labels of `pull_request.labels`', error));
  const pass = { github, view, cache, fresh, report };
  await ensureSubIssues(pass).catch((error) => report("The plan's sub-issues", error));
  const delivered = await deliverMessages(pass);
  if (repair) await repairStatuses(pass).catch((error) => report('The commit statuses', error));
  const handover = planHandover(pass);
  const headRead = Promise.allSettled(handover.map(({ edit }) => edit));
  await applyEdits([
    {
      edit: planDescription(github, view, cache),
      // A stale description is no reason to stop the pipeline, and the next sync tries again.
      onError: (error) => github.log.warn(`Could not update the pull request's description: ${messageOf(error)}`),
    },
    ...handover,
    { edit: planStatusComment(pass, headRead), onError: (error) => report('The status comment', error) },
    // Labels come last, so that whoever waits for a label finds everything else in place.
    ...planLabels(pass),
  ]);
  const logins = [...github.logins].filter((login) => login !== ACTIONS_BOT).sort();
  if (logins.length > 0) cache.logins = logins;
  // Parsing puts the keys in their stored order, so that an unchanged cache causes no new commit of the state.
  const forgeCache = ForgeCache.parse(cache);
  return { forgeCache, pullRequest: view.pull.number, delivered, blocker: faults[0] ?? null, errors, missing };
}

/** Inline comments have ids and an endpoint of their own. REST has no reactions for a review's body. */
async function acknowledge(github: GitHub, command: Command, accepted: boolean): Promise<void> {
  const { label, thread, comment, review } = command;
  if (label !== null && START_LABELS.some((name) => name === label.toLowerCase())) {
    await removeLabel(github, thread, label);
  }
  const react = (kind: 'issues' | 'pulls', comment_id: number): Promise<unknown> =>
    github.call(`POST /${kind}/comments/{comment_id}/reactions`, { comment_id, content: 'eyes' }, z.unknown());
  if (accepted && comment !== null) await react('issues', comment);
  if (accepted && review?.comment) await react('pulls', review.comment);
}
