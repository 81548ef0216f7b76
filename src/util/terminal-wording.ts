import { shellWord } from './text.ts';
import { spell, type Wording } from './wording.ts';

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
