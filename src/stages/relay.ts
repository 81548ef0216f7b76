import { namedFiles } from '../formats/named-files.ts';
import { listFiles, MODE, readBlobs } from '../git/objects.ts';
import { DOCUMENT } from '../machine/documents.ts';
import { pendingSteps } from '../machine/state.ts';
import { escapeHidden } from '../markdown/escape.ts';
import { BatonError } from '../util/failure.ts';
import { head } from '../util/shorten.ts';
import { codeList } from './prompt.ts';
import { documents, type Stage, type StageAgent } from './stage.ts';

const SHOWN_BYTES = 100_000;

const hopAgent: StageAgent = {
  settings: ({ limits: { relay } }) => ({
    agents: [],
    instructions: '',
    max_turns: relay.max_turns,
    max_usd: relay.max_usd,
    timeout_minutes: relay.hop_minutes,
  }),
  access: 'write',
  hasDependencies: true,
  effort: 'medium',
  resumes: true,

  async inputs(context, task) {
    const last = context.state.history.at(-1);
    return {
      [DOCUMENT.task]: task.step.instruction ?? '',
      ...(await documents(context, DOCUMENT.relay)),
      [DOCUMENT.feedback]:
        last?.step === 'relay' && context.state.progress.failures > 0 ? (last.failure?.reason ?? '') : '',
    };
  },

  prompt: () => ({
    role: 'You are one hop in a relay of agents, whose order a maintainer has fixed.',
    work:
      "Do what .pipeline/task.md says and nothing else: the other hops' instructions are context only, and you cannot " +
      "add or skip a hop. Earlier hops' files are in artifacts/. Write yours there too; nothing else is kept.",
    answer:
      'People and the next hop will read it. End it with one line `FILE: artifacts/NAME` for each file that you wrote.',
  }),
};

export const relay: Stage = {
  agent: hopAgent,
  from: 'head',
  output: 'artifacts',
  checks: [],

  async accept({ repo, state, task, answer, tree, changes, document }) {
    const entries = await listFiles(repo, tree, [DOCUMENT.artifacts]);
    const regular = [...entries].filter(
      ([path, { mode }]) => mode.startsWith(MODE.file.slice(0, 3)) && path.includes('/'),
    );
    const { found, missing } = namedFiles(
      answer,
      regular.map(([path]) => path),
    );
    if (missing.length > 0) {
      throw new BatonError(
        'invalid_output',
        `The answer names ${codeList(missing.slice(0, 10))}, which is no regular file under \`artifacts/\`.`,
        'A hop has to write the files that it names, and no symlinks.',
      );
    }
    const kept = regular.filter(([path]) => found.includes(path) || changes.some((change) => change.path === path));
    const contents = await readBlobs(
      repo,
      kept.map(([, { blob }]) => blob),
    );
    const files = kept.map(([path]) => path);
    const agent = task.step.agent ?? '';
    const hop = pendingSteps(state.progress)[0]?.hop ?? { position: 1, hops: 1 };
    const account = `${await document(DOCUMENT.relay)}\n# Answer of ${agent}\n\n${escapeHidden(answer.trim())}\n`;
    return {
      result: {
        kind: 'replied',
        message: { kind: 'hop', ...hop, agent, answer: head(answer, SHOWN_BYTES), document: DOCUMENT.relay, files },
      },
      documents: {
        ...Object.fromEntries(files.map((path, index) => [path, contents[index] ?? null])),
        [DOCUMENT.relay]: account,
      },
      artifacts: files,
    };
  },
};
