import { z } from 'zod';
import type { BranchRule, CommitDraft, GitServer, ServerCommit } from '../machine/git-server.ts';
import { messageOf } from '../util/failure.ts';
import { memo } from '../util/memo.ts';
import type { GitHub } from './client.ts';
import { isGitHubError } from './errors.ts';

const Rule = z.object({
  type: z.string(),
  parameters: z.object({ required_status_checks: z.array(z.object({ context: z.string() })).optional() }).nullish(),
});

async function readRules(github: GitHub, branch: string): Promise<BranchRule[] | null> {
  try {
    const rules = await github.list('GET /rules/branches/{branch}', { branch }, z.array(Rule));
    return rules.map(({ type, parameters }) => ({
      type,
      checks: parameters?.required_status_checks?.map(({ context }) => context) ?? [],
    }));
  } catch (error) {
    // Older Enterprise Servers have no rulesets, and neither do private repositories on a free plan.
    if (isGitHubError(error, 404) || /Upgrade to GitHub/.test(messageOf(error))) return [];
    github.log.warn(`Could not read the rules of ${branch}: ${messageOf(error)}`);
    return null;
  }
}

const Commit = z.object({
  sha: z.string().regex(/^[0-9a-f]{40,64}$/),
  verification: z.object({ verified: z.boolean(), reason: z.string() }),
});

/** GitHub signs a commit only if the request names no author and no committer. It moves no ref, so a retry is safe. */
async function createCommit(github: GitHub, draft: CommitDraft): Promise<ServerCommit> {
  const { sha, verification } = await github.call('POST /git/commits', draft, Commit);
  return { id: sha, unsigned: verification.verified ? null : verification.reason };
}

export function gitHubServer(github: GitHub, identityFault: GitServer['identityFault']): GitServer {
  return {
    identityFault,
    rules: memo((branch) => readRules(github, branch)),
    commit: memo((draft) => createCommit(github, draft)),
  };
}
