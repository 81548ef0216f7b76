// How a pipeline reaches a person: mentions, the request for a review, and leaving draft.
import { beforeEach, describe, expect, test, vi } from 'vitest';
import { gitHubForge } from '../../src/github/forge.ts';
import { failure } from '../../src/util/failure.ts';
import { bench } from './bench.ts';
import { aFinding, aReview, aSpec, BRANCH, toHtml } from './samples.ts';

const waits = vi.hoisted((): number[] => []);
vi.mock('node:timers/promises', async (original) => ({
  ...(await original()),
  setTimeout: async (ms: number) => void waits.push(ms),
}));
beforeEach(() => void waits.splice(0));

/** An open pull request. `finish` shows the pipeline as done, with what the last sync noted. */
async function opened({ draft = 'until-approved', isDotCom = false, asPerson = false } = {}) {
  const setup = await bench({ isDotCom });
  const { hub, connectAs, view } = setup;
  const forge = gitHubForge(connectAs(asPerson ? hub.personalToken() : hub.token));
  let { forgeCache } = await forge.sync(view({ pull: { wanted: true, draft } }), { repair: false });
  async function finish(changes = {}, repair = false) {
    const done = { status: 'COMPLETED', commanders: ['maintainer'], pull: { number: 2, ready: true, draft } };
    const result = await forge.sync(view({ ...done, forgeCache, ...changes }), { repair });
    forgeCache = result.forgeCache;
    return result;
  }
  const requests = () => hub.calls.filter(({ path }) => path.endsWith('/requested_reviewers')).length;
  return { ...setup, finish, requests, status: () => hub.comments(1)[0].body };
}

describe('a mention', () => {
  const stop = (code: string) => ({
    kind: 'stop',
    key: code,
    failure: failure(code, 'Why.', 'How.'),
    log: '```\n@admin',
  });
  const messages = [aSpec({ text: '<!-- unclosed' }), stop('question'), stop('gate_failed')];

  test('of the last person to give a command is in a spec, a question and a stop, and not in the status', async () => {
    const { hub, show } = await bench();
    await show({ commanders: ['mona_acme', 'maintainer'], messages });
    const mentions = hub.comments(1).map(({ body }) => toHtml(body).match(/(?<=<p>cc )@\w+/g));
    expect(mentions).toEqual([['@mona_acme'], ['@mona_acme'], ['@mona_acme'], null]);
  });

  test.each([[['renovate[bot]']], [['Copilot']], [['acme/team']], [[]]])('of %j is left out', async (commanders) => {
    const { hub, show } = await bench();
    await show({ commanders, messages });
    expect(hub.comments(1).filter(({ body }) => body.includes('cc @'))).toEqual([]);
  });
});

describe('the request for a review', () => {
  test.each(['until-approved', 'never', 'always'])('is made once for each head, with `draft: %s`', async (draft) => {
    const { hub, finish, requests } = await opened({ draft });
    expect(requests()).toBe(0);
    await finish();
    expect(hub.pull(2).reviewers.splice(0)).toEqual(['maintainer']);
    for (const repair of [false, true]) await finish({}, repair);
    expect(requests()).toBe(1);
    await finish({ head: hub.commit(BRANCH, { 'more.js': 'x' }) });
    expect([hub.pull(2).reviewers, hub.pull(2).draft]).toEqual([['maintainer'], draft === 'always']);
  });

  test('costs one call', async () => {
    async function calls(commanders: string[]) {
      const { hub, finish } = await opened();
      await finish({ commanders });
      return hub.calls.length;
    }
    expect(await calls(['maintainer'])).toBe((await calls([])) + 1);
  });

  test('passes over a bot and a person who has lost access', async () => {
    const { hub, finish, requests } = await opened();
    const { errors } = await finish({ commanders: ['renovate[bot]', 'stranger', 'admin', 'maintainer'] });
    expect([errors, hub.pull(2).reviewers, requests()]).toEqual([[], ['admin'], 2]);
  });

  test("is not made of the pull request's author, or on a closed pull request", async () => {
    const own = await opened({ asPerson: true });
    const closed = await opened();
    closed.hub.close(2);
    for (const { finish, requests } of [own, closed]) expect([(await finish()).errors, requests()]).toEqual([[], 0]);
  });

  test('that fails holds up nothing else, and is made by the next run', async () => {
    const { hub, finish, fail } = await opened();
    fail('before', /requested_reviewers/, { status: 400 });
    expect([(await finish()).errors.length, hub.pull(2).draft]).toEqual([1, false]);
    expect([(await finish()).errors, hub.pull(2).reviewers]).toEqual([[], ['maintainer']]);
  });
});

describe('a head that lags behind the branch', () => {
  async function lagging(reads: number) {
    const setup = await opened();
    const { hub } = setup;
    hub.settings.headsLag = true;
    const head = hub.commit(BRANCH, { 'slug.js': 'new\n' });
    let left = reads;
    hub.intercept({
      after({ body }) {
        if (body?.query?.includes('headRefOid') && --left === 0) hub.settings.headsLag = false;
      },
    });
    return { ...setup, head };
  }

  test('is waited for before leaving draft', async () => {
    const { hub, head, finish, status } = await lagging(2);
    await finish({ head });
    expect(hub.pull(2).draft).toBe(false);
    expect(status()).not.toContain('older commit');
  });

  test('is waited for by a review, which keeps its inline comments', async () => {
    const { hub, head, finish } = await lagging(2);
    await finish({ head, messages: [aReview({ commit: head, findings: [aFinding()] })] });
    expect([hub.reviews(2), hub.comments(2)]).toMatchObject([[{ commit: head, comments: [{ line: 1 }] }], []]);
  });

  test('for longer is named in the status comment, until `/status` finds that it has caught up', async () => {
    const { hub, head, finish, status } = await lagging(Number.POSITIVE_INFINITY);
    await finish({ head });
    expect(hub.pull(2).draft).toBe(true);
    expect(status()).toMatch(/older commit.*`\/status`/);
    hub.settings.headsLag = false;
    await finish({ head }, true);
    expect(hub.pull(2).draft).toBe(false);
    expect(status()).not.toContain('older commit');
  });

  test("is told from someone else's push, which is not waited for", async () => {
    const { hub, finish, status } = await opened();
    hub.commit(BRANCH, { 'late.js': 'x' });
    await finish();
    expect([hub.pull(2).draft, waits, status().includes('older commit')]).toEqual([true, [], false]);
  });
});

test('if GitHub refuses to take the pull request out of draft, a person is asked to, once', async () => {
  const { hub, finish, fail } = await opened();
  const errors = [{ type: 'FORBIDDEN', path: ['f0'], message: 'Resource not accessible by integration' }];
  fail('before', /markPullRequestReady/, { status: 200, body: { data: { f0: null }, errors } }, 2);
  for (const repair of [false, true]) expect((await finish({}, repair)).errors).toEqual([]);
  expect(hub.comments(2)).toMatchObject([{ body: expect.stringContaining('Press **Ready for review**') }]);
});

test.each([
  [true, /Approve workflows to run/],
  [false, /Enterprise Server.*reopen/],
])('the advice on starting CI fits the server (github.com: %s)', async (isDotCom, advice) => {
  const { status, hub, finish } = await opened({ isDotCom });
  await finish();
  expect(status()).toMatch(advice);
  expect(status()).toContain(`(${hub.serverUrl}/acme/widgets/blob/`);
});
