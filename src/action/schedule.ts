// The optional schedule. It runs no agent, so its workflow needs no key.

import * as core from '@actions/core';
import { awaitsRecovery } from '../machine/queue.ts';
import { isFromTerminal } from '../machine/standing.ts';
import { readCatalog, withStates } from '../store/catalog.ts';
import { followMerges } from '../store/merges.ts';
import { SYSTEM_CLOCK } from '../util/clock.ts';
import type { ActionContext } from './context.ts';
import { plansOutOfStep } from './plans.ts';
import { pipelinesToStart, wakeAll } from './queue.ts';

/** Asks for a run for each pipeline whose turn has come, and for each that a dead run has left behind. */
export async function runSchedule(context: ActionContext): Promise<void> {
  const due = await pipelinesToStart(context);
  const catalog = await readCatalog(context.repo);
  const { pipelines, ledger } = catalog;
  const left = pipelines
    .filter(({ state }) => !isFromTerminal(state) && awaitsRecovery(state, ledger, SYSTEM_CLOCK.now()))
    .map(({ state }) => state.subject.number);
  // A merge by a workflow's token sends no event, so only the base's history shows that the next part is due.
  const parts = pipelines.flatMap(({ state }) => (state.work.part && !state.branch.merged ? state : []));
  const current = withStates(catalog, await followMerges(context.repo, parts));
  const plans = await plansOutOfStep(
    current.pipelines.map(({ state }) => state),
    SYSTEM_CLOCK.now(),
  );
  const numbers = [...new Set([...due, ...left, ...plans])];
  await wakeAll(context, numbers);
  core.setOutput('outcome', numbers.length > 0 ? 'continued' : 'ignored');
}
