import type { Vendor } from '../config/schema.ts';
import { VARIABLES } from '../config/schema.ts';
// Copies of the shipped workflows, which `npm run bundle` makes.
import WORKFLOWS from './workflows.json' with { type: 'json' };

export const LAYOUTS = ['single', 'per-stage'] as const;
export type Layout = (typeof LAYOUTS)[number];

/** Where Baton is published. */
export interface Action {
  repository: string;
  ref: string;
}

/** The placeholder that the shipped workflows use. */
export const PLACEHOLDER: Action = { repository: 'YOUR_ORG/baton', ref: 'v1' };

/** The shipped workflow, for this copy of the action and these vendors. */
export function workflowText(layout: Layout, { repository, ref }: Action, vendors: readonly Vendor[]): string {
  const keys = (margin: string): string[] =>
    vendors.map((vendor) => `${margin}${vendor}-api-key: \${{ secrets.${VARIABLES[vendor].key} }}\n`);
  return WORKFLOWS[layout]
    .replace(/^# Copy this file.*?\.(?:\n| (?=\S))/, (advice) => (advice.endsWith('\n') ? '' : '# '))
    .replace(/YOUR_ORG\/baton(\S*)@v1/g, (_, path) => `${repository}${path}@${ref}`)
    .replace(/^( +vendors:) .*/m, `$1 ${vendors.join(', ')}`)
    .replace(/(?:^( +)\w+-api-key: .*\n)+/m, (_, margin) => keys(margin).join(''));
}

/** The shipped schedule, which ends with the line that names the action. */
export function scheduleTemplate(action: string | undefined): string {
  return WORKFLOWS.schedule.replace(/^# Copy this file.*\n/, '').replace(/YOUR_ORG\S*/, (shipped) => action ?? shipped);
}

export function configText({ repository, ref }: Action, ports: readonly number[]): string {
  const sandbox = `\n# The services in Baton's workflow that tests may reach.\nsandbox:\n  ports: [${ports.join(', ')}]\n`;
  return `# yaml-language-server: $schema=https://raw.githubusercontent.com/${repository}/${ref}/pipeline.schema.json
# Every setting: https://github.com/${repository}/blob/${ref}/docs/reference/configuration.md

# Baton finds the checks in your CI workflows, or else from your package manager. \`baton doctor\` lists them.
# To replace them, name what installs the dependencies and what every change has to pass.
# setup: make deps
# gate: make test

# Agents follow from the API keys that you give, unless you name them: claude, codex, gemini, grok or opencode.
# stages:
#   implement: { agent: claude, max_usd: 10 }
#   review: { agent: codex }

# Dollars for one pipeline, and for one day.
# limits: { max_usd: 20, daily_usd: 50 }
${ports.length > 0 ? sandbox : ''}`;
}
