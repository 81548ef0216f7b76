import { z } from 'zod';
import { splitLines } from '../util/text.ts';
import { splitMounts, splitNames } from './lists.ts';
import { ProviderEntry } from './provider-entry.ts';
import {
  Branch,
  Commands,
  Count,
  Directory,
  Dollars,
  HostName,
  Label,
  listOf,
  Minutes,
  ModelName,
  Mount,
  Name,
  Port,
  Rate,
  splitLogins,
  splitPorts,
  Text,
  Trailer,
  urlWithoutLogin,
  Variable,
  Version,
} from './values.ts';
import { CliName, Effort } from './vendors.ts';

export const DEFAULT_MAX_RETRIES = 3;

/** Agent names end up in git trailers, logs and comments, so they hold no space, markup or control character. */
export const AGENT_NAME = /^[\p{L}\p{N}][\p{L}\p{M}\p{N}._-]{0,39}$/u;

const Agent = z.strictObject({
  cli: CliName.optional().describe('The CLI to run. A built-in name, such as `claude`, implies its own.'),
  model: ModelName.optional().describe("The model to ask the CLI for, in place of the CLI's default."),
  version: Version.optional().describe(
    'An exact version of the CLI, in place of the tested one. Baton probes it first.',
  ),
  provider: Name.optional().describe('The [provider](../guide/providers.md) that serves it, in place of a key input.'),
  base_model: ModelName.optional().describe(
    "The model behind a deployment's name or an alias, for its price and its maker.",
  ),
  context_tokens: Count.optional().describe("For OpenCode: the size of the model's context, which it then compacts."),
  effort: Effort.optional().describe(
    'How hard the model thinks. By default, [what fits the stage](../guide/agents.md#effort).',
  ),
  profile: Text.regex(/^[A-Za-z\d][\w.-]{0,39}$/, 'must be a name such as `work`, not a path')
    .optional()
    .describe('For `baton` in a terminal only: the name of a login of your own, in place of an API key.'),
  command: Text.optional().describe('Any program instead of a CLI: the prompt is its stdin, the answer its stdout.'),
});

const McpStage = z.enum(['triage', 'research', 'spec', 'implement', 'review', 'relay', 'ask', 'learn']);

const McpServer = z.strictObject({
  command: Text.describe('Starts an [MCP server](../guide/agents.md#mcp-servers) that speaks on stdin and stdout.'),
  stages: listOf(McpStage, splitNames)
    .default(McpStage.exclude(['review', 'ask']).options)
    .describe('The stages whose agents get it.'),
});

export const StageEntry = z.strictObject({
  agent: listOf(Name, splitNames).optional(),
  max_turns: Count.default(0),
  max_usd: Dollars.default(0),
  timeout_minutes: Minutes.default(0),
  instructions: z.string().trim().default('').describe("Added to this stage's prompt."),
  search: z
    .boolean()
    .optional()
    .describe("The vendor's web search. Off by default; research always has it, and review never."),
});

function stage(agent: string, turns: number, dollars: number, minutes: number): z.ZodPrefault<typeof StageEntry> {
  return StageEntry.extend({
    agent: StageEntry.shape.agent.describe(agent),
    max_turns: Count.default(turns).describe('Model requests in one run.'),
    max_usd: Dollars.default(dollars).describe('Dollars for one run.'),
    timeout_minutes: Minutes.default(minutes).describe('Minutes for one run.'),
  }).prefault({});
}

const Conditions = z
  .strictObject({
    attempt: Count.optional().describe('From this attempt on. Each failure begins a new one.'),
    paths: listOf(Text).optional().describe('The change touches one of these paths or globs.'),
    labels: listOf(Text, (text) => text.split(','))
      .optional()
      .describe('The issue has one of these labels.'),
    lines_over: z.int().nonnegative().optional().describe('The change adds and removes more lines than this.'),
    new_dependency: z.boolean().optional().describe('Whether the change adds a dependency.'),
  })
  .refine((conditions) => Object.keys(conditions).length > 0, 'must have a condition, such as `attempt: 2`');

