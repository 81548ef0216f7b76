// The parts that several of GitHub's payloads share.
import { readFileSync } from 'node:fs';
import { z } from 'zod';

export const PayloadUser = z.object({ login: z.string(), type: z.string().default('User') });
export const Label = z.object({ name: z.string() });
export const PayloadTime = z.iso.datetime({ offset: true }).transform((time) => new Date(time).toISOString());

export const Thread = z.object({
  number: z.int(),
  title: z.string(),
  body: z.string().nullish(),
  user: PayloadUser.nullish(),
  state: z.string().optional(),
  labels: z.array(Label).default([]),
  updated_at: PayloadTime.optional(),
});

const Side = z.object({ ref: z.string(), sha: z.string(), repo: z.object({ full_name: z.string() }).nullish() });
export const PullRequest = Thread.extend({
  merged: z.boolean().nullish(),
  merged_at: PayloadTime.nullish(),
  merge_commit_sha: z.string().nullish(),
  draft: z.boolean().nullish(),
  head: Side,
  base: Side,
});

export const BasePayload = z.object({ action: z.string().optional(), sender: PayloadUser });

export function readPayload(env: NodeJS.ProcessEnv): unknown {
  if (!env.GITHUB_EVENT_PATH)
    throw new Error('GITHUB_EVENT_PATH is not set. Baton has to run as a step of a workflow.');
  return JSON.parse(readFileSync(env.GITHUB_EVENT_PATH, 'utf8'));
}
