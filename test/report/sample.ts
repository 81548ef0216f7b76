// States for the report's tests and for its picture in the README.

import { encodeState, parseState, StoredState } from '../../src/machine/codec.ts';
import type { HistoryEntry } from '../../src/machine/records.ts';
import { STAGE_DISPLAY, type StageName, stepsOf } from '../../src/machine/stages.ts';
import { blankState, type State } from '../../src/machine/state.ts';
import type { Catalog } from '../../src/store/catalog.ts';
import { type FailureCode, failure } from '../../src/util/failure.ts';
import type { Wording } from '../../src/util/wording.ts';

export const REPOSITORY = 'https://github.example/example/shop';
export const ABOUT = { source: 'example/shop', readAt: new Date('2026-03-31T12:00:00Z'), repositoryUrl: REPOSITORY };
export const COMMIT = 'c0ffee1'.padEnd(40, '0');
export const STATE_COMMIT = '57a7e00'.padEnd(40, '0');
const BLOB = 'b10b000'.padEnd(40, '0');
const AT = '2026-03-30T10:00:00.000Z';

let tasks = 0;

export function run(step: StageName, more: Partial<HistoryEntry> = {}): HistoryEntry {
  tasks += 1;
  return {
    stage: STAGE_DISPLAY[step].phase,
    step,
    agent: step === 'review' ? 'codex' : 'claude',
    status: more.failure ? 'FAILED' : 'COMPLETED',
    at: AT,
    output_artifacts: [],
    session_id: null,
    num_turns: 12,
    cost_usd: 1,
    task: `task-${tasks}`,
    vendor: null,
    estimated: false,
    seconds: 95,
    commit: null,
    verdict: null,
    failure: null,
    blocked_hosts: [],
    denied_tools: [],
    run_url: `${REPOSITORY}/actions/runs/7`,
    ...more,
  };
}

export function failed(code: FailureCode): Partial<HistoryEntry> {
  return { failure: failure(code, '`npm test` exited with 1.', 'Read the log.') };
}

export function labelled(...changes: [label: string, at: string][]): Partial<StoredState> {
  return { labelled: changes.map(([label, at]) => ({ label: `pipeline:${label}`, at })) };
}

/** Checked against the schema, so that no test rests on a state that Baton would refuse to read. */
export function pipeline(number: number, more: Partial<StoredState> = {}): State {
  const origin = { id: `pipe_issue_${number}`, baseCommit: COMMIT, base: 'main' };
  const blank = blankState({ number, kind: 'issue', title: `Task ${number}` }, origin, 3, new Date(AT));
  const stored = {
    ...StoredState.parse(encodeState(blank)),
    branch: `pipeline/issue-${number}`,
    head: COMMIT,
    ...more,
  };
  return parseState(JSON.stringify(StoredState.encode(stored)), 'a sample');
}

export function spec(number: number): Partial<StoredState> {
  return {
    spec: { path: `docs/specs/issue-${number}.md`, blob: BLOB, revision: 1, published_at: AT, noted_edit: null },
  };
}

export function approvedBy(by: string, at = AT): Partial<StoredState> {
  return { approval: { blob: BLOB, by, at }, commands: [{ name: 'approve-spec', by, at }] };
}

export function stopped(code: FailureCode, reason: string, remedy: Wording): Partial<StoredState> {
  const stop = { failure: failure(code, reason, remedy), run: '7' };
  return { status: 'HUMAN_INTERVENTION_REQUIRED', steps: stepsOf('implement'), stop };
}

export function leasedUntil(expires_at: string, url = `${REPOSITORY}/actions/runs/8`): Partial<StoredState> {
  const lease = {
    nonce: 'nonce',
    run: { id: '8', attempt: 1, url },
    expires_at,
    task: 'running',
    members: [{ task: 'running', agent: 'claude' }],
  };
  return { status: 'IN_PROGRESS', steps: [{ stage: 'implement', agents: ['claude'] }], lease };
}

export const REVIEWED: Partial<StoredState> = { review: { round: 1, commit: COMMIT, verdict: 'APPROVE' } };

export function catalogOf(...states: (State | State[])[]): Catalog {
  const pipelines = states.map((lineage) => {
    const earlier = [lineage].flat();
    return { commit: STATE_COMMIT, state: earlier.pop() as State, earlier };
  });
  return { pipelines, unreadable: [] };
}

const TITLES = [
  'Round totals to the cent in the basket',
  'Export orders as CSV',
  'Retry failed webhooks with a backoff',
  'Add a rate limit to the search API',
  'Keep the basket when a session expires',
  'Validate postal codes at checkout',
  'Paginate the order history',
];

/** The pipeline that was begun `age` pipelines before the newest. The newest three are not finished. */
function samplePipeline(number: number, age: number): State {
  const start = ABOUT.readAt.getTime() - (3 + age * 14 + ((age * age) % 11)) * 3_600_000;
  const at = (minutes: number) => new Date(start + minutes * 60_000).toISOString();
  const cost = (usual: number) => usual * (0.5 + ((number * 37) % 100) / 90);
  const work = {
    output_artifacts: ['src/basket.ts', 'src/money.ts', 'test/basket.test.ts'],
    seconds: 412,
    vendor: 'anthropic',
    tools: { Read: 14, Edit: 6, Bash: 9 },
    reached_hosts: ['packages.example'],
  };
  const refused = { blocked_hosts: ['telemetry.example'], denied_tools: ['WebFetch'] };
  const stumbles = age % 4 === 1;
  const history = [
    run('research', { at: at(3), cost_usd: cost(0.3), agent: 'gemini', estimated: age % 3 === 0 }),
    run('spec', {
      at: at(8),
      cost_usd: cost(0.5),
      commit: COMMIT,
      output_artifacts: [`docs/specs/issue-${number}.md`],
    }),
    ...(stumbles
      ? [run('implement', { at: at(50), cost_usd: cost(1.2), ...work, ...refused, ...failed('gate_failed') })]
      : []),
    run('implement', { at: at(60), cost_usd: cost(1.6), commit: COMMIT, ...work }),
    run('review', { at: at(66), cost_usd: cost(0.6), verdict: 'APPROVE' }),
  ];
  const approved = approvedBy('maintainer', at(40));
  const budget = stopped(
    'pipeline_budget',
    'The pipeline has spent its budget.',
    'Raise `limits.max_usd` in the config.',
  );
  const unfinished: Partial<StoredState>[] = [
    { status: 'AWAITING_APPROVAL', history: history.slice(0, 2), updated_at: at(8) },
    { ...approved, ...budget, history: history.slice(0, 3), updated_at: at(50) },
    { ...approved, ...leasedUntil('2026-03-31T12:30:00.000Z'), history: history.slice(0, 2) },
  ];
  const merged_as = { at: at(90 + 40 * (age % 7)), commit: COMMIT, reverted_by: age === 20 ? COMMIT : null };
  const ending = age % 9 === 8 ? { closed: true } : { merged: true, merged_as, edited: age % 5 === 0 };
  return pipeline(number, {
    title: TITLES[number % TITLES.length] ?? '',
    pull_request: number + 1,
    created_at: at(0),
    updated_at: at(70),
    ...spec(number),
    ...(unfinished[age] ?? { ...approved, ...REVIEWED, history, ...(age > 3 && ending) }),
    commands: [{ name: 'start', by: 'maintainer', at: at(0) }, ...(age > 0 ? (approved.commands ?? []) : [])],
  });
}

export function sampleCatalog(size: number): Catalog {
  return catalogOf(...Array.from({ length: size }, (_, index) => samplePipeline(2 * index + 1, size - 1 - index)));
}
