import { beforeEach, expect, test, vi } from 'vitest';
import { z } from 'zod';
import { connect } from '../../src/github/client.ts';
import { mayCommand, ownLogin } from '../../src/github/people.ts';
import { dispatch, getPull } from '../../src/github/resources.ts';
import { json, serve } from '../gateway/harness.ts';
import { bench } from './bench.ts';
import { skipPluginWaits } from './clock.ts';
import { aReview } from './samples.ts';

const waits = vi.hoisted((): number[] => []);
vi.mock('node:timers/promises', async (original) => ({
  ...(await original()),
  setTimeout: async (ms: number) => void waits.push(ms),
}));
skipPluginWaits(waits);
beforeEach(() => void waits.splice(0));

const waited = () => waits.reduce((sum, ms) => sum + ms, 0);
const aStatus = (commit: string) =>
  ({ kind: 'status', key: 's', commit, context: 'pipeline/gate', passed: true, description: 'Passed' }) as const;
const resetIn = (seconds: number) => ({
  'x-ratelimit-remaining': '0',
  'x-ratelimit-reset': `${Math.ceil(Date.now() / 1000) + seconds}`,
});
const spentFor = (seconds: number) => ({
  status: 403,
  headers: resetIn(seconds),
  body: { message: 'API rate limit exceeded for installation.' },
});

test('writes are not spaced out', async () => {
  const { head, show } = await bench();
  const messages = [aStatus(head), aReview({ commit: head })];
  expect(await show({ pull: { wanted: true }, messages })).toMatchObject({ errors: [] });
  expect(waits).toEqual([]);
});

test('waits as long as a rate limit asks, then goes on', async () => {
  const { hub, forge, fail } = await bench();
  fail('before', /^POST .*comments$/, { status: 403, headers: { 'retry-after': '7' } });
  fail('before', /^POST .*comments$/, { status: 429 });
  await forge.reply(1, 'key', 'Hello');
  expect(waits).toEqual([7000, 60_000]);
  expect(hub.comments(1)).toHaveLength(1);
});

test('waits for the reset of the primary limit, but not for an hour', async () => {
  const { hub, github, fail } = await bench();
  fail('before', /dispatches/, spentFor(100));
  await dispatch(github, 'baton', { number: 1 });
  expect(waits[0]).toBeGreaterThan(60_000);
  expect(hub.dispatches.map(({ payload }) => payload.client_payload)).toEqual([{ number: 1 }]);
  fail('before', /dispatches/, spentFor(3000));
  await expect(dispatch(github, 'baton', {})).rejects.toThrow("GitHub's rate limit holds up POST /dispatches");
  expect(waits).toHaveLength(1);
});

test('a block on content is waited out for eight minutes, once and not by every request', async () => {
  const { hub, forge, fail } = await bench();
  const blocked = { status: 403, body: { message: 'You have exceeded a secondary rate limit.' } };
  fail('before', /^POST .*comments$/, blocked, 8);
  await forge.reply(1, 'first', 'Hello');
  expect([hub.comments(1).length, waited()]).toEqual([1, 480_000]);
  fail('before', /^POST .*comments$/, blocked, Number.POSITIVE_INFINITY);
  for (const key of ['second', 'third']) await forge.reply(1, key, 'Hello');
  expect(waited()).toBe(960_000);
});

test('GraphQL fields of one moment share a request, and each fails alone', async () => {
  const { hub, github } = await bench();
  const read = (number: number) =>
    github.queryRepository(`issueOrPullRequest(number: ${number}) { ... on Issue { number } }`, z.unknown());
  expect(await Promise.allSettled([read(9), read(1)])).toMatchObject([
    { reason: { status: 404 } },
    { value: { issueOrPullRequest: { number: 1 } } },
  ]);
  expect([hub.calls.length, waits]).toEqual([1, []]);
});

test("a limit on a later mutation has the request sent again, whatever an earlier one's error", async () => {
  const { github, fail } = await bench();
  const errors = [
    { type: 'NOT_FOUND', path: ['f0'], message: 'Could not resolve to a node' },
    { type: 'UNPROCESSABLE', path: ['f1'], message: 'was submitted too quickly' },
  ];
  fail('before', /mutation/, { status: 200, body: { data: { f0: null, f1: null }, errors } });
  fail('before', /mutation/, { status: 200, body: { data: { f0: {}, f1: {} } } });
  await Promise.all(['one', 'two'].map((id) => github.mutate('updateIssueComment', { id, body: 'Hello' })));
  expect(waits).toEqual([60_000]);
});

test.each([
  ['an outage', { status: 503 }, 9],
  ['a limit that never lifts', { status: 429, headers: { 'retry-after': '1' } }, 11],
  ['a refusal', { status: 404 }, 1],
  ['a conflict', { status: 409 }, 1],
])('gives up on %s', async (_, reply, calls) => {
  const { hub, github, fail } = await bench();
  fail('before', /pulls/, reply, Number.POSITIVE_INFINITY);
  await expect(getPull(github, 2)).rejects.toThrow('GET /pulls/{pull_number}');
  expect(hub.calls).toHaveLength(calls);
});

