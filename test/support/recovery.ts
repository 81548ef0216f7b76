// What the tests of crashes and races do to a world, and read from it.
import { execFileSync } from 'node:child_process';
import { closeSync, constants, mkdtempSync, openSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { STATE_FILE } from '../../src/machine/documents.ts';
import { LEDGER_FILE, LEDGER_REF, type Ledger, parseLedger } from '../../src/machine/ledger.ts';
import type { Files, GitHub } from './github/index.ts';
import { until, type World } from './world.ts';

/** The stages whose agents were started, going by the logs: the state knows only of those that reported back. */
export function agentRuns(...results: { log: string }[]): string[] {
  return results.flatMap(
    ({ log }) => log.match(/(?<=^::group::|^Started )(triage|research|spec|implement|review)(?=: )/gm) ?? [],
  );
}

export function ledgerOf(github: GitHub): Ledger {
  return parseLedger(github.git.readFile(LEDGER_REF, LEDGER_FILE) ?? '');
}

/** Commits to the state's ref, as a person with write access could. */
export function editStored({ github: { git }, ref }: World, files: Files): string {
  const commit = git.commitFiles(files, git.resolve(ref), 'maintainer', 'Edit the state');
  git.run(['update-ref', ref, commit]);
  return commit;
}

export function expireLease(world: World): void {
  // In the version that is stored, which may be an older one.
  const state = JSON.parse(world.document(STATE_FILE) ?? '');
  const lease = { ...state.lease, expires_at: new Date(Date.now() - 1000).toISOString() };
  editStored(world, { [STATE_FILE]: JSON.stringify({ ...state, lease }) });
}

/** Holds a sandboxed command at a known point. It is a named pipe, which works through a read-only mount. */
export class Latch implements Disposable {
  readonly #directory = mkdtempSync(join(tmpdir(), 'baton-latch-'));
  readonly #pipe = join(this.#directory, 'pipe');
  /** For the config. */
  readonly sandbox = { mounts: [this.#directory] };
  /** A shell command that waits until the latch is open. */
  readonly wait = `cat ${this.#pipe} 2>/dev/null || true`;
  #writer: number | null = null;

  constructor() {
    execFileSync('mkfifo', [this.#pipe]);
  }

  /** Resolves once a command is waiting. */
  reached(): Promise<void> {
    return until(() => {
      try {
        this.#writer ??= openSync(this.#pipe, constants.O_WRONLY | constants.O_NONBLOCK);
        return true;
      } catch {
        return false;
      }
    });
  }

  /** Lets later commands pass, and keeps holding the one that waits. */
  bypass(): void {
    rmSync(this.#pipe, { force: true });
  }

  open(): void {
    this.bypass();
    if (this.#writer !== null) closeSync(this.#writer);
    this.#writer = null;
  }

  [Symbol.dispose](): void {
    this.open();
    rmSync(this.#directory, { recursive: true, force: true });
  }
}
