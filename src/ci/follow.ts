// Follows a command into the project's own scripts, to see which tools it runs. Nothing is executed.
import { posix } from 'node:path';
import type { Folder } from '../ecosystems/shared/folder.ts';
import { commandsOf, type Words } from './shell.ts';
import { taskOf } from './tasks.ts';

const MAX_DEPTH = 5;
const MAX_COMMANDS = 200;

interface Place {
  root: Folder;
  directory: string;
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
    const task = depth < MAX_DEPTH && (await taskOf(words, place.root, directory));
    const inner = task ? await followCommands(task.script, { ...place, directory: task.directory }, depth + 1) : [];
    followed.push({ words, isLeaf: !task }, ...inner);
  }
  return followed;
}
