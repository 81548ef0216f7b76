// Computes the evidence and the config rules that apply, from a tree's diff against the base.
import { holds } from '../config/rules.ts';
import { type Config, gateOfCi, type Rule } from '../config/schema.ts';
import { computeEvidence } from '../formats/evidence.ts';
import type { Evidence } from '../formats/results.ts';
import { changesBetween, diffBetween, readBlobs } from '../git/objects.ts';
import type { Repository } from '../git/repository.ts';
import type { Task } from '../machine/task.ts';
import { protectedMatcher } from './start.ts';

/** The fields of a task that `examine` needs. */
export type Examined = Pick<Task, 'config' | 'number' | 'documents' | 'base' | 'merge' | 'scope' | 'protected'>;

export async function examine(
  repo: Repository,
  task: Examined,
  treeish: string,
): Promise<{ diff: string; paths: string[]; evidence: Evidence }> {
  const base = task.merge ?? task.base;
  const [diff, changes] = await Promise.all([diffBetween(repo, base, treeish), changesBetween(repo, base, treeish)]);
  const evidence = await computeEvidence({
    changes,
    diff,
    scope: task.scope,
    ignore: Object.values(task.documents),
    isProtected: protectedMatcher(task),
    read: async (blob) => (await readBlobs(repo, [blob]))[0]?.toString() ?? '',
  });
  return { diff, paths: changes.map(({ path }) => path), evidence };
}

/** The config's rules whose conditions hold for a tree. */
export async function firedRules(
  repo: Repository,
  task: Examined & Pick<Task, 'retry_count' | 'labels'>,
  treeish: string,
): Promise<Rule[]> {
  const { rules } = task.config;
  if (rules.length === 0) return [];
  const { paths, evidence } = await examine(repo, task, treeish);
  const own = Object.values(task.documents);
  const facts = {
    attempt: task.retry_count + 1,
    labels: task.labels ?? [],
    paths: paths.filter((path) => !own.includes(path)),
    lines: evidence.additions + evidence.deletions,
    hasNewDependency: evidence.sensitive.some(({ kind }) => kind === 'new_dependency'),
  };
  return rules.filter((rule) => holds(rule, facts));
}

/**
 * The commands that have to pass on a change: the configured gate, and those that these config rules add. CI's checks
 * are not listed, because the run on the base decides which of them count.
 */
export function requiredChecks(config: Config, rules: readonly Rule[]): string[] {
  return [...((!gateOfCi(config) && config.gate) || []), ...rules.flatMap((rule) => rule.add_gate ?? [])];
}
