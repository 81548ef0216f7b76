// Turns the steps of one leg of a job into commands for the sandbox.

import { posix } from 'node:path';
import { isSequence, NoOperationTraceWriter } from '@actions/workflow-parser';
import { parseAction } from '@actions/workflow-parser/actions/action-parser';
import { z } from 'zod';
import type { Folder } from '../ecosystems/shared/folder.ts';
import { toolchainOf } from '../ecosystems/toolchains.ts';
import { shellWord } from '../util/text.ts';
import { KNOWN_ACTIONS, type KnownAction } from './actions.ts';
import { atRunTime, HEAD_BRANCH, unknownOutputs } from './contexts.ts';
import {
  causeAmong,
  child,
  type ExpressionContext,
  fill,
  mayHold,
  OTHER_KEYS,
  type Token,
  type Unknown,
  withUnfoldedValues,
} from './expressions.ts';
import { followCommands } from './follow.ts';
import { kindOf } from './kind.ts';
import { splitMavenGoals } from './maven-goals.ts';
import type { CiStep, CiToolchain } from './plan.ts';
import { type PreCommit, RUNS_ALL_HOOKS, readPreCommit } from './pre-commit.ts';
import { aptPackagesOf, type CommandPurpose, purposeOf } from './purpose.ts';
import { commandsOf, statementsOf } from './shell.ts';
import { Text, type VariableCauses, Variables, whyEmpty } from './variables.ts';

const MAX_COMPOSITE_DEPTH = 5;

/** How `uses` starts for an action or a workflow of the same repository. */
export const LOCAL_PATH = /^[.$]\//;

const OWN_REF = new RegExp(`^(HEAD|refs/pull/.*|(refs/heads/)?${HEAD_BRANCH})?$`);

const Step = z.object({
  id: z.string().optional(),
  run: Text.optional(),
  uses: z.string().optional(),
  with: Variables,
  shell: z.string().optional(),
  'working-directory': Text.optional(),
  'continue-on-error': z.unknown().optional(),
});
type Step = z.infer<typeof Step>;
const ActionInputs = z.record(z.string(), z.object({ default: Text.optional() }).nullable()).catch({});

/** What the steps of a job, or of a composite action, start from. */
export interface Scope {
  contexts: ExpressionContext;
  env: Record<string, string>;
  defaults: Pick<Step, 'shell' | 'working-directory'>;
  depth: number;
}

type Settings = Omit<CiStep, 'kind' | 'run' | 'commands'>;

const PLAIN: Settings = { shell: null, directory: '.', env: {}, id: null, optional: false };

const REFUSED: Partial<Record<CommandPurpose, string>> = {
  publishes: 'It publishes or deploys.',
  'reads-commits': 'It checks the commits, which Baton makes only after the gate.',
  'leaves-change': 'It switches to another commit, so it would not check the change.',
  'needs-service': "It needs Docker or GitHub's API, which the sandbox does not have.",
};

/** What GitHub runs for the shells that it knows by name. */
const SHELLS: Record<string, string> = {
  bash: 'bash --noprofile --norc -eo pipefail {0}',
  sh: 'sh -e {0}',
  python: 'python {0}',
  pwsh: 'pwsh -command {0}',
};

function isBash({ shell }: Settings): boolean {
  return !shell || /^(\S*\/)?(ba)?sh\b/.test(shell);
}

export class StepReader {
  readonly steps: CiStep[] = [];
  readonly skipped: { step: string; cause: string }[] = [];
  readonly toolchains: CiToolchain[] = [];
  readonly packages: string[] = [];
  /** How many commands were dropped because they need root. */
  dropped = 0;
  readonly #root: Folder;
  readonly #causes: VariableCauses;
  /** Where the job checks the project out. The sandbox always has it at the top. */
  #checkout = '.';

  constructor(root: Folder, causes: VariableCauses = new Map()) {
    this.#root = root;
    this.#causes = causes;
  }

  static ofHooks(root: Folder, preCommit: PreCommit): StepReader {
    const reader = new StepReader(root);
    const install = 'pip install --quiet pre-commit';
    reader.steps.push({ ...PLAIN, kind: 'setup', run: install, commands: [install] });
    reader.#addHooks(preCommit, 'pre-commit', preCommit.skippedByService ?? [], PLAIN);
    return reader;
  }

