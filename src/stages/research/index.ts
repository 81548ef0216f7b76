import { readFile } from '../../git/objects.ts';
import { DOCUMENT } from '../../machine/documents.ts';
import { BatonError } from '../../util/failure.ts';
import { documents, type Stage, type StageAgent } from '../stage.ts';
import { parseResearch, RESEARCH_FORMAT, renderResearch } from './findings.ts';

const agent: StageAgent = {
  settings: (config) => config.stages.research,
  access: 'read',
  hasDependencies: false,
  searches: true,
  effort: 'medium',
  inputs: (context) => documents(context, DOCUMENT.task, DOCUMENT.feedback),

  prompt: (task) => ({
    role: 'You research a task before another agent specifies it.',
    work:
      'Look at the repository and at the documents in it that bear on the task, PDFs too. Then search for what it ' +
      'cannot tell: the current behaviour of the libraries and services involved, standards, known bugs, and how ' +
      'others solved this. Report facts, not a plan.',
    extra: task.config.stages.research.instructions,
    answer: RESEARCH_FORMAT,
  }),
};

export const research: Stage = {
  agent,
  from: 'head',
  output: 'none',
  checks: ['format'],

  file: {
    path: (task) => task.documents.research,
    render(task, answer) {
      const { findings, dropped } = parseResearch(answer);
      if (findings.length === 0) {
        throw new BatonError(
          'invalid_output',
          'The research has no finding with a source URL.',
          'Each finding has to be a list item with the address of its source. Or remove `stages.research`.',
        );
      }
      return renderResearch(findings, { title: task.title, agent: task.step.agent ?? '', dropped });
    },
  },

  async accept({ repo, task, tree, commit }) {
    const path = task.documents.research;
    const text = String(await readFile(repo, tree, path));
    const made = await commit(`docs: research issue ${task.number}`, {
      handoverTo: task.config.stages.spec.agents.join(),
    });
    return {
      result: { kind: 'researched', commit: made },
      documents: { [DOCUMENT.research]: text },
      artifacts: [path],
    };
  },
};
