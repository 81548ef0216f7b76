import { stripVTControlCharacters } from 'node:util';
import { inShell } from '../agents/command.ts';
import { isVersion, OTHER_IMPLEMENTATION, versionIn, wantedVersion } from '../ecosystems/pins.ts';
import { toolchainOf } from '../ecosystems/toolchains.ts';
import { joinResults } from '../formats/gate.ts';
import type { GateResult, ToolchainVersion } from '../formats/results.ts';
import { COMPLAINT_LENGTH, saysCoverageIsMissed } from '../runners/coverage.ts';
import type { CommandTests } from '../runners/runner.ts';
import type { SandboxSession } from '../sandbox/sandbox.ts';
import { LIMITS } from '../util/limits.ts';
import { tail } from '../util/text.ts';
import { redactTokens } from '../util/tokens.ts';
import { type WatchRequest, watchTests } from './test-watch.ts';

type Command = Omit<GateResult['commands'][number], 'exit_code'>;

/** The result of one command. */
export interface CommandRun {
  /** Null if Baton stopped the command. */
  exitCode: number | null;
  timedOut: boolean;
  exceeded: string | undefined;
  log: string;
  seconds: number;
  blockedHosts: string[];
  /** Set if the command was watched for tests. */
  tests?: CommandTests;
}

export interface ExecuteOptions {
  maxMs?: number | undefined;
  /** Collects the results of the tests that the command runs, under this name. */
  watch?: (WatchRequest & Pick<CommandTests, 'command' | 'source'>) | undefined;
}

function secondsSince(start: number): number {
  return Math.round(performance.now() - start) / 1000;
}

export function resultOfRun(command: Command, run: CommandRun): GateResult {
  return {
    passed: run.exitCode === 0,
    commands: [{ ...command, exit_code: run.exitCode }],
    timed_out: run.timedOut,
    ...(run.exceeded && { exceeded: run.exceeded }),
    log: tail(redactTokens(`$ ${command.command}\n${run.log}`), LIMITS.logBytes),
    seconds: run.seconds,
    blocked_hosts: run.blockedHosts,
  };
}

/** The project's own commands, run under one time limit, with one log. */
export class Script {
  readonly signal: AbortSignal;
  /** The tests of the recorded commands. */
  readonly tests: CommandTests[] = [];
  readonly #started = performance.now();
  readonly #limitMs: number;
  readonly #results: GateResult[] = [];
  readonly #toolchains = new Map<string, ToolchainVersion[]>();

  constructor(minutes: number, signal: AbortSignal) {
    this.#limitMs = minutes * 60_000;
    this.signal = signal;
  }

  get remainingMs(): number {
    return this.#limitMs - (performance.now() - this.#started);
  }

  /** Whether a recorded command hit a limit, after which no other should run. */
  get wasStopped(): boolean {
    return this.#results.some(({ timed_out, exceeded }) => timed_out || exceeded);
  }

  /** Runs a program within the time that is left, and records nothing. */
  async execute(
    session: SandboxSession,
    argv: readonly string[],
    { maxMs = this.#limitMs, watch }: ExecuteOptions = {},
  ): Promise<CommandRun> {
    const started = performance.now();
    const watching = watch && (await watchTests(watch, session));
    let output = '';
    const said: Pick<CommandTests, 'missesCoverage'> = {};
    const keep = (text: string): void => {
      if (watching && saysCoverageIsMissed(output.slice(-COMPLAINT_LENGTH) + text)) said.missesCoverage = true;
      // Twice the limit, so that `tail` can tell that something was cut.
      output = (output + text).slice(-2 * LIMITS.logBytes);
    };
    const { code, ended, exceeded } = await session.run({
      argv: [...(watching?.prefix ?? []), ...argv],
      env: { CI: 'true' },
      timeoutMs: Math.max(1, Math.min(maxMs, this.remainingMs)),
      signal: this.signal,
      onStdout: keep,
      onStderr: keep,
    });
    this.signal.throwIfAborted();
    const found = (await watching?.results(watch?.command ?? '')) ?? { runners: [], unfinished: [], tests: [] };
    return {
      ...(watch && {
        tests: {
          command: watch.command,
          ...(watch.source && { source: watch.source }),
          exitCode: code,
          ...found,
          ...said,
        },
      }),
      exitCode: code,
      timedOut: ended === 'timeout',
      exceeded,
      log: stripVTControlCharacters(output),
      seconds: secondsSince(started),
      blockedHosts: session.blockedHosts(),
    };
  }

  /** Runs the commands in order. Unless `keepGoing` is set, it stops at the first that fails. */
  async run(
    session: SandboxSession,
    phase: Command['phase'],
    commands: readonly string[],
    { keepGoing, watch }: { keepGoing?: boolean | undefined; watch?: WatchRequest } = {},
  ): Promise<void> {
    if (phase === 'gate' && commands.length > 0) await this.recordToolchains(session);
    for (const command of commands) {
      const run = await this.execute(session, inShell(command, { stopOnError: true }), {
        watch: watch && { ...watch, command },
      });
      this.adopt(resultOfRun({ phase, command }, run), run.tests);
      if (run.exitCode !== 0 && (!keepGoing || this.wasStopped)) return;
    }
  }

  /** Adds the versions of a session's pinned toolchains to the record, once for each set of pins. */
  async recordToolchains(session: SandboxSession): Promise<void> {
    const key = JSON.stringify(session.pins ?? []);
    if (!this.#toolchains.has(key)) this.#toolchains.set(key, await toolchainVersions(session, this.signal));
  }

  /** Adds commands that have run to the record. */
  adopt(result: GateResult, tests?: CommandTests): void {
    this.#results.push(result);
    if (tests) this.tests.push(tests);
  }

  get result(): GateResult {
    const versions = { ...joinResults([]), toolchains: [...this.#toolchains.values()].flat() };
    return { ...joinResults([versions, ...this.#results]), seconds: secondsSince(this.#started) };
  }
}

/**
 * The version of each pinned toolchain that commands get in this session. It is queried in the sandbox, since Go and uv
 * can switch versions by themselves. A missing toolchain is left out.
 */
async function toolchainVersions(session: SandboxSession, signal: AbortSignal): Promise<ToolchainVersion[]> {
  const versions: ToolchainVersion[] = [];
  for (const { program, version: pinned, source } of session.pins ?? []) {
    const toolchain = toolchainOf(program);
    if (!toolchain) continue;
    let output = '';
    const onStdout = (text: string): void => {
      output = (output + text).slice(0, 200);
    };
    const argv = ['/bin/sh', '-c', toolchain.versionCommand];
    const { code } = await session.run({ argv, timeoutMs: 60_000, signal, onStdout });
    const ran = code === 0 && versionIn(output, toolchain);
    if (!ran) continue;
    const wanted = wantedVersion(pinned, toolchain);
    // A channel such as `nightly` shows after the number, and its date is not the one in the pin.
    const matches =
      !wanted || isVersion(ran, wanted) || (/^\D/.test(wanted) && output.includes(wanted.replace(/-.*/, '')));
    const differs = !matches || OTHER_IMPLEMENTATION.test(pinned);
    versions.push({ title: toolchain.title, ran, pinned, source, differs });
  }
  return versions;
}
