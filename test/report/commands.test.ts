import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { encodeState } from '../../src/machine/codec.ts';
import type { State } from '../../src/machine/state.ts';
import { Desktop } from '../cli/desktop.ts';
import { labelled, leasedUntil, pipeline, REVIEWED, run, stopped } from './sample.ts';

/** Stores the state as a run, or a fetch of `refs/baton/N`, would have. */
function store(desktop: Desktop, state: State) {
  desktop.git('switch', '--quiet', '--orphan', 'state');
  desktop.commit({ 'pipeline_state.json': JSON.stringify(encodeState(state)) });
  desktop.git('update-ref', `refs/baton/${state.subject.number}`, 'HEAD');
  desktop.git('switch', '--quiet', 'main');
  desktop.git('branch', '--quiet', '-D', 'state');
}

async function reportOf(desktop: Desktop) {
  const { stdout } = await desktop.ok(['report', '--out', '../report.html']);
  return { stdout, page: readFileSync(join(desktop.root, 'report.html'), 'utf8') };
}

test('a clone with no pipelines names `--remote`, and does not claim that all is well', async () => {
  using desktop = new Desktop();
  const { stdout, page } = await reportOf(desktop);
  for (const text of [stdout, page]) expect(text).toContain('baton report --remote');
  expect(page).not.toMatch(/needs a person|\$0\.00/i);
});

test('`status` and `log` do not show a run that was not metered as free', async () => {
  using desktop = new Desktop();
  const unmetered = () => run('implement', { cost_usd: 0 });
  store(desktop, pipeline(1, { history: [unmetered()] }));
  store(desktop, pipeline(2, { history: [run('spec'), unmetered()] }));
  expect((await desktop.ok(['status'])).stdout).toMatch(/ unknown .*\$1\.00\+ .*Total +\$1\.00\+/s);
  expect((await desktop.ok(['log', '1'])).stdout).toMatch(/not metered.*Total .* unknown/s);
});

test('`status`, `log` and the report agree on local pipelines and fetched ones', async () => {
  using desktop = new Desktop();
  const local = (number: number) => ({
    ...REVIEWED,
    pipeline_id: `pipe_local_${number}`,
    branch: `pipeline/local-${number}`,
  });
  const base_commit = desktop.git('rev-parse', 'main');
  for (const [number, path] of [
    [2, 'new.txt'],
    [6, 'both.txt'],
  ] as const) {
    desktop.git('switch', '--quiet', '--create', local(number).branch, 'main');
    desktop.commit({ [path]: 'branch\n' });
    const head = desktop.git('rev-parse', 'HEAD');
    store(
      desktop,
      pipeline(number, { ...local(number), head, base_commit, review: { ...REVIEWED.review, commit: head } }),
    );
  }
  for (const number of [1, 3]) store(desktop, pipeline(number, local(number)));
  desktop.commit({ 'both.txt': 'main\n' });
  desktop.git('branch', 'pipeline/local-1');
  const files = { output_artifacts: Array.from({ length: 200 }, (_, index) => `${index}.txt`), artifact_count: 250 };
  store(
    desktop,
    pipeline(4, {
      ...stopped('quota', 'No credit.', 'Add some.'),
      ...labelled(['human-needed', '2026-03-27T09:00:00.000Z']),
      warnings: [{ source: 'config', text: '`db/**` matches no file.' }],
      history: [
        run('spec', { cost_usd: 0.104 }),
        run('implement', { cost_usd: 0.203, ...files, tools: { Read: 3 }, reached_hosts: ['packages.example'] }),
      ],
    }),
  );
  store(
    desktop,
    pipeline(5, { ...leasedUntil('2026-03-01T00:00:00.000Z'), history: [run('spec', { cost_usd: 0.106 })] }),
  );

  const print = async (...args: string[]) =>
    (await desktop.ok(args, { env: { TZ: 'UTC' } })).stdout.replace(/ +/g, ' ');
  const [all, one, json, worth, log, { page }] = await Promise.all([
    print('status'),
    print('status', '4'),
    print('status', '6', '--json'),
    print('status', '--worth', '--json'),
    print('log', '4'),
    reportOf(desktop),
  ]);
  expect(all.split('\n').slice(2)).toEqual([
    expect.stringMatching(/^1 merged \$0\.00 .* Task 1$/),
    '2 done $0.00 2026-03-30 10:00 Task 2',
    '3 closed $0.00 2026-03-30 10:00 Task 3',
    '#4 human-needed $0.31 2026-03-27 09:00 Task 4',
    '#5 stalled $0.10 2026-03-30 10:00 Task 5',
    '6 conflict $0.00 2026-03-30 10:00 Task 6',
    ' Total $0.41',
    '',
    'Needs a person',
    ' #5 Comment `/status` to go on from where it stopped',
    ' #4 Comment `/retry NOTES` to go on from where it stopped',
    ' 6 Run `baton fix 6 "NOTES"` to have the base merged in',
    '',
    'Ready to merge: 2',
    'For what the work was worth, run `baton status --worth`.',
    'For the pipelines on GitHub, run `baton status --remote`.',
    '',
  ]);
  expect(one).toMatch(/\$0\.11.*\$0\.20.*\$0\.31 in all.*since 2026-03-27 09:00.*comment \/retry/s);
  expect(one).toMatch(/! `db\/\*\*` matches no file\..*baton status 4 --remote/s);
  const problems = [{ kind: 'conflict', reason: 'The change conflicts with `main` in `both.txt`.' }];
  expect(JSON.parse(json)).toMatchObject({ status: 'COMPLETED', standing: 'blocked', problems, worth: { open: 1 } });
  expect(JSON.parse(worth)).toMatchObject({ merged: 1, not_merged: 1, open: 4, cost_open: { usd: 0.413 } });
  expect(page).toMatch(/Not ready.*conflicts with <code>main/s);
  expect(log).toMatch(/\$0\.11.*tools used: not recorded\n hosts reached: not recorded/s);
  expect(log).toMatch(
    /files \(200 of 250; .*\): 0\.txt.*Read ×3\n hosts reached .*: packages\.example.*Total 3m 10s \$0\.31/s,
  );
  const standings = [...page.matchAll(/data-standing="(\w+)"/g)].map(([, standing]) => standing);
  expect(standings).toEqual(['blocked', 'stalled', 'stopped', 'closed', 'ready', 'merged']);
  expect(page).toContain('Files (200 of 250');
  expect(page).toContain('Comment <code>/retry NOTES</code>');
});
