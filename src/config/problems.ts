import { closest } from 'fastest-levenshtein';
import type { z } from 'zod';
import { codeSpan, fold } from '../util/text.ts';
import { keysAt } from './derive.ts';
import { ConfigFile } from './file.ts';
import type { KeyPath } from './yaml.ts';

/** A problem with one setting, before its line is looked up. */
export interface Complaint {
  path: KeyPath;
  text: string;
}

/** `problem` ends a sentence that starts with the setting's name. */
export function about(path: KeyPath, problem: string): Complaint {
  return { path, text: `${keyPathText(path)} ${problem}` };
}

const TYPE_NAMES: Record<string, string> = {
  string: 'text (put it in quotes if it holds `: `)',
  number: 'a number, such as `20` or `2.5`, with no quotes or unit',
  int: 'a whole number',
  boolean: '`true` or `false`',
  array: 'a list',
  object: 'a set of `key: value` lines',
  record: 'a set of `key: value` lines',
};

/** Ends a sentence that starts with the setting's name. */
export function requirement(issue: z.core.$ZodRawIssue): string | undefined {
  switch (issue.code) {
    case 'invalid_type':
      return issue.input === undefined ? 'is missing' : `must be ${TYPE_NAMES[issue.expected] ?? issue.expected}`;
    case 'invalid_value':
      return `must be one of ${issue.values.map((value) => codeSpan(String(value))).join(', ')}`;
    case 'too_small':
      return `must be ${issue.inclusive ? 'at least' : 'more than'} ${issue.minimum}`;
    case 'too_big':
      return `must be at most ${issue.maximum}`;
    default:
      return undefined;
  }
}

export function complaintsOf(issue: z.core.$ZodIssue): Complaint[] {
  const { path } = issue;
  if (issue.code !== 'unrecognized_keys') return [about(path, `${issue.message}.`)];
  const valid = keysAt(ConfigFile, path);
  return issue.keys.map((key) =>
    about([...path, key], `is not a setting. Did you mean ${codeSpan(nearest(key, valid))}?`),
  );
}

export function nearest(typed: string, valid: readonly string[]): string {
  const name = fold(typed);
  // `timeout` is far from `timeout_minutes` by edit distance, yet plainly means it.
  const related = valid.filter((other) => other.includes(name) || name.includes(other));
  return closest(name, related.length > 0 ? related : valid);
}

function keyPathText(path: KeyPath): string {
  return path.length === 0 ? 'The file' : codeSpan(path.filter((step) => typeof step === 'string').join('.'));
}
