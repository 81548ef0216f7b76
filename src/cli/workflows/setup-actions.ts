// The set-up actions that `baton init` copies from a project's CI. They run outside the sandbox, in a job that can write.
// So a row lists only inputs that run none of the project's code, use no cache and take no token.
import type { CiToolchain } from '../../ci/plan.ts';

export interface ActionStep {
  uses: string;
  with?: Record<string, string | number | boolean>;
}

interface SetupAction {
  inputs: string[];
  /** The inputs that turn off what the action does by default. */
  fixed?: Record<string, string | boolean>;
  /** GitHub no longer runs major versions before this one. */
  oldest?: number;
}

const SETUP_ACTIONS: Record<string, SetupAction> = {
  'actions/setup-node': { inputs: ['node-version', 'node-version-file'], oldest: 4 },
  'actions/setup-python': { inputs: ['python-version', 'python-version-file', 'allow-prereleases'], oldest: 5 },
  'actions/setup-go': { inputs: ['go-version', 'go-version-file'], fixed: { cache: false }, oldest: 5 },
  'actions/setup-java': { inputs: ['distribution', 'java-version', 'java-version-file', 'java-package'], oldest: 4 },
  'actions/setup-dotnet': { inputs: ['dotnet-version', 'global-json-file'], oldest: 4 },
  'dtolnay/rust-toolchain': { inputs: ['toolchain', 'components', 'targets', 'target'] },
  'actions-rust-lang/setup-rust-toolchain': { inputs: ['toolchain', 'components', 'target'], fixed: { cache: false } },
  'ruby/setup-ruby': { inputs: ['ruby-version', 'bundler', 'rubygems'] },
  'erlef/setup-beam': {
    inputs: ['otp-version', 'elixir-version', 'gleam-version', 'rebar3-version', 'version-file', 'version-type'],
  },
  'shivammathur/setup-php': {
    inputs: ['php-version', 'php-version-file', 'extensions', 'coverage', 'ini-values', 'tools'],
  },
  'denoland/setup-deno': { inputs: ['deno-version', 'deno-version-file'], oldest: 2 },
  'oven-sh/setup-bun': { inputs: ['bun-version', 'bun-version-file'], fixed: { 'no-cache': true }, oldest: 2 },
  'astral-sh/setup-uv': { inputs: ['version', 'python-version'], fixed: { 'enable-cache': false } },
  'pnpm/action-setup': { inputs: ['version'], oldest: 4 },
  'bazel-contrib/setup-bazel': { inputs: ['bazelisk-version'] },
};

/** Names, lists and version ranges. A slash could name a repository to build from, so only `lts/NAME` has one. */
const PLAIN_VALUE = /^(lts\/)?[\w\s.,:*+<>=^~|-]+$/;
const PATH_IN_CHECKOUT = /^(?!.*\.\.)[\w.][\w./-]*$/;

function isFileInput(name: string): boolean {
  return name.endsWith('-file');
}

function splitUses(uses: string): { name: string; ref: string; major: number } {
  const [, name = '', ref = ''] = /^(.*)@([\w./-]+)$/.exec(uses) ?? [];
  return { name: name.toLowerCase(), ref, major: Number(/^v(\d+)/.exec(ref)?.[1] ?? Number.POSITIVE_INFINITY) };
}

/** Null for an action that is not in the table, or a step that would fail without what Baton leaves out. */
export function safeStep(toolchain: CiToolchain): ActionStep | null {
  const { name, ref, major } = splitUses(toolchain.uses);
  if (!Object.hasOwn(SETUP_ACTIONS, name)) return null;
  const { inputs = [], fixed, oldest = 0 } = SETUP_ACTIONS[name] ?? {};
  const given = Object.entries(toolchain.with).filter(([input]) => inputs.includes(input));
  const kept = given.filter(([input, value]) => (isFileInput(input) ? PATH_IN_CHECKOUT : PLAIN_VALUE).test(value));
  const lostVersion = given.some((entry) => !kept.includes(entry) && /version|toolchain|-file/.test(entry[0]));
  // A whole number needs no quotes, whose style the project's formatter may check.
  const plain = kept.map(([input, value]) => [input, /^[1-9]\d{0,3}$/.test(value) ? Number(value) : value] as const);
  const values = { ...Object.fromEntries(plain), ...fixed };
  // Baton installs the pnpm that `packageManager` names by itself.
  if (lostVersion || (name === 'pnpm/action-setup' && kept.length === 0)) return null;
  // The first version of this action had no such input, and always installed Zulu.
  if (name === 'actions/setup-java') values.distribution ??= 'zulu';
  const uses = `${name}@${major < oldest ? `v${oldest}` : ref}`;
  return Object.keys(values).length > 0 ? { uses, with: values } : { uses };
}

/** Whether a step reads its version from a file of the project. */
export function needsCheckout({ uses, with: inputs = {} }: ActionStep): boolean {
  const { name } = splitUses(uses);
  if (name === 'ruby/setup-ruby') return !/^(\w+-)?\d|^(head|j?ruby|truffleruby)/.test(String(inputs['ruby-version']));
  if (name === 'actions-rust-lang/setup-rust-toolchain') return !inputs.toolchain;
  return Object.keys(inputs).some(isFileInput);
}

/** From version 5, `setup-node` caches by itself once it sees a `package.json`. */
export function afterCheckout(step: ActionStep): ActionStep {
  const { name, major } = splitUses(step.uses);
  const caches = name === 'actions/setup-node' && major >= 5;
  return caches ? { ...step, with: { ...step.with, 'package-manager-cache': false } } : step;
}
