import { expect, test } from 'vitest';
import { renderDigest } from '../../src/action/digest-body.ts';
import { stepsOf } from '../../src/machine/stages.ts';
import { activityOf } from '../../src/report/activity.ts';
import { backlogOf } from '../../src/report/backlog.ts';
import { describeFigures } from '../../src/report/describe-worth.ts';
import { pipelinesOf } from '../../src/report/pipelines.ts';
import { weekStart, worthOf } from '../../src/report/worth.ts';
import { failure } from '../../src/util/failure.ts';
import { ABOUT, COMMIT, catalogOf, pipeline, REPOSITORY, REVIEWED, run, stopped } from './sample.ts';

const day = (date: number, hour = 10) => `2026-03-${date}T${hour}:00:00.000Z`;
const given = (...names: string[]) => names.map((name) => ({ name, by: 'maintainer', at: day(28) }));
const reported = (...states) => pipelinesOf(catalogOf(...states), null, ABOUT.readAt);
const inWords = (worth) => describeFigures(worth).map(({ name, value, basis }) => `${name}: ${value} ${basis}`);

const change = (number: number, usd: number, more = {}, agent = 'claude') =>
  pipeline(number, {
    ...REVIEWED,
    created_at: day(28),
    edited: false,
    commands: given('start', 'approve-spec'),
    history: [run('implement', { agent, cost_usd: usd })],
    ...more,
  });
const merged = (at: string, reverted_by: string | null = null) => ({
  merged: true,
  merged_as: { at, commit: COMMIT, reverted_by },
});

test("the figures count Baton's own changes, and open work is not lost", () => {
  const asked = [run('implement', { cost_usd: 1 }), run('ask', { cost_usd: 0.5 })];
  const worth = worthOf(
    reported(
      change(1, 0, { ...merged(day(28, 11)), history: asked }),
      change(2, 3, {
        ...merged(day(28, 13), COMMIT),
        edited: true,
        commands: given('quick', 'fix', 'fix-ci', 'update'),
      }),
      change(3, 8, merged(day(30)), 'codex'),
      change(4, 2, { closed: true }),
      [change(5, 4, { pipeline_id: 'old', ...stopped('quota', 'No.', 'Pay.') }), change(5, 7)],
      change(6, 9, stopped('quota', 'No.', 'Pay.')),
      change(7, 10, { kind: 'pull_request', flow: 'pull-fix', merged: true }),
      change(8, 20, { ...merged(day(29)), adopted: { commit: COMMIT, author: 'stranger' } }),
      pipeline(9, { flow: 'triage', history: [run('triage', { cost_usd: 40 })] }),
    ),
  );
  expect(inWords(worth)).toEqual([
    'Merged: 3 of 5 that ended',
    "With no person's edit: 2 of 3 merged",
    'Reverted: 1 of 3 merged',
    'Time to a merge: 3 h median of 3',
    'Cost of a merge: $4.00 mean of 3',
    'Spent, not merged: $6.00 on 2 pipelines',
    'Spent, still open: $16.00 on 2 pipelines',
    'Interventions: 1 in 5 that ended',
  ]);
  expect(worth.cost_other.usd).toBe(70.5);
  expect(worth.by_agent.map(({ agent, merged, cost_per_merge }) => [agent, merged, cost_per_merge.usd])).toEqual([
    ['claude', 2, 2],
    ['codex', 1, 8],
  ]);
});

test('what was not recorded or metered is unknown, and not zero', () => {
  const old = pipeline(1, { ...REVIEWED, merged: true, history: [run('implement', { cost_usd: 0 })] });
  expect(worthOf(reported(old))).toMatchObject({
    merged: 1,
    unedited: { count: null, of: 0 },
    reverted: { count: null, of: 0 },
    interventions: { count: null, of: 0 },
    seconds_to_merge: { median: null, of: 0 },
    cost_per_merge: { usd: null, unmetered_runs: 1 },
  });
  expect(inWords(worthOf(reported(old)))[1]).toBe("With no person's edit: unknown not recorded for 1");
  expect(inWords(worthOf(reported(old, change(2, 3, merged(day(29))))))).toEqual(
    expect.arrayContaining([
      "With no person's edit: 1 of 1 merged, unknown for 1 more",
      'Cost of a merge: $1.50+ mean of 2',
    ]),
  );
});

test('a merge outlasts a restart and a failed `/learn`, which still needs a person', () => {
  const done = { flow: 'issue', status: 'COMPLETED', current_stage: 'DONE', steps: [], stop: null };
  const learning = {
    ...stopped('quota', 'No.', 'Pay.'),
    flow: 'learn',
    steps: stepsOf('learn'),
    paused: [{ ...done, retry_count: 0, agent_seconds: 0, held: false }],
    commands: given('start', 'merge', 'learn', 'retry'),
  };
  const pipelines = reported(
    [change(1, 1, { ...merged(day(29)), pipeline_id: 'old' }), change(1, 1)],
    change(2, 1, { ...merged(day(29)), ...learning }),
  );
  expect(pipelines.map(({ standing }) => standing)).toEqual(['merged', 'ready', 'merged']);
  expect(worthOf(pipelines)).toMatchObject({ merged: 2, not_merged: 0, open: 1, interventions: { count: 0 } });
  expect(backlogOf(pipelines).needs.map(({ view }) => view.number)).toEqual([2]);
});

