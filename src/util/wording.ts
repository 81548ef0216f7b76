// A piece of a message. Whatever differs between GitHub and a terminal is an object, which each renders itself.
import { z } from 'zod';
import { shellWord } from './text.ts';

export const Part = z.union([
  z.string(),
  z.object({ command: z.string(), form: z.enum(['name', 'verb', 'sentence']) }),
  z.object({ deleteRef: z.string() }),
  z.object({ github: z.string(), terminal: z.string() }),
]);
export type Part = z.infer<typeof Part>;

/** Markdown for a maintainer. */
export type Wording = string | Part[];

/** Joins text and parts: wording`Read it again, then ${commandHint('approve-spec')}.` */
export function wording(texts: TemplateStringsArray, ...values: (Part | Wording | number)[]): Part[] {
  return texts
    .flatMap((text, index) => [text, values[index] ?? ''].flat())
    .map((part) => (typeof part === 'number' ? String(part) : part))
    .filter((part) => part !== '');
}

/** Names a command: "`/fix`" or "`baton fix 3`". */
export function commandName(command: string): Part {
  return { command, form: 'name' };
}

/** Tells the reader to give a command: "comment `/fix`" or "run `baton fix 3`". */
export function commandHint(command: string): Part {
  return { command, form: 'verb' };
}

/** Like {@link commandHint}, for the start of a sentence. */
export function capitalisedHint(command: string): Part {
  return { command, form: 'sentence' };
}

/** The git command that deletes one of Baton's refs. */
export function deleteRef(ref: string): Part {
  return { deleteRef: ref };
}

/** Text that differs between GitHub and a terminal. */
export function perForge(github: string, terminal: string): Part {
  return { github, terminal };
}

export interface Spelling {
  command(name: string): { verb: string; typed: string };
  deleteRef(ref: string): string;
  place: 'github' | 'terminal';
}

function spell(wording: Wording, spelling: Spelling): string {
  return [wording]
    .flat()
    .map((part) => spellPart(part, spelling))
    .join('');
}

function spellPart(part: Part, spelling: Spelling): string {
  if (typeof part === 'string') return part;
  if ('deleteRef' in part) return `\`${spelling.deleteRef(part.deleteRef)}\``;
  if ('github' in part) return part[spelling.place];
  const { verb, typed } = spelling.command(part.command);
  if (part.form === 'name') return `\`${typed}\``;
  return `${part.form === 'verb' ? verb : verb.charAt(0).toUpperCase() + verb.slice(1)} \`${typed}\``;
}

const GITHUB: Spelling = {
  place: 'github',
  command: (name) =>
    name === 'start' || name === 'quick'
      ? { verb: 'add the label', typed: `pipeline:${name}` }
      : { verb: 'comment', typed: `/${name}` },
  deleteRef: (ref) => `git push origin :${ref}`,
};

export function onGitHub(wording: Wording): string {
  return spell(wording, GITHUB);
}

/** The pipeline and the flags that a suggested `baton` command line has to name. */
export interface TerminalTarget {
  number: number | null;
  config?: string | undefined;
  sandbox?: boolean | undefined;
  /** Set if the state is on a remote, so that a ref has to be deleted there. */
  remote?: string | true | undefined;
}

const NEED_NO_AGENT: readonly string[] = ['cancel', 'status'];
const TAKE_NOTES: readonly string[] = ['revise', 'fix'];
const WORDS: Record<string, string> = { 'approve-spec': 'approve', start: 'run "TASK"', quick: 'run --quick "TASK"' };

/** The `baton` command line that gives one of the pipeline's commands. */
export function commandLine(name: string, { number, config, sandbox }: TerminalTarget, notes?: string): string {
  const flags = [config && `--config ${shellWord(config)}`, sandbox === false && '--no-sandbox'];
  return [
    'baton',
    WORDS[name] ?? name,
    name !== 'start' && name !== 'quick' && number,
    notes ?? (TAKE_NOTES.includes(name) && '"NOTES"'),
    ...(NEED_NO_AGENT.includes(name) ? [] : flags),
  ]
    .filter(Boolean)
    .join(' ');
}

/** Spells advice for a terminal, and indents its code blocks in place of their fences. */
export function inTerminal(wording: Wording, target: TerminalTarget): string {
  const markdown = spell(wording, {
    place: 'terminal',
    command: (name) => ({ verb: 'run', typed: commandLine(name, target) }),
    deleteRef: (ref) => (target.remote ? `git push origin :${ref}` : `git update-ref -d ${ref}`),
  });
  return markdown.replace(/^(`{3,}).*\n([\s\S]*?)\n\1$/gm, (_, _fence, code: string) => code.replace(/^/gm, '    '));
}
