import { type CiPlan, runsTests } from '../ci/plan.ts';
import { readCi } from '../ci/project.ts';
import type { ReadOptions } from '../ci/read.ts';
import { detectProject } from '../ecosystems/detect.ts';
import { firstPins, type Pin, pinsOfJob } from '../ecosystems/pins.ts';
import { Folder } from '../ecosystems/shared/folder.ts';
import { BatonError } from '../util/failure.ts';
import { isTestFile } from '../util/paths.ts';
import type { ProjectFiles } from '../util/project-files.ts';
import { codeSpan } from '../util/text.ts';
import { perForge, wording } from '../util/wording.ts';
import { checkAgents, checkSearch } from './agent-checks.ts';
import { resolveAgents, resolveStages } from './agents.ts';
import { findUnmetRules } from './contribution-rules.ts';
import { foldNames } from './derive.ts';
import { ConfigFile } from './file.ts';
import { findConfig, linkedPaths, misplacedConfigs, type ProjectTree } from './find.ts';
import { matchesSome, splitPatterns } from './lists.ts';
import { about, type Complaint, complaintsOf, requirement } from './problems.ts';
import { checkProviders } from './providers.ts';
import type { Config, Vendor } from './schema.ts';
import { oddCharacter } from './slips.ts';
import { type Problem, readYaml, type Yaml } from './yaml.ts';

export { checkReady, ruleAgents } from './agents.ts';
export { DEFAULT_MAX_RETRIES } from './file.ts';
export { configPaths, DEFAULT_CONFIG_PATH } from './find.ts';

const MAX_PROBLEMS = 30;
/** Warnings are limited because they share the status comment with everything else. */
const MAX_WARNINGS = 10;

interface LoadOptions {
  path: string;
  vendors: readonly Vendor[];
  profiles?: boolean;
  /** If given, links to the config are followed, and names and patterns are checked against the branch's files. */
  tree?: ProjectTree;
  /** If given, the project's workflows are read for their checks. */
  ci?: ReadOptions;
}

/** Reads the config file and fills in everything it leaves out. Throws `bad_config`, listing its problems. */
export async function loadConfig(files: ProjectFiles, options: LoadOptions): Promise<Config> {
  const { tree } = options;
  const { path, text } = await findConfig(files, options.path.replace(/^(\.\/)+/, ''), tree);
  const yaml = readYaml(text ?? '');
  const file = parseConfig(yaml, path, options.profiles ?? false);
  if (!options.profiles) refuseProfiles(file);
  const agents = resolveAgents(file);
  const { stages, reviewer_of } = resolveStages(file, agents, options.vendors);
  const searchProblems = located(checkSearch({ stages, agents, rules: file.rules }), yaml);
  if (searchProblems.length > 0) throw badConfig(path, searchProblems);
  const paths = tree ? [...tree.entries.keys()] : files.names;
  const { setup, gate, needs } = await detectProject(files, paths);
  const root = new Folder(paths, (name) => files.read(name));
  const ci = options.ci && (await readCi(root, options.ci));
  const patterns = file.protected.map((item) => splitPatterns(item, paths));
  const reports = file.reports.flatMap((item) => splitPatterns(item, paths));
  const rules = file.rules.map((rule) => {
    const globs = rule.if.paths?.flatMap((item) => splitPatterns(item, paths));
    return globs ? { ...rule, if: { ...rule.if, paths: globs } } : rule;
  });
  // These settings are valid, but have no effect in this repository.
  const doubts = [
    ...(tree ? unmatchedPatterns(patterns, rules, paths) : []),
    ...unreadReports(reports),
    ...impossibleBots(file),
    ...unusedProviders(file),
  ];
  // `providers` is left out, because each agent already holds its provider's settings.
  const { providers: _, ...settings } = file;
  return {
    ...settings,
    path,
    linked_paths: tree ? await linkedPaths(tree, path) : [],
    warnings:
      tree && text === null
        ? await misplacedConfigs(files, tree)
        : listed([...yaml.warnings, ...located(doubts, yaml)], `${codeSpan(path)}, line`, MAX_WARNINGS),
    unmet_rules: await findUnmetRules(root, file.pull_request),
    agents,
    stages,
    reviewer_of,
    setup: file.setup ?? setup,
    setup_detected: !file.setup,
    gate: file.gate ?? gate ?? (ci && isEnough(ci, paths) ? [] : null),
    gate_detected: !file.gate,
    ci,
    needs: { ...needs, toolchains: projectPins(needs.toolchains, ci, !file.gate) },
    docs: { specs: file.docs.specs || 'docs/specs', research: file.docs.research ?? 'docs/research' },
    merge_docs: { specs: Boolean(file.docs.specs), research: Boolean(file.docs.research) },
    commit_specs: file.docs.specs !== false,
    protected: patterns.flat(),
    reports,
    rules,
  };
}

