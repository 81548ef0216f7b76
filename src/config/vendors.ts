// The model vendors, agent CLIs and providers that a config can name.
import { z } from 'zod';
import { type Part, perForge, type Wording, wording } from '../util/wording.ts';

export const VENDORS = ['anthropic', 'openai', 'gemini', 'xai'] as const;
export const Vendor = z.enum(VENDORS);
export type Vendor = z.infer<typeof Vendor>;

/** The `baton` command's variables, as each vendor's own tools name them. */
export const VARIABLES: Record<Vendor, { key: string; baseUrl: string }> = {
  anthropic: { key: 'ANTHROPIC_API_KEY', baseUrl: 'ANTHROPIC_BASE_URL' },
  openai: { key: 'OPENAI_API_KEY', baseUrl: 'OPENAI_BASE_URL' },
  gemini: { key: 'GEMINI_API_KEY', baseUrl: 'GOOGLE_GEMINI_BASE_URL' },
  xai: { key: 'XAI_API_KEY', baseUrl: 'XAI_BASE_URL' },
};

/** Each CLI, and the vendor whose key it needs by default. */
export const CLI_VENDOR = {
  claude: 'anthropic',
  codex: 'openai',
  gemini: 'gemini',
  grok: 'xai',
  opencode: 'anthropic',
} as const;
export type CliName = keyof typeof CLI_VENDOR;
export const CliName = z.enum(Object.keys(CLI_VENDOR) as [CliName, ...CliName[]]);

export const Effort = z.enum(['low', 'medium', 'high', 'xhigh', 'max']);
export type Effort = z.infer<typeof Effort>;

/** How a CLI talks to its model: in a vendor's own protocol, or in Chat Completions. */
export type Protocol = Vendor | 'chat';

export const ProviderType = z.enum(['anthropic', 'openai', 'bedrock', 'vertex', 'azure', 'compatible']);
export type ProviderType = z.infer<typeof ProviderType>;

// The action is given keys as inputs, and the `baton` command as environment variables.

export function keyName(vendor: Vendor): Part {
  return perForge(`the \`${vendor}-api-key\` input`, `\`${VARIABLES[vendor].key}\``);
}

export function baseUrlName(vendor: Vendor): Part {
  return perForge(`the \`${vendor}-base-url\` input`, `\`${VARIABLES[vendor].baseUrl}\``);
}

export const WORKSPACE_VARIABLE = 'ANTHROPIC_WORKSPACE_ID';
export const WORKSPACE_NAME: Part = perForge('the `anthropic-workspace-id` input', `\`${WORKSPACE_VARIABLE}\``);

/** The start of a sentence that says how to give the vendors' keys. */
export function setKeys(vendors: readonly Vendor[]): Wording {
  const names = vendors.flatMap((vendor) => [' and ', keyName(vendor)]).slice(1);
  return wording`Set ${names} ${perForge('in the workflow from a repository secret', 'in your environment')}`;
}
