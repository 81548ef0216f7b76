// Random sequences of commands, results, crashes and races, against the real engine.

import fc from 'fast-check';
import { afterAll, expect, test } from 'vitest';
import { encodeState, parseState } from '../../src/machine/codec.ts';
import { CommandName } from '../../src/machine/command.ts';
import {
  awaitsOutcome,
  hasSavedOutcome,
  isUnderWay,
  mainProgress,
  pendingSteps,
  runningTaskId,
  stopOf,
} from '../../src/machine/queries.ts';
import { awaitsAuthor, standingOf } from '../../src/machine/standing.ts';
import { Harness, STEP_RESULTS } from './harness.ts';
import { MAX_FAILURES, openTestProject, REVIEWERS } from './project.ts';

const project = await openTestProject({ auto: { fix_ci: 2 } });
afterAll(() => project[Symbol.dispose]());

/** As the config has it where it names no reviewer: each implementer gets another agent. */
const DEFAULT_REVIEWERS = { author: 'first', first: 'second', second: 'first' };

const weighted = (weight, arbitrary) => ({ weight, arbitrary });
const act = (type, fields = {}) => fc.record({ type: fc.constant(type), ...fields });
const LABELS = [
  { type: 'send', name: 'fix', label: 'pipeline:implement' },
  { type: 'send', name: 'revise', label: 'pipeline:spec' },
  { type: 'send', name: 'review', label: 'pipeline:review' },
];
/** The harness keeps the kind of its thread, which `/adopt` changes. */
const SENT = CommandName.options.filter((name) => name !== 'adopt');

const Act = fc.oneof(
  weighted(28, act('finish', { result: fc.constant('ok') })),
  weighted(14, act('finish', { result: fc.constant('rejected') })),
  weighted(10, act('finish', { result: fc.constantFrom(...STEP_RESULTS) })),
  weighted(16, act('send', { name: fc.constantFrom(...SENT), notes: fc.constantFrom('', 'Do so.') })),
  weighted(3, fc.constantFrom(...LABELS)),
  weighted(12, act('follow', { index: fc.nat(9) })),
  weighted(4, act('late', { index: fc.nat(9), result: fc.constantFrom(...STEP_RESULTS) })),
  weighted(3, act('rerun', { index: fc.nat(3) })),
  weighted(3, act('panel', { size: fc.integer({ min: 1, max: 3 }) })),
  weighted(3, act('candidates', { size: fc.integer({ min: 1, max: 3 }) })),
  weighted(3, act('implementer', { index: fc.nat(2) })),
  weighted(2, act('default reviewer')),
  weighted(3, act('width', { size: fc.integer({ min: 1, max: 3 }) })),
  weighted(3, act('base', { name: fc.constantFrom('greeting.txt', 'other.txt') })),
  ...['checkpoint', 'expire', 'push', 'crash'].map((type) => weighted(2, act(type))),
);

const reached = {};
function reach(what, condition = true) {
  if (condition) reached[what] = (reached[what] ?? 0) + 1;
}

/** A run that has lost the lease may add its cost and its patch, and moves nothing. */
async function finishLate(pipeline, work, result) {
  const moving = ({ progress, branch, coordination }) => ({ progress, branch, lease: coordination.lease });
  const before = moving(pipeline.state);
  await pipeline.finish(result, work);
  expect(moving(pipeline.state)).toEqual(before);
  reach('a late outcome');
}

let baseCommits = 0;

async function perform(pipeline, { type, name, result, index, size, ...more }) {
  const { current, deliveries } = pipeline;
  const late = pipeline.working.filter(({ task }) => !awaitsOutcome(pipeline.state, task.nonce));
  const { options } = pipeline.view;
  const startsOnPull = pipeline.kind === 'pull_request' && ['start', 'quick', 'triage'].includes(name);
  if (type === 'finish' && current) await pipeline.finish(result);
  if (type === 'checkpoint' && current?.task.agent && current.task.step.stage !== 'review') await pipeline.checkpoint();
  if (type === 'crash' && current) await pipeline.crash();
  if (type === 'late' && late.length > 0) await finishLate(pipeline, late[index % late.length], result);
  if (type === 'send' && !startsOnPull) await pipeline.send(name, more);
  // Mostly the first suggestion, as a maintainer would, which is what takes a sequence deep.
  if (type === 'follow' && !current && options.length > 0)
    await pipeline.send((options[index - 6] ?? options[0]).command);
  if (type === 'rerun') await pipeline.deliver(deliveries.at(-1 - (index % deliveries.length)));
  if (type === 'panel') Object.assign(pipeline, { reviewers: REVIEWERS.slice(0, size), reviewerOf: {} });
  if (type === 'default reviewer') Object.assign(pipeline, { reviewers: ['first'], reviewerOf: DEFAULT_REVIEWERS });
  if (type === 'implementer') pipeline.implementers = [Object.keys(DEFAULT_REVIEWERS)[index]];
  if (type === 'candidates') pipeline.implementers = ['author', ...REVIEWERS].slice(0, size);
  if (type === 'width') pipeline.width = size;
  if (type === 'expire') pipeline.wait(24 * 60);
  if (type === 'push') await pipeline.push();
  if (type === 'base') {
    project.change(`echo "hello ${++baseCommits} from main" > ${name}`);
    await pipeline.send('update');
  }
}