/** Whether CI's checks can be the whole gate: they run the tests, or the project has none. */
function isEnough({ jobs }: CiPlan, paths: readonly string[]): boolean {
  return jobs.some(runsTests) || (jobs.length > 0 && !paths.some(isTestFile));
}

/** The toolchain versions for agents and for commands outside CI's jobs. If CI is the gate, its tests' versions win. */
function projectPins(inFiles: Pin[], ci: CiPlan | undefined, isCiTheGate: boolean): Pin[] {
  const jobs = ci?.jobs ?? [];
  const ofTests = jobs.filter(runsTests).flatMap(pinsOfJob);
  return firstPins([...(isCiTheGate ? ofTests : []), ...inFiles, ...ofTests, ...jobs.flatMap(pinsOfJob)]);
}

function refuseProfiles({ agents }: ConfigFile): void {
  const name = Object.keys(agents).find((key) => agents[key]?.profile);
  if (name === undefined) return;
  throw new BatonError(
    'bad_config',
    `The agent ${codeSpan(name)} has a \`profile\`, a person's own login, which is only for \`baton\` in a terminal.`,
    'Keep it in a config of your own (`baton run --config FILE`), and give the workflow an API key.',
  );
}

function parseConfig(yaml: Yaml, path: string, inTerminal: boolean): ConfigFile {
  if (yaml.value === undefined) throw badConfig(path, yaml.explain(yaml.problems));
  const value = foldNames(ConfigFile, yaml.value);
  const parsed = ConfigFile.safeParse(value, { error: requirement });
  const complaints = [...(parsed.error?.issues.flatMap(complaintsOf) ?? []), ...checkAgents(value)];
  const problems = [...yaml.problems, ...located(complaints, yaml)];
  if (!parsed.success || problems.length > 0) throw badConfig(path, yaml.explain(problems));
  const unserved = located(checkProviders(parsed.data, resolveAgents(parsed.data), inTerminal), yaml);
  if (unserved.length > 0) throw badConfig(path, unserved);
  return parsed.data;
}

function located(complaints: readonly Complaint[], yaml: Yaml): Problem[] {
  return complaints.map(({ path, text }) => ({ line: yaml.lineOf(path), text }));
}

function listed(problems: readonly Problem[], label: string, limit: number): string[] {
  const sorted = problems.toSorted((a, b) => a.line - b.line);
  const items = [...new Set(sorted.map(({ line, text }) => `${label} ${line}: ${text}`))];
  const rest = items.splice(limit);
  return rest.length > 0 ? [...items, `And ${rest.length} more.`] : items;
}

function badConfig(path: string, problems: readonly Problem[]): BatonError {
  const items = listed(problems, 'Line', MAX_PROBLEMS).map((item) => `- ${item}`);
  return new BatonError(
    'bad_config',
    `${codeSpan(path)} is not valid:\n\n${items.join('\n')}`,
    wording`Correct ${codeSpan(path)}${perForge(' on the default branch', '')}.`,
  );
}

const BOT_LOGIN = /^[\w-]+(\[bot\])?$/i;

/**
 * Warns of patterns that match no file, since a misspelt one would silently protect nothing, or add no check.
 * `patterns` has, for each item of `protected`, the patterns that it was split into.
 */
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
