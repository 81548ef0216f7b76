import { execFileSync } from 'node:child_process';
import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { SCENARIOS } from '../../scripts/fixtures/scenarios.ts';
import {
  encodeGroup,
  encodeOutcome,
  encodeState,
  parseGroup,
  parseOutcome,
  parseState,
} from '../../src/machine/codec.ts';
import { parseLedger } from '../../src/machine/ledger.ts';
import { STATE_VERSION, upgradeState } from '../../src/machine/migrations/index.ts';
import { awaitsOutcome } from '../../src/machine/queries.ts';
import { failureOf, remedyOf } from '../../src/util/failure.ts';
import { inTerminal } from '../../src/util/wording.ts';

const FIXTURES = join(import.meta.dirname, '..', 'fixtures');
const STATE = 'pipeline_state.json';
const REF = 'refs/baton/1';

/** The files of every commit on the way to a fixture, the last first. */
function commitsIn(bundle: string) {
  const directory = mkdtempSync(join(tmpdir(), 'baton-codec-'));
  const git = (...args) => execFileSync('git', args, { cwd: directory, encoding: 'utf8', stdio: 'pipe' });
  try {
    git('clone', '--quiet', '--mirror', join(FIXTURES, bundle), '.');
    return git('rev-list', '--glob=refs/baton/[0-9]*')
      .trim()
      .split('\n')
      .map((commit) => {
        const names = git('ls-tree', '--name-only', commit)
          .split('\n')
          .filter((name) => name.endsWith('.json'));
        return Object.fromEntries(names.map((name) => [name, git('show', `${commit}:${name}`)]));
      });
  } finally {
    rmSync(directory, { recursive: true });
  }
}

const rewritten = (stored) => JSON.parse(JSON.stringify(encodeState(parseState(JSON.stringify(stored), REF))));

function refusalOf(parse) {
  try {
    return parse();
  } catch (error) {
    return failureOf(error);
  }
}

const BUNDLES = Object.entries(SCENARIOS).map(([name, { version }]) => [`state-v${version}/${name}.bundle`, version]);

test('each fixture has a scenario, and each scenario a fixture', () => {
  const found = readdirSync(FIXTURES, { recursive: true }).filter((name) => name.endsWith('.bundle'));
  expect(found.sort()).toEqual(BUNDLES.map(([bundle]) => bundle).sort());
});

test.each(BUNDLES.filter(([, version]) => version === 4))('%s loses only its cached digest', (bundle) => {
  const commits = commitsIn(bundle);
  expect(JSON.parse(commits[0][STATE]).version).toBe(4);
  for (const files of commits) {
    const state = parseState(files[STATE], REF);
    const rewriters = {
      [STATE]: () => JSON.stringify(encodeState(state)),
      'task.json': (text) => encodeGroup(parseGroup(text, state)),
      'outcome.json': (text) => encodeOutcome(parseOutcome(text)),
    };
    for (const [name, rewrite] of Object.entries(rewriters).filter(([name]) => files[name])) {
      const stored = { ...JSON.parse(files[name]), version: STATE_VERSION };
      const migrated = name === STATE ? upgradeState(JSON.parse(files[name]), 4) : stored;
      expect(JSON.parse(rewrite(files[name]))).toMatchObject(migrated);
      if (name !== STATE) continue;
      // The migration removes `change` and nothing else. test/action/forks.test.ts shows that no rebase needs it.
      expect(migrated).not.toHaveProperty('change');
      expect({ ...migrated, change: stored.change }).toEqual(stored);
    }
  }
});

const BEFORE_4 = BUNDLES.filter(([, version]) => version < 4);

