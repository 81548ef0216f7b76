import { describe, expect, test } from 'vitest';
import { gitHubForge } from '../../src/github/forge.ts';
import { Command } from '../../src/machine/command.ts';
import type { SyncResult } from '../../src/machine/forge.ts';
import { STATE_LABELS } from '../../src/machine/labels.ts';
import type { Message } from '../../src/machine/message.ts';
import { bench } from './bench.ts';
import { aFinding, aReview, aRun, aSpec, type aView, BRANCH } from './samples.ts';

type Changes = NonNullable<Parameters<typeof aView>[0]>;

const note = (key: string, thread = 1): Message => ({ kind: 'note', key, thread, text: key });

function status(commit: string, context: 'pipeline/gate' | 'pipeline/review', passed = true): Message {
  return { kind: 'status', key: `${context}-${passed}`, commit, context, passed, description: '🎉 Judged '.repeat(30) };
}

function oneRound(commit: string): Changes[] {
  const runs = (length: number) => Array.from({ length }, () => aRun());
  const pull = { wanted: true, epoch: 2 };
  return [
    {},
    { label: 'pipeline:awaiting-approval', history: runs(1), pull: { wanted: true }, messages: [aSpec({ commit })] },
    { label: 'pipeline:implement', history: runs(1), pull },
    { label: 'pipeline:review', history: runs(2), pull, messages: [status(commit, 'pipeline/gate')] },
    { label: 'pipeline:review', history: runs(2), pull },
    {
      label: 'pipeline:done',
      history: runs(3),
      pull: { ...pull, ready: true },
      messages: [aReview({ commit, findings: [aFinding()] }), status(commit, 'pipeline/review')],
    },
  ].map((changes, index) => ({ headline: `Step ${index}`, ...changes }) as Changes);
}

function after(last: SyncResult | undefined, changes: Changes): Changes {
  return {
    ...changes,
    forgeCache: last?.forgeCache ?? {},
    pull: { ...changes.pull, number: last?.pullRequest ?? null },
  };
}

function expectDone({ hub, head }: Awaited<ReturnType<typeof bench>>) {
  expect(hub.pulls()).toMatchObject([{ number: 2, draft: false, title: 'Add a slugify function', head: BRANCH }]);
  expect([hub.labels(1), hub.labels(2)]).toEqual([['bug', 'pipeline:done'], ['pipeline:done']]);
  expect(hub.comments(1).map(({ body }) => body.split('\n')[1])).toEqual([
    '### ⏳ Step 5',
    '### 📝 The spec is ready for you',
  ]);
  expect(hub.reviews(2)).toMatchObject([
    { state: 'COMMENTED', commit: head, comments: [{ path: 'slug.js', line: 1 }] },
  ]);
  expect(hub.statuses(head).map(({ context }) => context)).toEqual(['pipeline/gate', 'pipeline/review']);
}

describe('a one-round pipeline', () => {
  test.each([
    ['github.com', true],
    ['Enterprise Server', false],
  ])('on %s takes 21 calls, one of them to create the labels, and none for what is unchanged', async (_, isDotCom) => {
    const setup = await bench({ isDotCom });
    const { hub, head, show } = setup;
    let last: SyncResult | undefined;
    for (const step of oneRound(head)) {
      const fresh = [...(last ? [] : [setup.view().id]), ...(step.messages ?? []).map(({ key }) => key)];
      last = await show(after(last, step), false, fresh);
      expect(last).toMatchObject({ errors: [], blocker: null, delivered: step.messages?.map(({ key }) => key) ?? [] });
      const calls = hub.calls.length;
      await show(after(last, { ...step, messages: [] }));
      expect(hub.calls).toHaveLength(calls);
    }
    expectDone(setup);
    expect(hub.calls).toHaveLength(19);
    expect(hub.repositoryLabels.filter(({ description }) => description)).toHaveLength(STATE_LABELS.length);
    expect(hub.reviews(2)[0]?.body).toMatch(/^<!-- baton:review-1 -->\n[\s\S]*\n\nVERDICT: APPROVE$/);
    expect(
      hub.changes.findIndex((change) => change.kind === 'label' && change.name === 'pipeline:done'),
    ).toBeGreaterThan(hub.changes.findIndex(({ kind }) => kind === 'review'));
  });

  test('ends the same if runs are cut off at one write after another, and forget what they did', async () => {
    const setup = await bench();
    const { hub, head, show } = setup;
    let writesLeft = 0;
    hub.intercept({
      before: () => (writesLeft <= 0 ? { status: 400 } : undefined),
      after: ({ write }) => (write && --writesLeft <= 0 ? { status: 400 } : undefined),
    });
    let last: SyncResult | undefined;
    for (const step of oneRound(head)) {
      let shown: SyncResult | undefined;
      for (let writes = 1; shown?.errors.length !== 0; writes++) {
        expect(writes).toBeLessThan(20);
        writesLeft = writes;
        shown = await show(after(last, step));
      }
      last = shown;
    }
    expectDone(setup);
  });
});

