// Warns of the branch rules that GitHub would enforce only at the merge, and finds out early if commits cannot be signed.
// Whether a rule refuses a push is for GitHub to say: its refusal names the rule, and the work is kept.

import type { Config } from '../config/schema.ts';
import type { BranchRule } from '../machine/git-server.ts';
import { comingStages, flowOf } from '../machine/queries.ts';
import { STAGES } from '../stages/registry.ts';
import { type Failure, failure } from '../util/failure.ts';
import { codeSpan } from '../util/text.ts';
import { HOW_TO_SIGN } from './push-refusals.ts';
import { signatureTestCommit, wantsSignatures } from './signing.ts';
import type { Transaction } from './transaction.ts';

export interface BranchRuleFindings {
  /** Why the next commit cannot be made. */
  blocker: Failure | null;
  warnings: string[];
}

const NOTHING: BranchRuleFindings = { blocker: null, warnings: [] };

function hasRule(rules: readonly BranchRule[] | null, type: string): boolean {
  return rules?.some((rule) => rule.type === type) ?? false;
}

/** Warnings about the base branch's rules. Each `warning` ends the sentence "A rule of `main` …". */
const BASE_RULE_WARNINGS: { applies(rules: readonly BranchRule[]): boolean; warning: string }[] = [
  {
    applies: (rules) => hasRule(rules, 'required_linear_history'),
    warning:
      'requires a linear history, and Baton merges the base in when the branch is behind. Squash the pull request to merge it.',
  },
  {
    applies: (rules) =>
      hasRule(rules, 'merge_queue') &&
      rules.some(({ checks }) => checks.some((name) => /^pipeline\/(gate|review)$/i.test(name))),
    warning:
      "requires a merge queue, and a rule requires `pipeline/gate` or `pipeline/review`. Baton posts neither on the queue's own commits, so every queued pull request times out. Remove them from the required checks.",
  },
];

/** Whether a coming stage makes a commit. A review or a gate can run even if Baton cannot commit. */
function leadsToCommit({ state }: Transaction): boolean {
  return comingStages(state.progress).some((stage) => STAGES[stage].file || STAGES[stage].from === 'head+attempt');
}

export async function checkBranchRules(tx: Transaction, config: Config): Promise<BranchRuleFindings> {
  const { server } = tx.engine;
  const { name: branch, base } = tx.state.branch;
  if (!branch || flowOf(tx.state).branch === 'unused') return NOTHING;
  if (!server) {
    const unsigned = 'These commits are unsigned: `pull_request.sign` works only in a workflow, where GitHub signs.';
    return config.pull_request.sign === true ? { blocker: null, warnings: [unsigned] } : NOTHING;
  }
  const [ofBase, ofBranch] = await Promise.all([server.rules(base), server.rules(branch)]);
  const warnings = BASE_RULE_WARNINGS.filter(({ applies }) => applies(ofBase ?? [])).map(
    ({ warning }) => `A rule of ${codeSpan(base)} ${warning}`,
  );
  if (!ofBase || !ofBranch)
    warnings.push('The rules of the branches could not be read, so Baton has not checked them.');

  const signs = await wantsSignatures(tx, server, config);
  const whyUnsigned = signs ? (await signatureTestCommit(tx, server))?.unsigned : undefined;
  if (!signs || whyUnsigned) {
    const remedy = signs ? HOW_TO_SIGN : 'Set `pull_request.sign` to `auto`.';
    const warn = (name: string, effect: string): number =>
      warnings.push(
        `A rule of ${codeSpan(name)} requires signed commits, and Baton's are unsigned. ${effect} ${remedy}`,
      );
    if (hasRule(ofBranch, 'required_signatures'))
      warn(branch, 'GitHub refuses the push unless Baton may bypass the rule.');
    else if (hasRule(ofBase, 'required_signatures')) warn(base, 'That blocks the merge.');
  }
  if (config.pull_request.sign !== true || !whyUnsigned || !leadsToCommit(tx)) return { warnings, blocker: null };
  const reason = `\`pull_request.sign\` is \`true\`, and GitHub does not sign for Baton's token: it reports a trial commit as ${codeSpan(whyUnsigned)}.`;
  return { warnings, blocker: failure('github_setting', reason, HOW_TO_SIGN) };
}