test.each([
  ['after', { status: 502 }],
  ['after', 'drop'],
  ['after', { status: 201, headers: { 'content-type': 'application/json' }, body: Buffer.from('{"id":') }],
  ['before', { status: 502 }],
] as const)('writes everything once when each write fails %s taking effect with %j', async (moment, reply) => {
  const { hub, head, show, fail } = await bench();
  for (const what of ['pulls', 'comments', 'reviews', 'statuses/\\w+']) {
    fail(moment, new RegExp(`^POST .*/${what}$`), reply);
  }
  for (const mutation of [/createLabel/, /addLabels/]) fail(moment, mutation, reply);
  const messages = [aStatus(head), aReview({ commit: head })];
  expect(await show({ pull: { wanted: true }, messages })).toMatchObject({ errors: [], blocker: null });
  expect([hub.pulls(), hub.comments(1), hub.reviews(2), hub.statuses(head)].map(({ length }) => length)).toEqual([
    1, 1, 1, 1,
  ]);
  expect([hub.labelHistory(1).at(-1), hub.labelHistory(2)]).toEqual(['+pipeline:spec', ['+pipeline:spec']]);
});

test('follows a renamed repository, and takes the token to no other host', async () => {
  const { hub, github, fail } = await bench();
  const moved = (location: string) => ({ status: 307, headers: { location } });
  fail('before', /dispatches/, moved(`${hub.apiUrl}/repos/${hub.repository}/dispatches`));
  await dispatch(github, 'baton', { number: 1 });
  expect(hub.dispatches.map(({ payload }) => payload.client_payload)).toEqual([{ number: 1 }]);

  const other = await serve(json({}));
  fail('before', /dispatches/, moved(other.url));
  await dispatch(github, 'baton', {});
  expect(other.seen.map(({ headers }) => headers.authorization)).toEqual([undefined]);
});

test("goes through the runner's proxy", async () => {
  const proxy = await serve(json({}));
  const { github } = await bench();
  const server = 'http://github.corp.test';
  const places = { apiUrl: `${server}/api/v3`, graphqlUrl: `${server}/api/graphql`, serverUrl: server };
  const env = { http_proxy: proxy.url.replace('//', '//me:p%40ss@') };
  await dispatch(connect({ ...github, ...places, token: 'a-token', env }), 'baton', {});
  expect(proxy.seen).toMatchObject([
    {
      url: `${server}/api/v3/repos/acme/widgets/dispatches`,
      headers: {
        authorization: 'token a-token',
        'proxy-authorization': `Basic ${btoa('me:p@ss')}`,
        'x-github-api-version': '2022-11-28',
      },
    },
  ]);
});

test('names the permission that the token lacks', async () => {
  const { hub, connectAs } = await bench();
  await expect(dispatch(connectAs(hub.actionsToken({ contents: 'read' })), 'baton', {})).rejects.toMatchObject({
    failure: { code: 'github_setting', reason: expect.stringContaining('`contents: write`') },
  });
});

test("prefers GitHub's own word on the permission", async () => {
  const { show, fail } = await bench();
  const headers = { 'x-accepted-github-permissions': 'issues=write; pull_requests=write' };
  fail('before', /addLabels/, { status: 403, headers, body: { message: 'Resource not accessible by integration' } });
  expect((await show()).blocker?.reason).toContain('`issues: write` or `pull-requests: write`');
});

test.each(['RATE_LIMIT', 'RATE_LIMITED'])("waits for the reset after GraphQL's %s, at either address", async (type) => {
  const { hub, github, fail } = await bench();
  const body = { errors: [{ type, code: 'graphql_rate_limit', message: 'API rate limit already exceeded.' }] };
  fail('before', /graphql/, { status: 200, headers: resetIn(100), body });
  expect(await ownLogin(github)).toBe('github-actions[bot]');

  // The throttling plugin has rules of its own for the path that github.com uses.
  const cloud = await serve(json(body, 200, resetIn(100)), json({ data: { f0: { login: 'someone' } } }));
  const places = { apiUrl: cloud.url, graphqlUrl: `${cloud.url}/graphql` };
  expect(await ownLogin(connect({ ...github, ...places, token: hub.token }))).toBe('someone');
  expect(waits.map((ms) => ms > 60_000)).toEqual([true, true]);
});

test.each([{ status: 503 }, 'drop'] as const)('shows everything after 40 seconds of %j', async (reply) => {
  const { hub, head, show } = await bench();
  hub.intercept({ before: () => (waited() < 40_000 ? reply : undefined) });
  const messages = [aStatus(head), aReview({ commit: head })];
  expect(await show({ pull: { wanted: true }, messages })).toMatchObject({ errors: [], delivered: ['s', 'review-1'] });
  expect([hub.pulls(), hub.comments(1), hub.reviews(2)].map(({ length }) => length)).toEqual([1, 1, 1]);
});

