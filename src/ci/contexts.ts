// What a workflow's expressions see: a pull request from one of Baton's branches, on a Linux runner with no secrets.
import { type ExpressionContext, OTHER_KEYS, Unknown } from './expressions.ts';

export type CiEvent = 'pull_request' | 'pull_request_target' | 'push';

/** Stands for any of Baton's branches. */
export const HEAD_BRANCH = 'pipeline/issue-1';

/** A value that the sandbox fills in when the step runs. */
export function atRunTime(expression: string): Unknown {
  return new Unknown({ text: `\${{ ${expression} }}` });
}

/** The outputs of something that Baton does not run first. */
export function unknownOutputs(source: string): ExpressionContext {
  return { [OTHER_KEYS]: () => new Unknown({ cause: `It needs a result of ${source}.` }) };
}

const OF_THE_PULL_REQUEST = new Unknown({
  cause: 'It needs the pull request itself, such as its title or its number.',
});
/** Workflows compare such values with their own repository's name, to keep a job out of forks. */
const ANY_VALUE = new Unknown({});

export function pullRequestContexts(base: string, event: CiEvent): ExpressionContext {
  const pullRequest = {
    draft: false,
    merged: false,
    labels: [],
    user: { login: 'github-actions[bot]', type: 'Bot' },
    base: { ref: base, sha: `origin/${base}`, repo: { full_name: ANY_VALUE } },
    head: { ref: HEAD_BRANCH, sha: 'HEAD', repo: { fork: false, full_name: ANY_VALUE } },
    [OTHER_KEYS]: () => OF_THE_PULL_REQUEST,
  };
  const repository = { default_branch: base, fork: false, [OTHER_KEYS]: () => ANY_VALUE };
  const ofEvent =
    event === 'push'
      ? { ref: `refs/heads/${HEAD_BRANCH}`, ref_name: HEAD_BRANCH, event: { repository } }
      : {
          ref: 'refs/pull/1/merge',
          ref_name: '1/merge',
          base_ref: base,
          head_ref: HEAD_BRANCH,
          event: { action: 'opened', number: OF_THE_PULL_REQUEST, pull_request: pullRequest, repository },
        };
  return {
    github: {
      ...ofEvent,
      event_name: event,
      ref_type: 'branch',
      sha: 'HEAD',
      actor: 'github-actions[bot]',
      repository: ANY_VALUE,
      repository_owner: ANY_VALUE,
      workspace: atRunTime('env.GITHUB_WORKSPACE'),
    },
    runner: {
      os: 'Linux',
      arch: 'X64',
      temp: atRunTime('env.RUNNER_TEMP'),
      workspace: atRunTime('env.RUNNER_WORKSPACE'),
    },
    job: { status: 'success' },
    secrets: {},
    vars: {},
    inputs: {},
    env: {},
  };
}
