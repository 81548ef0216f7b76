// pre-commit clones each hook from GitHub, which the sandbox cannot reach. Most hooks only wrap a published package, so
// Baton rewrites those as local hooks that install it from its registry.
import { parse as parseYaml } from 'yaml';
import { z } from 'zod';
import type { Folder } from '../ecosystems/shared/folder.ts';

const Hook = z.looseObject({
  id: z.string(),
  entry: z.string().optional(),
  stages: z.array(z.string()).optional(),
  additional_dependencies: z.array(z.string()).default([]),
});
type Hook = z.infer<typeof Hook>;
const Repo = z.object({ repo: z.string(), rev: z.coerce.string().default(''), hooks: z.array(Hook) });
const PreCommitConfig = z.looseObject({
  repos: z.array(Repo),
  default_language_version: z.record(z.string(), z.coerce.string()).optional(),
  /** The settings of the service pre-commit.ci. */
  ci: z.object({ skip: z.array(z.string()).default([]) }).nullish(),
});

/** The npm or Python package, and what the hook's own manifest says. */
type KnownHook = [name: string, entry: string, manifest: Record<string, unknown>];

const RECENT_PYTHON = '3.12';

const PYTHON = { types_or: ['python', 'pyi'], require_serial: true };
const NOTEBOOKS = { types_or: ['python', 'pyi', 'jupyter'], require_serial: true };
const TEXT = { types: ['text'] };
const NODE = { language: 'node' };

function standard(entry: string, type = 'text'): KnownHook {
  return ['pre-commit-hooks', entry, { types: [type] }];
}

const HOOKS: Record<string, KnownHook> = {
  ruff: ['ruff', 'ruff check --force-exclude', NOTEBOOKS],
  'ruff-check': ['ruff', 'ruff check --force-exclude', NOTEBOOKS],
  'ruff-format': ['ruff', 'ruff format --force-exclude', NOTEBOOKS],
  black: ['black', 'black', PYTHON],
  isort: ['isort', 'isort', { ...PYTHON, args: ['--filter-files'] }],
  flake8: ['flake8', 'flake8', { types: ['python'], require_serial: true }],
  mypy: ['mypy', 'mypy', { ...PYTHON, args: ['--ignore-missing-imports', '--scripts-are-modules'] }],
  pyupgrade: ['pyupgrade', 'pyupgrade', { types: ['python'] }],
  'blacken-docs': ['blacken-docs', 'blacken-docs', { files: '\\.(rst|md|markdown|py|tex)$' }],
  codespell: ['codespell', 'codespell', TEXT],
  typos: ['typos', 'typos', { ...TEXT, args: ['--write-changes', '--force-exclude'] }],
  yamllint: ['yamllint', 'yamllint', { types: ['yaml'] }],
  'clang-format': ['clang-format', 'clang-format -i', { types_or: ['c', 'c++', 'cuda'], args: ['-style=file'] }],
  prettier: ['prettier', 'prettier --write --list-different --ignore-unknown', { ...NODE, ...TEXT }],
  eslint: ['eslint', 'eslint', { ...NODE, files: '\\.js$' }],
  markdownlint: ['markdownlint-cli', 'markdownlint', { ...NODE, types: ['markdown'] }],
  'markdownlint-cli2': ['markdownlint-cli2', 'markdownlint-cli2', { ...NODE, types: ['markdown'] }],
  'end-of-file-fixer': standard('end-of-file-fixer'),
  'trailing-whitespace': standard('trailing-whitespace-fixer'),
  'mixed-line-ending': standard('mixed-line-ending'),
  'check-merge-conflict': standard('check-merge-conflict'),
  'check-case-conflict': standard('check-case-conflict', 'file'),
  'fix-byte-order-marker': standard('fix-byte-order-marker'),
  'check-docstring-first': standard('check-docstring-first', 'python'),
  'check-yaml': standard('check-yaml', 'yaml'),
  'check-toml': standard('check-toml', 'toml'),
  'check-json': standard('check-json', 'json'),
  'check-ast': standard('check-ast', 'python'),
  'debug-statements': standard('debug-statement-hook', 'python'),
};

