// Each real CLI reviews with a model that would read for ever, unless it is asked to conclude.
import { beforeAll, test } from 'vitest';
import { CliName } from '../../src/config/schema.ts';
import { SUBMIT_REVIEW } from '../../src/stages/review/tool.ts';
import { ResultCollector } from '../../src/worker/agent-step.ts';
import { openDesk } from '../../src/worker/desk.ts';
import { byStage, startModel } from '../support/model/index.ts';
import { cachedCli } from '../support/tool-cache.ts';
import { LIMITS, workbench } from './workbench.ts';

const TASK = {
  ...{ pipeline_id: 'pipe', nonce: 'nonce', step: { stage: 'review', agent: 'reviewer' } },
  checklist: { criteria: 0, findings: [], requests: [] },
};
const REVIEW = {
  summary: 'I read half of it.',
  criteria: [],
  findings: [{ severity: 'major', text: 'Accents are dropped.' }],
  not_checked: ['The second half.'],
  verdict: 'CHANGES_REQUESTED',
};
const MODELS = {
  claude: 'claude-opus-5-6',
  codex: 'gpt-6-sol',
  gemini: 'gemini-3.8-flash',
  grok: 'grok-4.6',
  opencode: 'claude-opus-5-6',
};

/** The messages that a request sent, without the marks for the cache, which move. */
function historyOf({ body }) {
  const unmarked = JSON.stringify(body.messages ?? body.input ?? body.contents, (key, value) =>
    key === 'cache_control' ? undefined : value,
  );
  return JSON.parse(unmarked);
}

beforeAll(async () => {
  await Promise.all(CliName.options.map(cachedCli));
});

test.for(CliName.options)('%s hands in what it has found when its money runs out', async (cli, { expect }) => {
  using place = workbench({ 'a.txt': 'One.\n', 'b.txt': 'Two.\n' });
  const collector = new ResultCollector(SUBMIT_REVIEW, TASK);
  await using desk = await openDesk(TASK, collector.tools);
  const usage = { input: 1000, cached: 0, output: 1000 };
  const looks = Array.from({ length: 30 }, (_, index) => ({ read: index % 2 ? 'a.txt' : 'b.txt', usage }));
  const turns = [
    ...looks.map((look) => ({ ...look, unless: /Conclude now/ })),
    { desk: SUBMIT_REVIEW.name, input: REVIEW, usage },
    { text: 'Handed in.', usage },
  ];
  await using model = await startModel(byStage({ review: [turns] }));
  const ran = await place.run(
    {
      ...{ agent: { cli, model: MODELS[cli] }, prompt: 'Stage: review\nReview.', access: 'read', desk },
      ...{ limits: { ...LIMITS, max_usd: 2 }, prices: { [MODELS[cli]]: { input: 0, output: 300 } } },
      isDone: () => collector.isAccepted,
    },
    { credentials: model.credentials },
  );
  expect(collector.judge(ran)).toMatchObject({ failure: null, run: { cut_short_by: 'max_usd' } });
  expect(collector.submission).toEqual(REVIEW);
  expect(ran.run.usage.cost_usd).toBeLessThan(2.2);
  const [warned, ...later] = model.requests
    .map(historyOf)
    .filter((sent) => /most of its limit/.test(JSON.stringify(sent)));
  const at = warned.findIndex((message) => /most of its limit/.test(JSON.stringify(message)));
  expect(later.at(-1)[at]).toEqual(warned[at]);
});
