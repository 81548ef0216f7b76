// Which work gets the narrower sandbox. That follows from whose code or text runs in it, and not only from who asked.
import type { Config } from '../config/schema.ts';
import { codeSpan } from '../util/text.ts';
import type { Command } from './command.ts';
import type { State } from './state.ts';
import { unaskedRunOf } from './unasked.ts';

/** An author can prepare two commits whose ids begin alike, so only a whole id shows which one was read. */
export function namesCommit(notes: string, commit: string): boolean {
  return /^`?([0-9a-f]{40,64})\b/i.exec(notes)?.[1]?.toLowerCase() === commit;
}

/** Records where a person's pull request comes from, and whether a maintainer has vouched for its head. */
export function recordOrigin({ subject, branch }: State, command: Command): void {
  if (subject.kind !== 'pull_request') return;
  branch.isFork = command.subject?.pull?.is_fork ?? branch.isFork;
  if (!command.unasked && branch.head && namesCommit(command.notes, branch.head)) branch.trustedHead = branch.head;
}

function isUntrustedFork({ branch: { isFork, head, trustedHead } }: State): boolean {
  return isFork && (head === null || head !== trustedHead);
}

/** `/retry` and a question work on the report and the test that such a triage has left. */
function isUnaskedTriage({ commands }: State): boolean {
  return commands.findLast(({ name }) => name === 'triage')?.unasked !== undefined;
}

export function isRestricted(state: State): boolean {
  return isUntrustedFork(state) || isUnaskedTriage(state) || unaskedRunOf(state) !== null;
}

/** The config without anything that reaches beyond the repository and the public package registries. */
export function restrictedConfig(config: Config): Config {
  const stages = structuredClone(config.stages);
  for (const settings of Object.values(stages)) settings.search = false;
  return {
    ...config,
    restricted: true,
    stages,
    mcp: {},
    network: { allow: [], registries: [] },
    sandbox: { mounts: [], env: [], ports: [] },
  };
}

/** The keys of the config that are set, and that the state's work does not get. */
export function withheldSettings(state: State, { sandbox, network, mcp }: Config): string[] {
  if (!isRestricted(state)) return [];
  const lists = {
    'sandbox.env': sandbox.env,
    'sandbox.mounts': sandbox.mounts,
    'sandbox.ports': sandbox.ports,
    'network.allow': network.allow,
    'network.registries': network.registries,
    mcp: Object.keys(mcp),
  };
  return Object.entries(lists).flatMap(([key, list]) => (list.length > 0 ? [key] : []));
}

function causeAndRemedy(state: State): string {
  const { isFork, head } = state.branch;
  if (isFork && !head) return 'the pull request is from a fork.';
  if (isFork)
    return `the code is from a fork. A maintainer who has read this commit can allow that with \`/review ${head}\`.`;
  const command = isUnaskedTriage(state) ? '/triage' : '/review';
  return `no maintainer had asked for the ${command.slice(1)}. A maintainer's \`${command}\` allows that.`;
}

/** What the work had to do without, and how to allow it, as Markdown sentences. */
export function describeWithheld(state: State): string {
  const names = new Intl.ListFormat('en-GB').format([...state.work.withheld.map(codeSpan), 'registry logins']);
  return `This ran without ${names}, because ${causeAndRemedy(state)}`;
}
