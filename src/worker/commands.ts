import { stripVTControlCharacters } from 'node:util';
import { inShell } from '../agents/command.ts';
import type { GateResult } from '../formats/results.ts';
import type { SandboxSession } from '../sandbox/sandbox.ts';
import { LIMITS } from '../util/limits.ts';
import { tail } from '../util/shorten.ts';
import { redactTokens } from '../util/tokens.ts';

type Phase = GateResult['commands'][number]['phase'];

/** The project's own commands, run under one time limit, with one log. */
export class Script {
  readonly signal: AbortSignal;
  readonly #started = performance.now();
  readonly #limitMs: number;
  readonly #commands: GateResult['commands'] = [];
  readonly #blocked = new Set<string>();
  #log = '';
  #timedOut = false;
  #exceeded: string | undefined;

  constructor(minutes: number, signal: AbortSignal) {
    this.#limitMs = minutes * 60_000;
    this.signal = signal;
  }

  /** Runs the commands in order, and stops at the first that fails. */
  async run(session: SandboxSession, phase: Phase, commands: readonly string[]): Promise<boolean> {
    const keep = (text: string): void => {
      // Twice the limit, so that `tail` can tell that something was cut.
      this.#log = (this.#log + text).slice(-2 * LIMITS.logBytes);
    };
    for (const command of commands) {
      keep(`$ ${command}\n`);
      const { code, ended, exceeded } = await session.run({
        argv: inShell(command, { stopOnError: true }),
        env: { CI: 'true' },
        timeoutMs: Math.max(1, this.#limitMs - (performance.now() - this.#started)),
        signal: this.signal,
        onStdout: keep,
        onStderr: keep,
      });
      this.signal.throwIfAborted();
      this.#commands.push({ phase, command, exit_code: code });
      this.#timedOut = ended === 'timeout';
      this.#exceeded = exceeded;
      for (const host of session.blockedHosts()) this.#blocked.add(host);
      if (code !== 0) return false;
    }
    return true;
  }

  /** Takes on the record of commands that ran earlier, and whose products are used here. */
  adopt({ commands, log, timed_out, exceeded, blocked_hosts }: GateResult): void {
    this.#commands.push(...commands);
    this.#log += log;
    this.#timedOut = timed_out;
    this.#exceeded = exceeded;
    for (const host of blocked_hosts) this.#blocked.add(host);
  }

  get result(): GateResult {
    return {
      passed: this.#commands.every(({ exit_code }) => exit_code === 0),
      commands: [...this.#commands],
      timed_out: this.#timedOut,
      ...(this.#exceeded && { exceeded: this.#exceeded }),
      log: tail(redactTokens(stripVTControlCharacters(this.#log)), LIMITS.logBytes),
      seconds: Math.round(performance.now() - this.#started) / 1000,
      blocked_hosts: [...this.#blocked].slice(0, 50),
    };
  }
}
