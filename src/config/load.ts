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
import { ineffectiveSettings } from './ineffective.ts';
import { splitPatterns } from './lists.ts';
import { type Complaint, complaintsOf, requirement } from './problems.ts';
import { checkProviders } from './providers.ts';
import type { Config, Vendor } from './schema.ts';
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
  const doubts = ineffectiveSettings({ ...file, reports, rules }, patterns, tree && paths);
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