const WAITS = {
  AWAITING_APPROVAL: 'awaiting-approval',
  COMPLETED: 'done',
  HUMAN_INTERVENTION_REQUIRED: 'human-needed',
};

/** Keeps its own account of what workers were given and reported, and holds every commit of the state against it. */
function audit(pipeline) {
  const passedTrees = new Set();
  const verdicts = new Map();
  const doneCommits = new Set();
  let before = null;
  let approved = false;
  let failures = 0;
  /** By place in the stack of flows, the waits that have begun since a run last let go, and still last. */
  let waits = [];
  const due = [];

  function noteWaits(state, earlier) {
    const stack = [...state.paused, state.progress];
    const stackBefore = earlier ? [...earlier.paused, earlier.progress] : [];
    const command = state.commands.length !== earlier?.commands.length && state.commands.at(-1)?.name;
    const isBlocked = (one) => standingOf({ ...one, progress: mainProgress(one), paused: [] }).name === 'blocked';
    const hasTurned =
      earlier && isBlocked(state) !== isBlocked(earlier) && !state.branch.merged && !state.branch.closed;
    reach('"ready" taken back', hasTurned && earlier.progress.status === 'COMPLETED');
    waits = stack.map(({ status }, depth) => {
      const hasBegun = (stackBefore[depth] && stackBefore[depth].status !== status) || (depth === 0 && hasTurned);
      // A relay on a thread without a branch is the whole job.
      const hasRelayEnded =
        depth === stack.length - 1 && stackBefore[depth + 1]?.flow === 'relay' && !command && !state.branch.name;
      const isAuthors = depth === 0 && awaitsAuthor({ ...state, progress: mainProgress(state) });
      return (
        (hasBegun || hasRelayEnded || waits[depth]) &&
        (isAuthors ? 'review' : depth === 0 && isBlocked(state) ? 'human-needed' : WAITS[status])
      );
    });
    if (state.coordination.lease) return;
    reach(
      'a wait under a side task',
      waits[0] && state.commands.at(-1).name.match(/ask|relay|learn/) && state.branch.name,
    );
    due.push(...waits.splice(0).filter(Boolean));
  }

  pipeline.onTask = async ({ step: { stage, agent }, commit, merge }) => {
    reach('a merge of the base', merge);
    const { paused, branch } = pipeline.state;
    if (stage === 'implement' || stage === 'regate') expect(approved).toBe(true);
    if (paused.length === 0) expect([branch.merged, failures < MAX_FAILURES]).toEqual([false, true]);
    reach(stage);
    if (stage !== 'review' || pipeline.reviewerOf !== DEFAULT_REVIEWERS) return;
    // The commits' trailers say who wrote the change, apart from what the state has recorded.
    const trailers = await project.repo.text(['log', '--format=%B', commit]);
    const [, author] = /Pipeline-Stage: implement\nPipeline-Agent: (?!baton)(.*)/.exec(trailers) ?? [];
    expect(agent, 'the reviewer').not.toBe(author);
    reach('a review by default of another author', author && author !== 'author');
  };

  pipeline.onOutcome = (task, { gate, change, run }) => {
    if (!awaitsOutcome(pipeline.state, task.nonce)) return;
    if (gate?.passed) passedTrees.add(change.tree);
    if (task.step.stage === 'review') verdicts.set(`${task.commit} ${task.step.agent}`, run.answer.split(' ').at(-1));
  };

  pipeline.store.onCommit = ({ subject, state }) => {
    const stored = encodeState(state);
    expect(encodeState(parseState(JSON.stringify(stored), 'the state'))).toEqual(stored);
    const { progress, branch, review, history, commands } = state;
    const isSame = state.id === before?.id;
    if (commands.length > (isSame ? before.commands.length : 0)) {
      const { name, at } = commands.at(-1);
      expect(commands.filter((other) => other.at === at)).toHaveLength(1);
      if (['start', 'quick', 'approve-spec', 'revise'].includes(name)) approved = /quick|approve/.test(name);
      if (name !== 'fix-ci' && name !== 'update') failures = 0;
      reach('an update', name === 'update');
      reach('a restart', !isSame && before?.history.length > 0);
    }
    const isRejection =
      isSame && review.lastRound?.round !== before.review.lastRound?.round && review.lastRound.verdict !== 'APPROVE';
    const hasFailed = /^Finish (research|spec|implement|review|gate).*: (gate_failed|agent_error)/.test(subject);
    if (pipeline.kind === 'issue' && (hasFailed || isRejection) && !runningTaskId(state)) failures += 1;
    reach('the limit of failures', failures === MAX_FAILURES);

    if (progress.status === 'COMPLETED' && (branch.name || review.lastRound) && !awaitsAuthor(state)) {
      expect(review.lastRound).toMatchObject({ commit: branch.head, verdict: 'APPROVE' });
      doneCommits.add(branch.head);
      const posted =
        subject.startsWith('Finish review') && state.forge.outbox.findLast(({ kind }) => kind === 'review');
      for (const { agent } of posted ? posted.opinions : [])
        expect(verdicts.get(`${branch.head} ${agent}`)).toBe('APPROVE');
      reach('done', posted);
      reach('done by a panel', posted?.opinions?.length > 1);
      reach('done in a later round', posted?.round > 1);
    }
    expect(progress.failures).toBeLessThanOrEqual(MAX_FAILURES);
    expect(new Set(history.map(({ task }) => task)).size).toBe(history.length);
    const isTakenOver =
      before && runningTaskId(before) && before.coordination.lease.nonce !== state.coordination.lease?.nonce;
    if (isTakenOver) reach(progress.status === 'CANCELLED' ? 'a cancelled step' : 'a takeover');
    reach('a selection', state.work.selection && !before?.work.selection);
    reach('a group', state.coordination.lease?.members.length > 1);
    reach('a queue', state.coordination.inbox.length > 1);
    noteWaits(state, before);
    before = state;
  };

  return async function checkAtEnd() {
    expect(
      pipeline.announced.filter((label) => label !== 'cancelled').map((label) => label.replace('triaged', 'done')),
      'each wait is announced once',
    ).toEqual(due);
    for (const commit of doneCommits) expect(passedTrees).toContain(await project.repo.resolve(`${commit}^{tree}`));
  };
}