describe('labels', () => {
  test('leaves one state label in any case, and keeps the looks that people gave it', async () => {
    const { hub, show } = await bench();
    for (const name of ['Pipeline:Spec', 'PIPELINE:DONE', 'pipeline:other']) hub.label(1, name);
    Object.assign(hub.repositoryLabels[1] ?? {}, { color: '123456' });
    await show();
    expect(hub.labels(1)).toEqual(['bug', 'Pipeline:Spec', 'pipeline:other']);
    expect(hub.repositoryLabels[1]).toMatchObject({ color: '123456', description: expect.stringContaining('spec') });
  });

  test('keeps a label that someone adds between its read and its write, and never leaves a thread without one', async () => {
    const { hub, show } = await bench();
    const { forgeCache } = await show();
    const stop = hub.intercept({ before: ({ write }) => void (write && hub.label(1, 'urgent')) });
    await show({ forgeCache, label: 'pipeline:done' });
    stop();
    expect(hub.labelHistory(1).slice(-3)).toEqual(['+urgent', '+pipeline:done', '-pipeline:spec']);
  });

  test('are set though another run creates them first, or someone has deleted them', async () => {
    const { hub, show, warnings } = await bench();
    const { number } = hub.openIssue();
    const results = await Promise.all([show(), show({ number, id: 'pipe_other' })]);
    expect([hub.labels(1), hub.labels(number)]).toEqual([['bug', 'pipeline:spec'], ['pipeline:spec']]);
    hub.repositoryLabels.splice(
      hub.repositoryLabels.findIndex(({ name }) => name === 'pipeline:done'),
      1,
    );
    results.push(await show({ forgeCache: results[0].forgeCache, label: 'pipeline:done' }));
    expect([hub.labels(1), results.flatMap(({ errors }) => errors), warnings]).toEqual([
      ['bug', 'pipeline:done'],
      [],
      [],
    ]);
  });

  test("a token that may not write pull requests is told so, and the issue's label still moves", async () => {
    const { hub, connectAs, view, show } = await bench();
    const last = await show({ pull: { wanted: true } });
    const forge = gitHubForge(connectAs(hub.actionsToken({ issues: 'write' })));
    const { blocker } = await forge.sync(view(after(last, { label: 'pipeline:implement' })), { repair: false });
    expect(blocker?.reason).toContain('lacks `pull-requests: write`');
    expect([hub.labels(1), hub.labels(2)]).toEqual([['bug', 'pipeline:implement'], ['pipeline:spec']]);
  });

  test('a repair puts back a label that a person changed', async () => {
    const { hub, show } = await bench();
    const { forgeCache } = await show();
    hub.label(1, 'pipeline:done');
    await show({ forgeCache }, true);
    expect(hub.labels(1)).toEqual(['bug', 'pipeline:spec']);
  });

  test('a run without the lease corrects but creates nothing, and the next command undoes it despite old notes', async () => {
    const { hub, forge, view, show } = await bench();
    const cancelled = view({ label: 'pipeline:cancelled', headline: 'Cancelled', pull: { wanted: true } });
    await forge.syncWithoutLease({ ...cancelled, messages: [note('a')] });
    expect([hub.comments(1), hub.pulls()]).toEqual([[], []]);
    const { forgeCache } = await show();
    await forge.syncWithoutLease({ ...cancelled, forgeCache });
    expect([hub.labels(1)[1], hub.comments(1)[0]?.body]).toEqual([cancelled.label, expect.stringMatching('Cancelled')]);
    await show({ forgeCache, pull: { epoch: 3 } });
    expect([hub.labels(1)[1], hub.comments(1)[0]?.body]).toEqual(['pipeline:spec', expect.stringMatching('Writing')]);
  });

  test('acknowledging takes off a start label, and reacts only to an accepted comment', async () => {
    const { hub, forge, warnings } = await bench();
    const command = (rest: object) =>
      Command.parse({ id: 'x', name: 'start', by: 'maintainer', at: '2026-01-05T10:00:00Z', thread: 1, ...rest });
    for (const label of ['Pipeline:Start', 'pipeline:review']) {
      hub.label(1, label);
      await forge.acknowledge(command({ label }), false);
      await forge.acknowledge(command({ label }), true);
    }
    expect(hub.labels(1)).toEqual(['bug', 'pipeline:review']);
    const comment = hub.comment(1, '/status').id;
    await forge.acknowledge(command({ comment }), false);
    expect(hub.reactions({ comment })).toEqual([]);
    await forge.acknowledge(command({ comment }), true);
    expect([hub.reactions({ comment }), warnings]).toEqual([['eyes'], []]);
  });
});

