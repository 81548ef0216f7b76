import { listFiles, MODE, readBlobs } from '../git/objects.ts';
import { DOCUMENT } from '../machine/documents.ts';
import { pendingSteps } from '../machine/queries.ts';
import { escapeHidden } from '../markdown/escape.ts';
import { BatonError } from '../util/failure.ts';
import { head } from '../util/text.ts';
import { codeList } from './prompt.ts';
import { documents, type Stage, type StageAgent } from './stage.ts';

const FILE_MENTION = /(?<![\w/.-])(?:\.\/|\/workspace\/)?(?=(artifacts\/[^\n`]{0,300}))/g;
/** A `FILE: NAME` line. It must be in capitals, as in the prompt, because prose cites files as `File: src/a.ts`. */
const FILE_LINE = /^[ >*_-]{0,8}FILE[*_]{0,2} ?[:：][ *_`]{0,8}([^\n`]{1,300})/gm;
const PATH_CHARACTERS = /^[^\s"'()<>[\],;:、。，]*/;

/** The files that a relay's answer names, and the names that are no file under `artifacts/`. */
export function namedFiles(answer: string, existing: readonly string[]): { found: string[]; missing: string[] } {
  const found = new Set<string>();
  const missing = new Set<string>();
  const files = new Set(existing);
  const directories = new Set(existing.flatMap(directoriesOf));
  const longestFirst = [...new Set(existing.map(({ length }) => length))].sort((first, second) => second - first);
  const declared = [...answer.matchAll(FILE_LINE)].map(([, name = '']) => name.replace(/^(\.\/|\/workspace\/)/, ''));
  for (const text of [...declared, ...[...answer.matchAll(FILE_MENTION)].map(([, rest = '']) => rest)]) {
    // A name may hold spaces, and some languages put none after it, so known names are tried first.
    const end = longestFirst.find(
      (length) => files.has(text.slice(0, length)) && !/^\.?[\w/-]/.test(text.slice(length)),
    );
    const word = (PATH_CHARACTERS.exec(text)?.[0] ?? '').replace(/(?<![.*_!?])[.*_!?]+$/, '');
    const directory = word.replace(/\/?$/, '/');
    if (end !== undefined) found.add(text.slice(0, end));
    else if (!/^(artifacts\/|none\/|\/)$/i.test(directory) && !directories.has(directory)) missing.add(word);
  }
  return { found: [...found], missing: [...missing] };
}

function directoriesOf(path: string): string[] {
  return Array.from(path.matchAll(/\//g), ({ index }) => path.slice(0, index + 1));
}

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
    const transcript = `${await document(DOCUMENT.relay)}\n# Answer of ${agent}\n\n${escapeHidden(answer.trim())}\n`;
    return {
      result: {
        kind: 'replied',
        message: { kind: 'hop', ...hop, agent, answer: head(answer, SHOWN_BYTES), document: DOCUMENT.relay, files },
      },
      documents: {
        ...Object.fromEntries(files.map((path, index) => [path, contents[index] ?? null])),
        [DOCUMENT.relay]: transcript,
      },
      artifacts: files,
    };
  },
};
