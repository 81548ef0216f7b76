import type { Command } from 'commander';
import { type CliOptions, configOption, jsonOption, sandboxOption } from '../local/context.ts';
import { NUMBER } from '../local/numbers.ts';
import { subjectOf } from '../local/subject.ts';
import { begin, readTask } from './run.ts';
import { steer } from './steer.ts';

interface TriageOptions extends CliOptions {
  file?: string;
  base?: string;
}

async function triage(words: string[], options: TriageOptions): Promise<void> {
  if (NUMBER.test(words[0] ?? '')) return steer({ name: 'triage', word: 'triage' }, words, options);
  const usage = 'Say what is wrong: `baton triage "REPORT"`, `baton triage --file FILE`, or pipe the report in.';
  const report = await readTask(words, options, usage);
  await begin([report], options, ([text = '']) => ({ name: 'triage', subject: subjectOf(text), base: options.base }));
}

export function registerTriage(program: Command): void {
  program
    .command('triage')
    .summary('reproduce a report, and find the commit that caused it')
    .description('Look into a report. With the number of a triage first, look again, with your answer or notes.')
    .argument('[report...]', 'what is wrong, or a file that says it, or - for stdin')
    .option('-f, --file <file>', 'read the report from a file')
    .option('--base <branch>', 'look at this branch (default: `base` in the config, else the current one)')
    .addOption(configOption())
    .addOption(sandboxOption())
    .addOption(jsonOption())
    .action(triage);
}
