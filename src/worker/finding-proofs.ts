// Runs the proofs of findings on the commit under review: the confirmed ones of earlier rounds before the reviewer
// starts, and the reviewer's new ones after it has ended.
import { join } from 'node:path';
import { inShell } from '../agents/command.ts';
import { type FindingProof, MAX_PROOFS, PROOF_OUTPUT_BYTES, type ProofRun } from '../formats/finding-proof.ts';
import { failedCommands } from '../formats/gate.ts';
import { writeFiles } from '../git/objects.ts';
import { obstacleTo } from '../git/obstacles.ts';
import { switchTree, untrackedPaths } from '../git/workspace.ts';
import { removeDirectory } from '../host/directories.ts';
import { failureOf } from '../util/failure.ts';
import { tail } from '../util/text.ts';
import { type CommandRun, Script } from './commands.ts';
import type { Gate } from './gate.ts';
import type { TestSession } from './test-session.ts';
import type { Contents, PreparedWorkspace } from './workspace-factory.ts';

const OUTSIDE_PROJECT = /(^|\/)(\.{0,2}|\.git)(\/|$)|^\.pipeline\/|\p{Cc}/iu;

/** How shells, interpreters and test runners say that they never reached the code under review. */
const NEVER_RAN = [
  /\bcommand not found|^(ba)?sh: .*(syntax error|unexpected EOF|: cd: )/m,
  /Cannot find (module|package)|No module named|cannot load such file|can't open file|Missing script|Could not find '/,
  /\bno tests? (ran|files? found|found|to run)|error(s)? during collection|(unknown|bad|unrecognized) (option|arguments)/i,
  /\[(build|setup) failed\]|could not compile|COMPILATION ERROR|Compilation failed/,
  // A mistake in a script that the command itself holds.
  /(?:\[eval\d*\]|\[stdin\]):\d+\n(?:.*\n){0,4}(?:SyntaxError|ReferenceError)/,
  /File "<(?:string|stdin)>", line \d+.*\n(?: .*\n){0,3}(?:Syntax|Indentation|Name|Import)Error/,
];

function ranWith(result: ProofRun['result'], output: string): ProofRun {
  return { result, output: tail(output.trim(), PROOF_OUTPUT_BYTES) };
}

function judgeCommand({ exitCode, exceeded, log, blockedHosts }: CommandRun): ProofRun {
  if (exitCode === 0) return ranWith('passes', log);
  if (exitCode === null)
    return ranWith('cannot_run', `${log}\nIt was stopped because ${exceeded ?? 'its time ran out'}.`);
  if (blockedHosts.length > 0) return ranWith('cannot_run', `${log}\nIt could not reach ${blockedHosts.join(', ')}.`);
  const neverRan = exitCode === 126 || exitCode === 127 || NEVER_RAN.some((pattern) => pattern.test(log));
  return ranWith(neverRan ? 'cannot_run' : 'fails', `${log.trimEnd()}\nExit code: ${exitCode}`);
}

class ProofRunner implements AsyncDisposable {
  readonly #gate: Gate;
  readonly #contents: Contents;
  readonly #script: Script;
  readonly #tests: TestSession;
  #copy: Promise<{ prepared: PreparedWorkspace; installed: Set<string> }> | undefined;

  constructor(gate: Gate, contents: Contents, signal: AbortSignal) {
    this.#gate = gate;
    this.#contents = contents;
    this.#script = new Script(gate.workspaces.settings.config.limits.gate_minutes, signal);
    this.#tests = gate.testSession();
  }

  /** `left` counts this proof and those after it, so that one which hangs leaves time for the others. */
  async run({ command, test }: FindingProof, left: number): Promise<ProofRun> {
    const { repo, sandbox } = this.#gate.workspaces.settings;
    if (!sandbox.confined) return ranWith('cannot_run', "Baton runs a reviewer's commands only in a sandbox.");
    let { tree } = this.#contents;
    if (test) {
      if (OUTSIDE_PROJECT.test(test.path) || (await obstacleTo(repo, tree, test.path)))
        return ranWith('cannot_run', `No file of the project can have the path ${test.path}.`);
      tree = await writeFiles(repo, tree, { [test.path]: test.content });
    }
    const maxMs = this.#script.remainingMs / Math.min(left, 2);
    return command ? this.#runCommand(command, tree, maxMs) : this.#runTest(test?.path ?? '', tree, maxMs);
  }

  async #runTest(path: string, tree: string, timeoutMs: number): Promise<ProofRun> {
    const limits = { signal: this.#script.signal, timeoutMs };
    const { tests, commands, result } = await this.#tests.run({ ...this.#contents, tree }, { files: [path] }, limits);
    const failed = tests.filter(({ status }) => status === 'failed');
    if (failed.length > 0) return ranWith('fails', failed.map(({ name, message }) => `${name}: ${message}`).join('\n'));
    if (tests.some(({ status }) => status === 'passed')) return ranWith('passes', '');
    const why = commands.some(({ runners }) => runners.length > 0)
      ? `No test of ${path} ran.`
      : 'The gate reports no result for each test, so the proof needs a command that runs it.';
    return ranWith('cannot_run', `${tests[0]?.message ?? (result.passed ? '' : result.log)}\n${why}`);
  }

  async #open(): Promise<{ prepared: PreparedWorkspace; installed: Set<string> }> {
    const opened = await this.#gate.workspaces.openInstalled(this.#contents, this.#script);
    const prepared = await this.#gate.equip(opened, this.#script.signal);
    return { prepared, installed: new Set(await untrackedPaths(prepared.workspace, 'not ignored')) };
  }

  async #runCommand(command: string, tree: string, maxMs: number): Promise<ProofRun> {
    const { workspaces } = this.#gate;
    this.#copy ??= this.#open();
    const { prepared, installed } = await this.#copy;
    const setup = this.#script.result;
    if (failedCommands(setup).length > 0) return ranWith('cannot_run', `${setup.log}\nThe project's setup failed.`);
    // What one proof leaves behind must not make the next one fail.
    prepared.workspace = (await switchTree(prepared.workspace, tree)) ?? prepared.workspace;
    for (const path of await untrackedPaths(prepared.workspace, 'not ignored'))
      if (!installed.has(path)) await removeDirectory(join(prepared.directory, path));
    await using session = await workspaces.session(prepared, 'gate');
    // The shell is that of `run_command`, in which the reviewer has tried it.
    const argv = inShell(command, { stopOnError: false });
    return judgeCommand(await workspaces.inTurn(() => this.#script.execute(session, argv, { maxMs })));
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#tests[Symbol.asyncDispose]();
    await (await this.#copy?.catch(() => undefined))?.prepared[Symbol.asyncDispose]();
  }
}

/** Runs proofs within the time of one gate. An error only means that a proof could not run. */
export async function runProofs(
  gate: Gate,
  contents: Contents,
  proofs: readonly FindingProof[],
  signal: AbortSignal,
): Promise<ProofRun[]> {
  await using runner = new ProofRunner(gate, contents, signal);
  const runs: ProofRun[] = [];
  const chosen = proofs.slice(0, MAX_PROOFS);
  for (const proof of chosen) {
    const run = await runner.run(proof, chosen.length - runs.length).catch((error: unknown) => {
      signal.throwIfAborted();
      return ranWith('cannot_run', failureOf(error).reason);
    });
    runs.push(run);
  }
  return runs;
}
