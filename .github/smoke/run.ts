// usage: node run.ts ACTION_ENTRY ISSUE_NUMBER
// What a workflow's token does raises no event, so this hands the action the events itself,
// in the name of whoever started the workflow. All else is the real GitHub.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';

const { env } = process;
const [entry = '', number] = process.argv.slice(2);
const { repository, sender } = JSON.parse(readFileSync(env.GITHUB_EVENT_PATH ?? '', 'utf8'));

async function api(path: string, body?: object, method = body ? 'POST' : 'GET') {
  const response = await fetch(`${env.GITHUB_API_URL}/repos/${env.GITHUB_REPOSITORY}/${path}`, {
    method,
    headers: { authorization: `Bearer ${env.GH_TOKEN}`, 'content-type': 'application/json' },
    body: body && JSON.stringify(body),
  });
  assert(response.ok, `${path} answered ${response.status}.`);
  return response.json();
}

function git(...args: string[]): string {
  const token = Buffer.from(`x-access-token:${env.GH_TOKEN}`).toString('base64');
  const header = { GIT_CONFIG_KEY_0: 'http.extraHeader', GIT_CONFIG_VALUE_0: `authorization: Basic ${token}` };
  const identity = ['-c', 'user.name=Smoke test', '-c', 'user.email=smoke@example.com'];
  const options = { cwd: env.RUNNER_TEMP, env: { ...env, ...header, GIT_CONFIG_COUNT: '1', GIT_DIR: 'smoke.git' } };
  return execFileSync('git', [...identity, ...args], { ...options, encoding: 'utf8' }).trim();
}

async function deliver(name: string, payload: object, expectedLabel: string): Promise<void> {
  const path = `${env.RUNNER_TEMP}/smoke-event.json`;
  writeFileSync(path, JSON.stringify({ ...payload, repository, sender, issue: await api(`issues/${number}`) }));
  const inputs = { 'INPUT_GITHUB-TOKEN': env.GH_TOKEN, INPUT_CONFIG: '.github/smoke/pipeline.yml' };
  execFileSync(process.execPath, [entry], {
    env: { ...env, ...inputs, GITHUB_EVENT_NAME: name, GITHUB_EVENT_PATH: path },
    stdio: 'inherit',
  });
  const labels: { name: string }[] = await api(`issues/${number}/labels`);
  const ours = labels.map((label) => label.name).filter((label) => label.startsWith('pipeline:'));
  assert.deepEqual(ours, [expectedLabel]);
}

/** Returns the status comment as it is afterwards. */
async function command(body: string, expectedLabel = 'pipeline:done'): Promise<string> {
  const comment = await api(`issues/${number}/comments`, { body });
  await deliver('issue_comment', { action: 'created', comment }, expectedLabel);
  const comments: { body: string }[] = await api(`issues/${number}/comments`);
  return comments.find((each) => each.body.startsWith('<!-- baton:status'))?.body ?? '';
}

await api(`issues/${number}/labels`, { labels: ['pipeline:start'] });
await deliver('issues', { action: 'labeled', label: { name: 'pipeline:start' } }, 'pipeline:awaiting-approval');
const posts: { body: string }[] = await api(`issues/${number}/comments`);
assert(
  posts.some(({ body }) => body.includes(`cc @${sender.login}`)),
  'The spec mentions nobody.',
);
const status = await command('/approve-spec');
assert.doesNotMatch(status, /Baton needs `(actions|checks): read`/);
assert.doesNotMatch(status, /did not hand it over/, "The workflow's token could not fetch the issue's image.");

const [pull] = await api(`pulls?head=${repository.owner.login}:pipeline/issue-${number}`);
assert.equal(pull.draft, false, 'GitHub did not let the token take the pull request out of draft.');
const { users }: { users: { login: string }[] } = await api(`pulls/${pull.number}/requested_reviewers`);
assert(
  users.some(({ login }) => login === sender.login),
  `${sender.login} was not asked for a review.`,
);
const [review] = await api(`pulls/${pull.number}/reviews`);
assert.match(review.body, /^VERDICT: APPROVE$/m);
const statuses: { context: string; state: string }[] = await api(`commits/${pull.head.sha}/statuses`);
for (const name of ['pipeline/gate', 'pipeline/review']) {
  assert.equal(statuses.find(({ context }) => context === name)?.state, 'success', name);
}

const remote = `${env.GITHUB_SERVER_URL}/${env.GITHUB_REPOSITORY}`;
git('init', '--quiet', '--bare');
git('fetch', '--quiet', remote, pull.head.ref);
assert.match(git('cat-file', 'commit', pull.head.sha), /^gpgsig /m, 'GitHub did not sign the commit.');

await api(`statuses/${pull.head.sha}`, { context: 'smoke/ci', state: 'failure' });
assert.match(await command('/status', 'pipeline:human-needed'), /CI fails.*`smoke\/ci`/);

// A maintainer squashes the branch, and aims the pull request at another base. Its head may lag behind that push.
const [base, fork] = [`smoke/base-${number}`, git('rev-parse', `${pull.head.sha}~2`)];
const squashed = git('commit-tree', `${pull.head.sha}^{tree}`, '-p', fork, '-m', 'Write smoke.txt');
git('push', '--quiet', remote, `+${squashed}:refs/heads/${pull.head.ref}`, `${fork}:refs/heads/${base}`);
await api(`pulls/${pull.number}`, { base }, 'PATCH');
await command('/review');
assert.equal((await api(`pulls/${pull.number}/reviews`)).at(-1).commit_id, squashed);
assert.equal((await api(`pulls/${pull.number}`)).base.ref, base);
console.log('The smoke test passed.');
