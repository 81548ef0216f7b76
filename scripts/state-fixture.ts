// Writes the fixtures that are missing, each in the folder of its state's version. A released fixture is never made anew.
//
// Each is a git bundle of the stand-in's branches and `refs/baton/*`, after a scenario has driven the built action in
// dist/. Nothing in it is edited afterwards. Comments, labels and pull requests are no part of it.
// Each scenario names the commit that wrote its bundle. To write one for an earlier release, copy the scenario into a
// checkout of that commit, and run this script there.
//
// To add one, name a scenario in fixtures/scenarios.ts, run `npm run state-fixture`, and take the bundle to its end in
// test/e2e/recovery-fixture.test.ts.
import { ok, strictEqual } from 'node:assert';
import { existsSync, mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { startWorld } from '../test/support/world.ts';
import { SCENARIOS } from './fixtures/scenarios.ts';

ok(!process.env.BATON_ACTION, 'A fixture is written by the built action. Unset BATON_ACTION.');

for (const [name, { version, setup, play }] of Object.entries(SCENARIOS)) {
  const bundle = join(import.meta.dirname, '..', 'test', 'fixtures', `state-v${version}`, `${name}.bundle`);
  if (existsSync(bundle)) {
    console.log(`Kept ${bundle}`);
    continue;
  }
  await using world = await startWorld({ ...setup, run: { layout: 'one-job' } });
  await play(world);
  const { git } = world.github;
  const [ref] = Object.keys(git.refs()).filter((each) => /^refs\/baton\/\d+$/.test(each));
  strictEqual(JSON.parse(git.run(['show', `${ref}:pipeline_state.json`])).version, version);
  mkdirSync(dirname(bundle), { recursive: true });
  git.run(['bundle', 'create', bundle, '--branches', '--glob=refs/baton/*']);
  console.log(`Wrote ${bundle}`);
}
