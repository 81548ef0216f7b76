// The text of the digest issue. It mentions nobody, and has others' words only in code spans.
import { bullets, fit, type OptionalText, type Room } from '../github/render/layout.ts';
import { STANDINGS } from '../machine/standing.ts';
import { cell } from '../markdown/sanitize.ts';
import { backlogOf, stepsFor } from '../report/backlog.ts';
import { describeOtherCost, NO_IMPLEMENTER, worthRows } from '../report/describe-worth.ts';
import { placeInPlan, type ReportedPipeline, stallReason } from '../report/pipelines.ts';
import { type Worth, worthOf } from '../report/worth.ts';
import type { Catalog } from '../store/catalog.ts';
import { isObjection } from '../util/failure.ts';
import { withoutInvisible } from '../util/invisible.ts';
import { codeSpan, shortLine } from '../util/text.ts';

const TITLE_LENGTH = 100;
const REASON_LENGTH = 250;
const SHOWN_AGENTS = 8;

export const DIGEST_OFF = 'Baton no longer updates this issue, because `auto.digest` is off.';

function quoted(text: string, length: number): string {
  return codeSpan(shortLine(withoutInvisible(text), length));
}

/** A pipeline whose issue is gone takes its commands on the pull request, so both are linked. */
function subjectOf({ state, view: { number, kind, title, pull } }: ReportedPipeline, url: string): string {
  const place = placeInPlan(state);
  const own = kind === 'issue' && pull.number !== null ? ` ([pull request](${url}/pull/${pull.number}))` : '';
  return `[#${number}](${url}/issues/${number}) ${quoted(title, TITLE_LENGTH)}${own}${place ? `, ${place}` : ''}`;
}

function reasonOf({ standing, state, view, objection }: ReportedPipeline, room: Room): string {
  if (standing === 'stalled') return `**Stalled.** ${stallReason(state)}`;
  if (isObjection(view.stop) && objection) return `**${view.headline}:** ${quoted(objection, REASON_LENGTH)}`;
  if (view.stop) {
    const [reason = ''] = view.stop.reason.split('\n');
    return `**Stopped.** ${room.line(`${shortLine(reason, REASON_LENGTH)} ${shortLine(view.stop.remedy, REASON_LENGTH)}`)}`;
  }
  const problems = view.problems.map(({ reason }) => room.line(shortLine(reason, REASON_LENGTH)));
  return [`**${STANDINGS[standing]}.**`, ...problems].join(' ');
}

function section(name: string, lines: readonly string[], room: Room): OptionalText {
  return lines.length > 0 && `### ${name} (${lines.length})\n\n${bullets(room.items(lines))}`;
}

function worthTable(worth: Worth): string {
  const shown = { ...worth, by_agent: worth.by_agent.slice(0, SHOWN_AGENTS) };
  const heading = ['', 'All', ...shown.by_agent.map(({ agent }) => (agent ? cell(codeSpan(agent)) : NO_IMPLEMENTER))];
  // GitHub would render the text between two dollar signs as a formula.
  const rows = worthRows(shown).map((row) => row.map((text) => text.replaceAll('$', '\\$')));
  return [heading, heading.map(() => '---'), ...rows].map((row) => `| ${row.join(' | ')} |`).join('\n');
}

export function renderDigest(
  pipelines: readonly ReportedPipeline[],
  { unreadable }: Pick<Catalog, 'unreadable'>,
  { url, since }: { url: string; since: string },
): string {
  const { needs, ready, waiting, running } = backlogOf(pipelines);
  const worth = worthOf(pipelines, { since });
  const line = (pipeline: ReportedPipeline, ...rest: OptionalText[]): string =>
    [`${subjectOf(pipeline, url)}, since ${pipeline.since.slice(0, 10)}`, ...rest].filter(Boolean).join('\n  ');
  return fit('`baton report --remote` has everything.', (room) => {
    const stuck = [
      ...unreadable.map(({ failure }) => room.line(`${failure.reason} ${failure.remedy}`)),
      ...needs.map((each) => line(each, reasonOf(each, room), stepsFor(each)[0]?.concat('.'))),
    ];
    const atWork = running.map((each) => subjectOf(each, url));
    return [
      'Baton rewrites this issue as pipelines change. Give each command on the issue that its line links to.',
      room.notice,
      section('Needs a person', stuck, room) || '### Nothing needs a person',
      section(
        'Ready to merge',
        ready.map((each) => line(each, `${stepsFor(each)[0]}.`)),
        room,
      ),
      section(
        'Waiting',
        waiting.map((each) => line(each, room.line(each.view.headline))),
        room,
      ),
      section('At work', atWork, room),
      `### The last week, since ${since.slice(0, 10)}`,
      worth.by_agent.length > 0 ? worthTable(worth) : 'No change of Baton is open, or has ended.',
      describeOtherCost(worth),
    ];
  });
}
