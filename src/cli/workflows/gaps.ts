// Finds events and permissions that a workflow does not give Baton. Such a workflow still works for everything else.

import { isFederated } from '../../config/providers.ts';
import type { Config } from '../../config/schema.ts';
import { codeSpan } from '../../util/text.ts';
import type { Workflow } from './checkouts.ts';

/** Sentences for a maintainer. `allEvents` are those of every workflow that uses Baton. */
export function gapsOf({ on }: Workflow, allEvents: readonly string[]): string[] {
  if (!on.includes('issue_comment') || allEvents.includes('pull_request_review')) return [];
  return [
    "does not listen to reviews, so commands in them and `auto.fix_reviews` do nothing. Add `pull_request_review: { types: [submitted] }` under `on:`, and copy the `if:` from the workflow in Baton's README.",
  ];
}

/** Warnings about `auto` settings that no event can trigger. `texts` are the workflows that use Baton. */
export function settingsWithoutTrigger(auto: Config['auto'], texts: readonly string[]): string[] {
  const needs = [
    { isOn: auto.fix_ci > 0, key: 'fix_ci', event: 'workflow_run' },
    { isOn: auto.triage, key: 'triage', event: 'issues: opened', pattern: /\bissues:[^:]*types:[^:]*\bopened/ },
    { isOn: auto.review_pulls, key: 'review_pulls', event: 'ready_for_review' },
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
