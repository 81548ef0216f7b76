// The loaded config. A key of the config file is declared only in `file.ts`; this file adds the computed fields.
import { z } from 'zod';
import { CiPlan } from '../ci/plan.ts';
import { Pin } from '../ecosystems/pins.ts';
import { parsedForm } from './derive.ts';
import { ConfigFile } from './file.ts';
import { CliName } from './vendors.ts';

export * from './vendors.ts';

const Settings = parsedForm(ConfigFile);

export const ProviderSettings = Settings.shape.providers.unwrap().valueType.extend({ name: z.string() });
export type ProviderSettings = z.infer<typeof ProviderSettings>;

const CliAgent = Settings.shape.agents
  .unwrap()
  .valueType.omit({ command: true })
  .extend({ cli: CliName, provider: ProviderSettings.optional() });
export type CliAgent = z.infer<typeof CliAgent>;

export const AgentSettings = z.union([CliAgent, z.object({ command: z.string() })]);
export type AgentSettings = z.infer<typeof AgentSettings>;

/** `agents` is empty for a research stage that is not configured, and has several for a panel or for candidates. */
const StageSettings = Settings.shape.stages
  .unwrap()
  .shape.spec.unwrap()
  .omit({ agent: true })
  .extend({ agents: z.array(z.string()) });
export type RunLimits = Pick<z.infer<typeof StageSettings>, 'max_turns' | 'max_usd' | 'timeout_minutes'>;

/** The config file with every default filled in and every command detected. Each agent holds its provider's settings. */
export const Config = Settings.omit({ providers: true }).extend({
  /** Where the file is, or would be, in the repository. */
  path: z.string(),
  /** The symbolic links that lead to the file, and the file at their end. */
  linked_paths: z.array(z.string()).default([]),
  /** Markdown sentences for a maintainer, about settings that are valid but may not do what was meant. */
  warnings: z.array(z.string()).default([]),
  /** The files that ask contributors for a sign-off or a label that `pull_request` does not give. */
  unmet_rules: z.object({ sign_off: z.string(), label: z.string() }).partial().default({}),
  agents: z.record(z.string(), AgentSettings),
  stages: z.object({
    triage: StageSettings.prefault({ agents: [] }),
    research: StageSettings,
    spec: StageSettings,
    implement: StageSettings,
    review: StageSettings,
  }),
  /** Each possible implementer's default reviewer. Empty if the file names the reviewers. */
  reviewer_of: z.record(z.string(), z.string()).default({}),
  setup: z.array(z.string()),
  /** If true, `setup` is detected again for each tree, since a change may add the first dependency. */
  setup_detected: z.boolean().optional(),
  /** The gate's commands. Null if the file names none and none was detected. */
  gate: z.array(z.string()).nullable(),
  /** If true, `gate` holds the detected test commands, which are used only for tests that `ci` lacks. */
  gate_detected: z.boolean().optional(),
  /** What the workflows of the default branch check. */
  ci: CiPlan.optional(),
  /** What the project's ecosystems need from the sandbox. */
  needs: z
    .object({
      ecosystems: z.array(z.string()),
      versions: z.record(z.string(), z.string()),
      toolchains: z.array(Pin).default([]),
      downloads: z.array(z.url()),
      repositories: z.array(z.url()),
    })
    .optional(),
  docs: z.object({ specs: z.string(), research: z.string() }),
  /** Which documents stay in the change, because the config names their directory. */
  merge_docs: z.object({ specs: z.boolean(), research: z.boolean() }).default({ specs: true, research: true }),
  /** Set for a run of a stranger's code or text. See `restrictedConfig`. */
  restricted: z.literal(true).optional(),
  /** False for `docs.specs: false`. */
  commit_specs: z.boolean().default(true),
});
export type Config = z.infer<typeof Config>;

/** CI's checks, if they are the gate. A `gate` in the config wins. */
export function gateOfCi({ ci, gate_detected }: Config): CiPlan | null {
  return gate_detected && ci && ci.jobs.length > 0 ? ci : null;
}

export type Rule = Config['rules'][number];

export const Draft = Settings.shape.pull_request.unwrap().shape.draft.unwrap();
export type Draft = z.infer<typeof Draft>;

/** The values of the secrets that the config names. */
export function secretsOf(config: Config, env: Readonly<Record<string, string | undefined>>): string[] {
  const names = [
    ...config.network.registries.map(({ token_env }) => token_env),
    ...Object.values(config.agents).map((agent) => ('cli' in agent ? agent.provider?.key_env : undefined)),
  ];
  return names.flatMap((name) => (name && env[name]) || []);
}