const tried = new Set();

/** Each command that the status comment offers is accepted, and starts a step or changes the status. */
async function followEveryOption(pipeline) {
  const { state, view } = pipeline;
  const { progress, paused, branch } = state;
  const situation = JSON.stringify([
    ...[view.kind, view.label, view.options, branch.merged, branch.head !== null, paused[0]?.status],
    ...[pendingSteps(progress)[0]?.stage, hasSavedOutcome(progress), stopOf(progress)?.failure.code],
  ]);
  if (tried.has(situation)) return;
  tried.add(situation);
  for (const { command } of view.options) {
    const copy = pipeline.copy();
    expect(await copy.send(command), `${command} in ${situation}`).toBeNull();
    const hasMoved =
      copy.tasks.length > 0 ||
      copy.view.label !== view.label ||
      copy.view.stop?.code !== view.stop?.code ||
      copy.state.paused.length !== paused.length;
    expect(hasMoved, `${command} in ${situation}`).toBe(true);
  }
}

test('approval, gate, review, limits and leases hold, every option works, and every run gets to let go', async () => {
  const First = fc.constantFrom('start', 'quick', 'start', 'quick', 'relay', 'review');
  const property = fc.asyncProperty(First, fc.array(Act, { minLength: 40, maxLength: 60 }), async (first, acts) => {
    const pipeline = new Harness(project, first === 'review' ? 'pull_request' : 'issue');
    Object.assign(pipeline, { failedChecks: 'lint failed', reviewerOf: DEFAULT_REVIEWERS });
    const checkAtEnd = audit(pipeline);
    await pipeline.send(first);
    for (const each of acts) {
      await perform(pipeline, each);
      await followEveryOption(pipeline);
    }
    // Even if every agent fails from here on, the inbox and the retries run out.
    for (let left = 100; pipeline.current && left > 0; left -= 1) await pipeline.finish('rejected');
    expect(pipeline.state.coordination).toMatchObject({ lease: null, inbox: [] });
    expect(isUnderWay(pipeline.state)).toBe(false);
    await checkAtEnd();
  });
  await fc.assert(property, {
    seed: 3,
    numRuns: Number(process.env.SIMULATION_RUNS ?? 60),
    unbiased: true,
    endOnFailure: true,
  });

  const stages = ['research', 'spec', 'implement', 'gate', 'regate', 'review', 'relay', 'learn', 'ask'];
  const endings = [
    'done',
    'done by a panel',
    'done in a later round',
    'the limit of failures',
    'a restart',
    'a selection',
    'a group',
    'a wait under a side task',
    'a review by default of another author',
  ];
  const races = ['a late outcome', 'a cancelled step', 'a takeover', 'a queue'];
  for (const what of ['an update', 'a merge of the base', '"ready" taken back'])
    expect(reached[what], what).toBeGreaterThan(0);
  for (const what of [...stages, ...endings, ...races]) expect(reached[what], what).toBeGreaterThanOrEqual(5);
  expect(tried.size).toBeGreaterThan(50);
}, 600_000);
