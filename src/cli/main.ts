#!/usr/bin/env node
import { delimiter } from 'node:path';
import { Command, CommanderError } from 'commander';
import manifest from '../../package.json' with { type: 'json' };
import { pathEntries } from '../host/exec.ts';
import { keepHeapSmall } from '../host/heap.ts';
import { BatonError, messageOf, remedyOf } from '../util/failure.ts';
import { inTerminal } from '../util/wording.ts';
import { registerDoctor } from './commands/doctor.ts';
import { registerEval } from './commands/eval.ts';
import { registerInit } from './commands/init.ts';
import { registerLog } from './commands/log.ts';
import { registerMcp } from './commands/mcp.ts';
import { registerReport } from './commands/report.ts';
import { registerRun, registerTriage } from './commands/run.ts';
import { registerStatus } from './commands/status.ts';
import { registerSteering } from './commands/steer.ts';
import { registerTrust } from './commands/trust.ts';
import { readCredentials } from './local/keys.ts';
import type { SourceOptions } from './local/open.ts';
import { UsageError } from './terminal/input.ts';
import { mark } from './terminal/messages.ts';
import { Interrupted } from './terminal/signals.ts';
import { indent, Terminal } from './terminal/terminal.ts';

type Options = SourceOptions & { json?: boolean };

const USAGE_ERROR = 2;

const EPILOGUE = `
Examples:
  baton run "Add a --verbose flag"    spec, your approval, code, tests, review
  baton status --remote               what is happening on GitHub

Keys: ANTHROPIC_API_KEY, OPENAI_API_KEY, GEMINI_API_KEY or XAI_API_KEY.
Exit codes: 0 done or waiting for you, 1 stopped, 2 bad usage, 130 Ctrl-C.`;

/** Says what went wrong, and gives the exit code. */
function explain(error: unknown, { json, remote }: Options): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : USAGE_ERROR;
  if (error instanceof Interrupted) return error.exitCode;
  const terminal = new Terminal({ json });
  terminal.secrets.push(...Object.values(readCredentials(process.env)).map(({ key }) => key));
  const known = error instanceof BatonError ? error.failure : null;
  const reason = inTerminal(known?.reason ?? messageOf(error), { number: null, remote });
  const remedy = known && inTerminal(remedyOf(known), { number: null, remote });
  terminal.note([mark(false), reason], ...(remedy ? [[indent(remedy)]] : []));
  const isUsage = error instanceof UsageError;
  terminal.answer(
    {
      outcome: 'error',
      failure: { code: known?.code ?? (isUsage ? 'usage' : 'internal'), cause: reason, cure: remedy },
    },
    [],
  );
  return isUsage ? USAGE_ERROR : 1;
}

// Ignore a closed pipe, as with `head` or a closed window, so that the run can still save its work.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => undefined);

// A relative entry, such as `./bin`, would have Baton run a `git` that the clone or an agent supplies.
process.env.PATH = pathEntries(process.env).join(delimiter);

let options: Options = {};
const program = new Command('baton')
  .description(
    'Takes a task to a tested, independently reviewed branch, by passing it between sandboxed coding agents.',
  )
  .version(manifest.version)
  .addHelpText('after', EPILOGUE)
  .configureHelp({
    subcommandTerm: (command) => [command.name(), command.usage().replace('[options]', '').trim()].join(' '),
  })
  .exitOverride()
  .hook('preAction', (_, command) => {
    options = command.opts();
  });

program.commandsGroup('Set up and run:');
for (const register of [registerInit, registerTrust, registerDoctor, registerTriage, registerRun, registerEval])
  register(program);
program.commandsGroup('Steer a local pipeline:');
registerSteering(program);
program.commandsGroup('See what happened:');
for (const register of [registerStatus, registerLog, registerReport, registerMcp]) register(program);
program.helpCommand(true);

keepHeapSmall();
try {
  await program.parseAsync();
} catch (error) {
  process.exitCode = explain(error, options);
}
