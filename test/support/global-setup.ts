import { npmSettings } from '../../src/ecosystems/shared/javascript.ts';
import { Runner } from '../../src/ecosystems/shared/runner.ts';
import { ensureBubblewrap } from '../../src/sandbox/install.ts';
import { messageOf } from '../../src/util/failure.ts';

export async function setup(): Promise<void> {
  // The tests give this to the action and to the `baton` command, each run of which would otherwise start npm to ask.
  const registry = (await npmSettings(new Runner(process.env))).registries.get('registry');
  if (registry) process.env.BATON_TEST_REGISTRY = registry.href;
  // The action installs bubblewrap itself, but the `baton` command never does. Tests that need none still run without it.
  await ensureBubblewrap(process.env, console).catch((error) => console.warn(messageOf(error)));
}
