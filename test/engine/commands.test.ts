import { afterAll, describe, expect, test } from 'vitest';
import { encodeState, parseState } from '../../src/machine/codec.ts';
import { CommandName } from '../../src/machine/command.ts';
import { standingOf } from '../../src/machine/standing.ts';
import { LIMITS } from '../../src/util/limits.ts';
import { inTerminal, onGitHub } from '../../src/util/wording.ts';
import { handover } from '../support/sample.ts';
import { Harness } from './harness.ts';
import { openTestProject } from './project.ts';

const project = await openTestProject();
afterAll(() => project[Symbol.dispose]());

const after = (script, kind = 'issue') => new Harness(project, kind).play(script);

const SPECIFIED = 'start ok ok';
const IMPLEMENTING = `${SPECIFIED} approve-spec error`;
const DONE = `${IMPLEMENTING} ok ok`;

/** The automatic rounds on the head have tests of their own. */
const OLDER = { commit: 'a'.repeat(40) };
const GIVEN = { fix: { notes: 'Be warmer.' }, 'fix-ci': OLDER, update: OLDER };

/** What each command does in one situation. A command that is not listed is refused. */
const SITUATIONS = {
  'awaiting approval': {
    script: SPECIFIED,
    leadsTo: {
      'approve-spec': 'implement',
      revise: 'spec',
      relay: 'relay',
      ask: 'ask',
      cancel: 'cancelled',
      close: 'cancelled',
      merge: 'cancelled',
    },
    changesNothing: ['start', 'quick', 'status', 'wake', 'fix-ci', 'update', 'part'],
  },
  done: {
    script: DONE,
    leadsTo: {
      start: 'research',
      quick: 'implement',
      revise: 'spec',
      fix: 'implement',
      review: 'review',
      relay: 'relay',
      ask: 'ask',
      learn: 'learn',
      merge: 'done',
    },
    changesNothing: ['close', 'status', 'wake', 'fix-ci', 'update', 'part'],
  },
  'stopped in review': {
    script: `${IMPLEMENTING} ok fatal`,
    leadsTo: {
      start: 'research',
      quick: 'implement',
      revise: 'spec',
      fix: 'implement',
      review: 'review',
      retry: 'review',
      relay: 'relay',
      ask: 'ask',
      learn: 'learn',
      cancel: 'cancelled',
      close: 'cancelled',
      merge: 'cancelled',
    },
    changesNothing: ['status', 'wake', 'fix-ci', 'update', 'part'],
  },
  'cancelled in review': {
    script: `${IMPLEMENTING} ok cancel`,
    leadsTo: {
      start: 'research',
      quick: 'implement',
      revise: 'spec',
      fix: 'implement',
      review: 'review',
      retry: 'review',
      relay: 'relay',
      ask: 'ask',
      learn: 'learn',
      merge: 'cancelled',
    },
    changesNothing: ['close', 'status', 'wake', 'fix-ci', 'update', 'part'],
  },
  implementing: {
    script: IMPLEMENTING,
    leadsTo: { cancel: 'cancelled', close: 'cancelled', merge: 'cancelled' },
    changesNothing: ['start', 'quick', 'status', 'wake', 'fix-ci', 'update', 'part'],
    queued: {
      revise: { behind: ['implement'], leadsTo: 'spec' },
      fix: { behind: ['implement'], leadsTo: 'implement' },
      review: { behind: ['implement', 'review'], leadsTo: 'review' },
      relay: { behind: ['implement', 'review'], leadsTo: 'relay' },
      ask: { behind: ['implement', 'review'], leadsTo: 'ask' },
      learn: { behind: ['implement', 'review'], leadsTo: 'learn' },
    },
  },
};

describe.each(Object.entries(SITUATIONS))('when %s', (_, { script, leadsTo, changesNothing, queued = {} }) => {
  let reached: Promise<Harness> | undefined;

  test.each(CommandName.options)('%s', async (name) => {
    reached ??= after(script);
    const pipeline = queued[name] ? await after(script) : (await reached).copy();
    const [place, { commands }] = [pipeline.place, pipeline.state];
    const refusal = await pipeline.send(name, GIVEN[name]);
    for (const stage of queued[name]?.behind ?? []) {
      expect([pipeline.place, pipeline.view.waiting]).toEqual([stage, [{ name, by: 'maintainer' }]]);
      await pipeline.finish();
    }
    const target = leadsTo[name] ?? queued[name]?.leadsTo;
    expect({
      refused: refusal !== null,
      place: pipeline.place,
      lastCommand: pipeline.state.commands.at(-1).name,
      waiting: pipeline.view.waiting,
    }).toEqual({
      refused: !target && !changesNothing.includes(name),
      place: target ?? place,
      lastCommand: target ? name : commands.at(-1).name,
      waiting: [],
    });
  });
});

describe.each(['issue', 'pull_request'])('with no pipeline on a thread of the kind %s', (kind) => {
  const beginners =
    kind === 'issue' ? ['start', 'quick', 'triage', 'relay', 'ask'] : ['review', 'relay', 'ask', 'adopt'];
  test.each(CommandName.options.filter((name) => kind === 'issue' || !['start', 'quick', 'triage'].includes(name)))(
    '%s',
    async (name) => {
      const pipeline = new Harness(project, kind);
      const refusal = await pipeline.send(name);
      expect({
        begun: pipeline.tasks.length > 0,
        stored: pipeline.store.snapshot.state !== null,
        refused: refusal !== null,
      }).toEqual({
        begun: beginners.includes(name),
        stored: beginners.includes(name),
        refused: name === 'approve-spec' || (name === 'fix' && kind === 'pull_request'),
      });
    },
  );
});

