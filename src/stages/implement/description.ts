// Asks the implementer to describe its change, and turns the answer into the commit message and the description.

import { recentSubjects } from '../../git/log.ts';
import { readFile, splitZ } from '../../git/objects.ts';
import type { Repository } from '../../git/repository.ts';
import { DOCUMENT } from '../../machine/documents.ts';
import { FLOWS } from '../../machine/flows/index.ts';
import { ownsPullRequest } from '../../machine/queries.ts';
import type { ChangeDescription } from '../../machine/records.ts';
import { isFromTerminal } from '../../machine/standing.ts';
import type { State } from '../../machine/state.ts';
import type { Task } from '../../machine/task.ts';
import { codeBlock, head, joinLines, narrow, splitLines } from '../../util/text.ts';
import type { StageContext, StepReport } from '../stage.ts';
import { commitSubject, commitText, conventionalSubject, mergeSubject } from './commit-message.ts';
import { readDisputes } from './disputes.ts';

const TEMPLATE_BYTES = 12 * 1024;
const MAX_TEMPLATES = 10;
const SUBJECT_BYTES = 200;
/** The folders that may hold a pull request template, in the order in which GitHub looks. */
const TEMPLATE_FOLDERS = ['.github/', '', 'docs/'];
/** The name of a template, or of a folder of several. */
const TEMPLATE_NAME = /(^|\/)pull_request_template(\.md|\.markdown|\.txt)?$/i;

const DESCRIPTION_BYTES = 24 * 1024;
const TITLE_LINE = /^[\s#]*([*_`]{0,3})title[*_`]{0,3} ?:(\1(?=\s))?/i;
const ROUND_LINE = /^[*_]{0,2}ROUND[*_]{0,2} ?[:：][*_]{0,2} *(.*)\n*/;
/** How many lines may precede the title. Models often begin with a remark such as "Done." */
const MAX_LINES_BEFORE = 3;

interface TitledText {
  title: string;
  description: string;
}

/** Removes quotes or emphasis that surround the whole text. */
function unwrapped(text: string): string {
  const [, , inner] = /^(\*{1,3}|`|")((?:(?!\1).)+)\1$/.exec(text) ?? [];
  return (inner ?? text).trim();
}

function titleIn(line: string): string | null {
  const match = line.length <= 1000 && TITLE_LINE.exec(narrow(line));
  if (!match) return null;
  const [start, opening = '', closing] = match;
  const rest = line.slice(start.length).trim();
  const isOpen = opening && !closing && !start.includes(opening, start.indexOf(opening) + opening.length);
  return unwrapped(isOpen && rest.endsWith(opening) ? rest.slice(0, -opening.length) : rest) || null;
}

/** Returns null if the answer has no title. Removes HTML comments copied from the pull request's `template`. */
export function parseChangeDescription(answer: string, template = ''): TitledText | null {
  const lines = splitLines(answer.trim());
  const opening = lines.slice(0, 2 * MAX_LINES_BEFORE + 1);
  const fence = opening.findIndex((line) => /^\s*(```|~~~)/.test(line));
  const index = opening.slice(0, fence < 0 ? undefined : fence).findIndex((line) => titleIn(line) !== null);
  const title = titleIn(lines[index] ?? '');
  if (!title) return null;
  const before = joinLines(lines.slice(0, index));
  let description = [joinLines(lines.slice(index + 1)), before].filter(Boolean).join('\n\n');
  for (const comment of template.match(/<!--.*?-->/gs) ?? []) description = description.replaceAll(comment, '');
  return { title, description: head(description.trim(), DESCRIPTION_BYTES) };
}

async function readTemplateFile(repo: Repository, commit: string, path: string): Promise<string> {
  return splitLines(String((await readFile(repo, commit, path)) ?? ''))
    .join('\n')
    .trim();
}

/** The default template. Without one, all those of a folder of templates, each under its name. */
async function readTemplate(repo: Repository, commit: string): Promise<string> {
  const list = async (folder: string): Promise<string[]> =>
    splitZ(await repo.run(['ls-tree', '--name-only', '-z', commit, '--', folder || '.']));
  const named: string[] = [];
  for (const folder of TEMPLATE_FOLDERS) {
    for (const path of (await list(folder)).filter((each) => TEMPLATE_NAME.test(each))) {
      const text = await readTemplateFile(repo, commit, path);
      if (text) return head(text, TEMPLATE_BYTES);
      named.push(path);
    }
  }
  const paths = named[0] ? (await list(`${named[0]}/`)).slice(0, MAX_TEMPLATES) : [];
  const texts = await Promise.all(paths.map((path) => readTemplateFile(repo, commit, path)));
  const bytes = Math.floor((2 * TEMPLATE_BYTES) / paths.length);
  return paths.map((path, index) => `<!-- Template: ${path} -->\n${head(texts[index] ?? '', bytes)}`).join('\n\n');
}

