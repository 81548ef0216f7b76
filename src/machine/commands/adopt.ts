// `/adopt`: a fork's pull request becomes the issue of an ordinary pipeline, whose branch begins with the fork's commits.
import { pullHandover } from '../../formats/handover.ts';
import { codeSpan, listSome } from '../../util/text.ts';
import { notesAsRequests } from '../conversation.ts';
import { DOCUMENT } from '../documents.ts';
import { enter } from '../follow.ts';
import { ownsPullRequest } from '../queries.ts';
import { enqueueNote } from '../updates.ts';
import { type CommandDefinition, WHEN_IDLE } from './definition.ts';
import { needsUnmerged } from './needs.ts';
import { freshDocuments, type NewPipeline, restart } from './start.ts';

const NAMED_PATHS = 10;
const NO_FORK = "It is for a fork's pull request.";
const ABOUT = `
# What to do

This is a pull request that its author has left unfinished, and its commits are in the workspace. Keep what is good in them,
and finish it: make its tests and checks pass, fix the open findings, and do what the maintainers ask.
`;

export const adopt: CommandDefinition<NewPipeline & { head: string }> = {
  summary: "[Goes on from a fork's commits](../guide/open-source.md#adopting-a-pull-request), as a new pull request.",
  when: { none: 'now', running: 'when-idle', ...WHEN_IDLE },
  timing: (state, command) => (!state && !command.subject?.pull ? 'ignore' : undefined),
  conversation: 'all',
  requests: notesAsRequests,
  refuse: (state) => (ownsPullRequest(state) && !state.branch.adopted ? NO_FORK : needsUnmerged(state)),

  async prepare(lookups, command) {
    const { title = '', text = '', pull } = command.subject ?? {};
    if (!pull) return { refusal: NO_FORK };
    const { head, base_branch: base } = pull;
    const baseCommit = await lookups.forkPoint(head, base);
    if (baseCommit === head) return { refusal: `${codeSpan(base)} has all of its commits already.` };
    const paths = await lookups.protectedChanges(baseCommit, head);
    if (paths.length > 0) {
      const named = listSome(paths.map(codeSpan), NAMED_PATHS);
      return { refusal: `Its commits change what is protected: ${named}. A person has to bring such a change in.` };
    }
    const documents = await freshDocuments(lookups, command);
    return {
      facts: { ...(await lookups.newPipeline(base)), baseCommit, head },
      documents: {
        ...documents,
        [DOCUMENT.task]: documents[DOCUMENT.task] + ABOUT,
        [DOCUMENT.feedback]: (await lookups.failedChecks(head)) || null,
      },
      handover: pullHandover(title, text),
    };
  },

  apply(state, command, { head, ...pipeline }, now) {
    const { by, at, subject } = command;
    const { findings } = state.review;
    if (!state.branch.adopted) state.branch.pullRequest = null;
    state.subject.kind = 'issue';
    restart(state, command, pipeline, now);
    state.branch = { ...state.branch, head, adopted: { commit: head, author: subject?.author ?? null } };
    // The findings' threads stay on the fork's pull request.
    state.review.findings = findings.map((finding) => ({ ...finding, inline: false }));
    state.work.approval = { blob: null, by, at };
    const text = `Thank you for this work. Baton goes on from ${head} in a new pull request, where these commits keep their authors. Later pushes to the fork do not reach it.`;
    enqueueNote(state, state.subject.number, text);
    enter(state, 'adopt');
  },
};