/** All of a rule's conditions have to hold. It can add a check or change the implementer, but never remove a check. */
export const RuleEntry = z.strictObject({
  if: Conditions,
  implement: listOf(Name, splitNames).optional().describe('Who implements instead; a list is candidates.'),
  add_review: listOf(Name, splitNames).optional().describe('More reviewers.'),
  add_gate: Commands.optional().describe('More commands for the gate.'),
});

const Limits = z.strictObject({
  max_retries: Count.default(DEFAULT_MAX_RETRIES).describe(
    'Failed attempts, of all stages together, before a person is called.',
  ),
  max_usd: Dollars.default(20).describe('Dollars for one pipeline.'),
  gate_minutes: Minutes.default(30).describe('Minutes for one run of `setup` and `gate`.'),
  concurrent: Count.default(5).describe('Pipelines at work at once. The others wait in the queue.'),
  daily_usd: Dollars.default(50).describe('Dollars a day for the repository.'),
  daily_runs: Count.default(60).describe('Agent runs a day for the repository.'),
  daily_minutes: z.number().positive().default(600).describe('Agent minutes a day for the repository.'),
  outsiders: z
    .strictObject({
      daily_usd: Dollars.default(10).describe('Dollars a day for runs that no maintainer asked for.'),
      runs_each: Count.default(3).describe('How often a day one person with no role may start such work.'),
    })
    .prefault({}),
  relay: z
    .strictObject({
      max_hops: Count.default(3).describe('Hops in one `/relay`.'),
      hop_minutes: Minutes.default(10).describe('Minutes for one hop.'),
      total_minutes: Minutes.default(35).describe('Minutes for all hops together.'),
      max_turns: Count.default(30).describe('Model requests in one hop.'),
      max_usd: Dollars.default(2).describe('Dollars for one hop.'),
    })
    .prefault({}),
});

const Registry = z.strictObject({
  url: urlWithoutLogin('token_env').describe('A private package registry, which the sandbox may read.'),
  token_env: Variable.optional().describe('The variable that holds its token. The token never enters the sandbox.'),
});

const Price = z.strictObject({
  input: Rate.describe('Dollars per million input tokens.'),
  output: Rate.describe('Dollars per million output tokens.'),
  cache_read: Rate.optional().describe('Dollars per million tokens read from the cache.'),
  cache_write: Rate.optional().describe('Dollars per million tokens written to the cache.'),
});

