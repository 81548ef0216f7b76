// Decides which agents run each stage and which checks apply, from the config's settings and its `rules`.
import { describeRule } from '../config/rules.ts';
import type { Config, Rule } from '../config/schema.ts';
import { applyPatch, treeOf } from '../git/objects.ts';
import { fetchCommits } from '../git/remote.ts';
import { DOCUMENT } from '../machine/documents.ts';
import type { StageAgents } from '../machine/events.ts';
import { pendingSteps } from '../machine/queries.ts';
import { StageName } from '../machine/stages.ts';
import type { State } from '../machine/state.ts';
import { firedRules, requiredChecks } from '../stages/evidence.ts';
import { STAGES } from '../stages/registry.ts';
import type { Stage, StageAgent } from '../stages/stage.ts';
import { documentsOf } from './task.ts';
import type { Transaction } from './transaction.ts';

/** The config rules that hold for the change so far: the branch, plus the saved attempt if the stage starts from it. */
async function rulesInForce(tx: Transaction, config: Config, { from }: Stage): Promise<Rule[]> {
  if (config.rules.length === 0) return [];
  const { repo, state } = tx;
  const { head, baseCommit: base } = state.branch;
  await fetchCommits(repo, [head, base]);
  const tree = await treeOf(repo, head ?? base);
  const patch = from !== 'head' && state.work.attempt && (await tx.bytes(DOCUMENT.attempt));
  const attempted = patch ? await applyPatch(repo, tree, patch, { merge: true }) : null;
  const task = {
    ...{ config, number: state.subject.number, documents: await documentsOf(tx, config), base, merge: null },
    ...{ scope: [], protected: [], retry_count: state.progress.failures, labels: state.labels },
  };
  return firedRules(repo, task, attempted ?? tree);
}

/** Unless the config names the reviewers, the reviewer's vendor differs from that of the change's author. */
function reviewersOf({ work }: State, config: Config): string[] {
  const author = work.commits.findLast((commit) => commit.author)?.author;
  const reviewer = author && Object.hasOwn(config.reviewer_of, author) && config.reviewer_of[author];
  return reviewer ? [reviewer] : config.stages.review.agents;
}

/** The parts of the config rules that take effect in a stage. The status comment names them. */
function effectsOf(rules: Rule[], effect: StageAgent['rules']): Rule[] {
  if (effect === 'add') {
    const adding = rules.filter(({ add_review, add_gate }) => add_review || add_gate);
    return adding.map((rule) => ({ if: rule.if, add_review: rule.add_review, add_gate: rule.add_gate }));
  }
  const replacing = rules.findLast(({ implement }) => implement);
  return replacing ? [{ if: replacing.if, implement: replacing.implement }] : [];
}

export async function assignAgents(
  tx: Transaction,
  config: Config,
): Promise<{ agents: StageAgents; checks: string[]; firedRules: string[] }> {
  const [step] = pendingSteps(tx.state.progress);
  const stage = step && STAGES[step.stage];
  const effect = stage?.agent?.rules;
  const rules = stage && effect ? effectsOf(await rulesInForce(tx, config, stage), effect) : [];
  const implement = rules.find((rule) => rule.implement)?.implement;
  const addedReviewers = rules.flatMap(({ add_review = [] }) => add_review);
  return {
    agents: {
      ...Object.fromEntries(StageName.options.map((name) => [name, STAGES[name].agent?.settings(config).agents])),
      ...(implement && { implement }),
      review: [...new Set([...reviewersOf(tx.state, config), ...addedReviewers])],
    },
    checks: requiredChecks(config, rules),
    firedRules: rules.map(describeRule),
  };
}
