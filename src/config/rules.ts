// Which of the config's `rules` fire, given what Baton has observed.

import { pathMatcher } from '../util/paths.ts';
import { codeSpan, count, fold } from '../util/text.ts';
import type { Rule } from './schema.ts';

export interface Facts {
  attempt: number;
  labels: readonly string[];
  /** The paths that the change touches so far. */
  paths: readonly string[];
  lines: number;
  hasNewDependency: boolean;
}

export function holds({ if: when }: Rule, facts: Facts): boolean {
  const labels = facts.labels.map(fold);
  return [
    when.attempt === undefined || facts.attempt >= when.attempt,
    when.labels === undefined || when.labels.some((label) => labels.includes(fold(label))),
    when.paths === undefined || facts.paths.some(pathMatcher(when.paths)),
    when.lines_over === undefined || facts.lines > when.lines_over,
    when.new_dependency === undefined || facts.hasNewDependency === when.new_dependency,
  ].every(Boolean);
}

function listed(items: readonly string[], word: string): string {
  return items.map(codeSpan).join(` ${word} `);
}

/** A Markdown sentence for a rule that has fired. */
export function describeRule({ if: when, implement, add_review, add_gate }: Rule): string {
  const conditions = [
    when.attempt !== undefined && `from attempt ${when.attempt} on`,
    when.labels && `with the label ${listed(when.labels, 'or')}`,
    when.paths && `for a change to ${listed(when.paths, 'or')}`,
    when.lines_over !== undefined && `for more than ${count(when.lines_over, 'line')}`,
    when.new_dependency !== undefined && `with ${when.new_dependency ? 'a' : 'no'} new dependency`,
  ];
  const effects = [
    implement && `implementation by ${listed(implement, 'and')}`,
    add_review && `review by ${listed(add_review, 'and')} too`,
    add_gate && `${listed(add_gate, 'and')} in the gate`,
  ];
  return `${effects.filter(Boolean).join(' and ')}, ${conditions.filter(Boolean).join(', ')}`;
}
