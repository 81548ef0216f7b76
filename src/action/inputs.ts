import * as core from '@actions/core';
import { z } from 'zod';
import { DEFAULT_CONFIG_PATH } from '../config/load.ts';
import { VENDORS, type Vendor } from '../config/schema.ts';
import type { Credentials } from '../gateway/provider.ts';
import type { AppCredentials } from '../github/app.ts';
import type { Run } from '../machine/records.ts';
import { parseJson } from '../util/json.ts';
import { codeSpan, fold } from '../util/text.ts';
import { readPayload } from './triggers/payload.ts';

export const INPUT_NAMES = [
  'github-token',
  'app-id',
  'app-private-key',
  ...VENDORS.map((vendor) => `${vendor}-api-key` as const),
  ...VENDORS.map((vendor) => `${vendor}-base-url` as const),
  'anthropic-workspace-id',
  'provider-keys',
  'config',
  'notify-url',
  'step',
  'exchange',
  'vendors',
  'ticket',
  'digest',
  'matrix',
  'member',
  'needs',
  'dispatch-seconds',
] as const;

export interface Inputs {
  token: string;
  /** The App's credentials. Null if neither `app-id` nor `app-private-key` is given. */
  app: AppCredentials | null;
  credentials: Credentials;
  /** The providers' keys, by the names that the config gives in `key_env`. */
  providerKeys: NodeJS.Dict<string>;
  configPath: string;
  notifyUrl: string;
  /** This job's role with one runner per stage. Null in the one-job layout. */
  step: JobRole | null;
  /** True if the workflow runs a `work` job for each member of a group. */
  hasMatrix: boolean;
  /** The vendors that have a key, in this job or in a `work` job. */
  vendors: Vendor[];
}

const JOB_ROLES = ['claim', 'work', 'salvage', 'publish'] as const;
type JobRole = (typeof JOB_ROLES)[number];

const Needs = z.record(z.string(), z.object({ outputs: z.record(z.string(), z.string()).catch({}) }));

/** What passes between the jobs of one stage. */
export interface SplitInputs {
  exchange: string;
  ticket: string;
  digest: string;
  /** The index of this job's member of the group. Null in a workflow without a matrix. */
  member: number | null;
  /** The outputs of the `work` jobs by their names, in a workflow with a matrix. */
  needs: z.infer<typeof Needs> | null;
  dispatchMs: number;
}

function input(name: (typeof INPUT_NAMES)[number]): string {
  return core.getInput(name);
}

function oneOf<Name extends string>(names: readonly Name[], given: string, where: string): Name {
  const name = names.find((known) => known === fold(given));
  if (!name) throw new Error(`The input \`${where}\` says ${codeSpan(given)}. Use one of ${names.join(', ')}.`);
  return name;
}

export function roleNamed(name: string): JobRole {
  return oneOf(JOB_ROLES, name, 'step');
}

export function readSplitInputs(): SplitInputs {
  const exchange = input('exchange');
  if (!exchange) throw new Error('The input `step` needs the input `exchange`. Set it to a directory.');
  const seconds = z.coerce.number().positive().safeParse(input('dispatch-seconds'));
  if (!seconds.success) throw new Error('The input `dispatch-seconds` has to be a number above 0.');
  const member = input('member') ? Number(input('member')) : null;
  const needs = input('needs') ? Needs.safeParse(parseJson(input('needs'))).data : null;
  if (needs === undefined) throw new Error('The input `needs` has to be the JSON of the context `needs`.');
  return { exchange, ticket: input('ticket'), digest: input('digest'), member, needs, dispatchMs: seconds.data * 1000 };
}