export interface PreCommit {
  /** A config with local hooks only, as JSON. */
  config: string;
  hooks: { id: string; entry: string }[];
  /** The version of Python for pre-commit.ci, which has a recent one whatever the tests use. */
  python: string;
  /** The ids of the hooks that would have to be cloned. */
  unknown: string[];
  /** The hooks that pre-commit.ci skips. Null if neither the config nor a badge in the README shows that service. */
  skippedByService: string[] | null;
}

function asLocal(hook: Hook, { repo, rev }: z.infer<typeof Repo>): Hook | null {
  if (repo === 'local') return hook;
  const version = /^v?(\d+\.[\w.-]+)$/.exec(rev)?.[1];
  const known = Object.hasOwn(HOOKS, hook.id) && HOOKS[hook.id];
  if (!known || !version) return null;
  const [name, entry, manifest] = known;
  const own = `${name}${manifest.language === 'node' ? '@' : '=='}${version}`;
  const additional_dependencies = [own, ...hook.additional_dependencies];
  return { name: hook.id, language: 'python', entry, ...manifest, ...hook, additional_dependencies };
}

export const RUNS_ALL_HOOKS =
  /^((?:[\w -]+ )?(?:pre[-_]commit|prek)) run( (-[av]|--(all-files|verbose|show-diff-on-failure|(color|from-ref|to-ref)[= ]\S+)))*$/;

/** Whether a command runs all hooks, or a session of tox or nox for linting in a project whose sessions run them. */
export async function startsPreCommit(root: Folder, command: string): Promise<boolean> {
  if (!/^(tox|nox) .*\b(lint\w*|style|fix|format|pre-?commit|qa)\b/.test(command)) return RUNS_ALL_HOOKS.test(command);
  return root.contains(/^(tox\.(ini|toml)|noxfile\.py|pyproject\.toml)$/, /\b(pre[-_]commit|prek)["',\s]+run\b/);
}

/** Null if the project has no config for pre-commit that Baton can read. */
export async function readPreCommit(root: Folder): Promise<PreCommit | null> {
  // `pre-commit autoupdate --freeze` pins a commit, and keeps its version in a comment.
  const parse = (text: string): unknown =>
    parseYaml(text.replace(/\brev: \S+ +# *(?:frozen: )?(v?\d[\w.-]*)/g, 'rev: "$1"'), { merge: true });
  const file = await root.data('.pre-commit-config.yaml', parse, PreCommitConfig);
  if (!file) return null;
  const { repos, ci, ...settings } = file;
  const isChecked = ({ id, stages }: Hook): boolean =>
    id !== 'no-commit-to-branch' && (!stages?.length || stages.some((stage) => /^(pre-)?commit$/.test(stage)));
  const all = repos
    .filter(({ repo }) => repo !== 'meta')
    .flatMap((repo) => repo.hooks.filter(isChecked).map((hook) => ({ id: hook.id, local: asLocal(hook, repo) })));
  const hooks = all.flatMap(({ local }) => local ?? []);
  const usesService = ci !== undefined || (await root.contains(/^readme(\.\w+)?$/i, /results\.pre-commit\.ci\//));
  // pre-commit would otherwise download its own Node.js, which the sandbox does not allow.
  const default_language_version = { ...settings.default_language_version, node: 'system' };
  return {
    config: JSON.stringify({ ...settings, default_language_version, repos: [{ repo: 'local', hooks }] }),
    hooks: [...new Map(hooks.map(({ id, entry = '' }) => [id, { id, entry }])).values()],
    python: /3\.\d+/.exec(settings.default_language_version?.python ?? '')?.[0] ?? RECENT_PYTHON,
    unknown: all.flatMap(({ id, local }) => (local ? [] : id)),
    skippedByService: usesService ? (ci?.skip ?? []) : null,
  };
}