test('a plan is no change of its own, and its parts share its cost', () => {
  const part = (state: string) => ({ title: 'A part', text: '', state, standing: '', cost_usd: 9, pull: null });
  const order = { id: '', by: 'maintainer', goes_on: true, notes: '' };
  const parts = ['merged', 'begun', 'waiting'].map(part);
  const plan = { intro: '', parts, fixed: 0, limit_usd: 20, first_approved_at: day(28), order };
  const of = { issue: 1, title: '', text: '', labels: [], closes: false, others_usd: 9, earlier_usd: 0 };
  const pipelines = reported(
    pipeline(1, { plan, status: 'AWAITING_PARTS', history: [run('spec')], commands: given('start', 'revise', 'part') }),
    change(2, 2, { ...merged(day(29)), part_of: { ...of, position: 1 } }),
    change(3, 4, { part_of: { ...of, position: 2 } }),
  );
  expect(worthOf(pipelines)).toMatchObject({
    ...{ merged: 1, not_merged: 0, open: 1, interventions: { count: 1, of: 1 } },
    ...{ cost_per_merge: { usd: 2.5 }, cost_open: { usd: 4.5 }, cost_other: { usd: 0 } },
  });
  expect(renderDigest(pipelines, { unreadable: [] }, { url: REPOSITORY, since: day(24) })).toMatch(
    /Ready to merge \(1\).*part 2 of #1.*Waiting \(1\).*plan, 1 of 3 parts merged/s,
  );
});

test('the last week has what ended in it, and all that is open', () => {
  const pipelines = reported(change(1, 1, merged(day(23, 23))), change(2, 2, merged(day(24))), change(3, 3));
  expect(worthOf(pipelines, { since: weekStart(ABOUT.readAt) })).toMatchObject({
    merged: 1,
    cost_per_merge: { usd: 2 },
    cost_open: { usd: 3 },
  });
});

test("a person's pull request needs nobody once it is closed, until its next command", () => {
  const theirs = {
    kind: 'pull_request',
    flow: 'pull-review',
    ...stopped('quota', 'No.', 'Pay.'),
    commands: given('review'),
  };
  const standings = [day(29), day(27)].map((closed_at) => reported(pipeline(1, { ...theirs, closed_at }))[0].standing);
  expect(standings).toEqual(['closed', 'stopped']);
});

test('a run lists who asked for each host, marks its files, and claims nothing that was not recorded', () => {
  const listed = (step, more) =>
    activityOf(run(step, { vendor: 'openai', tools: {}, ...more })).map(({ label, items, note }) => [
      label,
      ...items,
      note,
    ]);
  const hosts = [
    { host: 'a.example', by: 'agent', blocked: false },
    { host: 'a.example', by: 'setup', blocked: false },
    { host: 'b.example', by: 'gate', blocked: true },
  ];
  const artifact_changes = [
    { path: 'old.ts', status: 'deleted' },
    { path: 'new.ts', status: 'renamed', from: 'old.ts' },
    { path: 'gone.ts', status: 'deleted' },
  ];
  expect(
    listed('implement', { hosts, artifact_changes, output_artifacts: ['a.ts', 'gone.ts', 'new.ts', 'old.ts'] }),
  ).toEqual([
    ['Files', 'a.ts', 'gone.ts (deleted)', 'new.ts (renamed from old.ts)', null],
    ['Tools used', 'none'],
    ['Hosts reached', 'a.example (by the agent, setup)', 'besides the openai API'],
    ['Blocked hosts', 'b.example (by the gate)', null],
  ]);
  expect(listed('review', { reached_hosts: [], output_artifacts: ['audit_report.md'] })).toEqual([
    ['Tools used', 'none'],
    ['Hosts reached', 'not recorded'],
  ]);
});

test("the digest keeps others' words as text, and fits GitHub's limit", () => {
  const title = '@octocat closes #1 `\n<img src=x> | [a](https://a.example)';
  const states = Array.from({ length: 600 }, (_, index) =>
    pipeline(index + 1, {
      title,
      ...stopped('quota', 'Ask @octocat.', 'Pay.'),
      history: [run('implement', { agent: 'a|b' })],
    }),
  );
  const unreadable = [{ ref: 'refs/baton/0', failure: failure('bad_state', 'It is damaged.', 'Delete it.') }];
  const body = renderDigest(reported(...states), { unreadable }, { url: REPOSITORY, since: day(24) });
  expect(body.length).toBeLessThan(65_000);
  expect(body).toMatch(
    /Shortened.*Needs a person \(601\).*It is damaged.*Comment `\/retry NOTES`.*`a\\\|b`.*\\\$600\.00/s,
  );
  expect(body.replace(/`` .*? ``/g, '')).not.toMatch(/@octocat|<img|a\.example/);
});
