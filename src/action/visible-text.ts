// Reduces a person's text to what GitHub displays, and warns of anything that was left out.

import type { PullFacts } from '../github/resources.ts';
import { type Command, typedName } from '../machine/command.ts';
import { isMeantToBeHidden } from '../markdown/omissions.ts';
import { readVisible } from '../markdown/visible.ts';
import { withoutInvisible } from '../util/invisible.ts';
import type { Request } from './triggers/request.ts';

const NAMED_OMISSIONS = 3;
const READS_SUBJECT: readonly Command['name'][] = ['start', 'quick', 'relay', 'review', 'triage', 'adopt'];

function warningsOf(place: string, omitted: readonly string[]): string[] {
  const items = omitted.filter((item) => !isMeantToBeHidden(item));
  if (items.length === 0) return [];
  const more = items.length > NAMED_OMISSIONS ? '; and more' : '';
  const list = items.slice(0, NAMED_OMISSIONS).join('; ') + more;
  return [
    `Agents did not get part of ${place} (${list}). To include it, put it in a code block after your next command.`,
  ];
}

/**
 * The request's command with only what GitHub displays. Its subject is the title and text as they stood in the event,
 * so that no later edit reaches an agent. `foreign` is set on a pull request that Baton did not open, and `mayPush`
 * if `pull_request.fix_others` applies to it. A question needs the subject only if no pipeline has it as its task.
 */
export function visibleCommand(
  { command, thread, impliedBy }: Request,
  foreign: PullFacts | null,
  { mayPush = false, hasTask = false } = {},
): Command {
  const notes = readVisible(command.notes);
  const isFirstQuestion = command.name === 'ask' && !hasTask;
  const hasSubject =
    foreign !== null || isFirstQuestion || ['start', 'quick', 'relay', 'triage'].includes(command.name);
  const body = readVisible(hasSubject ? (thread.body ?? '') : '');
  const subject = {
    title: withoutInvisible(thread.title).trim(),
    text: body.text.trim(),
    ...(thread.user && { author: thread.user.login }),
    pull: foreign && {
      head: foreign.head,
      base_branch: foreign.baseBranch,
      is_fork: !foreign.sameRepository,
      ...(mayPush && { head_branch: foreign.sameRepository ? foreign.headBranch : null }),
    },
  };
  const warnings = [
    ...(READS_SUBJECT.includes(command.name) ? warningsOf('the description', body.omitted) : []),
    ...warningsOf(`the notes after \`/${typedName(command.name)}\``, notes.omitted),
  ];
  return {
    ...command,
    notes: notes.text.trim(),
    subject: hasSubject ? subject : null,
    // CI's event does not describe the issue.
    ...(impliedBy !== 'ci' && {
      labels: thread.labels.map(({ name }) => name).filter((name) => !/^pipeline:/i.test(name)),
    }),
    ...(warnings.length > 0 && { warnings }),
  };
}
