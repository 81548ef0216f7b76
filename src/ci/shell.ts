// Takes the script of a `run` step apart, with a parser of bash.
import { forEachChild, parse, type Statement, type SyntaxNode } from 'unbash';

/** A program and its arguments. */
export type Words = string[];

/** Programs that only start the rest of their command line. */
const LAUNCHERS =
  /env|time|nice|exec|xargs|xvfb-run|cross-env|timeout( -\S+)* \d\S*|p?npx|bunx|uvx|(pnpm|yarn|bundle|npm|composer) (exec|dlx)|(uv|uv tool|poetry|pipenv|pipx|rye) run|python[\d.]*( -[WX] [^-\s]\S*| -\w+)* -[A-Za-z]*m/;
/** The launchers' options whose value is the next word. */
const OPTIONS_WITH_VALUE = /-p|--((no-|only-)?group|extra|with(-\w+)?|python|package|project|directory|from|spec)/;
const MAX_WRAPPER_WORDS = 100;
const WRAPPERS = new RegExp(
  String.raw`^(${LAUNCHERS.source})( (${OPTIONS_WITH_VALUE.source}) [^-\s]\S*| -\S*)*( \w+=\S*)* (?=\S)`,
);

/** A line with one of these changes the shell for the lines after it. */
const STATEFUL =
  /^(cd|pushd|popd|export|source|\.|set|shopt|unset|trap|eval|alias|ulimit|umask|declare|read|exit|wait)$/;

/** A command that leaves a server running. */
export const IN_BACKGROUND = /(?<![&>|])&\s*$|--daemonize\b|\bpm2 start\b/m;

function commandsIn(node: SyntaxNode): Words[] {
  const found = node.type === 'Command' && node.name ? [[node.name.value, ...node.args.map(wordOf)]] : [];
  forEachChild(node, (part) => void found.push(...commandsIn(part)));
  return found;
}

function wordOf(node: SyntaxNode & { text: string }): string {
  return node.type === 'Word' ? node.value : node.text;
}

/** The expressions that are left for run time are no valid bash. Their stand-ins keep every offset. */
function parseScript(script: string): ReturnType<typeof parse> {
  return parse(script.replace(/\$\{\{.*?\}\}/g, (expression) => '_'.repeat(expression.length)));
}

/** Every command of a script at any depth, without wrappers such as `npx` or `uv run`. */
export function commandsOf(script: string): Words[] {
  return commandsIn(parseScript(script)).map(unwrap);
}

function unwrap(words: Words): Words {
  // `${PREFIX}ruff` is how scripts name a program that may be in a virtual environment.
  const plain = [(words[0] ?? '').replace(/^\$\{\w+\}(?=\w)|^\S*\/\.?bin\//, ''), ...words.slice(1)];
  const wrapper = WRAPPERS.exec(
    plain
      .slice(0, MAX_WRAPPER_WORDS)
      .map((word) => word.replaceAll(' ', '_'))
      .join(' '),
  );
  return wrapper ? unwrap(plain.slice(wrapper[0].trim().split(' ').length)) : plain;
}

function isIndependent({ command, background }: Statement): boolean {
  if (background || !['Command', 'AndOr', 'Pipeline'].includes(command.type)) return false;
  return command.type === 'Command' && !command.name
    ? false
    : !commandsIn(command).some(([name = '']) => STATEFUL.test(name));
}

/**
 * The script's top-level statements, and whether each can run in a shell of its own. A script that cannot be taken apart
 * safely, such as one with a here-document, is one statement. A check by `git diff` means nothing without the lines before it.
 */
export function statementsOf(script: string): { statements: string[]; independent: boolean } {
  const tree = parseScript(script);
  if (tree.errors?.length || /<<|\$\?/.test(script)) return { statements: [script.trim()], independent: false };
  const statements = tree.commands.map(
    ({ command, background }) => script.slice(command.pos, command.end) + (background ? ' &' : ''),
  );
  return { statements, independent: tree.commands.every(isIndependent) && !/\bgit (diff|status)\b/.test(script) };
}
