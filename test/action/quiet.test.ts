// What a maintainer finds on the issue and the pull request after several rounds.
import { expect, test } from 'vitest';
import { composePrompt } from '../../src/stages/prompt.ts';
import { stageOf } from '../../src/stages/registry.ts';
import { lastStop, statusComment } from '../e2e/observe.ts';
import { startInProcess } from '../support/in-process.ts';

const ABILITIES = { access: 'write', checks: [], servers: [] };

test("rounds leave one description, few label events and the project's labels and trailers", async () => {
  const answers = [
    'TITLE: feat: greet\n\nGreets curtly.',
    'TITLE: fix: be polite\n**ROUND:** Adds a please.\n\nGreets politely.',
    'TITLE: fix: shout',
  ];
  await using world = await startInProcess({
    config: {
      docs: { specs: false },
      pull_request: { labels: ['changelog: fixed'], trailers: ['Acked-by: A <a@example.com>'] },
    },
    files: {
      'CONTRIBUTING.md': 'Add a `Signed-off-by` line.\n',
      '.github/PULL_REQUEST_TEMPLATE/bug.md': '## Cause\n',
      '.github/PULL_REQUEST_TEMPLATE/feature.md': '## Motive\n',
    },
    answers: { implement: () => answers.shift() },
    results: ['ok', 'ok', 'rejected'],
  });
  const { github, issue } = world;
  await world.label('pipeline:start');
  expect(statusComment(world)).toContain('`CONTRIBUTING.md` asks for a sign-off');
  await world.comment('/approve-spec');
  const { pull } = world;
  const prompts = world.tasks.map((task) => composePrompt(task, stageOf(task).agent.prompt(task), ABILITIES));
  expect(prompts.filter((prompt) => !prompt.includes('in the language of the task'))).toEqual([]);
  expect(prompts.at(-2)).toMatch(/pull request's number is 2\..*`ROUND: `.*bug\.md.*## Cause.*feature\.md.*## Motive/s);
  expect(github.git.log(world.branch)[0].message).toMatch(
    /^fix: be polite\n\nAdds a please\.\n\nPipeline-ID.*\nHandover-To: review\nAcked-by: A <a@example\.com>$/s,
  );

  github.unlabel(pull, 'changelog: fixed');
  world.results.push('ok', 'fatal');
  await world.comment('/fix Louder.', { on: pull });
  expect([lastStop(world), lastStop(world, pull)]).toEqual(['', expect.stringContaining('The account is empty.')]);

  const { title, body } = github.pull(pull);
  expect([title, body.match(/Greets.*|ROUND|please/g)]).toEqual(['feat: greet', ['Greets politely.']]);
  expect(body).toContain(`/issues/${issue}#issuecomment-${github.comments(issue)[1].id})`);
  expect(github.labelHistory(pull).filter((change) => change.startsWith('+'))).toEqual([
    '+changelog: fixed',
    ...['review', 'done', 'implement', 'human-needed'].map((name) => `+pipeline:${name}`),
  ]);
});
