import type { Manifest } from '../ecosystems/ecosystem.ts';
import { isBuildFile, manifestReader } from '../ecosystems/manifests.ts';
import type { FileChange } from '../util/file-change.ts';
import { isChangelog, isTestFile, pathMatcher } from '../util/paths.ts';
import { codeSpan, count, listSome } from '../util/text.ts';
import { type FileDiff, parseDiff } from './diff.ts';
import { isAnyLockfile, isGenerated } from './generated.ts';
import type { Evidence } from './results.ts';
import { suppressionsIn } from './suppressions.ts';

type Sensitive = Evidence['sensitive'][number];
type Note = Omit<Sensitive, 'path'>;
type Read = (blob: string) => Promise<string>;

const MAX_OUT_OF_SCOPE = 50;
/** Notes are limited per kind, so that a hundred new images cannot crowd out one changed script. */
const MAX_OF_A_KIND = 15;
const MAX_NAMES = 10;
const HEADER_LINES = 100;

/** The files that no module in `ecosystems/` knows. */
const BUILD_CONFIG = [
  /(^|\/)(\.github\/(workflows|actions)|\.circleci|\.buildkite|\.husky|\.ci|\.devcontainer)\//,
  /(^|\/)((vite|vitest|jest|playwright|cypress|karma|webpack|rollup|babel|eslint|tsup|next)\.(config|conf|workspace|setup)\.[^/]+|[tj]sconfig[^/]*\.json|biome\.jsonc?|turbo\.json)$/,
  /(^|\/)\.(mocharc|babelrc|eslintrc|nycrc|coveragerc|golangci|gitlab-ci|travis|pre-commit-config|gitattributes|gitmodules)(\.\w+)?$/,
  /(^|\/)((GNUm|M|m)akefile|[Jj]ustfile|Jenkinsfile|Dockerfile[^/]*|(docker-)?compose\.ya?ml|action\.ya?ml|CMakeLists\.txt)$/,
  /(^|\/)((conftest|noxfile)\.py|(pytest|tox|mypy)\.ini|ruff\.toml)$/,
  /(^|\/)\.?(flake8|pylintrc|ruff|mypy|pyrightconfig|rubocop|standard|clippy|rustfmt|oxlintrc|stylelintrc|prettierrc|swiftlint|clang-tidy|shellcheckrc|detekt|checkstyle|phpstan|psalm|codecov|c8rc|rspec)(\.(toml|ini|ya?ml|jsonc?|xml|neon))?$/,
];
const AGENT_FILE =
  /(^|\/)((AGENTS?|CLAUDE|CONTEXT|GEMINI|GROK)(\.\w+)?\.md$|\.(claude|codex|gemini|grok|opencode|agents|cursor)\/|opencode\.jsonc?$|\.(mcp\.json|cursorrules|windsurfrules)$|\.github\/(copilot-instructions\.md$|instructions\/))/i;