function readProviderKeys(): Inputs['providerKeys'] {
  const lines = input('provider-keys')
    .split('\n')
    .map((line) => line.trim());
  const pairs = lines
    .filter((line) => line && !line.startsWith('#'))
    .map((line) => /^(\w+)\s*=\s*(["']?)(.*)\2$/.exec(line));
  // The error does not quote the line, which may be a key.
  if (pairs.includes(null))
    throw new Error('Each line of the input `provider-keys` has to have the form `NAME=value`.');
  return Object.fromEntries(pairs.map((pair) => [pair?.[1], pair?.[3]]));
}

export function readInputs(): Inputs {
  const token = input('github-token');
  if (!token) throw new Error('The input `github-token` is empty. Leave it out to use the token of the workflow.');
  const credentials: Credentials = {};
  for (const vendor of VENDORS) {
    const key = input(`${vendor}-api-key`);
    if (key) credentials[vendor] = { key, baseUrl: input(`${vendor}-base-url`) || undefined };
  }
  if (credentials.anthropic) credentials.anthropic.workspaceId = input('anthropic-workspace-id') || undefined;
  const configPath = input('config').replace(/^\.?\//, '') || DEFAULT_CONFIG_PATH;
  const step = input('step') ? roleNamed(input('step')) : null;
  const elsewhere =
    (step &&
      input('vendors')
        .match(/[^\s,]+/g)
        ?.map((name) => oneOf(VENDORS, name, 'vendors'))) ??
    [];
  const vendors = VENDORS.filter((vendor) => credentials[vendor] || elsewhere.includes(vendor));
  const [id, key] = [input('app-id'), input('app-private-key')];
  return {
    token,
    app: id || key ? { id, key } : null,
    credentials,
    providerKeys: readProviderKeys(),
    configPath,
    notifyUrl: input('notify-url'),
    step,
    hasMatrix: fold(input('matrix')) === 'true',
    vendors,
  };
}

const Environment = z.object({
  GITHUB_REPOSITORY: z.string().regex(/^[^/]+\/[^/]+$/),
  GITHUB_SERVER_URL: z.url().default('https://github.com'),
  GITHUB_API_URL: z.url().default('https://api.github.com'),
  GITHUB_GRAPHQL_URL: z.url().optional(),
  GITHUB_RUN_ID: z.string(),
  GITHUB_RUN_ATTEMPT: z.coerce.number().int().default(1),
  RUNNER_TEMP: z.string(),
  RUNNER_TOOL_CACHE: z.string().optional(),
});

const RepositoryPayload = z.object({ repository: z.object({ default_branch: z.string() }) });

/** The repository and the run, as the runner's environment describes them. */
export interface RunnerContext {
  owner: string;
  repo: string;
  serverUrl: string;
  /** The repository's address for git. */
  remote: string;
  apiUrl: string;
  graphqlUrl: string;
  defaultBranch: string;
  run: Run;
  temp: string;
  toolCache: string;
}

export function readRunnerContext(env: NodeJS.ProcessEnv): RunnerContext {
  const parsed = Environment.safeParse(env);
  if (!parsed.success) throw new Error(`Baton has to run as a step of a workflow.\n${z.prettifyError(parsed.error)}`);
  const { GITHUB_REPOSITORY, GITHUB_SERVER_URL, GITHUB_API_URL, GITHUB_RUN_ID, RUNNER_TEMP, ...rest } = parsed.data;
  const [owner = '', repo = ''] = GITHUB_REPOSITORY.split('/');
  const url = `${GITHUB_SERVER_URL}/${GITHUB_REPOSITORY}/actions/runs/${GITHUB_RUN_ID}`;
  return {
    owner,
    repo,
    serverUrl: GITHUB_SERVER_URL,
    remote: `${GITHUB_SERVER_URL}/${GITHUB_REPOSITORY}.git`,
    apiUrl: GITHUB_API_URL,
    graphqlUrl: rest.GITHUB_GRAPHQL_URL ?? `${GITHUB_API_URL}/graphql`,
    defaultBranch: RepositoryPayload.parse(readPayload(env)).repository.default_branch,
    run: { id: GITHUB_RUN_ID, attempt: rest.GITHUB_RUN_ATTEMPT, url },
    temp: RUNNER_TEMP,
    toolCache: rest.RUNNER_TOOL_CACHE ?? RUNNER_TEMP,
  };
}
