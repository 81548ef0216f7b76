// Inspects a project for `baton init`, and describes what was found.

import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { CiJob } from '../../ci/plan.ts';
import { runsTests } from '../../ci/plan.ts';
import { readCi } from '../../ci/project.ts';
import { type Commands, detectCommands } from '../../ecosystems/detect.ts';
import { isDependencyDirectory } from '../../ecosystems/manifests.ts';
import { Folder } from '../../ecosystems/shared/folder.ts';
import type { Checkout } from '../../git/checkout.ts';
import type { Layout } from '../templates.ts';
import { indent, type Line } from '../terminal/terminal.ts';
import { type RunnerSetup, runnerSetupOf, runnerSetupText } from './runner-setup.ts';

export interface InspectedProject {
  jobs: CiJob[];
  commands: Commands;
  hasTests: boolean;
  setup: RunnerSetup;
}

/** The project may have no commit yet, so this looks at the disk, a little deeper than detection does. */
async function filesUnder(directory: string, depth = 7): Promise<string[]> {
  const entries = await readdir(directory, { withFileTypes: true }).catch(() => []);
  const lists = entries.map(async (entry) => {
    if (!entry.isDirectory() || depth === 0) return [entry.name];
    if (['.git', 'target'].includes(entry.name) || isDependencyDirectory(entry.name)) return [];
    return (await filesUnder(join(directory, entry.name), depth - 1)).map((path) => `${entry.name}/${path}`);
  });
  return (await Promise.all(lists)).flat();
}

export async function inspectProject(checkout: Checkout): Promise<InspectedProject> {
  const paths = await filesUnder(checkout.root);
  const read = (path: string): Promise<Uint8Array | null> => readFile(join(checkout.root, path)).catch(() => null);
  const commands = await detectCommands({ names: paths, read });
  const { jobs = [] } = (await readCi(new Folder(paths, read), { base: await checkout.defaultBranch() })) ?? {};
  return { jobs, commands, hasTests: commands.gate !== null || jobs.some(runsTests), setup: runnerSetupOf(jobs) };
}

/** `config` is the text of the config file, which may be an earlier one that was kept. */
export function describeProject({ jobs, commands, setup }: InspectedProject, layout: Layout, config: string): Line[] {
  const note = (text: string): Line => [['dim', `  ${text}`]];
  const warning = (text: string): Line => [['yellow', '! '], text];
  const lines: Line[] = [];
  if (!/^\uFEFF?gate:/im.test(config)) {
    if (jobs.length > 0)
      lines.push(note(`Checks from your CI: ${[...new Set(jobs.map(({ name }) => name))].join('; ')}`));
    if (commands.gate && !jobs.some(runsTests))
      lines.push(note(`Detected: ${[...commands.setup, ...commands.gate].join('; ')}`));
  }
  const text = runnerSetupText(setup);
  if (text && layout === 'per-stage') {
    lines.push(
      warning(
        'A workflow cannot add steps to one that it calls. To have what your CI sets up, call your own copy of `stages.yml`, ' +
          'and add this to each job whose name starts with `work`. Or use `--layout single`.',
      ),
      [indent(text.trimEnd())],
    );
  }
  if (setup.leftOut.length > 0) {
    lines.push(
      warning(
        `Baton did not copy this from your CI. If the checks need it, add it yourself: ${setup.leftOut.join(', ')}.`,
      ),
    );
  }
  if (setup.ports.some((port) => !config.includes(`${port}`))) {
    lines.push(
      warning(
        `For tests to reach the services, add \`sandbox: { ports: [${setup.ports.join(', ')}] }\` to the config.`,
      ),
    );
  }
  return lines;
}
