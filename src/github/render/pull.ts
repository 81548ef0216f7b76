import { describeStanding } from '../../formats/cross-tests.ts';
import { describeUncovered } from '../../formats/gate.ts';
import type { GateRecord, MessageOf } from '../../machine/message.ts';
import type { View } from '../../machine/view.ts';
import { cell, plainLine, sanitizeLine, sanitizeMarkdown } from '../../markdown/sanitize.ts';
import { codeBlock, codeSpan, count, head, listSome, urlText } from '../../util/text.ts';
import { type Sections, withNewSections } from '../sections.ts';
import { gateOutcome, proofLines } from './gate.ts';
import { bullets, commitLink, fileUrl, paragraphs } from './layout.ts';

const MAX_TITLE = 256;
const MAX_DESCRIPTION = 50_000;
const LISTED_COMMANDS = 5;
const NAMED_TESTS = 5;
const MAX_PROOF = 8000;

/** A pull request that is yet to be opened. */
export interface Proposal {
  title: string;
  body: string;
  head: string;
  base: string;
}

/** A squash merge makes the title a commit message, where a closing keyword works. */
function safeTitle(title: string, repoUrl: string): string {
  return plainLine(title, MAX_TITLE, repoUrl.split('/').at(-2));
}

export function titleOfIssue(view: View, repoUrl: string): string {
  return safeTitle(view.title, repoUrl) || `Issue ${view.number}`;
}

export function titleOf(view: View, repoUrl: string): string {
  const first = view.pull.descriptions.find(({ is_first_round }) => is_first_round);
  return first ? safeTitle(first.title, repoUrl) : titleOfIssue(view, repoUrl);
}

function description({ pull }: View): string {
  const text = paragraphs(pull.descriptions.map(({ description }) => description));
  const safe = sanitizeMarkdown(text);
  // The rest of the body, which a person may have added to, needs room too.
  return safe.length <= MAX_DESCRIPTION ? safe : codeBlock(head(text, MAX_DESCRIPTION / 2), 'text');
}

function candidates(view: View): string {
  const { selection } = view;
  if (!selection) return '';
  const rows = selection.standings.map((standing) => {
    const name = cell(codeSpan(standing.agent));
    const figures = standing.dropped ? ['', ''] : [standing.flags, standing.lines];
    const cells = [
      standing.agent === selection.winner ? `**${name}**` : name,
      cell(sanitizeLine(describeStanding(standing))),
    ];
    return `| ${[...cells, ...figures].join(' | ')} |`;
  });
  return paragraphs([
    `Baton kept the work of ${codeSpan(selection.winner)}. ${selection.reason}`,
    ['| Candidate | What Baton saw | Flags | Lines |', '|---|---|--:|--:|', ...rows].join('\n'),
    `<sub>Every candidate's patch and answer are under \`candidates/\` in \`refs/baton/${view.number}\`.</sub>`,
  ]);
}

/** The lines of the proof that fit beside the description. The review has them all. */
function proof(gate: GateRecord, repoUrl: string): string[] {
  const test_check = gate.test_check?.result === 'not_determined' ? null : gate.test_check;
  const lines = proofLines({ ...gate, test_check }, repoUrl, { named: NAMED_TESTS });
  return lines.filter((_, index) => lines.slice(0, index + 1).join().length <= MAX_PROOF);
}

/** The spec's file, or its comment if the config commits no spec. */
function specUrl(
  { pull, branch, specPath, specCommit, forgeCache, number }: View,
  repoUrl: string,
): string | undefined {
  // Until there is code, the branch has the spec with people's edits. After that, only an earlier commit is sure to.
  const ref = (pull.gate && specCommit) ?? branch;
  if (ref && specPath) return fileUrl(repoUrl, ref, specPath);
  const comment = forgeCache.spec;
  return comment && `${repoUrl}/issues/${comment.thread ?? number}#issuecomment-${comment.id}`;
}

