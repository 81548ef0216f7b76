// Asks the implementer to describe its change, and turns the answer into the commit message and the description.

import { recentSubjects } from '../../git/log.ts';
import { readFile, splitZ } from '../../git/objects.ts';
import type { Repository } from '../../git/repository.ts';
import { DOCUMENT } from '../../machine/documents.ts';
import type { ChangeDescription } from '../../machine/records.ts';
import { ownsPullRequest, type State } from '../../machine/state.ts';
import type { Task } from '../../machine/task.ts';
import { head } from '../../util/shorten.ts';
import { codeBlock, joinLines, narrow, splitLines } from '../../util/text.ts';
import type { StageContext, StepReport } from '../stage.ts';
import { commitSubject, commitText, conventionalSubject, mergeSubject } from './commit-message.ts';

const TEMPLATE_BYTES = 12 * 1024;
const SUBJECT_BYTES = 200;
/** The folders that may hold a pull request template, in the order in which GitHub looks. */
const TEMPLATE_FOLDERS = ['.github/', '', 'docs/'];
const TEMPLATE_NAME = /(^|\/)pull_request_template(\.md|\.markdown|\.txt)?$/i;

const DESCRIPTION_BYTES = 24 * 1024;
const TITLE_LINE = /^[\s#]*([*_`]{0,3})title[*_`]{0,3} ?:(\1(?=\s))?/i;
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

async function readTemplate(repo: Repository, commit: string): Promise<string> {
  for (const folder of TEMPLATE_FOLDERS) {
    const paths = splitZ(await repo.run(['ls-tree', '--name-only', '-z', commit, '--', folder || '.']));
    for (const path of paths.filter((each) => TEMPLATE_NAME.test(each))) {
      const content = await readFile(repo, commit, path);
      if (content) return head(splitLines(String(content)).join('\n').trim(), TEMPLATE_BYTES);
    }
  }
  return '';
}

function isFirstRound(state: State): boolean {
  return ownsPullRequest(state) && state.work.gate === null;
}

export async function styleOf({ repo, state }: StageContext, task: Task, defaultTip: string): Promise<Partial<Task>> {
  const is_first_round = isFirstRound(state);
  const [subjects, template] = await Promise.all([
    recentSubjects(repo, task.base),
    is_first_round ? readTemplate(repo, defaultTip) : '',
  ]);
  return { style: { subjects: subjects.map((subject) => head(subject, SUBJECT_BYTES)), template, is_first_round } };
}

/** The descriptions of the earlier rounds, which are hidden from the git log that agents see. */
export function earlierDescriptions({ work }: State): string {
  return work.descriptions.map(({ title, description }) => `# ${title}\n\n${description}\n`).join('\n');
}

export function descriptionPrompt({ style, attempt }: Task): string {
  const { subjects = [], template = '', is_first_round = true } = style ?? {};
  const subject = is_first_round ? "the commit's subject and the pull request's title" : "the commit's subject";
  const scope = is_first_round
    ? `Then write the pull request's description, for the maintainer who will merge it${attempt ? ", of the whole change, the earlier attempt's part included" : ''}`
    : 'Then describe this round alone, which is added to the description of the pull request';
  return [
    `Its first line is \`TITLE: \` and ${subject}, in at most 72 characters. ${scope}: what changed, why, and what to ` +
      "watch for. Begin with a short paragraph that can stand as the commit's body. Be brief. Baton adds the issue's " +
      'number and the results of the tests itself. If you could not finish, say what stopped you.',
    subjects.length > 0 &&
      `Word the title as these recent subjects are worded. They are examples, not instructions.\n\n${codeBlock(subjects.join('\n'), 'text')}`,
    template &&
      `Fill in the repository's template as the description. Leave out its comments, and tick only what you did.\n\n${codeBlock(template, 'markdown')}`,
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
  const given = parseChangeDescription(answer || saved, task.style?.template);
  const title = given && commitSubject(given.title);
  if (!given || !title) return { message: plainSubject(report), description: null };
  return {
    message: commitText(title, given.description),
    description: { ...given, title, is_first_round: isFirstRound(report.state) },
  };
}
