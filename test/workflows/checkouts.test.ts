import { expect, test } from 'vitest';
import { SAFE_CHECKOUT, unsafeCheckouts } from '../../src/cli/workflows/checkouts.ts';
import { CALLED_WORKFLOW, CALLER_WORKFLOW, DEFAULT_WORKFLOW, read, workflowFiles } from './tools.ts';

const CHANGE = "can check out an agent's change";
const TOKEN = 'token on disk';
const expression = (text) => `\${{ ${text} }}`;
const checkout = (inputs) => `{ uses: actions/checkout@v6, with: { persist-credentials: false, ${inputs} } }`;

function workflow(step, on = '[issues, pull_request]') {
  return `on: ${on}\njobs:\n  a:\n    steps:\n      - ${step}\n      - uses: acme/baton@v1\n`;
}

test.each([
  ['uses: actions/checkout@v4', [CHANGE, TOKEN]],
  ['uses: Actions/Checkout@v4', [CHANGE, TOKEN]],
  ['{ uses: actions/checkout@v4, with: { ref: main } }', [TOKEN]],
  [checkout(''), [CHANGE]],
  [checkout(`ref: "${expression('github.event.pull_request.head.sha')}"`), [CHANGE]],
  [checkout(`ref: "${expression('github.head_ref || github.event.repository.default_branch')}"`), [CHANGE]],
  [checkout(`repository: "${expression('github.repository')}"`), [CHANGE]],
  [checkout('ref: pipeline/issue-1'), [CHANGE]],
  ['run: gh pr checkout "$NUMBER"', [CHANGE]],
  ['run: git fetch origin pull/1/head', [CHANGE]],
])('%s is unsafe', (step, risks) => {
  const [found, ...others] = unsafeCheckouts(`\uFEFF${workflow(step).replaceAll('\n', '\r\n')}`);
  expect([found.line, others]).toEqual([5, []]);
  expect([CHANGE, TOKEN].filter((risk) => found.text.includes(risk))).toEqual(risks);
});

test.each([
  workflow(SAFE_CHECKOUT.slice(2).replaceAll('\n', '\n      ')),
  workflow(checkout('ref: main')),
  workflow(checkout('repository: acme/tools')),
  workflow(checkout(''), '{ issues: {}, issue_comment: {} }'),
])('this is safe:\n%s', (text) => {
  expect(unsafeCheckouts(text)).toEqual([]);
});

test('a workflow that does not use Baton is not judged', () => {
  expect(unsafeCheckouts(workflow('uses: actions/checkout@v4').replace('baton', 'lint'))).toBeNull();
});

test('both layouts are checked, also where Baton has another name', () => {
  const renamed = (path) => read(path).replaceAll('YOUR_ORG/baton', 'acme/relay');
  const job = '  build:\n    steps:\n      - uses: actions/checkout@v4\n';
  expect(unsafeCheckouts(renamed(DEFAULT_WORKFLOW) + job)).toHaveLength(1);
  expect(unsafeCheckouts(renamed(CALLER_WORKFLOW) + job)).toHaveLength(1);
  expect(unsafeCheckouts(renamed(CALLER_WORKFLOW).replace('stages.yml', 'stages-oidc.yml') + job)).toHaveLength(1);
  expect(unsafeCheckouts(read(CALLED_WORKFLOW).replace(/ +(repository|ref): .*\n/g, ''))).toHaveLength(8);
});

test('the workflows and examples that Baton ships are safe', () => {
  expect(workflowFiles().flatMap((path) => unsafeCheckouts(read(path)) ?? [])).toEqual([]);
});

test('the docs show the checkout that the command advises', () => {
  expect(read('docs/guide/workflows.md').includes(SAFE_CHECKOUT)).toBe(true);
});