describe('comments', () => {
  test("finds its status comment as the 130th, past others' markers, and posts it anew if deleted", async () => {
    const { hub, show } = await bench();
    for (let n = 1; n < 130; n++) hub.comment(1, '<!-- baton:status:pipe_issue_1_88f9a -->\nMine', { by: 'stranger' });
    await show();
    const { forgeCache } = await show({ headline: 'Second' });
    const own = () => hub.comments(1).slice(129);
    expect(own()).toMatchObject([{ body: expect.stringContaining('Second') }]);
    hub.deleteComment(own()[0]?.id ?? 0);
    const third = await show({ headline: 'Third', forgeCache });
    await show({ id: 'pipe_issue_1_other', headline: 'Restarted', forgeCache: third.forgeCache });
    expect(own().map(({ body }) => body.split('\n')[1])).toEqual(['### ⏳ Third', '### ⏳ Restarted']);
  });

  test('edits the status comment, and posts no second one, if the cache has no entry for it', async () => {
    const { hub, show } = await bench();
    await show();
    await show({ headline: 'Second', forgeCache: {} });
    expect(hub.comments(1)).toMatchObject([{ body: expect.stringContaining('Second') }]);
  });

  test('a reply and a note with one key are one comment, whatever another comment quotes', async () => {
    const { hub, forge, show } = await bench();
    await forge.reply(1, 'first', '```\n<!-- baton:a -->\n```');
    await forge.reply(1, 'a', 'Once');
    expect((await show({ messages: [note('a')] }, false, ['a'])).delivered).toEqual(['a']);
    expect(hub.comments(1).filter(({ body }) => body.startsWith('<!-- baton:a -->'))).toHaveLength(1);
  });

  test('a message that fails holds up its own thread only, and a hopeless one is dropped', async () => {
    const { hub, show, fail } = await bench();
    hub.openIssue();
    hub.openIssue();
    fail('before', /^POST .*\/1\/comments/, { status: 400 });
    const locked = { status: 403, body: { message: 'Unable to create comment because issue is locked.' } };
    fail('before', /^POST .*\/3\/comments/, locked);
    const { delivered, errors } = await show({
      messages: [note('a'), note('b'), note('c', 2), note('locked', 3), note('gone', 99), aReview()],
    });
    expect(delivered).toEqual(['c', 'locked', 'gone']);
    expect(errors.filter((error) => error.includes('dropped'))).toHaveLength(2);
    expect(errors).toHaveLength(4);
    expect(hub.labels(1)).toContain('pipeline:spec');
  });

  test('sees an edit of the newest spec comment, even one that removes the marker', async () => {
    const { hub, forge, view, show } = await bench();
    const { forgeCache } = await show({ messages: [aSpec(), aSpec({ key: 'spec-2', revision: 2 })] });
    const [first, second] = hub.comments(1).map(({ id }) => id) as [number, number];
    const edit = async (id: number, body: string) => {
      hub.editComment(id, body);
      const shown = view({ forgeCache: (await show({ forgeCache }, true)).forgeCache });
      const found = await forge.specCommentEdit(shown);
      const approval = Command.parse({
        id: 'x',
        name: 'approve-spec',
        by: 'admin',
        at: '2026-01-05T10:00:00Z',
        thread: 1,
      });
      expect((await forge.conversation(shown, approval, { seen: [], applied: [], waiting: [] })).specCommentEdit).toBe(
        found,
      );
      return found;
    };
    expect(await edit(first, 'Old')).toBeNull();
    expect(await edit(second, `${hub.comments(1)[1]?.body.replaceAll('\n', '\r\n')}\r\n`)).toBeNull();
    expect(new Set([null, await edit(second, 'One'), await edit(second, 'Two')]).size).toBe(3);
    hub.deleteComment(second);
    expect(await forge.specCommentEdit(view({ forgeCache }))).toBeNull();
  });
});

