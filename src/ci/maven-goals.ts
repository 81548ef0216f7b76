// One Maven command often runs the tests and several linters. Apart, one goal that cannot run here does not hide the rest.
import { posix } from 'node:path';
import type { Folder } from '../ecosystems/shared/folder.ts';

const PLAIN_COMMAND = /^(\.\/)?mvnw?( +[\w.,:=@/+-]+)*$/;
const PLUGIN_GOAL = /^\w[\w.-]*(:[\w.@-]+)+$/;

/** The command up to its last phase, and then one for each plugin's goal. Any other command is returned as it is. */
export async function splitMavenGoals(command: string, root: Folder, directory: string): Promise<string[]> {
  if (!PLAIN_COMMAND.test(command)) return [command];
  const pom = (await root.text(posix.join(directory, 'pom.xml'))).replace(/<!--.*?-->/gs, '');
  // A later command would not find the modules that an earlier one built.
  if (!pom || pom.includes('<module>')) return [command];
  const [program = '', ...args] = command.split(/ +/);
  const options = args.filter((word) => word.startsWith('-'));
  // An option that takes the next word cannot be told from its value, and a profile can have other default goals.
  if (options.some((option) => /^(-(f|s|gs|t|T|D|P\S*)|--(file|settings|threads|activate-profiles\S*))$/.test(option)))
    return [command];
  const named = args.filter((word) => !word.startsWith('-'));
  const defaults = /<defaultGoal>([^<$]*)</.exec(pom.replace(/<profiles>.*<\/profiles>/s, ''))?.[1]?.match(/\S+/g);
  const goals = named.length > 0 ? named : (defaults ?? []);
  const end = goals.findLastIndex((goal) => !PLUGIN_GOAL.test(goal)) + 1;
  const parts = [goals.slice(0, end).join(' '), ...goals.slice(end)].filter(Boolean);
  const commands = parts.map((part) => [program, ...options, part].join(' '));
  return commands.length > 1 && commands.every((one) => PLAIN_COMMAND.test(one)) ? commands : [command];
}
