import { forEachChild, type PipelineNode, parse, type Statement, type SyntaxNode } from 'unbash';
import { shellWord } from '../util/text.ts';
import type { Invocation } from './cli.ts';

/** Runs a command in bash, as a workflow's step does, with no start-up files. */
const SHELL = 'command -v bash >/dev/null && exec bash --norc "$@"; exec sh "$@"';

/**
 * A bash function that exits with the status of the previous command. It is a plain command, so `-e` applies to it as
 * usual: it stops nothing in the condition of an `if` or after `set +e`, and `$?` keeps its value.
 */
const CHECK = 'baton_check_line';
const EXPLAIN = String.raw`printf "This line failed: %s\nIf it is allowed to fail, use \"if\" or add \"|| true\".\n" "$1" >&2`;
const DEFINITION = `${CHECK}() (code=$?; case $- in *e*) trap '${EXPLAIN}' ERR;; esac; (exit $code)); `;

const JUMPS = ['break', 'continue', 'return', 'exit'];
const TESTS = ['[', 'test'];
/** Programs that answer a question, so that their failure means "no". */
const QUESTIONS = [...TESTS, 'grep', 'command', 'which', 'type', 'hash', 'git', 'cmp', 'diff', 'curl'];
const SETTINGS = ['.', 'source', 'export', 'set', 'unset'];

function isOneOf(names: readonly string[], node: SyntaxNode | undefined): boolean {
  if (node?.type === 'BraceGroup') return isOneOf(names, node.body.commands.at(-1)?.command);
  return node?.type === 'Command' && names.includes(node.name?.value ?? '');
}

function isTestOf(names: readonly string[], node: SyntaxNode | undefined): boolean {
  if (node?.type === 'Pipeline') return isTestOf(names, node.commands.at(-1));
  return node?.type === 'TestCommand' || isOneOf(names, node);
}

/** `check && exit 0` is a check, unless it asks a question, or the script goes on to fail by itself, as a retry does. */
function exitsAfterCheck(commands: readonly PipelineNode[], script: string): boolean {
  const last = commands.at(-1);
  if (!last || !/\bexit( +0)?[;\s}]*$/.test(script.slice(last.pos, last.end))) return false;
  return !isTestOf(QUESTIONS, commands.at(-2)) && !/\b(exit +[^0\s]|false\b)/.test(script.slice(last.end));
}

/** Whether `a && b` can only be a short `if`, as in `curl … && break`, `grep … && found=1` or `[ -f .env ] && . .env`. */
function isShortIf(commands: readonly PipelineNode[], script: string): boolean {
  const last = commands.at(-1);
  if (exitsAfterCheck(commands, script)) return false;
  if (isOneOf(JUMPS, last) || (last?.type === 'Command' && !last.name)) return true;
  return isOneOf(SETTINGS, last) && commands.slice(0, -1).every((node) => isTestOf(TESTS, node));
}

function isNegated(node: SyntaxNode | undefined): boolean {
  return node?.type === 'Pipeline' && node.prefixes.some(({ type }) => type === 'Negation');
}

function mayFailUnnoticed({ command, background }: Statement, script: string): boolean {
  if (background) return false;
  if (command.type !== 'AndOr') return isNegated(command);
  return command.operators.at(-1) === '&&' ? !isShortIf(command.commands, script) : isNegated(command.commands.at(-1));
}

/** Bash turns `-e` off within `$(…)`, so nothing there counts. The last statement of a shell gives its exit code anyway. */
function uncheckedIn(node: SyntaxNode, script: string, last?: Statement): Statement[] {
  const found = node.type === 'Statement' && node !== last && mayFailUnnoticed(node, script) ? [node] : [];
  forEachChild(node, (child) => {
    if (child.type !== 'Script')
      found.push(...uncheckedIn(child, script, node.type === 'Subshell' ? node.body.commands.at(-1) : last));
  });
  return found;
}

/**
 * `bash -e` goes on after a failed `a && b` or `! a`, so a check that is written like that could fail unnoticed.
 * This adds a check after each such statement. Every line keeps its number.
 */
function checkEveryLine(script: string): string {
  const tree = parse(script);
  // Bash reports a syntax error itself.
  if (tree.errors?.length) return script;
  const unchecked = uncheckedIn(tree, script, tree.commands.at(-1))
    .map(({ command }) => command)
    .toSorted((first, second) => second.end - first.end);
  let checked = script;
  for (const { pos, end } of unchecked) {
    const line = script.slice(pos, end).replace(/\s+/g, ' ');
    checked = `${checked.slice(0, end)}; ${CHECK} ${shellWord(line)}${checked.slice(end)}`;
  }
  return unchecked.length > 0 ? DEFINITION + checked : script;
}

/** `stopOnError` ends a command at the first line that fails, and a pipe fails if any part of it does. */
export function inShell(command: string, { stopOnError }: { stopOnError: boolean }): string[] {
  const args = stopOnError ? ['-o', 'pipefail', '-ec', checkEveryLine(command)] : ['-c', command];
  return ['sh', '-c', SHELL, 'sh', ...args];
}

/** A `command` agent is any program. It reads the prompt on stdin, and its stdout is its answer. */
export function invokeCommand(command: string, prompt: string): Omit<Invocation, 'files'> {
  return { argv: inShell(command, { stopOnError: false }), env: {}, stdin: prompt };
}
