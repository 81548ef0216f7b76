// Puts the requests that a read-only registry refused into a step's outcome, for the audit trail and the status comment.
import type { Outcome } from '../machine/task.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';
import type { Log } from '../util/log.ts';
import { codeSpan } from '../util/text.ts';

const MAX_REQUESTS = 20;

/**
 * Wraps a sandbox so that its sessions add refused requests to `requests`. If wrappers nest, the outer one gets them.
 */
export function recordingRefusals(sandbox: Sandbox, requests: Set<string>): Sandbox {
  function onRefusedWrite(request: string): void {
    if (requests.size < MAX_REQUESTS) requests.add(request);
  }
  return { ...sandbox, open: (spec) => sandbox.open({ onRefusedWrite, ...spec }) };
}

export function reportRefusals(outcome: Outcome, requests: ReadonlySet<string>, log: Log): void {
  if (requests.size === 0) return;
  outcome.refused_writes = [...requests];
  const warning = `A command in the sandbox tried to write to a package registry (${outcome.refused_writes.map(codeSpan).join(', ')}). Registries are read-only there, so Baton refused it.`;
  log.warn(warning);
  outcome.warnings = [warning, ...(outcome.warnings ?? [])];
}