function adoption({ pull: { adopted }, number }: View, repoUrl: string): string {
  if (!adopted) return '';
  const author = adopted.author ? ` by ${codeSpan(adopted.author)}` : '';
  return `This goes on from #${number}${author}, whose commits it keeps up to ${commitLink(repoUrl, adopted.commit)}.`;
}

function evidence(view: View, repoUrl: string): string {
  const { gate } = view.pull;
  const spec = specUrl(view, repoUrl);
  const commands = gate?.result.commands.filter(({ phase }) => phase === 'gate') ?? [];
  const ran = listSome(
    commands.map(({ command }) => codeSpan(command)),
    LISTED_COMMANDS,
  );
  const leftOut = gate?.result.left_out?.length;
  return paragraphs([
    gate && '---',
    bullets([
      gate?.result.uncovered && `⚠️ ${sanitizeLine(describeUncovered(gate.result))}`,
      gate && `The gate${ran && ` (${ran})`} ${gateOutcome(gate.result)} on ${commitLink(repoUrl, gate.commit)}.`,
      ...(gate ? proof(gate, repoUrl) : []),
      leftOut
        ? `Baton did not run ${count(leftOut, 'check')} of the project's CI. Its review says which, and why.`
        : '',
    ]),
    candidates(view),
    adoption(view, repoUrl),
    `<sub>Written by coding agents${spec ? ` from [this spec](${spec})` : ''}.${gate ? ' For another round, leave review comments and comment `/fix`.' : ''}</sub>`,
  ]);
}

/** The parts of the body that Baton keeps up to date, in order. */
export function sectionsOf(view: View, repoUrl: string): Sections {
  return { description: description(view), evidence: evidence(view, repoUrl) };
}

/**
 * After `/approve-spec --part`, the line that would close the issue only refers to it. The line about a plan's issue
 * closes that only while the part is the last.
 */
export function withIssueLine({ pull, number, part, standing }: View, body: string): string {
  const own = pull.isPart ? body.replace(new RegExp(`^Closes #${number}\\b`, 'm'), `Part of #${number}`) : body;
  if (!part || standing === 'merged') return own;
  const line = new RegExp(`^(Closes|Part of) #${part.issue}\\b`, 'm');
  return own.replace(line, `${part.closes ? 'Closes' : 'Part of'} #${part.issue}`);
}

export function proposeChange(view: View, branch: string, repoUrl: string): Proposal {
  const lines = paragraphs([`Closes #${view.number}`, view.part && `Part of #${view.part.issue}`]);
  return {
    title: titleOf(view, repoUrl),
    body: withNewSections(withIssueLine(view, lines), sectionsOf(view, repoUrl)),
    head: branch,
    base: view.baseBranch,
  };
}

export function proposeLessons(view: View, { branch, lines, base = view.baseBranch }: MessageOf<'lessons'>): Proposal {
  return {
    title: `docs: add lessons from issue ${view.number} to the agents' instructions`,
    body: paragraphs([
      `An agent drew these lines from the failures in #${view.number}. Once merged they instruct every later agent, so read them first.`,
      codeBlock(lines.join('\n'), 'text'),
    ]),
    head: branch,
    base,
  };
}

export function renderUnopenedLessons(view: View, message: MessageOf<'lessons'>, repoUrl: string): string {
  return paragraphs([
    '### 💡 Lessons for the agents',
    `GitHub did not let Baton open a pull request for these lines. To keep them, [open it yourself](${compareUrl(proposeLessons(view, message), repoUrl)}).`,
    codeBlock(message.lines.join('\n'), 'text'),
  ]);
}

/** The form for a new pull request, filled in. Only the body's first line goes along, since a URL has a limit. */
export function compareUrl({ title, body, head, base }: Proposal, repoUrl: string): string {
  const query = `quick_pull=1&title=${urlText(title)}&body=${urlText(body.split('\n')[0] ?? '')}`;
  return `${repoUrl}/compare/${urlText(base)}...${urlText(head)}?${query}`;
}
