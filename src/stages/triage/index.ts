import { isReproduced, Triage, triageFacts, triageHeadline } from '../../formats/triage.ts';
import { applyChanges, diffBetween, MODE, patchBetween, treeOf } from '../../git/objects.ts';
import { DOCUMENT } from '../../machine/documents.ts';
import { BatonError } from '../../util/failure.ts';
import type { FileChange } from '../../util/file-change.ts';
import { formatBytes } from '../../util/limits.ts';
import { isTestFile } from '../../util/paths.ts';
import { codeBlock, head } from '../../util/text.ts';
import { type Accepted, documents, type Stage, type StageAgent, type StepReport } from '../stage.ts';
import { existingLabels, offeredLabels } from './labels.ts';
import { Opinion, parseOpinion, problemsOf, SUBMIT_TRIAGE } from './opinion.ts';
import { openTest } from './test.ts';

/** The comment shows the whole test, since a maintainer's start accepts it. */
const TEST_BYTES = 32 * 1024;
const TEXT_BYTES = 8 * 1024;
const LISTED_FILES = 50;

const agent: StageAgent = {
  settings: (config) => config.stages.triage,
  access: 'write',
  hasDependencies: true,
  effort: 'medium',
  resultTool: SUBMIT_TRIAGE,
  hasForm: (message) => parseOpinion(message) !== null,
  inputs: async (context, task) => ({
    ...(await documents(context, DOCUMENT.task, DOCUMENT.triage, DOCUMENT.related, DOCUMENT.feedback)),
    [DOCUMENT.labels]: await offeredLabels(context, task),
  }),

  prompt: ({ agent, config, inputs }) => ({
    role: 'You triage a report about this project. Its author may be a stranger, and may be wrong.',
    work: [
      'Find out whether the report describes a bug, a duplicate of another issue, a request, or behaviour that is right as it is.',
      'For a bug, find the likely cause, and write the smallest test that shows it: one that fails by an assertion today,',
      'and will pass once the bug is fixed. If the bug is fixed already, write the test all the same. Baton runs it here,',
      "and on old commits to find the one that changed its result. So put it in a new file that the project's test command",
      'picks up, use only the public interface, and rely on no other test file. Run it, to see that it loads. Fix nothing:',
      'Baton keeps only test files. Ask the reporter only if you cannot get further without a fact that they have, and then',
      'ask for all that you need at once. Your text is posted on the issue, so keep it short and courteous,',
      'promise nothing, and leave out the test and its output, which Baton adds.',
    ].join(' '),
    extra: config.stages.triage.instructions,
    ...(agent &&
      'cli' in agent && {
        handIn: `Hand in your result with the tool \`${SUBMIT_TRIAGE.name}\` of the \`baton\` MCP server. The form below is only for when you cannot call it.`,
      }),
    answer: [
      'Write your text,',
      inputs[DOCUMENT.labels] ? 'then a line `LABELS: NAME, NAME` if any of labels.json fit,' : '',
      'and end with one of the lines `TRIAGE: BUG`, `TRIAGE: NEEDS_INFO`, `TRIAGE: DUPLICATE #N`, `TRIAGE: NOT_A_BUG`',
      'and `TRIAGE: REQUEST`.',
    ]
      .filter(Boolean)
      .join(' '),
  }),
};

function readOpinion({ outcome, answer, task }: StepReport): Opinion {
  const opinion = Opinion.safeParse(outcome.submission).data ?? parseOpinion(answer);
  const problems = opinion ? problemsOf(opinion, task.number) : ['The answer does not end in a valid `TRIAGE:` line.'];
  if (opinion && problems.length === 0) return opinion;
  throw new BatonError('invalid_output', problems.join(' '), "Check the agent's run in the log.");
}

/** Whether the change writes a test. A link could show the code under another name, so it does not count. */
function writesTest({ path, after }: FileChange): boolean {
  return after !== null && after.mode !== MODE.symlink && isTestFile(path);
}

/** The triage as later agents and the curious read it. */
function documentOf(triage: Triage, diff: string): string {
  const output = triage.reproduction?.output;
  return [
    `# ${triageHeadline(triage)}`,
    triage.reproduction && `## What Baton saw\n\n- ${triageFacts(triage).join('\n- ')}`,
    output && codeBlock(output, 'text'),
    `## What the agent wrote, which nobody has checked\n\n${codeBlock(triage.text, 'markdown')}`,
    diff && `## The agent's test\n\n${codeBlock(diff, 'diff')}`,
  ]
    .filter(Boolean)
    .join('\n\n')
    .concat('\n');
}

function reported(given: Triage, diff: string): Accepted {
  // The labels of a bug that did not show would read as a confirmation.
  const triage = given.claim === 'bug' && !isReproduced(given) ? { ...given, labels: [] } : given;
  return {
    result: { kind: 'triaged', triage, diff, isFinal: true },
    documents: { [DOCUMENT.triage]: documentOf(triage, diff) },
  };
}

export const triage: Stage = {
  agent,
  from: 'head',
  output: 'tree',
  checks: [],

  async accept(report) {
    const { repo, task, changes } = report;
    const opinion = readOpinion(report);
    const tests = opinion.result === 'bug' ? changes.filter(writesTest) : [];
    const pathsOf = (some: readonly FileChange[]): string[] => some.map(({ path }) => path);
    const found: Triage = {
      agent: task.step.agent ?? '',
      claim: opinion.result,
      text: head(opinion.text, TEXT_BYTES),
      duplicate_of: (opinion.result === 'duplicate' && opinion.duplicate_of) || null,
      labels: existingLabels(task, opinion.labels),
      written_on: task.commit,
      commit: task.commit,
      branch: task.base_branch,
      test_files: pathsOf(tests),
      dropped_files: pathsOf(changes.filter((change) => !tests.includes(change))).slice(0, LISTED_FILES),
      reproduction: null,
    };
    if (tests.length === 0) return reported(found, '');
    const patch = await patchBetween(
      repo,
      task.commit,
      await applyChanges(repo, await treeOf(repo, task.commit), tests),
    );
    if (patch.length > TEST_BYTES) {
      const reason = `The test is larger than the limit of ${formatBytes(TEST_BYTES)}. Write a smaller one.`;
      throw new BatonError('too_large', reason, 'Say in your notes what the test should show.');
    }
    return {
      result: { kind: 'triaged', triage: found, diff: '', isFinal: false },
      documents: { [DOCUMENT.reproduction]: patch },
      artifacts: found.test_files,
    };
  },
};

/** Runs the triage's test. It is a stage of its own, so that it needs no key, and a crash in it wastes no paid work. */
export const reproduce: Stage = {
  agent: null,
  from: 'head',
  output: 'none',
  checks: ['reproduce'],

  async accept({ repo, state, task, outcome: { reproduction } }) {
    if (!reproduction || !task.reproduction || !state.work.triage)
      throw new BatonError('bad_outcome', 'The outcome has no result of the test.', "Check the work job's log.");
    const { from, to } = await openTest(repo, task.reproduction);
    const diff = await diffBetween(repo, from, to);
    return reported(Triage.parse({ ...state.work.triage, commit: task.commit, reproduction }), diff);
  },
};
