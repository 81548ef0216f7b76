import { constants } from 'node:os';
import { confirm } from '@clack/prompts';
import type { Terminal } from './terminal.ts';

const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** The reason for which a run's signal is aborted. */
export class Interrupted extends Error {
  readonly exitCode: number;

  constructor(signal: NodeJS.Signals) {
    super(`Stopped by ${signal}.`);
    this.exitCode = 128 + constants.signals[signal];
  }
}

/** The first signal stops the agent and saves its work. A second Ctrl-C does not wait for that. */
export function interruption(terminal: Terminal): AbortSignal {
  const controller = new AbortController();
  for (const name of STOP_SIGNALS) {
    process.on(name, () => {
      const reason = new Interrupted(name);
      if (!controller.signal.aborted) terminal.warn('Stopping, and saving what is done.');
      else if (name === 'SIGINT') process.exit(reason.exitCode);
      controller.abort(reason);
    });
  }
  return controller.signal;
}

/** Asks a question of yes or no. The prompt catches Ctrl-C itself, so no signal arrives for it. */
export async function agrees(message: string): Promise<boolean> {
  const answer = await confirm({ message, initialValue: false, output: process.stderr });
  if (typeof answer !== 'boolean') throw new Interrupted('SIGINT');
  return answer;
}
