import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { chooseDraft } from '../../src/engine/drafts.ts';
import { hosted } from './hosted.ts';

const SKIPS = 'on: pull_request\njobs:\n  test:\n    if: github.event.pull_request.draft == false\n';
const WHEN_READY = SKIPS.replace('pull_request', '{ pull_request: { types: [synchronize, ready_for_review] } }');

async function withWorkflow(text: string) {
  const { job, repo, project } = await hosted({ files: { '.github/workflows/ci.yaml': text } });
  const baseCommit = await project.tip();
  return async ({ draft = 'until-approved', branch = {}, bot = null, ...options } = {}) => {
    const { tx, config } = job(options);
    repo.settings.bot = bot;
    Object.assign(tx.state.branch, { baseCommit, pullRequest: null, draft: 'until-approved', ...branch });
    return (await chooseDraft(tx, { ...config, pull_request: { draft } })).draft;
  };
}

test.each([
  ['in a job, with a BOM and CRLF', `\uFEFF${SKIPS.replaceAll('\n', '\r\n')}`, 'never'],
  ['in a step', 'jobs: { a: { steps: [{ if: "!github.event.Pull_Request.Draft", run: make }] } }', 'never'],
  ['in a comment', '# pull_request.draft\njobs: { a: {} }', 'until-approved'],
  ['in a file that is not YAML', 'jobs: [pull_request.draft', 'until-approved'],
  ["in Baton's own condition", readFileSync('docs/examples/automatic.yml', 'utf8'), 'until-approved'],
])('if a workflow tests for a draft %s', async (_, text, draft) => {
  expect(await (await withWorkflow(text))()).toBe(draft);
});

test('a draft stays if the config insists, if it is open already, or if CI starts when an App marks it ready', async () => {
  const draftFor = await withWorkflow(WHEN_READY);
  expect(await draftFor()).toBe('never');
  expect(await draftFor({ branch: { pullRequest: 2, draft: 'never' } })).toBe('never');
  expect(await draftFor({ draft: 'always' })).toBe('always');
  expect(await draftFor({ branch: { pullRequest: 2 } })).toBe('until-approved');
  expect(await draftFor({ bot: { login: 'acme-baton[bot]', id: 1 } })).toBe('until-approved');
});
