import { expect, test } from 'vitest';
import { GREET } from '../support/sample.ts';
import { startWorld } from '../support/world.ts';
import { changedPaths, reviews, statusComment } from './observe.ts';

const CI = `on: pull_request
jobs:
  checks:
    runs-on: ubuntu-latest
    steps:
      - run: cat README.md greeting.txt 2>/dev/null | sort > sorted.txt && git diff --exit-code
      - run: no-such-linter
      - run: node --test
`;

test("a later runner uses what the base said of CI's checks, and the verdict names what was not checked", async () => {
  await using world = await startWorld({
    run: { layout: 'split' },
    config: { gate: undefined },
    files: { '.github/workflows/ci.yml': CI, 'sorted.txt': '# Widgets\n' },
    agents: { implement: `${GREET}; echo 1 > app.ex` },
  });
  expect((await world.label('pipeline:start')).log).toContain("Running the project's CI on the base");
  const { log, outputs } = await world.comment('/approve-spec');
  expect(outputs.outcome, log).toBe('done');
  expect(log).not.toContain("Running the project's CI on the base");

  expect(world.history()).toEqual(['spec:COMPLETED', 'implement:COMPLETED', 'review:COMPLETED']);
  expect(changedPaths(world)).toEqual(['app.ex', 'greeting.txt', 'sorted.txt']);
  expect(reviews(world)[0]).toMatch(
    /### ⚠️ Approved, but a part of the change is not tested\n\nNo check covers `app\.ex`/,
  );
  expect(reviews(world)[0]).toMatch(
    /did not run 1 check[\s\S]*`no-such-linter` in `ci\.yml: checks`: .* was not found/,
  );
  expect(statusComment(world)).toContain('Done, but a part of the change is not tested');
});
