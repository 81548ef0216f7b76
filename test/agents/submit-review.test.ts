// Each real CLI, in its read-only mode, hands in a review through Baton's MCP server.
import { beforeAll, test } from 'vitest';
import { CliName } from '../../src/config/schema.ts';
import { SUBMIT_REVIEW } from '../../src/stages/review/tool.ts';
import { ResultCollector } from '../../src/worker/agent-step.ts';
import { openDesk } from '../../src/worker/desk.ts';
import { byStage, startModel } from '../support/model/index.ts';
import { cachedCli } from '../support/tool-cache.ts';
import { workbench } from './workbench.ts';

const TASK = {
  ...{ pipeline_id: 'pipe', nonce: 'nonce', step: { stage: 'review', agent: 'reviewer' } },
  checklist: { criteria: 1, findings: [], requests: ['R1'] },
};
const REVIEW = {
  summary: 'It drops "é".\nSee `$HOME`.',
  criteria: [{ number: 1, status: 'met', evidence: 'Tested.' }],
  findings: [{ severity: 'major', file: 'a.js', line: 2, text: 'Accents are dropped.' }],
  requests: [{ id: 'R1', status: 'not_met', evidence: 'It has its old name.' }],
  verdict: 'CHANGES_REQUESTED',
};

beforeAll(async () => {
  await Promise.all(CliName.options.map(cachedCli));
});

test.for(CliName.options)('%s is told what is wrong with its review, and corrects it', async (cli, { expect }) => {
  using place = workbench();
  const collector = new ResultCollector(SUBMIT_REVIEW, TASK);
  await using desk = await openDesk(TASK, collector.tools);
  const tries = [{ ...REVIEW, verdict: 'LGTM' }, { ...REVIEW, requests: [] }, REVIEW];
  const turns = [...tries.map((input) => ({ desk: SUBMIT_REVIEW.name, input })), { text: 'Handed in.' }];
  await using model = await startModel(byStage({ review: [turns] }));
  const { failure } = await place.run(
    { agent: { cli }, prompt: 'Stage: review\nReview.', access: 'read', desk, hasCommandTools: true },
    { credentials: model.credentials },
  );
  expect([failure, collector.submission]).toEqual([null, REVIEW]);
  // A CLI may check the schema itself, and then words the first refusal in its own way.
  expect(model.runs[0].results.join()).toMatch(/verdict.*has no answer for: R1.*Accepted\./s);
});
