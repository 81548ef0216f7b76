// Stops a pipeline before any money is spent on an agent, if no change could pass the gate on this machine.
import { setTimeout as sleep } from 'node:timers/promises';
import { inShell } from '../agents/command.ts';
import type { Config } from '../config/schema.ts';
import { type Cause, type Circumstances, diagnose, missingProgram } from '../ecosystems/diagnose.ts';
import { withoutFolder } from '../ecosystems/shared/shell.ts';
import { describeGate, failedCommands, LIMIT_REMEDY } from '../formats/gate.ts';
import type { GateResult } from '../formats/results.ts';
import type { SandboxSession } from '../sandbox/sandbox.ts';
import { BatonError } from '../util/failure.ts';
import { codeBlock, codeSpan, tail } from '../util/text.ts';
import { type Wording, wording } from '../util/wording.ts';

/** How long an agent waits for the base's gate. A missing program shows within this time. */
const HEAD_START_MS = 10_000;
const LOG_BYTES = 3000;

function circumstancesOf({ path, limits, ci }: Config, env: NodeJS.ProcessEnv): Circumstances {
  const actions = ci?.jobs.flatMap(({ toolchains }) => toolchains);
  return { configPath: path, gateMinutes: limits.gate_minutes, env, actions };
}

export function causesOf(result: GateResult, config: Config, env: NodeJS.ProcessEnv): Cause[] {
  if (result.exceeded) return [{ reason: 'It hit a limit of the sandbox.', remedy: LIMIT_REMEDY }];
  const exitCode = failedCommands(result).at(-1)?.exit_code ?? null;
  const run = { log: result.log, exitCode, timedOut: result.timed_out, blockedHosts: result.blocked_hosts };
  return result.passed ? [] : diagnose(run, circumstancesOf(config, env));
}

/** The text that follows "the gate failed": the causes, and then the end of the log. */
export function explain(result: GateResult, causes: readonly Cause[]): string {
  const reasons = causes.map(({ reason }) => ` ${reason}`).join('');
  return `${reasons}\n\n${codeBlock(tail(result.log.trim(), LOG_BYTES), 'text')}`;
}

export function remedies(causes: readonly Cause[]): Wording {
  return causes.flatMap(({ remedy }, index) => wording`${index > 0 ? '\n\n' : ''}${remedy}`);
}

/** Throws if `setup` failed on the base, or if the gate failed there because a tool is missing. */
export function refuseBrokenBase(result: GateResult, config: Config, env: NodeJS.ProcessEnv): void {
  const causes = causesOf(result, config, env);
  const inSetup = !result.passed && result.commands.at(-1)?.phase === 'setup';
  if (!inSetup && !causes.some(({ isFatal }) => isFatal)) return;
  throw new BatonError(
    'setup_failed',
    `${inSetup ? '`setup` fails' : 'The gate cannot run'} on the base commit: ${describeGate(result)}.${explain(result, causes)}`,
    causes.length > 0 ? remedies(causes) : `Correct \`setup\` in ${codeSpan(config.path)}, or fix the base branch.`,
  );
}

/** The first program that starts a command of the gate and is not installed. */
export async function findMissingProgram(
  session: SandboxSession,
  config: Config,
  signal: AbortSignal,
): Promise<string | undefined> {
  const names = (config.gate ?? []).flatMap(
    (command) => /^\w[\w.+-]*(?=$|\s+(?![\s(]))/.exec(withoutFolder(command.trim())) ?? [],
  );
  if (names.length === 0) return undefined;
  let output = '';
  await session.run({
    argv: inShell(names.map((name) => `command -v ${name} >/dev/null || echo ${name}`).join('\n'), {
      stopOnError: false,
    }),
    timeoutMs: 60_000,
    signal,
    onStdout: (text) => {
      output += text;
    },
  });
  return names.find((name) => output.split('\n').includes(name));
}

export async function requirePrograms(session: SandboxSession, config: Config, signal: AbortSignal): Promise<void> {
  const name = await findMissingProgram(session, config, signal);
  if (!name) return;
  const { reason, remedy } = missingProgram(name, circumstancesOf(config, {}));
  throw new BatonError('setup_failed', `The gate cannot run. ${reason}`, remedy);
}

/** Waits until the gate ends, or for `HEAD_START_MS` after `started`, which resolves when `setup` is done. */
export async function earlyResult<T>(gate: Promise<T>, started: Promise<void>): Promise<T | undefined> {
  const timer = new AbortController();
  const late = started.then(() => sleep(HEAD_START_MS, undefined, { signal: timer.signal })).catch(() => undefined);
  return Promise.race([gate, late]).finally(() => timer.abort());
}