const TEST_CASE =
  /^(?:[xf]?it|x?test|specify)(?:\.\w+)*(?:\(| ['"])|^(?:async )?def test|^func (?:Test|Fuzz)|^#\[(?:\w+::)?test\b|^@(?:Parameterized)?Test\b/;
const SKIP =
  /\b(?:it|test|describe|suite|context)(?:\.\w+)?\.(?:skip|only|todo|fixme|skipIf|fails|failing)\b|^(?:x(?:it|test|describe|context)|f(?:it|describe))(?:\(| )['"`]|\b(?:skip|only): true\b|\bpytest\.(?:mark\.)?(?:skip|xfail)|\bunittest\.(?:skip|expectedFailure)|\.skipTest\(|\b(?:t|this)\.[Ss]kip(?:f|Now)?\(|^#\[ignore\b|^@(?:Disabled|Ignore)|^(?:skip|pending)(?:$| ['"])/;

const LABELS: Record<Sensitive['kind'], string> = {
  protected_path: 'Protected file changed',
  package_script: 'Package scripts changed',
  build_config: 'Test, build or CI settings changed',
  new_dependency: 'New dependencies',
  agent_instructions: 'Agent instructions or settings changed',
  deleted_test: 'Tests removed',
  skipped_test: 'Tests newly skipped or singled out',
  suppression: 'Checks switched off',
  generated: 'New file that says it is generated',
  binary: 'Binary file',
  symlink: 'Symbolic link',
};

/** `ignore` names Baton's own documents, which are in the diff but are not the agent's work. */
export async function computeEvidence(input: {
  changes: readonly FileChange[];
  diff: string;
  scope: readonly string[];
  ignore: readonly string[];
  /** No agent can change a protected file, but a person's commit can. */
  isProtected: (path: string) => boolean;
  read: Read;
}): Promise<Evidence> {
  const ignored = pathMatcher(input.ignore);
  const changes = input.changes.filter(({ path }) => !ignored(path));
  const diffs = parseDiff(input.diff);
  const paths = changes.map(({ path }) => path);
  const sensitive: Sensitive[] = [];
  for (const change of changes) {
    const notes: Note[] = [
      ...(input.isProtected(change.path) ? [{ kind: 'protected_path', detail: change.status } as const] : []),
      ...(await manifestNotes(change, input.read)),
      ...fileNotes(change),
      ...diffNotes(change, diffs.get(change.path)),
      ...exemptionNotes(change, diffs.get(change.path)),
    ];
    sensitive.push(...notes.map((note) => ({ ...note, path: change.path })));
  }
  const linesOn = (side: 'added' | 'removed'): number =>
    paths.reduce((sum, path) => sum + (diffs.get(path)?.[side].length ?? 0), 0);
  return {
    files: changes.length,
    additions: linesOn('added'),
    deletions: linesOn('removed'),
    diff_bytes: Buffer.byteLength(input.diff),
    out_of_scope: input.scope.length > 0 ? outOfScope(paths, input.scope, []).slice(0, MAX_OUT_OF_SCOPE) : null,
    sensitive: Object.keys(LABELS).flatMap((kind) => bounded(sensitive.filter((note) => note.kind === kind))),
  };
}

/** The paths that the scope does not cover. Tests, changelogs and lockfiles never count. An empty scope covers all. */
export function outOfScope(paths: readonly string[], scope: readonly string[], ignore: readonly string[]): string[] {
  if (scope.length === 0) return [];
  const covered = pathMatcher([...scope, ...ignore]);
  return paths.filter((path) => !covered(path) && !isTestFile(path) && !isChangelog(path) && !isAnyLockfile(path));
}

/** The evidence as Markdown list items. The list is empty if there is nothing to point out. */
export function describeEvidence(evidence: Evidence): string[] {
  const outside = evidence.out_of_scope ?? [];
  const more = outside.length >= MAX_OUT_OF_SCOPE ? ' (the list stops here)' : '';
  return [
    ...(outside.length > 0 ? [`- Outside the spec's scope: ${outside.map(codeSpan).join(', ')}${more}`] : []),
    ...evidence.sensitive.map(
      ({ kind, path, detail }) => `- ${LABELS[kind]}: ${codeSpan(path)}${detail && ` (${detail})`}`,
    ),
  ];
}

export function isBuildConfig(path: string): boolean {
  return isBuildFile(path) || BUILD_CONFIG.some((pattern) => pattern.test(path));
}

function fileNotes({ path, status, after }: FileChange): Note[] {
  const notes: Note[] = [];
  if (isBuildConfig(path)) notes.push({ kind: 'build_config', detail: status });
  if (AGENT_FILE.test(path)) notes.push({ kind: 'agent_instructions', detail: status });
  if (status === 'deleted' && isTestFile(path)) notes.push({ kind: 'deleted_test', detail: 'the whole file' });
  if (after?.mode === '120000') notes.push({ kind: 'symlink', detail: status });
  return notes;
}

function diffNotes({ path, status }: FileChange, diff: FileDiff | undefined): Note[] {
  if (!diff || status === 'deleted') return [];
  if (diff.binary || diff.added.some((line) => line.includes('\0'))) return [{ kind: 'binary', detail: status }];
  // Rust keeps its unit tests in the file that they test.
  if (!isTestFile(path) && !path.endsWith('.rs')) return [];
  const matching = (lines: string[], pattern: RegExp): string[] =>
    lines.map((line) => line.trim().slice(0, 200)).filter((line) => pattern.test(line));
  const lost = matching(diff.removed, TEST_CASE).length - matching(diff.added, TEST_CASE).length;
  const skips = without(matching(diff.added, SKIP), matching(diff.removed, SKIP));
  const notes: Note[] = [];
  if (lost > 0) notes.push({ kind: 'deleted_test', detail: `${lost} fewer test ${lost === 1 ? 'case' : 'cases'}` });
  if (skips.length > 0) notes.push({ kind: 'skipped_test', detail: namesOf(skips) });
  return notes;
}

/** What a change takes out of the sight of the project's checks, or of the reviewer. */
function exemptionNotes({ path, status }: FileChange, diff: FileDiff | undefined): Note[] {
  if (!diff || isAnyLockfile(path)) return [];
  if (status === 'added' && isGenerated(path, diff.added.slice(0, HEADER_LINES).join('\n')))
    return [{ kind: 'generated', detail: count(diff.added.length, 'line') }];
  const { added, removed } = suppressionsIn(path, diff);
  const fresh = [...new Set(without(added, removed))];
  return fresh.length > 0 ? [{ kind: 'suppression', detail: namesOf(fresh) }] : [];
}

async function manifestNotes({ path, before, after }: FileChange, read: Read): Promise<Note[]> {
  const parse = manifestReader(path);
  if (!parse) return [];
  const [oldText, newText] = [before ? await read(before.blob) : '', after ? await read(after.blob) : ''];
  try {
    return compareManifests(parse(oldText), parse(newText));
  } catch {
    return [{ kind: 'build_config', detail: 'not well formed, so its changes could not be listed' }];
  }
}

function compareManifests(before: Manifest, after: Manifest): Note[] {
  const names = new Set([...before.scripts.keys(), ...after.scripts.keys()]);
  const scripts = [...names].filter((name) => before.scripts.get(name) !== after.scripts.get(name));
  const added = without([...new Set(after.dependencies)], before.dependencies);
  const notes: Note[] = [];
  if (scripts.length > 0) notes.push({ kind: 'package_script', detail: namesOf(scripts) });
  if (added.length > 0) notes.push({ kind: 'new_dependency', detail: namesOf(added) });
  if (before.settings !== after.settings) notes.push({ kind: 'build_config', detail: 'tool settings' });
  return notes;
}

/** Removes from `items` one occurrence of each of `others`. */
function without(items: string[], others: string[]): string[] {
  const left = new Map<string, number>();
  for (const other of others) left.set(other, (left.get(other) ?? 0) + 1);
  return items.filter((item) => {
    const times = left.get(item) ?? 0;
    left.set(item, times - 1);
    return times <= 0;
  });
}

function namesOf(names: string[]): string {
  return listSome(names.map(codeSpan), MAX_NAMES);
}

function bounded(notes: Sensitive[]): Sensitive[] {
  const more = notes.length - MAX_OF_A_KIND;
  const last = notes[MAX_OF_A_KIND - 1];
  if (!last || more <= 0) return notes;
  return [...notes.slice(0, MAX_OF_A_KIND - 1), { ...last, detail: `${last.detail}; also ${more} more not listed` }];
}