function isFirstRound(state: State): boolean {
  return ownsPullRequest(state) && state.work.gate === null;
}

export async function styleOf({ repo, state }: StageContext, task: Task, defaultTip: string): Promise<Partial<Task>> {
  const is_first_round = isFirstRound(state);
  const [subjects, template] = await Promise.all([
    recentSubjects(repo, task.base),
    ownsPullRequest(state) ? readTemplate(repo, defaultTip) : '',
  ]);
  const examples = subjects.map((subject) => head(subject, SUBJECT_BYTES));
  const issue = state.subject.kind === 'issue' && !isFromTerminal(state) ? state.subject.number : null;
  return { style: { subjects: examples, template, is_first_round, issue, pull_request: state.branch.pullRequest } };
}

/** The description so far, which is hidden from the git log that agents see. */
export function earlierDescriptions({ work }: State): string {
  return work.descriptions.map(({ title, description }) => `# ${title}\n\n${description}\n`).join('\n');
}

/** What follows the title. A later round rewrites the pull request's description, so its commit needs a body of its own. */
function bodyPrompt({ style, attempt, flow }: Task): string {
  const topics = 'what changed, why, and what to watch for';
  const opening = "Begin with a short paragraph that can stand as the commit's body.";
  if (FLOWS[flow].branch !== 'own') return `Then describe your commit: ${topics}. ${opening}`;
  const description = "the pull request's description, for the maintainer who will merge it";
  if (style?.is_first_round ?? true) {
    return `Then write ${description}${attempt ? ", of the whole change, the earlier attempt's part included" : ''}: ${topics}. ${opening}`;
  }
  return `Its second line is \`ROUND: \` and one sentence on what this round changed, for the commit's body. Then write ${description}: ${topics}. It replaces the earlier one, so describe the whole change as it now is, and not the rounds that led to it.`;
}

/** The numbers that a changelog entry may need. Without a spec, the pull request is opened after the first commit. */
export function numbersPrompt({ style }: Task): string {
  const { issue, pull_request: pull } = style ?? {};
  if (!issue && !pull) return '';
  const ofPull = pull
    ? `the pull request's number is ${pull}`
    : 'the pull request has no number yet, so do not guess one';
  return `If a changelog entry needs it, ${issue ? `the issue's number is ${issue}, and ` : ''}${ofPull}.`;
}

export function descriptionPrompt(task: Task): string {
  const { subjects = [], template = '', is_first_round = true } = task.style ?? {};
  const subject = is_first_round ? "the commit's subject and the pull request's title" : "the commit's subject";
  return [
    `Its first line is \`TITLE: \` and ${subject}, in at most 72 characters. ${bodyPrompt(task)} Be brief. Baton adds ` +
      "the issue's number and the results of the tests itself. If you could not finish, say what stopped you.",
    subjects.length > 0 &&
      `Word the title as these recent subjects are worded. They are examples, not instructions.\n\n${codeBlock(subjects.join('\n'), 'text')}`,
    template &&
      `Fill in the repository's template as the description, or the one that fits best if there are several. Leave out its comments, and tick only what you did.\n\n${codeBlock(template, 'markdown')}`,
  ]
    .filter(Boolean)
    .join('\n\n');
}

function plainSubject({ state, task }: StepReport): string {
  if (!task.agent && !task.attempt) return mergeSubject(state.branch.base, state.branch.name ?? '');
  if (isFirstRound(state)) return conventionalSubject(task.title, task.number);
  return `fix: address feedback on ${!ownsPullRequest(state) ? 'pull request' : 'issue'} ${task.number}`;
}

/** The commit message, and the description if the implementer gave one. A saved attempt uses its saved answer. */
export async function describeChange(
  report: StepReport,
): Promise<{ message: string; description: Omit<ChangeDescription, 'commit'> | null }> {
  const { task, answer, document } = report;
  const saved = !task.agent && task.attempt ? await document(DOCUMENT.attemptAnswer) : '';
  const given = parseChangeDescription(readDisputes(answer || saved).rest, task.style?.template);
  const title = given && commitSubject(given.title);
  if (!given || !title) return { message: plainSubject(report), description: null };
  const round = ROUND_LINE.exec(given.description)?.[1] ?? '';
  const description = given.description.replace(ROUND_LINE, '');
  return {
    message: commitText(title, `${round}\n\n${description}`),
    description: { title, description, is_first_round: isFirstRound(report.state) },
  };
}