test.each([
  [`${SPECIFIED} cancel approve-spec`, 'implement'],
  [`${SPECIFIED} cancel retry`, 'awaiting-approval'],
  ['start ok revise ok', 'spec'],
  [`${IMPLEMENTING} rejected rejected retry`, 'regate'],
  [`${IMPLEMENTING} rejected rejected retry rejected`, 'implement'],
  [`${IMPLEMENTING} pushed`, 'regate'],
  [`${IMPLEMENTING} ok pushed`, 'gate'],
  [`${IMPLEMENTING} ok pushed ok pushed`, 'human-needed'],
  [`${DONE} relay ok ok`, 'done'],
  [`${DONE} relay close`, 'done'],
  [`${DONE} learn merge`, 'done'],
  [`${SPECIFIED} relay close retry`, 'awaiting-approval'],
  [`${DONE} relay cancel`, 'done'],
  [`${DONE} relay fatal cancel`, 'done'],
  [`${SPECIFIED} relay cancel`, 'awaiting-approval'],
  ['relay cancel', 'cancelled'],
  ['relay cancel retry', 'relay'],
  ['relay ok ok ask cancel', 'done'],
  [`${DONE} fix`, 'implement'],
  // A bare /fix pays no implementer while the head is yet to be reviewed.
  [`${IMPLEMENTING} ok fatal fix`, 'review'],
  [`${IMPLEMENTING} ok cancel fix`, 'review'],
  [`${IMPLEMENTING} fix ok`, 'review'],
])('"%s" leads to %s', async (script, expected) => {
  expect((await after(script)).place).toBe(expected);
});

test('/approve-spec names what an edit hides, before the approval and for as long as that stands', async () => {
  const pipeline = await after(SPECIFIED);
  expect((await pipeline.copy().play('approve-spec')).view.warnings).toEqual([]);
  const edit = (text) => pipeline.push({ 'docs/specs/issue-1.md': text });
  await edit(handover().replace(/## 5\.[^#]+/, '<!--\n$&-->\n'));
  expect(onGitHub(await pipeline.send('approve-spec'))).toMatch(/not a valid handover.*an HTML comment on line/s);

  await edit(`${handover()}\n\n[Note]: urgent\n`);
  const hidden = /hidden parts of the spec \(line \d+.*`\[Note\]: urgent`/;
  expect(onGitHub(await pipeline.send('approve-spec'))).toMatch(hidden);
  expect(await pipeline.send('approve-spec')).toBeNull();
  expect(pipeline.current.task.inputs['HANDOVER.md']).not.toContain('urgent');
  expect((await pipeline.play('ok ok')).view.warnings).toEqual([expect.stringMatching(hidden)]);
  expect((await pipeline.play('revise')).view.warnings).toEqual([]);
});

test('a finished pipeline is not ready to merge while its pull request is closed', async () => {
  const pipeline = await after(DONE);
  const standing = ({ state }) => standingOf(parseState(JSON.stringify(encodeState(state)), '')).name;
  expect(standing(await pipeline.play('close'))).toBe('ready');

  const asking = await pipeline.copy().play('ask');
  for (const each of [pipeline, asking]) {
    expect(await each.send('close', { thread: 2 })).toBeNull();
    expect([each.place, standing(each)]).toEqual(['done', 'closed']);
  }
  expect(standing(await pipeline.play('ask ok'))).toBe('closed');
  // Another round opens it again.
  expect(standing(await pipeline.play('fix ok ok'))).toBe('ready');
});

test('/fix starts from the failed attempt, unless a person has finished the work without it', async () => {
  const stopped = await after(`${IMPLEMENTING} rejected rejected`);
  expect((await stopped.copy().play('fix')).current.task.attempt).not.toBeNull();
  await stopped.push();
  expect((await stopped.play('review ok ok fix')).current.task.attempt).toBeNull();
});

test.each(['retry', 'wake', 'status'])('%s takes over a step only once its lease has expired', async (name) => {
  const pipeline = await after(IMPLEMENTING);
  const { task } = pipeline.current;
  await pipeline.send(name);
  expect(pipeline.current.task).toBe(task);
  pipeline.now = new Date(task.deadline);
  expect(await pipeline.send(name)).toBeNull();
  expect(pipeline.current.task.nonce).not.toBe(task.nonce);
});

test('a full inbox refuses the next command, and still lets /cancel through', async () => {
  const pipeline = await after(`${IMPLEMENTING}${' fix'.repeat(LIMITS.inboxCommands)}`);
  expect(await pipeline.send('fix')).not.toBeNull();
  expect(pipeline.view.waiting).toHaveLength(LIMITS.inboxCommands);
  expect((await pipeline.play('cancel')).place).toBe('cancelled');
});

test.each([
  [SPECIFIED, 'fix', 'Comment `/approve-spec`', 'Run `baton approve 1`'],
  [`${SPECIFIED} revise fatal`, 'approve-spec', 'Comment `/retry`', 'Run `baton retry 1`'],
  [`${DONE} merge`, 'cancel', 'Add the label `pipeline:start`', 'Run `baton run "TASK"`'],
  ['relay ok ok', 'retry', 'Add the label `pipeline:start`', 'Run `baton run "TASK"`'],
  [IMPLEMENTING, 'retry', 'stop it with `/cancel`', 'stop it with `baton cancel 1`'],
])('after "%s", the refusal of %s says what to do, on GitHub and in a terminal', async (script, name, there, here) => {
  const refusal = await (await after(script)).send(name);
  expect(onGitHub(refusal)).toContain(there);
  expect(inTerminal(refusal, { number: 1 })).toContain(here);
  expect(inTerminal(refusal, { number: 1 })).not.toMatch(/comment|label|`\//i);
});