  async read(steps: Token, scope: Scope): Promise<void> {
    const earlier: ExpressionContext = {};
    const tokens = steps && isSequence(steps) ? [...steps] : [];
    // A job may go on after a check only to report on it, and then fail for it.
    const failsLater = (id: string | undefined): boolean =>
      tokens.some(
        (token) =>
          child(token, 'if')?.toString().includes(`steps.${id}.outcome`) &&
          /\bexit [1-9]/.test(child(token, 'run')?.toString() ?? ''),
      );
    for (const token of tokens) {
      const unknowns: Unknown[] = [];
      const given = this.#contextsOf(scope, scope.env, earlier);
      const env = { ...scope.env, ...Variables.parse(fill(child(token, 'env'), given, unknowns)) };
      const contexts = this.#contextsOf(scope, env, earlier);
      if (!mayHold(child(token, 'if'), contexts)) continue;
      const fields = Object.keys(Step.shape).map((key) => [key, fill(child(token, key), contexts, unknowns)]);
      const step = Step.parse(Object.fromEntries(fields.filter(([, value]) => value !== undefined)));
      const settings = {
        id: step.id ?? null,
        env,
        optional: step['continue-on-error'] === true && !failsLater(step.id),
        shell: null,
        directory: '.',
      };
      const cause = causeAmong(unknowns);
      if (step.uses) await this.#readAction(step.uses, step.with, settings, { ...scope, contexts, env }, cause);
      else {
        const { shell, 'working-directory': directory } = { ...scope.defaults, ...step };
        const own = { shell: shell ? (SHELLS[shell] ?? shell) : null, directory: this.#inProject(directory) };
        await this.#readScript(step.run ?? '', { ...settings, ...own }, cause);
      }
      if (step.id) earlier[step.id] = { outcome: 'success', conclusion: 'success', outputs: this.#outputsOf(step.id) };
    }
  }

  #contextsOf(scope: Scope, env: Record<string, string>, steps: ExpressionContext): ExpressionContext {
    const isExported = (name: string): boolean =>
      this.steps.some(({ run }) => run.includes('GITHUB_ENV') && run.includes(name));
    const exported = (name: string): Unknown | null => (isExported(name) ? atRunTime(`env.${name}`) : null);
    const unknown = Object.keys(env).filter((name) => env[name] === '' && this.#causes.get(name));
    const left = Object.fromEntries(unknown.map((name) => [name, atRunTime(`env.${name}`)]));
    return { ...scope.contexts, steps, env: { ...env, ...left, [OTHER_KEYS]: exported } };
  }

  /** A path of the job's workspace, as a path of the project. */
  #inProject(path: string | undefined): string {
    const plain = (one: string): string => posix.join(one.replace(atRunTime('env.GITHUB_WORKSPACE').text, '.'), './');
    const [inner, outer] = [plain(path || '.'), plain(this.#checkout)];
    return outer !== './' && inner.startsWith(outer) ? inner.slice(outer.length, -1) || '.' : path || '.';
  }

  #outputsOf(id: string): ExpressionContext {
    if (!this.steps.some((step) => step.id === id)) return unknownOutputs(`the step \`${id}\``);
    return { [OTHER_KEYS]: (name) => atRunTime(`steps.${id}.outputs.${name}`) };
  }

  async #readAction(
    uses: string,
    inputs: Step['with'],
    settings: Settings,
    scope: Scope,
    cause: string | null,
  ): Promise<void> {
    const [name = '', ref = ''] = uses.split('@');
    if (LOCAL_PATH.test(name)) return this.#readComposite(name.replace(LOCAL_PATH, './'), inputs, scope);
    const isOwnCode = !inputs.repository && OWN_REF.test(inputs.ref ?? '');
    if (name.toLowerCase() === 'actions/checkout' && isOwnCode) this.#checkout = inputs.path || '.';
    const known = KNOWN_ACTIONS.find((action) => action.name.test(name.toLowerCase()));
    if (!known) {
      if (!settings.optional) this.skipped.push({ step: name, cause: 'It is an action, which Baton cannot run.' });
      return;
    }
    if (known.toolchain)
      this.toolchains.push({ ...(await this.#pinOf(known.toolchain, inputs, ref)), uses, with: inputs });
    const directory = this.#inProject(inputs[known.directory ?? '']);
    await this.#readScript(known.run?.(inputs, ref) ?? '', { ...settings, id: null, directory }, cause);
  }

  async #pinOf(
    [program, versionInput, fileInput = '']: NonNullable<KnownAction['toolchain']>,
    inputs: Step['with'],
    ref: string,
  ): Promise<Pick<CiToolchain, 'program' | 'version'>> {
    const file = inputs[fileInput] ? await this.#root.text(posix.normalize(this.#inProject(inputs[fileInput]))) : '';
    // A file such as `.tool-versions` also has the versions of other tools.
    const names = (toolchainOf(program)?.asdfNames ?? [program]).join('|');
    const inFile = new RegExp(String.raw`^(?:(?:${names})[ \t]+|v)?(\d[\w.]*)\s*$`, 'm').exec(file)?.[1];
    // The action for Rust is also released under the name of each Rust version and channel.
    const inRef = program === 'cargo' && /^(\d+\.\d+|nightly|beta)/.test(ref) ? ref : undefined;
    return { program, version: inputs[versionInput]?.trim().split('\n').at(-1) || inFile || inRef || null };
  }

  async #readComposite(folder: string, given: Step['with'], scope: Scope): Promise<void> {
    const name = ['action.yml', 'action.yaml']
      .map((file) => posix.join(folder, file))
      .find((path) => this.#root.paths.includes(path));
    const action =
      name &&
      parseAction({ name, content: withUnfoldedValues(await this.#root.text(name)) }, new NoOperationTraceWriter())
        .value;
    const steps = child(action || undefined, 'runs', 'steps');
    if (!action || !steps || scope.depth >= MAX_COMPOSITE_DEPTH) {
      this.skipped.push({ step: folder, cause: 'It is an action that is not made of steps which Baton can read.' });
      return;
    }
    const declared = Object.entries(ActionInputs.parse(fill(child(action, 'inputs'), scope.contexts)));
    const inputs = { ...Object.fromEntries(declared.map(([key, input]) => [key, input?.default ?? ''])), ...given };
    const path = posix.join(atRunTime('env.GITHUB_WORKSPACE').text, folder);
    const github = Object.assign({}, scope.contexts.github, { action_path: path });
    await this.read(steps, {
      contexts: { ...scope.contexts, inputs, github },
      env: scope.env,
      defaults: {},
      depth: scope.depth + 1,
    });
  }

  /** Lines that do not depend on each other become steps of their own, so that each passes or fails by itself. */
  async #readScript(script: string, settings: Settings, cause: string | null): Promise<void> {
    if (!isBash(settings)) return this.#add(script, settings, cause);
    // Language tools install into the sandbox's home, so they need no root there.
    const text = script
      .replace(/\bsudo (-[HE] )?(?=(pip3?|python3?|npm|gem) )/g, '')
      .replace(/(\bpip3? install\b.*?) --user\b/g, '$1')
      .replace(/(\buv pip \w+\b.*?) --system\b(?!-)/g, '$1 --python "$(command -v python)"');
    const { statements, independent } = statementsOf(text);
    const kept = statements.filter((statement) => {
      const commands = commandsOf(statement);
      const purposes = commands.map(purposeOf);
      if (!purposes.includes('needs-root')) return true;
      this.dropped++;
      this.packages.push(...commands.flatMap(aptPackagesOf));
      if (/^sudo .*\btests?\b/.test(statement) || purposes.includes('tests')) {
        this.skipped.push({ step: statement, cause: 'It needs root, which the sandbox does not have.' });
      }
      return false;
    });
    const whole = kept.length === statements.length ? text.trim() : kept.join('\n');
    for (const part of (independent ? kept : [whole]).filter(Boolean)) {
      for (const run of await splitMavenGoals(part, this.#root, settings.directory))
        await this.#add(run, settings, cause);
    }
  }

  /** Each hook becomes a check of its own. `program` starts pre-commit. */
  #addHooks({ config, hooks, unknown }: PreCommit, program: string, skipped: string[], settings: Settings): void {
    const file = '"$RUNNER_TEMP/hooks.json"';
    this.steps.push({ ...settings, kind: 'setup', run: `cat > ${file} <<'END'\n${config}\nEND`, commands: [] });
    for (const { id, entry } of hooks.filter((hook) => !skipped.includes(hook.id))) {
      const run = `${program} run ${shellWord(id)} --all-files --config ${file}`;
      this.steps.push({ ...settings, kind: 'check', run, commands: commandsOf(entry).map((words) => words.join(' ')) });
    }
    const cause = 'pre-commit would clone this hook, which the sandbox does not allow.';
    for (const id of unknown) if (!skipped.includes(id)) this.skipped.push({ step: `pre-commit run ${id}`, cause });
  }

  async #add(run: string, settings: Settings, unknown: string | null): Promise<void> {
    const program = settings.optional ? undefined : RUNS_ALL_HOOKS.exec(run)?.[1];
    const preCommit = program && (await readPreCommit(this.#root));
    if (preCommit) return this.#addHooks(preCommit, program, settings.env.SKIP?.split(/\s*,\s*/) ?? [], settings);
    // A plain command reads the same in PowerShell as in bash.
    const isReadable = isBash(settings) || /^(pwsh|powershell)\b/.test(settings.shell ?? '');
    const followed = isReadable ? await followCommands(run, { root: this.#root, directory: settings.directory }) : [];
    const kind = followed.length > 0 || isBash(settings) ? kindOf(run, followed, settings.env) : 'check';
    if (settings.optional && kind !== 'setup') return;
    const direct = isReadable ? commandsOf(run).map(purposeOf) : [];
    // A project's script often uses Docker only if it is there, and git in a folder of its own, so the base decides.
    const deeper = followed
      .map(({ words }) => purposeOf(words))
      .filter((one) => one !== 'needs-service' && one !== 'leaves-change');
    const refused = [...deeper, ...direct].find((one) => one in REFUSED);
    const cause =
      unknown ?? (refused && REFUSED[refused]) ?? (kind !== 'setup' && whyEmpty(run, settings.env, this.#causes));
    if (!cause)
      this.steps.push({ ...settings, kind, run, commands: [...new Set(followed.map(({ words }) => words.join(' ')))] });
    else if (kind !== 'setup') this.skipped.push({ step: run, cause });
  }
}
