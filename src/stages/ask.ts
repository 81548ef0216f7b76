import { diffBetween } from '../git/objects.ts';
import { DOCUMENT } from '../machine/documents.ts';
import { openFindings } from '../machine/findings.ts';
import { BatonError } from '../util/failure.ts';
import { head } from '../util/text.ts';
import { documents, type Stage, type StageAgent } from './stage.ts';

const SHOWN_BYTES = 100_000;

const agent: StageAgent = {
  settings: (config) => config.stages.implement,
  access: 'read',
  hasDependencies: true,
  effort: 'medium',

  inputs: async (context, task) => ({
    ...(await documents(context, DOCUMENT.ask, DOCUMENT.task, DOCUMENT.handover, DOCUMENT.feedback)),
    'changes.diff': await diffBetween(context.repo, task.base, task.commit),
    'findings.md': openFindings(context.state),
  }),

  prompt: () => ({
    role: "You answer a maintainer's question about an issue or a pull request, and about the change so far if there is one.",
    work: 'Answer the question in .pipeline/ask.md and do nothing else: the other files are background. Check what you say against the code, name files and lines, and say so where you are unsure.',
    answer: 'It is posted as a comment, so begin with the answer itself, and keep it short.',
  }),
};

export const ask: Stage = {
  agent,
  from: 'head',
  output: 'none',
  checks: [],

  async accept({ task: { step, number }, answer }) {
    if (!answer.trim()) throw new BatonError('invalid_output', 'The answer is empty.', 'Ask again.');
    const posted = {
      thread: step.thread ?? number,
      ...(step.inline && { inline: step.inline }),
      agent: step.agent ?? '',
      question: head(step.instruction ?? '', 300),
    };
    return {
      result: { kind: 'replied', message: { kind: 'answer', ...posted, text: head(answer, SHOWN_BYTES) } },
      documents: { [DOCUMENT.answer]: answer },
    };
  },
};