/** The config file as people write it. `Config`, the JSON Schema and the reference in the docs are derived from it. */
export const ConfigFile = z.strictObject({
  base: Branch.optional().describe('The branch that pipelines start from. By default, the default branch.'),
  agents: z.record(z.string(), Agent).default({}),
  providers: z.record(z.string(), ProviderEntry).default({}),
  stages: z
    .strictObject({
      triage: stage('Who [looks into an issue](../guide/triage.md). By default, the implementer.', 60, 3, 20),
      research: stage('Who researches. Without one, there is no research stage.', 30, 2, 15),
      spec: stage('Who writes the spec. By default, the implementer.', 80, 5, 20),
      implement: stage(
        'Who writes the code; a list is [candidates](../guide/agents.md#candidates). By default, the first built-in agent with a key.',
        200,
        10,
        60,
      ),
      review: stage('Who reviews; a list is a panel. By default, another vendor if one has a key.', 80, 5, 20),
    })
    .prefault({}),
  rules: z
    .array(
      RuleEntry.refine((rule) => Object.keys(rule).length > 1, 'must have `implement`, `add_review` or `add_gate`'),
    )
    .default([]),
  mcp: z.record(z.string(), McpServer).default({}),
  setup: Commands.optional().describe('Commands that install dependencies. Detected if absent.'),
  gate: Commands.optional().describe(
    "Commands that a change must pass. By default, your CI's checks or the detected tests; `[]` runs none.",
  ),
  reports: listOf(Text)
    .default([])
    .describe(
      'Globs of JUnit files that the gate writes, for a [test runner](../guide/evidence.md#test-runners) that Baton lacks.',
    ),
  format: Commands.default([]).describe('Commands run on the spec and on each attempt, before it is judged.'),
  limits: Limits.prefault({}),
  network: z
    .strictObject({
      allow: listOf(HostName, splitNames).default([]).describe('More hosts that agents, `setup` and `gate` may reach.'),
      registries: z.array(Registry).default([]),
    })
    .prefault({}),
  sandbox: z
    .strictObject({
      mounts: listOf(Mount, splitMounts).default([]).describe('Paths of the runner to show in the sandbox, read-only.'),
      env: listOf(Variable, splitNames).default([]).describe('Environment variables to pass in. Agents can read them.'),
      ports: listOf(Port, splitPorts).default([]).describe("Local ports of the job's services."),
    })
    .prefault({}),
  checkout: z
    .strictObject({
      history: z
        .union([z.literal('full'), Count], 'must be `full` or a number of commits, such as `50`')
        .optional()
        .describe('How much history a workspace has: `full`, or a number of commits.'),
      submodules: z.boolean().default(true).describe('Whether a workspace has the files of submodules.'),
      lfs: z.boolean().default(true).describe('Whether a workspace has the contents of Git LFS files.'),
    })
    .prefault({}),
  protected: listOf(Text).default([]).describe('More paths or globs that no agent may change.'),
  scope: z
    .enum(['warn', 'enforce'])
    .default('warn')
    .describe("Whether a change outside the spec's scope is reported, or fails the attempt."),
  check_tests: z
    .boolean()
    .default(true)
    .describe('Report which new tests fail without the change, and which hunks are tested.'),
  docs: z
    .strictObject({
      specs: z
        .union([Directory, z.literal(false)], 'must be a directory, such as `docs/specs`, or `false`')
        .optional()
        .describe(
          'A directory in which the spec is merged with the change. Without it, the spec is in `docs/specs` until the first code commit. With `false` it is never committed.',
        ),
      research: Directory.optional().describe(
        'A directory in which the research is merged with the change. Without it, the research is in `docs/research` until the first code commit.',
      ),
    })
    .prefault({}),
  pull_request: z
    .strictObject({
      draft: z
        .enum(['until-approved', 'never', 'always'])
        .default('until-approved')
        .describe('Whether the pull request is a draft.'),
      sign: z
        .literal([true, false, 'auto'])
        .default('auto')
        .describe('Whether GitHub signs the commits. `auto` does if a rule requires it.'),
      labels: listOf(Label, (text) => splitLines(text.replaceAll(',', '\n')).filter((name) => name.trim() !== ''))
        .default([])
        .describe('Labels that Baton gives the pull requests that it opens.'),
      trailers: listOf(Trailer, (text) => splitLines(text).filter(Boolean))
        .default([])
        .describe("Trailers that end the message of each of Baton's commits."),
      fix_others: z
        .boolean()
        .default(false)
        .describe('Whether `/fix` may push to a pull request of this repository that Baton did not open.'),
    })
    .prefault({}),
  auto: z
    .strictObject({
      fix_reviews: z.boolean().default(true).describe('Whether a maintainer\'s "Request changes" counts as `/fix`.'),
      fix_ci: z
        .int()
        .nonnegative()
        .default(1)
        .describe('How many rounds failed CI may start by itself, between two commands of a person.'),
      update: z
        .boolean()
        .default(true)
        .describe('Whether to merge the base in when a finished pull request conflicts.'),
      digest: z
        .boolean()
        .default(false)
        .describe('Whether to keep [the digest](../guide/worth.md#the-digest) up to date.'),
      triage: z.boolean().default(false).describe('Whether to [triage](../guide/triage.md) each new issue.'),
      review_pulls: z
        .literal([true, false, 'all'])
        .default(false)
        .describe(
          'Whether to review each pull request that someone with write access opens or marks ready. `all` adds [forks, bots and each push](../guide/open-source.md).',
        ),
    })
    .prefault({}),
  prices: z.record(z.string(), Price).default({}),
  allow_bots: listOf(Text, splitLogins).default([]).describe('Logins of bots whose commands are obeyed.'),
});
export type ConfigFile = z.infer<typeof ConfigFile>;
