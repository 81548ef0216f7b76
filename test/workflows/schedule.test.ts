import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { hearsDispatch } from '../../src/ci/baton-workflow.ts';
import { withAppInputs } from '../../src/cli/app/inputs.ts';
import { scheduleText, scheduleWarnings } from '../../src/cli/workflows/schedule.ts';
import { AUTOMATIC_WORKFLOW, CALLER_WORKFLOW, DEFAULT_WORKFLOW, RELEASED_WORKFLOW, read } from './tools.ts';

const SHIPPED = read(DEFAULT_WORKFLOW);
const SCHEDULE = read('docs/examples/schedule.yml');
const LISTENER = 'repository_dispatch: { types: [baton] }';

test.each([
  ['the shipped workflow', SHIPPED, true],
  ['the one for `auto`', read(AUTOMATIC_WORKFLOW), true],
  ['one with a BOM and CRLF', `\uFEFF${SHIPPED.replaceAll('\n', '\r\n')}`, true],
  ['one that hears every type', SHIPPED.replace(LISTENER, 'repository_dispatch:'), true],
  ['one that hears another type', SHIPPED.replace('[baton]', 'deploy'), false],
  ['a released one', read(RELEASED_WORKFLOW), false],
  ['that with the event and its old `if:`', read(RELEASED_WORKFLOW).replace('on:\n', `on:\n  ${LISTENER}\n`), false],
  ['one with a concurrency group', `${SHIPPED}concurrency: baton\n`, false],
  ['the schedule', SCHEDULE, false],
])('whether a dispatch is sure to start %s', (_, text, expected) => {
  expect(hearsDispatch(text)).toBe(expected);
});

test('the schedule is the shipped one (if not, run `npm run bundle`)', () => {
  expect(parse(scheduleText(SHIPPED))).toEqual(parse(SCHEDULE));
});

test.each([DEFAULT_WORKFLOW, CALLER_WORKFLOW])(
  'the schedule gets the action, config and App of %s, and no key',
  (path) => {
    const main = withAppInputs(read(path))
      .replace(/YOUR_ORG\/baton(\S*)@v1/, 'acme/relay$1@v2')
      .replace(/^( +)with:\n/m, '$&$1  config: ci/baton.yml\n');
    const [step] = parse(scheduleText(main)).jobs.baton.steps;
    expect([step.uses, Object.keys(step.with)]).toEqual(['acme/relay@v2', ['config', 'app-id', 'app-private-key']]);
  },
);

test("the schedule does not take a later step with another service's key for Baton", () => {
  const main = `${SHIPPED}      - { uses: acme/metrics@v1, with: { datadog-api-key: key } }\n`;
  expect(parse(main).jobs.baton.steps).toHaveLength(2);
  expect(scheduleText(main)).toBe(scheduleText(SHIPPED));
});

test.each([
  [SHIPPED, SCHEDULE, []],
  [read(CALLER_WORKFLOW), SCHEDULE, []],
  [read(RELEASED_WORKFLOW), SCHEDULE, [/starts nothing/]],
  [`${SHIPPED}concurrency: baton\n`, SCHEDULE, [/may start nothing/]],
  [SHIPPED, SCHEDULE.replace('contents: write', 'contents: read'), [/`contents: write`/]],
  [SHIPPED, `${SCHEDULE}        with: { config: other.yml }\n`, [/same input `config`/]],
  [SHIPPED.replace(LISTENER, 'schedule: [{ cron: 1 1 * * * }]'), '', [/60 quiet days/]],
])('the doctor names what keeps a schedule from working (%#)', (main, schedule, expected) => {
  const files = [main, schedule].map((text, index) => ({ path: `${index}.yml`, text }));
  expect(scheduleWarnings(files)).toEqual(expected.map((pattern) => expect.stringMatching(pattern)));
});
