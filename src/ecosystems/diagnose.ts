// Finds out why the project's commands failed, when the cause is the machine or the sandbox and not the code.
import { stringify } from 'yaml';
import { codeBlock, codeSpan } from '../util/text.ts';
import { perForge, type Wording, wording } from '../util/wording.ts';
import type { Toolchain } from './ecosystem.ts';
import type { SetupStep } from './pins.ts';
import { ECOSYSTEMS } from './registry.ts';

export interface FailedRun {
  log: string;
  exitCode: number | null;
  timedOut: boolean;
  blockedHosts: readonly string[];
}

export interface Circumstances {
  configPath: string;
  gateMinutes: number;
  /** The environment outside the sandbox. */
  env: NodeJS.ProcessEnv;
  /** The set-up actions of the project's CI. */
  actions?: readonly SetupStep[];
}

/** A suggested value for the config. A list is appended to the existing one. */
export interface SuggestedSetting {
  path: [section: string, key: string];
  value: number | (string | number)[];
}

export interface Cause {
  reason: string;
  remedy: Wording;
  setting?: SuggestedSetting;
  /** No change to the project could pass on this machine. */
  isFatal?: true;
}

const TOOLCHAINS = ECOSYSTEMS.flatMap(({ toolchain }) => toolchain ?? []);

/** The likeliest cause comes first. The list is empty if the tests simply fail. */
export function diagnose(run: FailedRun, circumstances: Circumstances): Cause[] {
  const checks = [
    missingProgramIn,
    wrongVersion,
    timeOut,
    brokenPipe,
    blockedHosts,
    silentHost,
    closedPort,
    noRoute,
    hiddenVariable,
    needsDocker,
  ];
  return checks.flatMap((check) => check(run, circumstances) ?? []);
}

function addStep(step: string, install: string): Wording {
  const intro = perForge('Add', `${install} In a workflow, add`);
  return wording`${intro} this step before Baton's. With one runner per stage, it goes into the \`work\` job of your own copy of \`stages.yml\`.\n\n${codeBlock(step, 'yaml')}`;
}

function installToolchain({ title, step }: Pick<Toolchain, 'title' | 'step'>): Wording {
  return addStep(
    `# Name the version that the project needs.\n${step}`,
    `Install ${title} in the version that the project needs, and put it on \`PATH\`.`,
  );
}

/** Programs that come with another one, under whose name its set-up action is known. */
const COMES_WITH: Record<string, string> = { composer: 'php', elixir: 'mix', bazelisk: 'bazel' };

/** The step with which CI installs a program. Only its versions are shown, since other inputs may cache or take a token. */
function stepOfCi(name: string, actions: readonly SetupStep[]): Pick<Toolchain, 'title' | 'step'> | undefined {
  const action = actions.find(({ program }) => program === name || program === COMES_WITH[name]);
  if (!action) return;
  const versions = Object.entries(action.with).filter(([input]) => input.endsWith('version'));
  const step = { uses: action.uses, ...(versions.length > 0 && { with: Object.fromEntries(versions) }) };
  return { title: codeSpan(name), step: stringify([step]).trim() };
}

export function missingProgram(
  name: string,
  { configPath, actions = [] }: Pick<Circumstances, 'configPath' | 'actions'>,
): Cause {
  const toolchain = TOOLCHAINS.find(({ programs }) => programs.includes(name)) ?? stepOfCi(name, actions);
  const step = `- run: sudo apt-get update && sudo apt-get install -y ${name} # or the package that has it`;
  return {
    reason: `The program ${codeSpan(name)} was not found.`,
    remedy: toolchain
      ? installToolchain(toolchain)
      : wording`${addStep(step, 'Install it, and put it on `PATH`.')}\n\nIf the project's own package manager provides it, correct \`setup\` or \`gate\` in ${codeSpan(configPath)} instead.`,
    isFatal: true,
  };
}

/**
 * How dash, bash, env, make and Yarn report a missing program. A name with a slash is a project file, so it is ignored.
 */
const NOT_FOUND =
  /(?:sh|\d): (?:exec: )?(\w[\w.+-]*): (?:command )?not found$|^(?:\S*env|make\S*): ['‘]?(\w[\w.+-]*)['’]?: No such file|^(?:\S+: )?[Cc]ommand not found: (\w[\w.+-]*)$/;
const LAST_LINES = 20;

/** The last program that these lines of output say was not found. */
export function notFoundIn(lines: readonly string[]): string | undefined {
  return lines.map((line) => NOT_FOUND.exec(line.slice(-300))?.slice(1).find(Boolean)).findLast(Boolean);
}

function missingProgramIn({ log, exitCode }: FailedRun, circumstances: Circumstances): Cause | undefined {
  const lines = log
    .trim()
    .split(/\r?\n/)
    .slice(-LAST_LINES)
    .map((line) => line.slice(-300));
  // make and pnpm exit with their own codes instead of 127. A test that only prints "not found" shows neither sign.
  if (exitCode !== 127 && !lines.some((line) => /^make\S*: \*\*\* .*Error 127|ELIFECYCLE|spawn ENOENT/.test(line)))
    return;
  const name = notFoundIn(lines);
  return name ? missingProgram(name, circumstances) : undefined;
}

function wrongVersion({ log }: FailedRun): Cause | undefined {
  for (const toolchain of TOOLCHAINS) {
    const said = toolchain.wrongVersion?.exec(log)?.[0];
    if (!said) continue;
    return {
      reason: `The project needs another version of ${toolchain.title} than this machine has (${codeSpan(said.slice(0, 200))}).`,
      remedy: installToolchain(toolchain),
      isFatal: true,
    };
  }
}

