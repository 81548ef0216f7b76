// Follows a command into the project's own scripts, to see which tools it runs. Nothing is executed.
import { posix } from 'node:path';
import { z } from 'zod';
import type { Folder } from '../ecosystems/shared/folder.ts';
import { commandsOf, type Words } from './shell.ts';

const MAX_DEPTH = 4;
const MAX_COMMANDS = 200;
const Package = z.object({ scripts: z.record(z.string(), z.string()) });

interface Place {
  root: Folder;
  directory: string;
}

async function packageScript([program = '', ...rest]: Words, { root, directory }: Place): Promise<string | null> {
  if (!/^(npm|pnpm|yarn|bun)$/.test(program)) return null;
  const name = rest.find((word) => !/^(-|run(-script)?$)/.test(word)) ?? '';
  if (/^(install|ci|i|add)$/.test(rest[0] ?? '') || rest.some((word) => /^(--filter|--workspace|-[rFw]$)/.test(word)))
    return null;
  const scripts = (await root.data(posix.join(directory, 'package.json'), JSON.parse, Package))?.scripts ?? {};
  if (!Object.hasOwn(scripts, name)) return null;
  return [`pre${name}`, name, `post${name}`].map((key) => scripts[key] ?? '').join('\n');
}

async function makeRecipes([program, ...rest]: Words, { root, directory }: Place): Promise<string | null> {
  if (program !== 'make' || rest.includes('-C')) return null;
  const makefile = (await root.text(posix.join(directory, 'Makefile'))).replace(/\r|\\\r?\n/g, '');
  const rules = [...makefile.matchAll(/^([^\s#:=][^#:=\n]*):(?!=)([^#\n]*).*((?:\n\t.*)*)/gm)];
  const recipes = rest
    .filter((word) => /^\w[^=]*$/.test(word))
    .flatMap((target) => rules.filter(([, targets = '']) => targets.split(/\s+/).includes(target)))
    .map(
      ([, , needed = '', recipe = '']) => `${needed.trim() && `make ${needed}`}${recipe.replace(/^\t[@+-]*/gm, '')}`,
    );
  // A recipe that goes through make's variables, as in `$(GO) test`, cannot be read without make.
  return recipes.length > 0 && !/^\$\(/m.test(recipes.join('\n')) ? recipes.join('\n') : null;
}

async function scriptFile([program = '', file = '']: Words, { root, directory }: Place): Promise<string | null> {
  const isShell = /^(ba)?sh$/.test(program);
  const path = posix.join(directory, isShell ? file : program);
  if (!(isShell || program.includes('/')) || !root.paths.includes(path)) return null;
  const text = await root.text(path);
  return isShell || /^#!.*\b(ba)?sh\b/.test(text) ? text : null;
}

/** The commands of a script, each followed by those that it leads to. `isLeaf` marks one that leads to no others. */
export async function followCommands(
  script: string,
  place: Place,
  depth = 0,
): Promise<{ words: Words; isLeaf: boolean }[]> {
  const followed = [];
  let { directory } = place;
  for (const words of commandsOf(script)) {
    if (followed.length >= MAX_COMMANDS) break;
    if (words[0] === 'cd') directory = posix.join(directory, words[1] ?? '');
    const here = { ...place, directory };
    const inner =
      depth < MAX_DEPTH &&
      ((await packageScript(words, here)) ?? (await makeRecipes(words, here)) ?? (await scriptFile(words, here)));
    followed.push({ words, isLeaf: !inner }, ...(inner ? await followCommands(inner, here, depth + 1) : []));
  }
  return followed;
}
