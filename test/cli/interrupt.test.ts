import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { GREET, handover, say } from '../support/sample.ts';
import { CONFIG_PATH, configFile, until } from '../support/world.ts';
import { Desktop } from './desktop.ts';

const HANGS = 'echo hello > greeting.txt; echo at work >&2; sleep 600';
const [UP, ENTER, CTRL_C] = ['\u001B[A', '\r', '\u0003'];

test('in a terminal, a person revises and approves the spec, presses Ctrl-C, and resumes without paying again', async () => {
  const spec = `if grep -q French .pipeline/task.md; then ${say(handover({ goal: 'Greet in French.' }))}; else ${say(handover())}; fi`;
  using desktop = new Desktop({ agents: { spec, implement: HANGS } });
  const { child, shows, done } = desktop.start(['run', 'Add a greeting'], { terminal: true });
  await shows('Cancel the pipeline');
  child.stdin.write(UP + ENTER);
  await shows('What should change?');
  child.stdin.write(`In French${ENTER}`);
  await shows('Decide later');
  child.stdin.write(UP + UP + ENTER);
  await shows('at work');
  await shows('cost unknown');
  child.stdin.write(CTRL_C);
  const { code, all } = await done;
  expect(code).toBe(130);
  expect(all).toMatch(/Greet in French\..*baton retry 1/s);
  expect(desktop.state()).toMatchObject({ lease: null, stop: { failure: { code: 'interrupted' } } });

  await desktop.ok(['resume']);
  expect(desktop.state().history.map(({ step }) => step)).toEqual(['spec', 'spec', 'implement', 'review']);
  expect(desktop.git('show', 'pipeline/local-1:greeting.txt')).toBe('hello');
});

test('a second terminal cannot take a live run, but resumes one that was killed', async () => {
  using desktop = new Desktop({ agents: { implement: HANGS } });
  const first = desktop.start(['run', '--quick', 'Add a greeting']);
  await first.shows('at work');
  const { lease } = desktop.state();
  const refused = await desktop.run(['resume']);
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining('stop it with `baton cancel 1`') });
  expect(desktop.state().lease).toEqual(lease);

  first.child.kill('SIGKILL');
  await first.done;
  expect((await desktop.ok(['status', '1'])).stdout).toMatch(/Interrupted.*baton retry 1/s);
  desktop.write({ [CONFIG_PATH]: String(configFile({ agents: { implement: GREET } })[CONFIG_PATH]) });
  await desktop.ok(['resume']);
  expect(desktop.state().status).toBe('COMPLETED');
  await until(() => !readdirSync(desktop.temp).some((name) => name.startsWith('baton-cli-')));
});

test('two runs that start together get a number each, and another terminal cancels them', async () => {
  using desktop = new Desktop({ agents: { implement: HANGS } });
  const runs = ['One', 'Two'].map((task) => desktop.start(['run', '--quick', task]));
  await Promise.all(runs.map(({ shows }) => shows('at work')));
  expect([desktop.state(1).title, desktop.state(2).title].sort()).toEqual(['One', 'Two']);
  await desktop.ok(['cancel', '1']);
  await desktop.ok(['cancel']);
  for (const { done } of runs)
    expect(await done).toMatchObject({ code: 1, stdout: expect.stringContaining('Cancelled') });
});
