// Finds the shell text behind a project's own tasks, such as `npm run lint` or `make test`. Nothing is executed.
import { posix } from 'node:path';
import { parse as parseToml } from 'smol-toml';
import { parse as parseYaml } from 'yaml';
import type { Folder } from '../ecosystems/shared/folder.ts';
import { Table } from '../ecosystems/shared/tables.ts';
import type { Words } from './shell.ts';

/** Reads a file of the folder that the command runs in. A missing file is empty. */
interface Files {
  text(...names: string[]): Promise<string>;
  /** The table under these keys of a JSON, TOML or YAML file. */
  table(name: string, ...keys: string[]): Promise<Record<string, unknown>>;
}

/** Gives the script that these arguments start, or nothing if it cannot tell. */
type TaskReader = (args: Words, files: Files, program: string) => Promise<string | undefined>;

const PACKAGE_PROGRAMS = /^(jest|vitest|mocha|ava|eslint|prettier|biome|oxlint|oxfmt|dprint|tsc|turbo|nx|lerna)$/;

function filesOf(root: Folder, directory: string): Files {
  return {
    async text(...names) {
      const path = names.map((name) => posix.join(directory, name)).find((one) => root.paths.includes(one));
      return path ? (await root.text(path)).replace(/\\\r?\n|\r/g, '') : '';
    },
    async table(name, ...keys) {
      const parse = name.endsWith('.json') ? JSON.parse : name.endsWith('.toml') ? parseToml : parseYaml;
      const top = (await root.data(posix.join(directory, name), parse, Table)) ?? {};
      return keys.reduce((table, key) => Table.parse(table[key]), top);
    },
  };
}

/** The arguments that can name a task. */
function namesAmong(args: Words): string[] {
  return args.filter((word) => /^[a-z_][^=]*$/i.test(word) && !/^run(-script)?$/.test(word));
}

/** The commands of a task in a data file, where it is a line, a list of them, or a table. `runner` starts another task. */
function linesOf(task: unknown, runner: string): string[] {
  if (typeof task === 'string') return [task];
  if (Array.isArray(task)) return task.flatMap((part) => linesOf(part, runner));
  if (!task) return [];
  const { deps, task: other, sequence, composite, cmd, cmds, shell } = Table.parse(task);
  const others = [deps, other, sequence, composite]
    .flat()
    .flatMap((part) => (typeof part === 'string' ? `${runner} ${part}` : linesOf(part, runner)));
  return [...others, ...linesOf([cmd, cmds, shell], runner)];
}

const packageScript: TaskReader = async (args, files, program) => {
  const isForWorkspaces = args.some((word) => /^(--filter|--workspace|--recursive|-[rFw]$)/.test(word));
  if (isForWorkspaces || /^(install|i|add)$/.test(args[0] ?? '') || (program === 'npm' && args[0] === 'ci')) return;
  const [name = ''] = namesAmong(args);
  const scripts = await files.table('package.json', 'scripts');
  if (Object.hasOwn(scripts, name))
    return [`pre${name}`, name, `post${name}`].map((key) => scripts[key] ?? '').join('\n');
  // All but npm also start a dependency's program by its name.
  return program !== 'npm' && PACKAGE_PROGRAMS.test(args[0] ?? '') ? args.join(' ') : undefined;
};

/** These start several scripts of `package.json`, which a name with `*` can stand for. */
const severalScripts: TaskReader = async (args, files, program) => {
  const scripts = Object.keys(await files.table('package.json', 'scripts'));
  const linesFor = (word: string): string[] => {
    const wanted = word.replace(/^(npm|pnpm|yarn|bun):/, '');
    if (program === 'concurrently' && wanted === word) return word.includes(' ') ? [word] : [];
    const [start = '', end] = wanted.split(/\*+/);
    const fits = (name: string): boolean =>
      end === undefined ? name === start : name.startsWith(start) && name.endsWith(end);
    return scripts.filter(fits).map((name) => `npm run ${name}`);
  };
  return args.flatMap(linesFor).join('\n');
};

const composerScript: TaskReader = async (args, files) =>
  linesOf((await files.table('composer.json', 'scripts'))[namesAmong(args)[0] ?? ''], 'composer')
    .map((line) => line.replace(/^@(php |composer )?/, (_, program) => (program === 'php ' ? '' : 'composer ')))
    .join('\n');

