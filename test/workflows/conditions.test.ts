import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { COMMENT_COMMANDS } from '../../src/machine/command.ts';
import { parseCommand } from '../../src/machine/command-text.ts';
import { START_LABELS, STATE_LABELS } from '../../src/machine/labels.ts';
import { holds } from './expressions.ts';
import { AUTOMATIC_WORKFLOW, CALLED_WORKFLOW, DEFAULT_WORKFLOW, read, workflowFiles } from './tools.ts';

const DEFAULT = parse(read(DEFAULT_WORKFLOW)).jobs.baton.if;
const SPLIT = parse(read(CALLED_WORKFLOW)).jobs.claim.if;
const AUTOMATIC = parse(read(AUTOMATIC_WORKFLOW)).jobs.baton.if;

function wide(text: string) {
  return text.replace(/[!-~]/g, (char) => String.fromCharCode(char.charCodeAt(0) + 0xfee0));
}

function thread(...names: string[]) {
  return { title: 'The "pipeline:start" label', labels: names.map((name) => ({ name, description: null })) };
}

test('every example has the same condition', () => {
  const examples = workflowFiles().filter((path) => path.endsWith('/baton.yml'));
  expect(new Set(examples.map((path) => parse(read(path)).jobs.baton.if))).toEqual(new Set([DEFAULT]));
});

test.each([
  ['pull_request', { action: 'opened', pull_request: { draft: false } }, true],
  ['pull_request', { action: 'ready_for_review', pull_request: { draft: false } }, true],
  ['pull_request', { action: 'opened', pull_request: { draft: true } }, false],
  ['issues', { action: 'opened' }, true],
])('for `auto`, %s with %j starts a job: %s', (event_name, event, starts) => {
  for (const condition of [SPLIT, AUTOMATIC]) expect(holds(condition, { github: { event_name, event } })).toBe(starts);
});

describe.each([
  ['the default workflow', DEFAULT],
  ['one runner per stage', SPLIT],
  ['the example for `auto`', AUTOMATIC],
])('%s', (_, condition) => {
  const starts = (event_name: string, event: object) => holds(condition, { github: { event_name, event } });
  const comment = (body: string) =>
    starts('issue_comment', { action: 'created', issue: thread('pipeline:spec'), comment: { body } });

  test.each([...COMMENT_COMMANDS, 'start-pipeline', 'a-later-command'])('/%s starts a job', (name) => {
    const spellings = [`/${name}`, ` /${name}`, `/${name.toUpperCase()}`, wide(`/${name}`), `／${name}`];
    const bodies = spellings.flatMap((body) => [body, `${body}\r\n日本語のメモ`]);
    expect(bodies.filter((body) => !comment(body))).toEqual([]);
  });

  test.each(['\n\n', '\r\n', '   ', '\uFEFF', '\u3000', '\u00A0'])('a command after %j starts a job', (space) => {
    const bodies = [`${space}/fix`, `${space}／fix`];
    expect(bodies.map((body) => parseCommand(body)?.name)).toEqual(['fix', 'fix']);
    const review = (body: string) => starts('pull_request_review', { review: { body }, pull_request: thread() });
    expect(bodies.filter((body) => !comment(body) || !review(body))).toEqual([]);
  });

  test.each([
    '',
    '\u3000ありがとう。',
    'Thanks!',
    'see src/index.ts',
    '\nThanks!',
    'Please /approve-spec when you can.',
    '> /cancel\n\nWhy?',
    '`/fix` did it',
    'See https://example.com/fix',
    'ありがとう。/fix は後で／明日',
    '<!-- baton:status -->\nComment `/approve-spec`.',
  ])('the comment %j starts none', (body) => {
    expect(comment(body)).toBe(false);
  });

  describe.each([
    ['issues', 'issue'],
    ['pull_request', 'pull_request'],
  ])('%s', (event, key) => {
    test.each(['labeled', 'unlabeled'])("%s starts a job for Baton's labels only", (action) => {
      const label = (name: string) => starts(event, { action, label: { name }, [key]: thread('pipeline:spec') });
      expect([...START_LABELS, ...STATE_LABELS, 'Pipeline:Start'].filter((name) => !label(name))).toEqual([]);
      expect(['bug', 'pipeline', 'ci-pipeline:start'].filter(label)).toEqual([]);
    });

    test('closed starts a job only where there is a pipeline', () => {
      const close = (...labels: string[]) => starts(event, { action: 'closed', [key]: thread(...labels) });
      expect([close('bug', 'pipeline:implement'), close('Pipeline:Done')]).toEqual([true, true]);
      expect([close(), close('bug', 'ci-pipeline:red')]).toEqual([false, false]);
    });
  });

  test("a plain comment starts a job if it is the reporter's, and Baton has asked them", () => {
    const answer = (id: number, label: string) =>
      starts('issue_comment', {
        issue: { ...thread(label), user: { id: 1 } },
        comment: { body: 'Yes.', user: { id } },
      });
    const waiting = 'pipeline:needs-info';
    expect([answer(1, waiting), answer(2, waiting), answer(1, 'pipeline:triaged')]).toEqual([true, false, false]);
  });

  test('a review starts a job for a command, or where there is a pipeline', () => {
    const review = (body: string | null, ...labels: string[]) =>
      starts('pull_request_review', { action: 'submitted', review: { body }, pull_request: thread(...labels) });
    expect([review('/review'), review('／review'), review(null, 'pipeline:done')]).toEqual([true, true, true]);
    expect([review(null), review(''), review('See src/a.ts', 'bug')]).toEqual([false, false, false]);
  });

  test.each(['push', 'workflow_run', 'repository_dispatch'])('%s starts a job', (event) => {
    expect(starts(event, {})).toBe(true);
  });

  test("a change of base or a reopening starts a job on a pipeline's pull request, and another edit does not", () => {
    const [base, title] = [{ base: { ref: { from: 'main' } } }, { title: { from: 'Old' } }];
    const event = (action: string, changes: object | null, ...labels: string[]) =>
      starts('pull_request', { action, changes, pull_request: thread(...labels) });
    expect([event('edited', base, 'pipeline:done'), event('reopened', null, 'pipeline:done')]).toEqual([true, true]);
    expect([event('edited', title, 'pipeline:done'), event('edited', base), event('reopened', null)]).not.toContain(
      true,
    );
  });
});
