import { expect, test } from 'vitest';
import { describeUnmetRules } from '../../src/config/contribution-rules.ts';
import { loadConfig } from '../../src/config/load.ts';

const PATH = '.github/pipeline.yml';
const WORKFLOW = '.github/workflows/rules.yml';
const workflow = (step) => `on: pull_request\njobs:\n  rules:\n    steps:\n      - ${step}\n`;
const required = (count) =>
  workflow(
    `{ uses: mheap/github-action-required-labels@v5, with: { mode: exactly, count: ${count}, labels: 'bug, feature' } }`,
  );
const unless = (run) => workflow(`{ if: "!contains(github.event.pull_request.labels.*.name, 'bug')", run: '${run}' }`);

function load(files, pullRequest = '{}') {
  const all = { ...files, [PATH]: `gate: make\npull_request: ${pullRequest}\n` };
  const read = async (path) => (path in all ? Buffer.from(all[path]) : null);
  const tree = { entries: new Map(Object.keys(all).map((path) => [path, { mode: '100644', blob: path }])) };
  const names = Object.keys(all).map((path) => path.split('/')[0]);
  return loadConfig(
    { names, read },
    { path: PATH, vendors: ['anthropic'], tree: { ...tree, readBlobs: async () => [] } },
  );
}

test.each([
  ['.github/dco.yml', 'require: {}', 'sign_off'],
  ['CONTRIBUTING.md', '\ufeff# Rules\r\n\r\nEach commit needs a\r\n`Signed-off-by` line.\r\n', 'sign_off'],
  ['docs/Contributing.rst', 'Commits without a DCO sign-off will not be merged.', 'sign_off'],
  ['.github/pull_request_template.md', '- [ ] I used `git commit -s`', 'sign_off'],
  ['commitlint.config.js', "rules: { 'signed-off-by': [2, 'always'] }", 'sign_off'],
  [WORKFLOW, workflow('uses: tim-actions/dco@master'), 'sign_off'],
  ['CONTRIBUTING.md', 'We do not require a DCO.', null],
  [WORKFLOW, workflow('run: git commit -s -m Release'), null],
  [WORKFLOW, required(1), 'label'],
  [WORKFLOW, unless('echo Label it && exit 1'), 'label'],
  ['CONTRIBUTING.md', 'Every pull request must have a `changelog` label.', 'label'],
  [WORKFLOW, required(0), null],
  [WORKFLOW, unless('git diff --quiet CHANGELOG.md && exit 1'), null],
  [WORKFLOW, workflow('uses: actions/labeler@v5'), null],
  [WORKFLOW, 'on: pull_request\njobs: [label', null],
  ['CONTRIBUTING.md', 'Look for the label `good first issue`. A pull request needs tests.', null],
])('%s with %j asks for: %s', async (path, text, rule) => {
  expect((await load({ [path]: text })).unmet_rules).toEqual(rule ? { [rule]: path } : {});
});

test('a rule that the config meets is not named, with or without quotes in the YAML', async () => {
  const files = { DCO: '', [WORKFLOW]: required(1) };
  const met = await load(
    files,
    '\n  labels: [Bug, changelog: fixed]\n  trailers:\n    - Signed-off-by: A <a@example.com>',
  );
  expect(met.pull_request).toMatchObject({
    labels: ['Bug', 'changelog: fixed'],
    trailers: ['Signed-off-by: A <a@example.com>'],
  });
  expect(describeUnmetRules(met, ['DCO', 'check-label'])).toEqual({ signOff: [], label: [] });
  const other = await load(files, "{ labels: docs, trailers: 'Refs: none' }");
  expect(other.unmet_rules).toEqual({ sign_off: 'DCO', label: WORKFLOW });
});

test('a required check asks for a sign-off too', async () => {
  expect(describeUnmetRules(await load({}), ['test', 'DCO'])).toEqual({
    signOff: [expect.stringMatching(/^The required check `DCO` .*`pull_request\.trailers`/)],
    label: [],
  });
});

test.each([
  ['{ labels: [Pipeline:start] }', "Baton's own"],
  [`{ labels: [${'x'.repeat(51)}] }`, 'at most 50'],
  ['{ trailers: [Signed off by me] }', 'one line such as'],
  ['{ trailers: ["Pipeline-Agent: me"] }', "Baton's own"],
])('`pull_request: %s` is refused', async (given, words) => {
  await expect(load({}, given)).rejects.toThrow(words);
});
