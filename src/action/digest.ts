// Keeps the digest issue up to date. A run that finds the lease taken leaves at once, because its holder looks again.
import { hasFetched } from '../git/remote.ts';
import { editDigest, ensureDigest } from '../github/digest-issue.ts';
import { digest } from '../github/marker.ts';
import { isFromTerminal } from '../machine/standing.ts';
import type { StageWorker } from '../machine/task.ts';
import { pipelinesOf } from '../report/pipelines.ts';
import { weekStart } from '../report/worth.ts';
import { type Catalog, readCatalog, statesIn, withStates } from '../store/catalog.ts';
import { DIGEST_REF, type DigestRecord, readDigest, writeDigest } from '../store/digest-store.ts';
import { followMerges } from '../store/merges.ts';
import { failureOf } from '../util/failure.ts';
import { once } from '../util/memo.ts';
import type { ActionContext } from './context.ts';
import { DIGEST_OFF, renderDigest } from './digest-body.ts';

/** Longer than Baton waits out a rate limit, so that no two runs create the issue. */
const LEASE_MS = 20 * 60_000;
const CLOCK_SKEW_MS = 5 * 60_000;
const MAX_ROUNDS = 5;

async function bodyOf({ repo, github }: ActionContext, catalog: Catalog): Promise<string> {
  const now = new Date();
  const since = weekStart(now);
  const recent = statesIn(catalog).filter(({ updatedAt }) => updatedAt >= since);
  const current = withStates(catalog, await followMerges(repo, recent));
  const pipelines = pipelinesOf(current, null, now).filter(({ state }) => !isFromTerminal(state));
  return github.redact(renderDigest(pipelines, catalog, { url: github.url, since }));
}

/** A later attempt of the same run proves that the earlier one is dead. */
function isLeasedToAnother({ lease }: DigestRecord, { runner: { run } }: ActionContext): boolean {
  if (!lease || Date.parse(lease.expires_at) <= Date.now()) return false;
  return !(lease.run === run.id && lease.attempt <= run.attempt);
}

/** Writes the issue under the lease. A deleted issue is forgotten, and the next round creates another. */
async function show(context: ActionContext, commit: string | null, record: DigestRecord, body: string): Promise<void> {
  const { repo, github, runner } = context;
  const { issue, creating_since } = record;
  const expires_at = new Date(Date.now() + LEASE_MS).toISOString();
  const began = issue === null ? (creating_since ?? new Date(Date.now() - CLOCK_SKEW_MS).toISOString()) : null;
  let result = { ...record, creating_since: began, shown: null as string | null, lease: null };
  const lease = { run: runner.run.id, attempt: runner.run.attempt, expires_at };
  const leased = await writeDigest(repo, commit, { ...result, lease });
  if (!leased) return;
  try {
    const number = issue ?? (await ensureDigest(github, body, creating_since));
    const isShown = issue === null || (await editDigest(github, issue, body));
    result = { ...result, creating_since: null, issue: isShown ? number : null, shown: isShown ? digest(body) : null };
  } finally {
    await writeDigest(repo, leased, result);
  }
}

async function refresh(context: ActionContext, readsConfig: boolean): Promise<void> {
  const { repo, project } = context;
  // The digest's ref comes with every pipeline's state, so a repository without a digest fetches nothing to find out.
  const exists = await hasFetched(repo, DIGEST_REF);
  if (!exists && !readsConfig) return;
  // A bad config has been reported already, and says nothing of a digest that does not exist.
  const config = await (exists ? project.config() : project.config().catch(() => null));
  const isOn = config?.auto.digest ?? false;
  for (let round = 0; (isOn || exists) && round < MAX_ROUNDS; round += 1) {
    const catalog = await readCatalog(repo);
    const record = await readDigest(repo, catalog.digest);
    if (isLeasedToAnother(record, context) || (!isOn && record.issue === null)) return;
    const body = isOn ? await bodyOf(context, catalog) : DIGEST_OFF;
    if (record.shown === digest(body)) return;
    await show(context, catalog.digest, record, body);
  }
}

/** It only warns of an error, because the next run writes the whole issue again. */
export function refreshDigest(context: ActionContext, { readsConfig = context.hasConfig() } = {}): Promise<void> {
  return refresh(context, readsConfig).catch((error: unknown) => {
    const { reason, remedy } = failureOf(error);
    context.log.warn(`Could not update the digest. ${reason} ${remedy}`);
  });
}

/** Refreshes the digest before the first step, so that it does not ask for a command that was given an hour ago. */
export function refreshingDigest(worker: StageWorker, context: ActionContext): StageWorker {
  const refreshed = once(() => refreshDigest(context));
  return {
    prepare: (group) => worker.prepare(group),
    work: (task, options) => refreshed().then(() => worker.work(task, options)),
  };
}
