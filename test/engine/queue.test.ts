// Several pipelines of the real engine that share one ledger. The test stands in for the runs that the queue wakes.

import fc from 'fast-check';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { NO_USAGE } from '../../src/formats/results.ts';
import { LEDGER_REF } from '../../src/machine/ledger.ts';
import { atWork, awaitsRecovery, dueNumbers, withCurrentPosition } from '../../src/machine/queue.ts';
import { standingOf } from '../../src/machine/standing.ts';
import { onGitHub } from '../../src/util/wording.ts';
import { QUICK_APPROVAL } from '../support/sample.ts';
import { Harness } from './harness.ts';
import { MemoryStore } from './memory-store.ts';
import { openTestProject, type TestProject } from './project.ts';

class StoreWithSharedLedger extends MemoryStore {
  readonly #shared: Backlog;

  constructor(number: number, shared: Backlog) {
    super();
    Object.assign(this, { number });
    this.#shared = shared;
  }

  override get snapshot() {
    const own = super.snapshot;
    return { ...own, ledger: this.#shared.ledger, tips: new Map(own.tips).set(LEDGER_REF, this.#shared.tip) };
  }

  override async write(base, change) {
    const movesLedger = change.ledger !== base.ledger;
    if (movesLedger && base.tips.get(LEDGER_REF) !== this.#shared.tip) return { kind: 'conflict' } as const;
    if (movesLedger && base.commit === super.snapshot.commit)
      Object.assign(this.#shared, { ledger: change.ledger, tip: `${this.#shared.tip}+` });
    const written = await super.write(base, { ...change, ledger: base.ledger });
    if (written.kind !== 'written') return written;
    const tip = movesLedger ? this.#shared.tip : base.tips.get(LEDGER_REF);
    const tips = new Map(written.snapshot.tips).set(LEDGER_REF, tip);
    return { ...written, snapshot: { ...written.snapshot, ledger: change.ledger, tips } };
  }
}

let project: TestProject;
beforeAll(async () => {
  const agents = { author: { cli: 'codex' }, first: { cli: 'codex' } };
  project = await openTestProject({ agents, limits: {} });
});
afterAll(() => project[Symbol.dispose]());

class Backlog {
  ledger = null;
  tip = '';
  now = new Date('2030-01-01T00:00:00Z');
  readonly pipelines: Harness[] = [];
  readonly #limits: object;

  constructor(limits: object) {
    this.#limits = limits;
  }

  async config() {
    const config = await project.project.config();
    return { ...config, limits: { ...config.limits, ...this.#limits } };
  }

  async add(command = 'quick', more = {}, settings = {}): Promise<Harness> {
    const number = this.pipelines.length + 1;
    const pipeline = new Harness({ ...project, project: { ...project.project, config: () => this.config() } });
    Object.assign(pipeline, { hasQueue: true, store: new StoreWithSharedLedger(number, this), ...settings });
    Object.defineProperty(pipeline, 'now', { get: () => this.now, set: (now) => Object.assign(this, { now }) });
    const send = pipeline.send.bind(pipeline);
    pipeline.send = (name, given) => send(name, { thread: number, ...given });
    this.pipelines.push(pipeline);
    await pipeline.send(command, more);
    return pipeline;
  }

  async due(): Promise<number[]> {
    return dueNumbers(this.ledger, (await this.config()).limits, this.now);
  }

  get places(): string[] {
    return this.pipelines.map(({ place }) => place);
  }
}

test('the oldest goes first, a newcomer does not pass it, and a spec that awaits approval holds no place', async () => {
  const backlog = new Backlog({ concurrent: 1 });
  const first = await backlog.add('start');
  const second = await backlog.add();
  await backlog.add('quick', { at: '2029-12-31T23:00:00Z' });
  expect([backlog.places, second.result, await backlog.due()]).toEqual([
    ['research', 'queued', 'queued'],
    'queued',
    [],
  ]);

  await first.play('ok ok');
  await backlog.add();
  await second.send('wake');

  expect([backlog.places, await backlog.due()]).toEqual([['awaiting-approval', 'queued', 'queued', 'queued'], [3]]);
  expect(second.view.headline).toBe('Number 2 in the queue: waiting for a free place');
  expect(second.state.forge.labelChanges.filter(({ label }) => label === 'pipeline:queued')).toHaveLength(1);
});

test('a queued pipeline answers a question at once, keeps its turn through commands, and leaves when cancelled', async () => {
  const backlog = new Backlog({ concurrent: 1 });
  await backlog.add();
  const [second, third] = [await backlog.add(), await backlog.add()];

  await second.send('ask');
  expect([second.place, second.view.label]).toEqual(['ask', 'pipeline:queued']);
  await second.play('ok status retry');
  expect(second.view.queued).toMatchObject({ reason: 'place', position: 1 });
  expect(onGitHub(await second.send('approve-spec'))).toContain('waits in the queue');
  second.wait(120);
  expect(standingOf(second.state, { now: backlog.now }).name).toBe('queued');

  await second.send('close');
  expect([second.place, third.view.queued.position]).toEqual(['cancelled', 2]);
  expect(withCurrentPosition(third.state, backlog.ledger, backlog.now).progress.queued.position).toBe(1);
});

test.each([
  ['quick', 'implement'],
  ['triage', 'triage'],
])("a maintainer's %s does not wait behind an automatic triage that is queued", async (command, place) => {
  const backlog = new Backlog({ concurrent: 2 });
  const automatic = (by) => ({ by, unasked: { automatic: true, has_role: false } });
  await backlog.add('triage', automatic('ann'));
  const second = await backlog.add('triage', automatic('bob'));
  expect(backlog.places).toEqual(['triage', 'queued']);

  expect(await second.send(command)).toBeNull();

  expect(second.place).toBe(place);
});

test('what waiting cannot help stops: a step that fits no day, a question on a spent day, a runner that keeps dying', async () => {
  const backlog = new Backlog({ daily_runs: 1 });
  const rivals = await backlog.add('quick', {}, { implementers: ['author', 'first'], width: 2 });
  expect(rivals.view.stop).toMatchObject({ code: 'daily_limit', reason: expect.stringContaining('on any day') });

  const dying = await backlog.add();
  const asked = await backlog.add('ask');
  expect(asked.messages).toMatchObject([{ text: expect.stringMatching(/not answered.*`limits.daily_runs`/) }]);

  const cheap = new Backlog({ max_usd: 100 });
  const doomed = await cheap.add();
  for (const _ of [1, 2, 3]) {
    doomed.wait(24 * 60);
    expect(await cheap.due()).toEqual([1]);
    await doomed.send('wake');
  }
  expect([dying.place, doomed.tasks.length, doomed.view.stop.reason]).toEqual([
    'implement',
    3,
    expect.stringContaining('3 times'),
  ]);
  expect(cheap.ledger.queue).toEqual([]);
});

const MISHAPS = ['none', 'none', 'lost wake', 'two wakes', 'dead runner', 'status', 'cancel'] as const;
const LIMITS = { concurrent: 2, daily_usd: 25, daily_runs: 7, max_usd: 1000 };

test('whatever is lost on the way, a backlog ends within its limits, and only a dead runner repeats work', async () => {
  const turns = fc.array(fc.record({ mishap: fc.constantFrom(...MISHAPS), pick: fc.nat(5), usd: fc.nat(5) }), {
    minLength: 16,
    maxLength: 16,
  });
  const property = fc.asyncProperty(fc.noShrink(fc.noBias(turns)), async (script) => {
    const backlog = new Backlog(LIMITS);
    const { pipelines } = backlog;
    const died = new Set<Harness>();
    for (const _ of Array(5)) await backlog.add();

    for (let turn = 0; backlog.ledger.queue.length > 0; turn += 1) {
      expect(turn).toBeLessThan(60);
      const { mishap = 'none', pick = 0, usd = 1 } = script[turn] ?? {};
      const working = pipelines.filter(({ current }) => current);
      const picked = working[pick % working.length];
      if (!picked) {
        // Only the schedule is left.
        pipelines[0].wait(12 * 60);
        for (const one of pipelines) if (awaitsRecovery(one.state, backlog.ledger, backlog.now)) await one.send('wake');
      } else if (mishap === 'dead runner' && !died.has(picked)) {
        died.add(picked);
        picked.working = [];
      } else if (mishap === 'status' || mishap === 'cancel') await pipelines[pick % pipelines.length].send(mishap);
      else {
        const { stage } = picked.current.task.step;
        const answer = stage === 'review' ? QUICK_APPROVAL : 'Wrote it.';
        const run = { answer, session_id: null, usage: { ...NO_USAGE, cost_usd: usd }, seconds: 1, denied_tools: [] };
        await picked.finish('ok', picked.current, { run });
      }
      const due = mishap === 'lost wake' ? [] : await backlog.due();
      const wakes = mishap === 'two wakes' ? [...due, ...due] : due;
      await Promise.all(wakes.map((number) => pipelines[number - 1].send('wake')));

      const runs = Object.values<{ usd: number }>(backlog.ledger.runs);
      expect(atWork(backlog.ledger, backlog.now).length).toBeLessThanOrEqual(LIMITS.concurrent);
      expect(pipelines.filter(({ current }) => current).length).toBeLessThanOrEqual(LIMITS.concurrent);
      expect(runs.length).toBeLessThanOrEqual(LIMITS.daily_runs);
      expect(runs.reduce((sum, run) => sum + run.usd, 0)).toBeLessThanOrEqual(LIMITS.daily_usd);
    }

    for (const pipeline of pipelines.filter(({ place }) => place !== 'cancelled')) {
      expect([pipeline.place, pipeline.tasks.length], pipeline.view.stop?.reason).toEqual([
        'done',
        died.has(pipeline) ? 3 : 2,
      ]);
      expect(new Set(pipeline.tasks.map(({ limits }) => limits.max_usd))).toEqual(new Set([10, 5]));
    }
  });
  await fc.assert(property, { seed: 30, numRuns: Math.ceil(Number(process.env.SIMULATION_RUNS ?? 60) / 20) });
});