test('a long outage is waited for once and not by every request, and the next one is waited for again', async () => {
  const { hub, github, show, fail } = await bench();
  const page = { status: 502, headers: { 'content-type': 'text/html' }, body: Buffer.from('<html>Unicorn!</html>') };
  const end = hub.intercept({ before: () => page });
  expect(await show()).toMatchObject({
    blocker: null,
    errors: [expect.stringMatching(/: GitHub keeps failing .*: HTTP 502$/), expect.stringMatching(/HTTP 502$/)],
  });
  // The look for the comment and that for the labels wait side by side.
  expect(waited()).toBe(2 * 51_000);
  end();
  await ownLogin(github);
  waits.length = 0;
  fail('before', /dispatches/, page);
  await dispatch(github, 'baton', {});
  expect(waits).toEqual([250]);
});

test.each([
  ['an outage', { status: 502 }],
  ['a spent rate limit', spentFor(3000)],
  ['a refused token', { status: 403 }],
  ['a reply without the answer', { status: 200, body: {} }],
])('%s is no answer to whether someone has write access', async (_, reply) => {
  const { github, fail } = await bench();
  fail('before', /permission/, reply, Number.POSITIVE_INFINITY);
  await expect(mayCommand(github, { login: 'admin' }, [])).rejects.toThrow(
    'The check of whether `admin` has write access failed.',
  );
});

test('the status, the pull request and its label wait for GitHub to catch up', async () => {
  const { hub, head, show, fail } = await bench({ settings: { lag: 2 } });
  const errors = [{ resource: 'PullRequest', code: 'custom', message: 'No commits between main and pipeline/issue-1' }];
  fail('before', /^POST .*pulls$/, { status: 422, body: { message: 'Validation Failed', errors } });
  expect(await show({ pull: { wanted: true }, messages: [aStatus(head)] })).toMatchObject({
    errors: [],
    blocker: null,
  });
  expect(hub.statuses(head)).toMatchObject([{ context: 'pipeline/gate', state: 'success' }]);
  expect(hub.labels(2)).toEqual(['pipeline:spec']);
});

test("the head's status is kept until GitHub takes it, and one for a commit that is gone does not hold it up", async () => {
  const { hub, head, show } = await bench({ settings: { lag: 7 } });
  const messages = [{ ...aStatus('1'.repeat(40)), key: 'old' }, aStatus(head)];
  expect(await show({ messages })).toMatchObject({ delivered: ['old'], blocker: null });
  expect(await show({ messages: messages.slice(1) })).toMatchObject({ delivered: ['s'], errors: [] });
  expect(hub.statuses(head)).toHaveLength(1);
});

test.each([
  ['SERVICE_UNAVAILABLE', 'fulfilled'],
  ['RESOURCE_LIMITS_EXCEEDED', 'fulfilled'],
  ['UNPROCESSABLE', 'rejected'],
  ['INSUFFICIENT_SCOPES', 'rejected'],
  [undefined, 'rejected'],
])('after one GraphQL error of the type %s, a query is %s', async (type, status) => {
  const { github, fail } = await bench({ isDotCom: true });
  fail('before', /graphql/, { status: 200, body: { errors: [{ type, message: 'No.' }] } });
  expect(await Promise.allSettled([ownLogin(github)])).toMatchObject([{ status }]);
});

test('a passing 401 is waited out, and a lasting one is waited for only once', async () => {
  const { hub, github, forge, fail } = await bench();
  const refused = { status: 401, body: { message: 'Bad credentials' } };
  fail('before', /^POST .*comments$/, refused, 2);
  await forge.reply(1, 'key', 'Hello');
  expect(hub.comments(1)).toHaveLength(1);

  waits.splice(0);
  hub.revokeToken(hub.token);
  for (const _ of [1, 2]) await expect(dispatch(github, 'baton', {})).rejects.toThrow('Bad credentials');
  expect(waited()).toBe(7500);
});

test.each([403, 404])("a %i is tried again only while the App's token is new", async (status) => {
  const { hub, connectAs, fail } = await bench();
  let isNew = true;
  const github = connectAs(hub.token, { app: 'acme-baton[bot]', isTokenNew: () => isNew });
  fail('before', /dispatches/, { status }, 2);
  await dispatch(github, 'baton', {});
  isNew = false;
  fail('before', /dispatches/, { status });
  await expect(dispatch(github, 'baton', {})).rejects.toMatchObject({ status });
});

test("an App that lacks a permission is sent to the App's settings", async () => {
  const { hub, connectAs } = await bench();
  const github = connectAs(hub.actionsToken({}), { app: 'acme-baton[bot]' });
  await expect(dispatch(github, 'baton', {})).rejects.toThrow(/`contents: write`.*App's settings/);
});
