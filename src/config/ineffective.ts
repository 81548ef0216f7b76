// Warns of settings that are valid, but have no effect in this repository.
import { codeSpan } from '../util/text.ts';
import type { ConfigFile } from './file.ts';
import { matchesSome } from './lists.ts';
import { about, type Complaint } from './problems.ts';
import { oddCharacter } from './slips.ts';

const BOT_LOGIN = /^[\w-]+(\[bot\])?$/i;

/**
 * `patterns` has, for each item of `protected`, the patterns that it was split into. `paths` are the repository's
 * files, if they are known.
 */
export function ineffectiveSettings(file: ConfigFile, patterns: string[][], paths?: readonly string[]): Complaint[] {
  return [
    ...(paths ? unmatchedPatterns(patterns, file.rules, paths) : []),
    ...unreadReports(file.reports),
    ...impossibleBots(file),
    ...unusedProviders(file),
  ];
}

/** A misspelt pattern would silently protect nothing, or add no check. */
function unmatchedPatterns(patterns: string[][], rules: ConfigFile['rules'], paths: readonly string[]): Complaint[] {
  const unmatched = (what: string, path: Complaint['path'], item: string[] = []): Complaint[] =>
    item
      .filter((pattern) => !matchesSome(pattern, paths))
      .map((pattern) => ({ path, text: `${what} ${codeSpan(pattern)} matches no file. ${hintFor(pattern, paths)}` }));
  return [
    ...patterns.flatMap((item, index) => unmatched('The protected pattern', ['protected', index], item)),
    ...rules.flatMap((rule, index) => unmatched("The rule's pattern", ['rules', index, 'if', 'paths'], rule.if.paths)),
  ];
}

function hintFor(pattern: string, paths: readonly string[]): string {
  const odd = oddCharacter(pattern);
  if (odd) return `It has ${odd}.`;
  if (pattern.startsWith('!')) return 'A pattern cannot make an exception with `!`.';
  const meant = [`**/${pattern}`, pattern.replaceAll('\\', '/'), pattern.toLowerCase(), pattern.replace(/^-/, '')];
  const match = meant.find((other) => matchesSome(other, paths));
  if (match) return `Did you mean ${codeSpan(match)}?`;
  if (pattern.includes(' ')) return 'If these are several patterns, put commas between them.';
  return 'Correct it, unless it is meant for files that do not exist yet.';
}

/** A report does not exist before the gate has run, so only a pattern that can never match is known to be wrong. */
function unreadReports(patterns: readonly string[]): Complaint[] {
  const advice = 'Baton reads reports only inside the repository, and by paths such as `build/junit.xml`.';
  return patterns
    .filter((pattern) => /^(\.\.|~|\/tmp|\/workspace)\/|\\\w/.test(pattern))
    .map((pattern) => about(['reports'], `names ${codeSpan(pattern)}, but ${advice}`));
}

function impossibleBots({ allow_bots }: ConfigFile): Complaint[] {
  return allow_bots
    .filter((login) => !BOT_LOGIN.test(login))
    .map((login) =>
      about(['allow_bots'], `names ${codeSpan(login)}, which is not a login. Write it like \`'renovate[bot]'\`.`),
    );
}

function unusedProviders({ providers, agents }: ConfigFile): Complaint[] {
  return Object.keys(providers)
    .filter((name) => !Object.values(agents).some(({ provider }) => provider === name))
    .map((name) => ({
      path: ['providers', name],
      text: `No agent uses the provider ${codeSpan(name)}. Name it as an agent's \`provider\`, under \`agents\`.`,
    }));
}
