import { closest } from 'fastest-levenshtein';
import { z } from 'zod';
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
  int: 'a whole number, with no quotes or unit',
  boolean: '`true` or `false`',
  array: 'a list',
  object: 'a set of `key: value` lines',
  record: 'a set of `key: value` lines',
};

/** Ends a sentence that starts with the setting's name. */
export function requirement(issue: z.core.$ZodRawIssue): string | undefined {
  switch (issue.code) {
    case 'invalid_type':
      if (issue.input === undefined) return 'is missing';
      // Zod expects "number" of an integer too, until it has got one.
      if (issue.inst instanceof z.ZodNumber && issue.inst.isInt) return `must be ${TYPE_NAMES.int}`;
      return `must be ${TYPE_NAMES[issue.expected] ?? issue.expected}`;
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
  return issue.keys.map((key) => about([...path, key], adviceOn(key, path)));
}

/** The paths of all settings below a path. */
function settingsBelow(path: string[]): string[][] {
  const own = keysAt(ConfigFile, path).map((key) => [...path, key]);
  return [...own, ...own.flatMap(settingsBelow)];
}

/** What to say of an unknown key. It may be copied from the docs with its dots, be in the wrong place, or be misspelt. */
function adviceOn(key: string, path: KeyPath): string {
  const valid = keysAt(ConfigFile, path);
  const [outer = '', inner] = key.split('.');
  if (inner && valid.includes(outer))
    return `has to be nested: put ${codeSpan(`${inner}:`)} on an indented line below ${codeSpan(`${outer}:`)}.`;
  const elsewhere = valid.some((other) => isRelated(key, other))
    ? []
    : settingsBelow([]).filter((setting) => setting.at(-1) === key);
  const meant = elsewhere.length > 0 ? elsewhere.slice(0, 2).map(keyPathText) : [codeSpan(nearest(key, valid))];
  return `is not a setting. Did you mean ${meant.join(' or ')}?`;
}

/** `timeout` is far from `timeout_minutes` by edit distance, yet plainly means it. */
function isRelated(name: string, other: string): boolean {
  return other.includes(name) || name.includes(other);
}

export function nearest(typed: string, valid: readonly string[]): string {
  const name = fold(typed);
  const related = valid.filter((other) => isRelated(name, other));
  return closest(name, related.length > 0 ? related : valid);
}

function keyPathText(path: KeyPath): string {
  return path.length === 0 ? 'The file' : codeSpan(path.filter((step) => typeof step === 'string').join('.'));
}
