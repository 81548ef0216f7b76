import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { byRetry } from '../support/sample.ts';
import { Desktop, ROOT } from './desktop.ts';

const CI = `on: pull_request
jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - run: echo pinned >> README.md
      - run: touch report.xml && node --test
  lint:
    runs-on: ubuntu-latest
    steps:
      - run: if grep -s ugly greeting.txt; then exit 1; fi
      - run: no-such-linter
`;

test("with no gate in the config, a run is held to the project's CI, which is tried on the base once", async () => {
  const first = 'echo ugly > greeting.txt; echo 1 > a.php; bash .pipeline/check.sh | grep -q "FAILED: ci.yml: lint"';
  const second = 'grep -q ugly .pipeline/feedback.md && echo hello > greeting.txt && bash .pipeline/check.sh';
  using desktop = new Desktop({
    agents: { implement: byRetry(first, second) },
    config: { gate: undefined },
    files: {
      '.github/workflows/ci.yml': CI,
      '.github/workflows/baton.yml': readFileSync(join(ROOT, '.github/workflows/baton.yml'), 'utf8'),
    },
  });
  const { all } = await desktop.ok(['run', '--quick', 'Greet']);
  expect(all).toContain('Failure 1 of 3: The gate failed: `if grep');
  expect(all.match(/Running the project's CI on the base/g)).toHaveLength(1);
  expect(all).toMatch(/No check covers `a\.php`[\s\S]*`no-such-linter` in `ci\.yml: lint`: .* was not found/);
  expect(desktop.git('diff', '--name-only', 'main', 'pipeline/local-1')).toBe('a.php\ngreeting.txt');

  const { gate } = JSON.parse((await desktop.run(['doctor', '--json'])).stdout);
  expect(gate.map(({ source, result }) => `${source} ${result}`)).toEqual([
    'ci.yml: test passes',
    'ci.yml: lint passes',
    'ci.yml: lint left out',
  ]);
});
