import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { batonWorkflow } from '../../ci/baton-workflow.ts';
import type { Config } from '../../config/schema.ts';
import { BatonError } from '../../util/failure.ts';
import { codeBlock, codeSpan } from '../../util/text.ts';
import { SAFE_CHECKOUT, unsafeCheckouts } from './checkouts.ts';
import type { WorkflowFile } from './events.ts';
import { gapsOf, settingsWithoutTrigger, unservedProviders } from './gaps.ts';

const DIRECTORY = '.github/workflows';

export async function readWorkflows(root: string): Promise<WorkflowFile[]> {
  const names = await readdir(join(root, DIRECTORY)).catch(() => []);
  const paths = names.filter((name) => /\.ya?ml$/i.test(name)).map((name) => `${DIRECTORY}/${name}`);
  return Promise.all(
    paths.sort().map(async (path) => ({ path, text: await readFile(join(root, path), 'utf8').catch(() => '') })),
  );
}

/** Warnings about events and permissions that the workflows on disk do not give Baton. */
export async function workflowWarnings(
  root: string,
  { auto, agents }: Pick<Config, 'auto' | 'agents'>,
  base: string,
): Promise<string[]> {
  const files = await readWorkflows(root);
  const texts = files.map(({ text }) => text).filter((text) => batonWorkflow(text));
  return [...gapsOf(files, base), ...settingsWithoutTrigger(auto, texts), ...unservedProviders(agents, texts)];
}

/** The workflows on disk that use Baton. Throws if one of them has an unsafe checkout. */
export async function checkWorkflows(root: string): Promise<string[]> {
  const paths: string[] = [];
  const problems: string[] = [];
  for (const { path, text: source } of await readWorkflows(root)) {
    const found = unsafeCheckouts(source);
    if (!found) continue;
    paths.push(path);
    problems.push(...found.map(({ line, text }) => `- ${codeSpan(path)}, line ${line}: ${text}`));
  }
  if (problems.length === 0) return paths;
  throw new BatonError(
    'bad_config',
    `A workflow that uses Baton may be unsafe:\n${problems.join('\n')}`,
    `Baton needs no checkout. If your own steps do, check out only the default branch:\n${codeBlock(SAFE_CHECKOUT, 'yaml')}`,
  );
}