describe('the pull request', () => {
  const wanted = { pull: { wanted: true } };

  test('is an ordinary one where drafts are refused, and closes only its own issue', async () => {
    const { hub, show } = await bench({ settings: { drafts: false } });
    const title = `Fixes #7 for @everyone ${'😀'.repeat(200)}`;
    expect(await show({ ...wanted, title })).toMatchObject({ pullRequest: 2, blocker: null, errors: [] });
    const pull = hub.pull(2);
    expect(pull.draft).toBe(false);
    expect(`${pull.title} ${pull.body}`.match(/\w+ #\d+|@\w+/g)).toEqual(['Closes #1']);
  });

  test("names the setting that forbids it, then adopts one opened by hand, but not a fork's", async () => {
    const { hub, show, fail } = await bench({ settings: { actionsMayOpenPulls: false } });
    const fork = hub.openPull({ by: 'stranger', fork: true, head: BRANCH, files: { 'a.txt': 'a' } });
    // As GitHub lists a fork within the same organisation.
    fail('after', /^GET .*pulls$/, { status: 200, body: [fork.payload.pull_request] });
    const { blocker, pullRequest, delivered } = await show({ ...wanted, messages: [aSpec()] });
    expect([pullRequest, blocker?.code, delivered]).toEqual([null, 'github_setting', ['spec-1']]);
    expect(blocker?.remedy).toContain('Allow GitHub Actions to create and approve pull requests');
    expect(blocker?.remedy).toContain(`${hub.serverUrl}/organizations/acme/settings/actions`);
    await show({ status: 'HUMAN_INTERVENTION_REQUIRED', stop: blocker });
    expect(hub.comments(1)[1]?.body).toContain(
      `(${hub.serverUrl}/acme/widgets/compare/main...${BRANCH}?quick_pull=1&title=Add%20a%20slugify%20function&body=Closes%20%231)`,
    );
    const { number } = hub.openPull({ head: BRANCH });
    expect(await show(wanted)).toMatchObject({ pullRequest: number, blocker: null });
  });

  test('is reopened only after a command, and blocks once merged', async () => {
    const { hub, show } = await bench({ settings: { drafts: false } });
    const last = await show(wanted);
    hub.close(2);
    await show(after(last, wanted), true);
    expect(hub.pull(2).state).toBe('closed');
    await show(after(last, { pull: { wanted: true, epoch: 2 } }));
    expect(hub.pull(2).state).toBe('open');
    hub.merge(2);
    const { blocker } = await show(after(last, { pull: { wanted: true, epoch: 3 } }));
    expect(blocker?.reason).toContain('already merged');
  });

  test('is not read again if the command has just found it open, and is reopened if it was closed', async () => {
    const { hub, forge, view, show } = await bench();
    let last = await show(wanted);
    await forge.pullBase(view(after(last, wanted)));
    last = await show(after(last, { pull: { wanted: true, epoch: 2 } }));
    expect(hub.calls.filter(({ path }) => path.endsWith('/pulls/2'))).toEqual([]);
    hub.close(2);
    await forge.pullBase(view(after(last, { pull: { wanted: true, epoch: 2 } })));
    await show(after(last, { pull: { wanted: true, epoch: 3 } }));
    expect(hub.pull(2).state).toBe('open');
  });

  test('is ready only at the reviewed head, and goes back to draft only if a later round stops', async () => {
    const { hub, show } = await bench();
    const ready = { pull: { wanted: true, ready: true } };
    let last = await show(wanted);
    const head = hub.commit(BRANCH, { 'late.js': 'x' });
    last = await show(after(last, ready));
    expect(hub.pull(2).draft).toBe(true);
    last = await show(after(last, { ...ready, head }));
    expect(hub.pull(2).draft).toBe(false);
    last = await show(after(last, { head }), true);
    expect(hub.pull(2).draft).toBe(false);
    await show(after(last, { head, status: 'HUMAN_INTERVENTION_REQUIRED' }));
    expect(hub.pull(2).draft).toBe(true);
  });

  test('is a draft during a round if auto-merge could merge its commit unreviewed', async () => {
    const { hub, show } = await bench();
    const last = await show(after(await show(wanted), { pull: { wanted: true, ready: true } }));
    expect(hub.pull(2).draft).toBe(false);
    hub.pull(2).autoMergeAt = '2026-01-05T10:00:00Z';
    await show(after(last, wanted));
    expect(hub.pull(2).draft).toBe(true);
  });

  test("a person's is reviewed and labelled, and otherwise left alone", async () => {
    const { hub, show } = await bench();
    const { number, sha } = hub.openPull({ by: 'stranger', fork: true, files: { 'slug.js': 'x\n' } });
    const messages: Message[] = [aReview({ commit: sha }), { kind: 'blocked', key: 'b', hosts: ['cdn.example.com'] }];
    await show({ kind: 'pull_request', number, branch: null, head: sha, messages, pull: { number } }, true);
    expect([hub.reviews(number).length, hub.comments(number).length, hub.pull(number).draft]).toEqual([1, 2, false]);
    expect(hub.changes.filter(({ kind }) => kind === 'pull')).toHaveLength(1);
  });

  test('lessons get one of their own, once, or a link where that is forbidden', async () => {
    const { hub, show } = await bench();
    const lessons = (branch: string): Changes => {
      hub.commit(branch, { 'AGENTS.md': branch });
      return { messages: [{ kind: 'lessons', key: branch, branch, lines: ['Run the linter.'] }] };
    };
    const first = lessons('lessons-1');
    expect((await show(first)).pullRequest).toBeNull();
    hub.close(2);
    await show(first);
    expect(hub.pulls()).toMatchObject([{ draft: false, body: expect.not.stringMatching(/(clos|fix|resolv)\w* #/i) }]);
    hub.settings.actionsMayOpenPulls = false;
    expect(await show(lessons('lessons-2'))).toMatchObject({ delivered: ['lessons-2'], blocker: null });
    expect(hub.comments(1).at(-1)?.body).toContain('/compare/main...lessons-2?');
  });
});

describe('reviews and statuses', () => {
  test('findings move to the body if GitHub cannot place one', async () => {
    const { hub, head, show } = await bench();
    const findings = [aFinding(), aFinding({ id: 'F2', line: 99, text: 'Far away.' })];
    await show({ pull: { wanted: true }, messages: [aReview({ commit: head, findings })] });
    expect(hub.reviews(2)).toMatchObject([{ comments: [], body: expect.stringMatching(/Accents[\s\S]*Far away/) }]);
  });

  test('the review of a commit that was force-pushed away becomes one comment', async () => {
    const { hub, head, show } = await bench();
    hub.forcePush(BRANCH, 'main', { files: { 'other.js': 'x' } });
    for (const _ of [1, 2]) await show({ pull: { wanted: true }, messages: [aReview({ commit: head })] });
    expect(hub.comments(2)).toMatchObject([{ body: expect.stringMatching(/VERDICT: APPROVE$/) }]);
  });

  test('of two statuses for one commit the later stands, however often they are tried', async () => {
    const { hub, head, show } = await bench();
    const messages = [status(head, 'pipeline/gate', false), status(head, 'pipeline/gate')];
    for (const _ of [1, 2]) expect((await show({ messages })).delivered).toHaveLength(2);
    expect(hub.statuses(head)).toMatchObject([{ state: 'success' }]);
  });

  test('a repair posts the statuses that the head has earned and does not show', async () => {
    const { hub, head, show } = await bench();
    const earned = (context: string) => ({ commit: head, context, passed: true, description: 'Passed' });
    const statuses = [earned('pipeline/gate'), earned('pipeline/review')] as Changes['statuses'];
    await show({ statuses, messages: [status(head, 'pipeline/gate')] });
    expect(hub.statuses(head)).toHaveLength(1);
    for (const _ of [1, 2]) await show({ statuses }, true);
    expect(hub.statuses(head).map(({ context }) => context)).toEqual(['pipeline/gate', 'pipeline/review']);
  });

  test('a missing permission blocks a running pipeline, and is only an error for a stopped one', async () => {
    const { hub, head, connectAs, view } = await bench();
    const forge = gitHubForge(connectAs(hub.actionsToken({ issues: 'write' })));
    const messages = [status(head, 'pipeline/gate'), note('a')];
    expect(await forge.sync(view({ messages }), { repair: false })).toMatchObject({
      delivered: ['a'],
      blocker: { code: 'github_setting', reason: expect.stringContaining('`statuses: write`') },
    });
    const stopped = await forge.sync(view({ messages, status: 'HUMAN_INTERVENTION_REQUIRED' }), { repair: false });
    expect(stopped).toMatchObject({ blocker: null, errors: [expect.stringContaining('statuses')] });
  });
});
