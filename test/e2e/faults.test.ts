import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { byRetry, handover, say } from '../support/sample.ts';
import { configFile, startWorld } from '../support/world.ts';
import { lastStop, SPY, sightings } from './observe.ts';

/** A PATH on which `bwrap` fails as it does where user namespaces are off. */
function pathWithBrokenSandbox(): string {
  const directory = mkdtempSync(join(tmpdir(), 'baton-bwrap-'));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  const script =
    '#!/bin/sh\n[ "$1" = --help ] && exit\necho "bwrap: setting up uid map: Permission denied" >&2\nexit 1\n';
  writeFileSync(join(directory, 'bwrap'), script, { mode: 0o755 });
  return `${directory}:${process.env.PATH}`;
}

function processesNamed(name: string): string[] {
  return readdirSync('/proc').filter((pid) => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, 'utf8').includes(name);
    } catch {
      return false;
    }
  });
}

test('each fault of set-up is reported before an agent runs, and /retry goes on once it is mended', async () => {
  await using world = await startWorld({ config: 'gate: sh check.sh\nlimts: {}\n' });
  const { github } = world;
  const expectStop = (result: { exitCode: number | null }, code: string, words: RegExp) => {
    expect(result).toMatchObject({ exitCode: 1, outputs: { outcome: 'human-needed' } });
    expect(world.state()).toMatchObject({ history: [], retry_count: 0, stop: { failure: { code } } });
    expect(github.labels(world.issue)).toEqual(['pipeline:human-needed']);
    expect(lastStop(world)).toMatch(words);
    expect(lastStop(world)).toContain('`/retry');
  };
  expectStop(await world.label('pipeline:quick'), 'bad_config', /line 2[\s\S]*`limits`/i);

  // The implementer needs no key, yet it does not run while the reviewer could not.
  github.commit('main', configFile({ config: { stages: { review: { agent: 'codex' } } } }));
  expectStop(await world.comment('/retry'), 'missing_key', /`openai-api-key`/);

  github.commit('main', configFile({ config: { gate: undefined } }));
  expectStop(await world.comment('/retry'), 'bad_config', /no way to test[\s\S]*`gate: \[\]`/);

  github.commit('main', configFile({}));
  const broken = await world.deliver(github.comment(world.issue, '/retry'), { env: { PATH: pathWithBrokenSandbox() } });
  expectStop(broken, 'sandbox_unavailable', /uid map: Permission denied[\s\S]*user namespaces/);

  github.commit('main', configFile({ config: { setup: 'echo no such package; false' } }));
  expectStop(await world.comment('/retry'), 'setup_failed', /fails on the base[\s\S]*no such package/);

  github.commit('main', configFile({}));
  expect((await world.comment('/retry')).outputs.outcome).toBe('done');
});

test('an invalid handover is sent back, a red base is shown with the spec, and no progress stops at once', async () => {
  const invalid = handover().replace(/## 5[^#]*/, '');
  await using world = await startWorld({
    files: { 'greeting.txt': 'bye\n' },
    agents: {
      spec: `${SPY}\n${byRetry(say(invalid), say(handover()))}`,
      implement: say('All done! Every test passes.'),
    },
  });
  const first = await world.label('pipeline:start');
  expect(first.outputs.outcome).toBe('awaiting-approval');
  expect(sightings(first.log)[1]?.['feedback.md']).toMatch(/not a valid handover:\n- .*Acceptance Criteria/);
  expect(world.github.git.log(`main..${world.branch}`)).toHaveLength(1);
  expect(world.said().at(-1)).toMatch(/already red on `main`.*`sh check.sh`[\s\S]*not a greeting/);

  expect((await world.comment('/approve-spec')).exitCode).toBe(1);
  expect(world.history()).toEqual(['spec:invalid_output', 'spec:COMPLETED', 'implement:no_progress']);
  expect(world.state().retry_count).toBe(0);
  expect(lastStop(world)).toMatch(/changed nothing[\s\S]*<details open>[\s\S]*All done! Every test passes\./);
});

test('a time-out ends the whole process tree and keeps the work, and repeating a failed tree is no progress', async () => {
  // The odd duration tells these processes from any others on the machine.
  const sleep = `sleep 9${process.pid}.25`;
  const hang = `echo bye > greeting.txt; trap '' TERM; (setsid ${sleep} &); nohup ${sleep} & ${sleep}`;
  await using world = await startWorld({
    agents: { implement: `[ -e .pipeline/feedback.md ] || { ${hang}; }` },
    config: { stages: { implement: { timeout_minutes: 0.15 } } },
  });
  await world.label('pipeline:quick');
  expect(world.history()).toEqual(['implement:timeout', 'implement:gate_failed', 'implement:no_progress']);
  expect(processesNamed(sleep.replace(' ', '\0'))).toEqual([]);
  expect(world.document('attempt.patch')).toContain('+bye');
  expect(world.github.git.resolve(world.branch)).toBeUndefined();
  expect(lastStop(world)).toContain('judged already');
});