test.each(BEFORE_4)('every state, task and outcome in %s is upgraded whole', (bundle, version) => {
  const commits = commitsIn(bundle);
  expect(JSON.parse(commits[0][STATE]).version).toBe(version);
  expect(commits.length).toBeGreaterThan(2);
  for (const files of commits) {
    const { version: _version, steps, aside, unannounced, outbox, lease, shown, ...kept } = JSON.parse(files[STATE]);
    const state = parseState(files[STATE], REF);
    const upgraded = rewritten(JSON.parse(files[STATE]));
    expect(upgraded).toMatchObject({ ...kept, version: STATE_VERSION });
    expect(Object.keys(upgraded.shown.labels ?? {})).toHaveLength(
      Object.keys(shown).filter((key) => key.startsWith('label:')).length,
    );
    expect(upgraded.shown.spec && Object.values(upgraded.shown.spec).join(' ')).toBe(shown.spec);
    expect(upgraded.outbox).toMatchObject([...outbox, ...(unannounced ? [{ kind: 'notification' }] : [])]);
    expect(upgraded.paused.map(({ status }) => status)).toEqual(aside ? [aside.resume.status] : []);
    const planned = steps.filter(({ stage }) => stage === steps[0].stage).flatMap(({ agent }) => agent ?? []);
    expect(upgraded.steps.flatMap(({ agents }) => agents)).toEqual(planned);
    expect(upgraded.lease ?? {}).toMatchObject(lease ?? {});
    expect(awaitsOutcome(state, lease?.members?.[0].task ?? lease?.task)).toBe(Boolean(lease?.task));
    expect(upgraded.commits.map(({ id }) => id)).toEqual(kept.gate ? [kept.gate.commit] : []);
    expect(upgraded.spec?.commit).toBe(kept.spec?.path ? kept.head : undefined);
    expect(rewritten(upgraded)).toEqual(upgraded);

    for (const text of [files['task.json'], files['paused-task.json']].filter(Boolean)) {
      const { others = [], ...first } = JSON.parse(text);
      const group = parseGroup(text, state);
      const added = { base_branch: 'main', documents: { spec: expect.stringMatching(/^docs/) } };
      expect(group.members).toMatchObject(
        [first, ...others].map(({ config: _config, step: { competes, ...step }, ...given }) => ({
          ...added,
          ...given,
          step: competes ? { ...step, variant: 'candidate' } : step,
        })),
      );
      expect(parseGroup(encodeGroup(group), state)).toEqual(group);
    }
    for (const text of [files['outcome.json'], files['paused-outcome.json']].filter(Boolean)) {
      const outcome = JSON.parse(encodeOutcome(parseOutcome(text)));
      expect(outcome).toMatchObject({ ...JSON.parse(text), version: STATE_VERSION });
    }
  }
});

const STORED = JSON.parse(commitsIn('state-v1/stopped-attempt.bundle')[0][STATE]);
const NEWER = JSON.stringify({ ...STORED, version: STATE_VERSION + 1 });

test.each([
  ['state', () => parseState(NEWER, REF)],
  ['task', () => parseGroup(NEWER, parseState(JSON.stringify(STORED), REF))],
  ['outcome', () => parseOutcome(NEWER)],
])('a newer %s is called that, with no advice to delete it', (_, parse) => {
  const { reason, remedy } = refusalOf(parse);
  expect(reason).toContain(`written by a newer release of Baton: it has version ${STATE_VERSION + 1}`);
  expect(remedy).toBe('Update Baton. Nothing was changed.');
});

test('so is a newer ledger', () => {
  expect(refusalOf(() => parseLedger('{"version":2}')).reason).toContain('written by a newer release');
});

test.each([JSON.stringify({ ...STORED, history: 7 }), '{"version":1', '{}'])(
  'a damaged state says how to start over, here and on a remote',
  (text) => {
    const refusal = refusalOf(() => parseState(text, REF));
    expect(refusal.reason).not.toContain('newer');
    expect(refusal.remedy).toContain('`git push origin :refs/baton/1`');
    expect(inTerminal(remedyOf(refusal), { number: 1 })).toContain('`git update-ref -d refs/baton/1`');
  },
);

test("the strings in an older release's forge cache become typed entries", () => {
  const checks = { head: 'abc', epoch: 3, names: { failed: ['Unit tests'] }, missing: ['actions'] };
  const shown = {
    status: 'pipe_1 41 d1 IC_41',
    spec: 'pipe_1 5000000042 d2',
    words: 'd3 d4',
    'label:1': 'pipe_1 pipeline:done 3 4',
    opened: '2 3',
    ready: '2 false 3',
    reviewer: '2 abc octocat',
    checks: JSON.stringify(checks),
    issue: 'gone',
    logins: 'acme[bot] octocat',
  };
  expect(rewritten({ ...STORED, shown }).shown).toEqual({
    status: { pipeline: 'pipe_1', node: 'IC_41', digest: 'd1' },
    spec: { pipeline: 'pipe_1', id: 5000000042, digest: 'd2' },
    description: { title: 'd3', sections: 'd4' },
    labels: { 1: { pipeline: 'pipe_1', label: 'pipeline:done', epoch: 3, runs: 4 } },
    opened: { pull: 2, epoch: 3 },
    draft: { pull: 2, ready: false, epoch: 3 },
    reviewer: { pull: 2, head: 'abc', login: 'octocat' },
    issue_gone: true,
    logins: ['acme[bot]', 'octocat'],
  });
  expect(rewritten({ ...STORED, shown: { status: 'pipe_1 41 d1' } }).shown).toEqual({});
});
