import type { Event } from '../machine/events.ts';
import { publicName } from '../machine/stages.ts';
import { activeAgents, pendingSteps, type State } from '../machine/state.ts';

/** `member` picks one task of the running group. */
function stepOf(state: State, member?: string): string {
  const [step] = pendingSteps(state.progress);
  const one = state.coordination.lease?.members.find(({ task }) => task === member)?.agent;
  const agents = one ?? activeAgents(state).join(', ');
  return [step && publicName(step.stage), agents && `by ${agents}`].filter(Boolean).join(' ');
}

/** The subject of an event's commit in the audit trail. A `quiet` event is stored in the next event's commit. */
export function auditSubject(
  event: Event,
  before: State,
  after: State,
  isRefused: boolean,
): { subject: string; quiet: boolean } {
  const loud = (subject: string): { subject: string; quiet: boolean } => ({
    subject: `${subject} (${after.progress.status})`,
    quiet: false,
  });
  const quiet = (subject: string): { subject: string; quiet: boolean } => ({ subject, quiet: true });
  switch (event.type) {
    case 'receive': {
      const subject = `${isRefused ? 'Refuse' : 'Receive'} ${event.command.name} from ${event.command.by}`;
      return before.progress.status === after.progress.status ? quiet(subject) : loud(subject);
    }
    case 'command':
      return loud(`${isRefused ? 'Refuse' : 'Apply'} ${event.command.name} from ${event.command.by}`);
    case 'begin':
      return loud(`Begin ${stepOf(after)}`);
    case 'finish':
      return loud(
        `Finish ${stepOf(before, event.task)}: ${event.result.kind === 'failed' ? event.result.failure.code : event.result.kind}`,
      );
    case 'record':
      return loud(`Record the work of ${event.entry.agent}`);
    case 'stop':
      return loud(`Stop: ${event.failure.code}`);
    case 'outcomeSaved':
      return quiet('Store the outcome');
    case 'dropInbox':
      return quiet('Drop the waiting commands');
    case 'observe':
      return quiet(`Build on ${after.branch.head ?? after.branch.baseCommit}`);
    case 'look':
      return quiet(`Look at ${event.observed.commit}`);
    case 'plan':
      return quiet(`Plan ${stepOf(after)}`);
    case 'synced':
      return quiet('Note what was shown');
    case 'release':
      return quiet('Release the lease');
  }
}
