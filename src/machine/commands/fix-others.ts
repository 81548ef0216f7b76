// `/fix` on a pull request that Baton did not open, which `pull_request.fix_others` allows.

import { pullHandover } from '../../formats/handover.ts';
import { codeSpan } from '../../util/text.ts';
import { capitalisedHint, type Wording, wording } from '../../util/wording.ts';
import type { Command } from '../command.ts';
import { notesAsRequests } from '../conversation.ts';
import { DOCUMENT, prepend } from '../documents.ts';
import { endAllSideTasks, enter, resetCounts } from '../follow.ts';
import type { State } from '../state.ts';
import { type CommandDefinition, WHEN_IDLE } from './definition.ts';
import { needsUnmerged } from './needs.ts';
import { notesSection, taskText } from './task-text.ts';

type PullBranch = Pick<State['branch'], 'name' | 'head' | 'base' | 'baseCommit'>;

const INSTEAD = wording`${capitalisedHint('review')} to have it reviewed.`;
const ABOUT = `
# What to do

This is an open pull request of someone else's, and its commits are in the workspace. Make its tests and checks pass, and
do what the maintainers ask. Keep what it sets out to do: if it updates a dependency, adapt the project to the new version.
`;

function needsPushable(command: Command | undefined): Wording | null {
  const { head_branch: branch, is_fork } = command?.subject?.pull ?? {};
  if (is_fork || branch === null)
    return wording`Baton never pushes to a fork. ${capitalisedHint('adopt')} to have it finished on another branch.`;
  if (branch) return null;
  return wording`Baton pushes only to the pull request of a current pipeline. To allow others too, set \`pull_request.fix_others\` to \`true\` in Baton's config on the default branch. ${INSTEAD}`;
}

export const fixOthers: CommandDefinition<PullBranch> = {
  summary: 'Runs a round on a pull request that Baton did not open.',
  when: { none: 'now', running: 'when-idle', ...WHEN_IDLE },
  // Without a pipeline, Baton would leave a refused label in place.
  timing: (state, command) => (!state && command.label && needsPushable(command) ? 'ignore' : undefined),
  conversation: 'new',
  // The whole conversation is read again each time, so only the notes are sure to be new.
  requests: notesAsRequests,
  refuse: (state, command) => needsUnmerged(state) ?? needsPushable(command),

  async prepare(lookups, command) {
    const { title = '', text = '', pull } = command.subject ?? {};
    if (!pull?.head_branch) return { refusal: INSTEAD };
    const { head, head_branch: name, base_branch: base } = pull;
    if (name === lookups.defaultBranch || name === (await lookups.config()).base) {
      return { refusal: wording`Baton never pushes to ${codeSpan(name)}, which pipelines start from. ${INSTEAD}` };
    }
    const feedback = [notesSection(command), await lookups.failedChecks(head)].filter(Boolean).join('\n');
    return {
      facts: { name, head, base, baseCommit: await lookups.forkPoint(head, base) },
      documents: {
        [DOCUMENT.task]: taskText(lookups, command) + ABOUT + notesSection(command),
        ...(feedback && (await prepend(lookups, DOCUMENT.feedback, feedback))),
      },
      handover: pullHandover(title, text),
    };
  },

  apply(state, { by, at }, pull) {
    endAllSideTasks(state);
    resetCounts(state);
    state.branch = { ...state.branch, ...pull, pendingMerge: null };
    state.work.approval = { blob: null, by, at };
    enter(state, 'fix', 'pull-fix');
  },
};