function withSetting(reason: string, condition: string, setting: SuggestedSetting, configPath: string): Cause {
  const { path, value } = setting;
  // In a YAML list on one line, an IPv6 address needs quotes.
  const item = (each: string | number): string => (String(each).includes('[') ? `"${each}"` : String(each));
  const line = `${path[0]}: { ${path[1]}: ${Array.isArray(value) ? `[${value.map(item).join(', ')}]` : value} }`;
  return { reason, remedy: `${condition}, set ${codeSpan(line)} in ${codeSpan(configPath)}.`, setting };
}

function timeOut({ timedOut }: FailedRun, { gateMinutes, configPath }: Circumstances): Cause | undefined {
  if (!timedOut) return;
  const setting: SuggestedSetting = { path: ['limits', 'gate_minutes'], value: Math.max(gateMinutes * 2, 1) };
  return withSetting(
    `The commands ran for longer than ${gateMinutes} minutes.`,
    'Unless one of them waits for input or for changes',
    setting,
    configPath,
  );
}

const KILLED_BY_SIGPIPE = 141;

function brokenPipe({ exitCode }: FailedRun, { configPath }: Circumstances): Cause | undefined {
  if (exitCode !== KILLED_BY_SIGPIPE) return;
  return {
    reason:
      'A program wrote to a pipe that was already closed, as `head` or `grep -q` closes it. That fails the whole pipe.',
    remedy: `If that is intended, start the command with \`set +o pipefail;\` in ${codeSpan(configPath)}.`,
  };
}

function blockedHosts({ log, blockedHosts: all }: FailedRun, { configPath }: Circumstances): Cause | undefined {
  if (all.length === 0) return;
  // Tools also send telemetry, which may safely be blocked. A host that the output names is more likely to matter.
  const named = all.filter((host) => log.includes(host));
  const hosts = named.length > 0 ? named : [...all];
  const reason = `The sandbox blocked ${hosts.join(', ')}.`;
  return withSetting(reason, 'If the project needs that', { path: ['network', 'allow'], value: hosts }, configPath);
}

/** The error message of Baton's proxy, if a tool prints it. */
const NO_ANSWER = /\b([\w.-]{1,253})(?::\d+)? did not answer: (?:getaddrinfo|connect) E[A-Z_]+/;

function silentHost({ log }: FailedRun): Cause | undefined {
  const host = NO_ANSWER.exec(log)?.[1];
  if (!host) return;
  return {
    reason: `The sandbox allows ${codeSpan(host)}, but this machine could not reach it.`,
    remedy: "Check this machine's own network, and set `HTTPS_PROXY` if it needs a proxy.",
  };
}

const REFUSED = /ECONNREFUSED|[Cc]onnection.{0,60}refused|(Failed|Couldn't|Could not) (to )?connect/;
const LOCAL_PORT = /(?:localhost|127\.0\.0\.1|::1)\W{1,4}(?:\([\d.:]+\)\W+)?(?:port\W)?(\d{4,5})\b/;
/** Higher ports are ephemeral ones, which the kernel gives to a test's own servers. */
const LAST_SERVICE_PORT = 32_767;

function closedPort({ log }: FailedRun, { configPath }: Circumstances): Cause | undefined {
  const found = log.split('\n').flatMap((line) => (REFUSED.test(line) && LOCAL_PORT.exec(line)?.[1]) || []);
  const ports = [...new Set(found.map(Number))].filter((port) => port >= 1024 && port <= LAST_SERVICE_PORT);
  if (ports.length === 0) return;
  const reason = `Nothing answered on port ${ports.join(', ')} of localhost in the sandbox.`;
  return withSetting(
    reason,
    'If that is a service that runs outside it',
    { path: ['sandbox', 'ports'], value: ports },
    configPath,
  );
}

function noRoute({ log }: FailedRun, { configPath }: Circumstances): Cause | undefined {
  if (!/[Nn]etwork is unreachable|ENETUNREACH/.test(log)) return;
  return {
    reason: 'A connection did not use the proxy, which is the only way out of the sandbox, and was refused at once.',
    remedy: `If a test needs that connection, or expects it to time out, leave the test out of \`gate\` in ${codeSpan(configPath)}.`,
  };
}

const UNSET =
  /KeyError|unbound|not (set|defined|found)|null or not set|(must be|is) (set|required)|[Mm]issing|undefined/;
/** Agents can read every variable that is passed in, so Baton never suggests passing a secret. */
const NEVER_PASSED = /TOKEN|SECRET|KEY|PASS|CREDENTIAL|AUTH|^(INPUT|ACTIONS)_|^(PATH|HOME|USER|SHELL|TERM|LANG|PWD)$/;

function hiddenVariable({ log }: FailedRun, { env, configPath }: Circumstances): Cause | undefined {
  const found = log.split('\n').flatMap((line) => (UNSET.test(line) && line.match(/\b[A-Z][A-Z\d_]{2,}\b/g)) || []);
  const names = [...new Set(found)].filter((name) => env[name] && !NEVER_PASSED.test(name));
  if (names.length === 0) return;
  const reason = `${names.map(codeSpan).join(', ')} is set outside the sandbox, and is not passed into it.`;
  return withSetting(reason, 'If agents may read the value', { path: ['sandbox', 'env'], value: names }, configPath);
}

function needsDocker({ log }: FailedRun, { configPath }: Circumstances): Cause | undefined {
  if (!/connect to the [Dd]ocker (daemon|API)|valid Docker environment|working container runtime/.test(log)) return;
  return {
    reason: 'The tests need Docker, which does not work in the sandbox.',
    remedy: `Start the containers before Baton and name their ports in \`sandbox.ports\`, or leave those tests out of \`gate\` in ${codeSpan(configPath)}.`,
  };
}
