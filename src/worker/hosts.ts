// Which hosts the sessions of a sandbox reached or were refused, and who asked for them.

import { type HostUse, MAX_HOST_USES } from '../formats/hosts.ts';
import type { Outcome } from '../machine/task.ts';
import type { Sandbox, SandboxSession, SessionSpec } from '../sandbox/sandbox.ts';

export class HostLog {
  readonly #uses = new Map<string, HostUse>();

  add(by: HostUse['by'], session: Pick<SandboxSession, 'reachedHosts' | 'blockedHosts'>): void {
    const uses = [
      ...session.reachedHosts().map((host) => ({ host, by, blocked: false })),
      ...session.blockedHosts().map((host) => ({ host, by, blocked: true })),
    ];
    for (const use of uses) if (this.#uses.size < MAX_HOST_USES) this.#uses.set(JSON.stringify(use), use);
  }

  /** Returns the uses so far, and forgets them. */
  take(): HostUse[] {
    const uses = [...this.#uses.values()];
    this.#uses.clear();
    return uses;
  }
}

/**
 * Wraps a sandbox so that each session reports its hosts as it ends. A session's own `onEnd` comes first, and if wrappers
 * nest, the outer one gets them.
 */
export function recordingHosts(sandbox: Sandbox, log: HostLog, askerOf: (spec: SessionSpec) => HostUse['by']): Sandbox {
  return { ...sandbox, open: (spec) => sandbox.open({ onEnd: (session) => log.add(askerOf(spec), session), ...spec }) };
}

/** The agent's hosts include those of a reviewer's commands and of MCP servers, which its own session does not see. */
export function reportHosts(outcome: Outcome, ofAgent: readonly HostUse[], ofProject: readonly HostUse[]): void {
  const names = (isBlocked: boolean): string[] =>
    ofAgent.flatMap(({ host, blocked }) => (blocked === isBlocked ? host : []));
  outcome.hosts = [...ofAgent, ...ofProject];
  outcome.blocked_hosts = [...new Set([...outcome.blocked_hosts, ...names(true)])].slice(0, 2 * MAX_HOST_USES);
  if (outcome.run) outcome.run.reached_hosts = names(false);
}
