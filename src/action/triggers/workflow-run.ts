import { z } from 'zod';
import { hasFailed, isOwnWorkflow } from '../../github/checks/read.ts';
import { Text } from '../../github/resources.ts';
import { BasePayload, PayloadTime } from './payload.ts';
import { issueOfBranch, requestFor, type Signal, type Trigger } from './request.ts';

const Repository = z.object({ id: z.int(), owner: z.object({ login: z.string() }).nullish() });
const Payload = BasePayload.extend({
  workflow_run: z.object({
    id: z.int(),
    run_attempt: z.int().default(1),
    path: z.string(),
    event: Text,
    conclusion: Text,
    head_branch: Text,
    head_sha: z.string(),
    head_repository: Repository.nullish(),
    repository: Repository,
    pull_requests: z.array(z.unknown()).nullish(),
    updated_at: PayloadTime,
  }),
});

/** A run that waits for a maintainer's approval has not ended, and GitHub lists no pull request for a fork's run. */
function ciEnd(run: z.infer<typeof Payload>['workflow_run'], id: string): Signal | null {
  const { head_repository: origin, head_sha: commit, head_branch: branch } = run;
  const isOfChange = ['pull_request', 'push'].includes(run.event) && run.conclusion !== 'action_required';
  if (!isOfChange || !origin?.owner || !branch) return null;
  return { ciEnd: { id, at: run.updated_at, commit, branch, owner: origin.owner.login, repository: origin.id } };
}

export const workflowRun: Trigger = (data, env) => {
  const { action, sender, workflow_run: run } = Payload.parse(data);
  const number = issueOfBranch(run.head_branch);
  // A fork can give its branch any name.
  const isFork = run.head_repository?.id !== run.repository.id;
  if (action !== 'completed' || isOwnWorkflow(run.path, env)) return null;
  const id = `ci-${run.id}-${run.run_attempt}-${run.conclusion}`;
  if (isFork || !run.head_branch.startsWith('pipeline/')) return ciEnd(run, id);
  if (number === null) return null;
  // GitHub lists only open pull requests, and a round would open a closed one again.
  const wantsRound = hasFailed(run.conclusion) && Boolean(run.pull_requests?.length);
  const request = requestFor(
    { sender, thread: { number, title: '', labels: [] }, pull: null },
    {
      id,
      name: wantsRound ? 'fix-ci' : 'status',
      by: 'CI',
      at: run.updated_at,
      commit: run.head_sha,
      notes: run.path,
    },
  );
  return { ...request, impliedBy: 'ci' };
};