const makeRecipes: TaskReader = async (args, files) => {
  const makefile = await files.text('GNUmakefile', 'Makefile', 'makefile');
  const assignments = [...makefile.matchAll(/^(\w+)[ \t]*[:?]?=([^#$\n]*)$/gm)];
  const variables = new Map([
    ['MAKE', 'make'],
    ...assignments.map(([, name, value]) => [name, value?.trim()] as const),
  ]);
  const rules = [...makefile.matchAll(/^([^\s#:=.][^#:=\n]*):(?!=)([^#\n]*).*((?:\n\t.*)*)/gm)];
  const named = namesAmong(args);
  const chosen = named.flatMap((target) => rules.filter(([, targets = '']) => targets.split(/\s+/).includes(target)));
  const script = (named.length > 0 ? chosen : rules.slice(0, 1))
    .map(([, , needed = '', recipe = '']) => `${needed.trim() && `make ${needed}`}${recipe.replace(/^\t[@+-]*/gm, '')}`)
    .join('\n')
    .replace(/^\$\((info|warning) .*/gm, '')
    .replace(/\$\(shell /g, '$(')
    .replace(/\$[({](\w+)[)}]/g, (whole, name: string) => variables.get(name) ?? whole);
  // A program that make has to compute cannot be known without make.
  return /^\$\(/m.test(script) ? undefined : script;
};

const justRecipes: TaskReader = async (args, files) => {
  const justfile = await files.text('justfile', 'Justfile', '.justfile');
  const recipes = [...justfile.matchAll(/^@?([\w-]+)(?: [^:\n]*)?:(?!=)(.*)((?:\n+[ \t].*)*)/gm)];
  const named = namesAmong(args);
  return (named.length > 0 ? recipes.filter(([, name = '']) => named.includes(name)) : recipes.slice(0, 1))
    .map(([, , needed = '', body = '']) => {
      const others = needed.replace(/"[^"]*"|'[^']*'|#.*|[()&]/g, '').trim();
      return `${others && `just ${others}`}${body.replace(/^[ \t]+[@-]*/gm, '')}`;
    })
    .join('\n');
};

const taskfileTasks: TaskReader = async (args, files) => {
  const tasks = { ...(await files.table('Taskfile.yaml', 'tasks')), ...(await files.table('Taskfile.yml', 'tasks')) };
  const chosen = (args.length > 0 ? namesAmong(args) : ['default']).map((name) => tasks[name]);
  return linesOf(chosen, 'task').join('\n');
};

/** `hatch run ENV:NAME` starts a script of that environment, or else a program. So does each line of a script. */
const hatchScript: TaskReader = async ([subcommand, ...args], files) => {
  const [first = '', ...rest] = args.filter((word) => !word.startsWith('+'));
  if (subcommand !== 'run') return;
  const [name = '', environment = 'default'] = first.split(':').toReversed();
  const scripts = {
    ...(await files.table('pyproject.toml', 'tool', 'hatch', 'envs', environment, 'scripts')),
    ...(await files.table('hatch.toml', 'envs', environment, 'scripts')),
  };
  if (!Object.hasOwn(scripts, name)) return [name, ...rest].join(' ');
  return linesOf(scripts[name], '')
    .map((line) => (Object.hasOwn(scripts, line.split(' ', 1)[0] ?? '') ? `hatch run ${environment}:${line}` : line))
    .join('\n');
};

const pdmScript: TaskReader = async (args, files) => {
  const script = (await files.table('pyproject.toml', 'tool', 'pdm', 'scripts'))[namesAmong(args)[0] ?? ''];
  return script || args[0] !== 'run' ? linesOf(script, 'pdm run').join('\n') : ['exec', ...args.slice(1)].join(' ');
};

const poeTask: TaskReader = async (args, files) => {
  const task = (await files.table('pyproject.toml', 'tool', 'poe', 'tasks'))[namesAmong(args)[0] ?? ''];
  return linesOf(Array.isArray(task) ? { sequence: task } : task, 'poe').join('\n');
};

const shellScript: TaskReader = async (args, files) =>
  /^-[a-z]*c$/.test(args[0] ?? '') ? args[1] : files.text(args.find((word) => !word.startsWith('-')) ?? '');

const executableScript: TaskReader = async (_, files, program) => {
  const text = await files.text(program);
  return /^#!.*\b(ba)?sh\b/.test(text) ? text : undefined;
};

const READERS: [program: RegExp, TaskReader][] = [
  [/^(npm|pnpm|yarn|bun)$/, packageScript],
  [/^(run-[sp]|npm-run-all2?|concurrently)$/, severalScripts],
  [/^composer$/, composerScript],
  [/^make$/, makeRecipes],
  [/^just$/, justRecipes],
  [/^task$/, taskfileTasks],
  [/^hatch$/, hatchScript],
  [/^pdm$/, pdmScript],
  [/^poe$/, poeTask],
  [/^(ba)?sh$/, shellScript],
  [/\//, executableScript],
];

/** The script that a command starts, and the folder where it runs. Null if the project's files do not tell. */
export async function taskOf(
  [program = '', ...args]: Words,
  root: Folder,
  from: string,
): Promise<{ script: string; directory: string } | null> {
  const option = /^(make|npm|pnpm|yarn)$/.test(program)
    ? args.findIndex((word) => /^(-C|--prefix|--cwd|--dir)$/.test(word))
    : -1;
  const [, folder = ''] = option < 0 ? [] : args.splice(option, 2);
  const directory = posix.join(from, folder);
  const read = READERS.find(([pattern]) => pattern.test(program))?.[1];
  const script = await read?.(args, filesOf(root, directory), program);
  return script?.trim() ? { script, directory } : null;
}
