// Checks the workflows on disk. One that lacks an event or a permission still works for everything else.

import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { batonWorkflow } from '../../ci/baton-workflow.ts';
import { matchesFilter } from '../../ci/filters.ts';
import { isFederated } from '../../config/providers.ts';
import type { Config } from '../../config/schema.ts';
import { BatonError } from '../../util/failure.ts';
import { codeBlock, codeSpan } from '../../util/text.ts';
import { PLACEHOLDER } from '../templates.ts';
import { SAFE_CHECKOUT, unsafeCheckouts } from './checkouts.ts';
import { ciWorkflowNames, filterList, listenerOf, type WorkflowFile } from './events.ts';
import { isOnlySchedule, mainWorkflow, scheduleWarnings } from './schedule.ts';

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
  const all = await readWorkflows(root);
  const files = all.filter((file) => !isOnlySchedule(file));
  const texts = files.map(({ text }) => text).filter((text) => batonWorkflow(text));
  return [
    ...gapsOf(files, base),
    ...settingsWithoutTrigger(auto, texts),
    ...unheardPulls(auto, texts),
    ...unservedProviders(agents, texts),
    ...scheduleWarnings(all),
  ];
}

/** GitHub cannot start a job whose action still has the name that `baton init` writes without `--action`. */
export async function placeholderWarnings(root: string): Promise<string[]> {
  const { repository } = PLACEHOLDER;
  const advice = 'Before you push it, replace that by the repository where Baton is published.';
  return (await readWorkflows(root))
    .filter(({ text }) => new RegExp(`^[^#\n]*uses: *["']?${repository}`, 'm').test(text))
    .map(({ path }) => `${codeSpan(path)} still uses ${codeSpan(repository)}. ${advice}`);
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

const COPY_CONDITION = "copy the `if:` from the workflow in Baton's README";

/** The events by which Baton learns that a finished pull request is no longer ready, and what is lost without each. */
function missingEvents(texts: readonly string[], base: string, ciNames: readonly string[]): string[] {
  const listeners = texts.map((text) => listenerOf(text).on);
  const lacks = (event: string, filter: 'types' | 'branches' | 'workflows', value: string): boolean =>
    !listeners.some(({ [event]: filters }) => filters && matchesFilter(filters[filter] ?? ['**'], value));
  const lacksAll = (event: string): boolean => !listeners.some((on) => on[event]);
  const unheard = ciNames.filter((name) => lacks('workflow_run', 'workflows', name));
  const workflows = filterList(ciNames.length > 0 ? ciNames : ['CI']);
  const hasEdits = listeners.some((on) =>
    ['edited', 'reopened'].every((type) => on.pull_request?.types?.includes(type)),
  );
  const gaps = [
    lacks('pull_request_review', 'types', 'dismissed') &&
      `${lacksAll('pull_request_review') ? 'reviews' : 'dismissed reviews'}: \`pull_request_review: { types: [submitted, dismissed] }\``,
    (lacks('push', 'branches', base) || lacks('push', 'branches', 'pipeline/issue-1')) &&
      `conflicts and people's pushes: \`push: { branches: ${filterList([base]).slice(0, -1)}, pipeline/**] }\``,
    (lacksAll('workflow_run') || unheard.length > 0) &&
      `the results of CI: \`workflow_run: { workflows: ${workflows}, types: [completed], branches: [pipeline/**] }\``,
    !hasEdits && 'a changed base or a reopened pull request: `edited` and `reopened` in the `types` of `pull_request`',
    lacks('repository_dispatch', 'types', 'baton') &&
      'its own request for another run: `repository_dispatch: { types: [baton] }`',
  ];
  return gaps.flatMap((gap) => gap || []);
}

/** Sentences for a maintainer. `files` are all workflows of the project. */
function gapsOf(files: readonly WorkflowFile[], base: string): string[] {
  const own = files.filter(({ text }) => batonWorkflow(text));
  const main = mainWorkflow(own);
  if (!main) return [];
  const texts = own.map(({ text }) => text);
  const missing = missingEvents(texts, base, ciWorkflowNames(files));
  if (missing.length > 0) {
    const list = missing.map((gap) => `\n- for ${gap}`).join('');
    return [
      `${codeSpan(main.path)} lacks events, so Baton may go on calling a pull request ready when it is not. Add these under \`on:\`, and ${COPY_CONDITION}:${list}`,
    ];
  }
  const conditions = texts.flatMap((text) => Object.values(batonWorkflow(text)?.jobs ?? {}).map((job) => job.if));
  const skipsPushes = conditions.every((condition) => condition.includes("'pipeline:") && !condition.includes('push'));
  return skipsPushes ? [`${codeSpan(main.path)} starts no job for a push, so ${COPY_CONDITION}.`] : [];
}

function unheardPulls(auto: Config['auto'], texts: readonly string[]): string[] {
  const filters = texts.flatMap((text) => listenerOf(text).on.workflow_run ?? []);
  const hearsAll = filters.some(({ branches }) => matchesFilter(branches ?? ['**'], 'any/branch'));
  if (auto.review_pulls !== 'all' || texts.length === 0 || hearsAll) return [];
  return [
    "`auto.review_pulls: all` reviews no fork or bot, because Baton's workflow does not hear when their CI ends. List your CI workflows under `workflow_run`, with no `branches:`.",
  ];
}

/** Warnings about `auto` settings that no event can trigger. `texts` are the workflows that use Baton. */
function settingsWithoutTrigger(auto: Config['auto'], texts: readonly string[]): string[] {
  const needs = [
    { isOn: auto.triage, key: 'triage', event: 'issues: opened', pattern: /\bissues:[^:]*types:[^:]*\bopened/ },
    { isOn: auto.review_pulls === true, key: 'review_pulls', event: 'ready_for_review' },
  ];
  return needs
    .filter(
      ({ isOn, event, pattern }) => isOn && texts.length > 0 && !texts.some((text) => text.match(pattern ?? event)),
    )
    .map(
      ({ key, event }) =>
        `\`auto.${key}\` does nothing, because Baton's workflow does not listen to \`${event}\`. Copy the events and the \`if:\` from Baton's docs/examples/automatic.yml.`,
    );
}

/** Sentences about providers that no workflow lets sign in. */
export function unservedProviders(agents: Config['agents'], texts: readonly string[]): string[] {
  const lacks = (pattern: RegExp): boolean => texts.length > 0 && !texts.some((text) => pattern.test(text));
  const providers = Object.values(agents).flatMap((agent) => ('cli' in agent && agent.provider) || []);
  const sentences = providers.flatMap((provider) => {
    const { name, key_env } = provider;
    const start = `The provider ${codeSpan(name)} cannot sign in from Baton's workflow.`;
    if (key_env && lacks(new RegExp(`\\b${key_env}\\b|provider-keys: \\$|secrets: inherit`))) {
      return `${start} Give \`provider-keys\` a line for \`${key_env}\`.`;
    }
    if (!isFederated(provider)) return [];
    if (lacks(/id-token: *["']?write/)) return `${start} Add \`id-token: write\` to the job's \`permissions\`.`;
    return texts.some((text) => text.includes('/stages.yml@'))
      ? `${start} Call \`stages-oidc.yml\` in place of \`stages.yml\`.`
      : [];
  });
  return [...new Set(sentences)];
}
