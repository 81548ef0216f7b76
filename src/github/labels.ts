import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import type { ForgeCache } from '../machine/forge-cache.ts';
import { isStateLabel, STATE_LABELS, type StateLabel } from '../machine/labels.ts';
import type { View } from '../machine/view.ts';
import { messageOf } from '../util/failure.ts';
import type { GitHub } from './client.ts';
import { isGitHubError, nullIfGone } from './errors.ts';
import { Text } from './resources.ts';
import type { Edit, PlannedEdit, Sync } from './sync.ts';
import { labelledThreads, onThread } from './threads.ts';

const Label = z.object({ id: z.string(), color: z.string().optional(), description: Text });
type Label = z.infer<typeof Label>;

const LABELLED = 'id labels(first: 100) { nodes { id name } }';
const Labelled = z.object({
  id: z.string(),
  labels: z.object({ nodes: z.array(z.object({ id: z.string(), name: z.string() })) }),
});

/** The colour that GitHub gives a label that it creates on first use. */
const NO_COLOUR = 'ededed';

const APPEARANCE: Record<StateLabel, { color: string; description: string }> = {
  'pipeline:queued': { color: 'd4c5f9', description: 'Baton: waiting for its turn' },
  'pipeline:triage': { color: 'c5def5', description: 'Baton: look into this issue, and try to reproduce it' },
  'pipeline:triaged': { color: 'c2e0c6', description: 'Baton: the triage is posted' },
  'pipeline:needs-info': { color: 'fef2c0', description: 'Baton: waiting for an answer from the reporter' },
  'pipeline:research': { color: 'bfd4f2', description: 'Baton: an agent is researching' },
  'pipeline:spec': { color: '79b8ff', description: 'Baton: an agent is writing the spec' },
  'pipeline:awaiting-approval': { color: 'fbca04', description: 'Baton: the spec awaits /approve-spec' },
  'pipeline:implement': { color: '1d76db', description: 'Baton: an agent is implementing' },
  'pipeline:review': { color: '5319e7', description: 'Baton: the change is under review' },
  'pipeline:relay': { color: '006b75', description: 'Baton: a relay is running' },
  'pipeline:done': { color: '0e8a16', description: 'Baton: finished' },
  'pipeline:human-needed': { color: 'd93f0b', description: 'Baton: stopped until a person steps in' },
  'pipeline:cancelled': { color: '6a737d', description: 'Baton: cancelled' },
};

/** A label's name is not a valid GraphQL alias. */
function aliasOf(name: StateLabel): string {
  return name.replace(/\W/g, '_');
}

const DEFINED = STATE_LABELS.map((name) => `${aliasOf(name)}: label(name: "${name}") { id color description }`);
const Defined = z.object({ id: z.string() }).catchall(Label.nullable());

/** Null if GitHub refuses, as it does when another run has just created the label. */
async function createLabel(github: GitHub, repositoryId: string, name: StateLabel): Promise<Label | null> {
  try {
    const input = { repositoryId, name, ...APPEARANCE[name] };
    const reply = await github.mutate('createLabel', input, {
      select: 'label { id color description }',
      needs: 'issues',
    });
    return z.object({ label: Label }).parse(reply).label;
  } catch (error) {
    if (!isGitHubError(error, 422)) github.log.warn(`Could not create the label ${name}: ${messageOf(error)}`);
    return null;
  }
}

/** Gives a label its description and colour, but keeps a colour that someone chose. */
async function decorate(github: GitHub, label: Label, name: StateLabel): Promise<void> {
  const { color, description } = APPEARANCE[name];
  const input = { id: label.id, description, ...(label.color === NO_COLOUR && { color }) };
  await github
    .mutate('updateLabel', input, { needs: 'issues' })
    .catch((error) => github.log.warn(`The label ${name} stays plain: ${messageOf(error)}`));
}

/** The label's node id, or null if it cannot be created. All missing state labels are created in one request. */
async function ensureLabel(github: GitHub, wanted: StateLabel): Promise<string | null> {
  const repository = await github.queryRepository(`id ${DEFINED.join(' ')}`, Defined, { needs: 'issues' });
  const label = repository[aliasOf(wanted)];
  if (label && !label.description) await decorate(github, label, wanted);
  if (label) return label.id;
  const missing = STATE_LABELS.filter((name) => !repository[aliasOf(name)]);
  const created = await Promise.all(missing.map((name) => createLabel(github, repository.id, name)));
  return created[missing.indexOf(wanted)]?.id ?? null;
}

async function readLabels(github: GitHub, view: View, thread: number): Promise<z.infer<typeof Labelled>> {
  const query = `issueOrPullRequest(number: ${thread}) { ... on Issue { ${LABELLED} } ... on PullRequest { ${LABELLED} } }`;
  const Reply = z.object({ issueOrPullRequest: Labelled });
  return (await github.queryRepository(query, Reply, onThread(view, thread))).issueOrPullRequest;
}

/**
 * Adds and removes labels, because setting them would drop one that someone adds meanwhile. Adding comes first, since a
 * thread without a state label triggers a repair run.
 */
async function planLabel(github: GitHub, view: View, thread: number, node: Promise<string | null>): Promise<Edit> {
  const [{ id: labelableId, labels }, labelId] = await Promise.all([readLabels(github, view, thread), node]);
  const shown = labels.nodes.filter(({ name }) => isStateLabel(name));
  const stale = shown.filter(({ name }) => name.toLowerCase() !== view.label).map(({ id }) => id);
  const change = (mutation: string, labelIds: string[]): Promise<unknown> | null =>
    labelIds.length > 0 ? github.mutate(mutation, { labelableId, labelIds }, onThread(view, thread)) : null;
  return async () => {
    if (shown.length > 0 && stale.length === 0) return;
    if (!labelId) await addLabels(github, thread, [view.label]);
    await Promise.all([
      change('addLabelsToLabelable', labelId ? [labelId] : []),
      change('removeLabelsFromLabelable', stale),
    ]);
  };
}

/** Leaves the view's label as the only state label on the issue and on the pull request. */
export function planLabels({ github, view, cache, report }: Sync): PlannedEdit[] {
  // A pipeline can return to an earlier label. The epoch and the run count tell the two times apart.
  const note = { pipeline: view.id, label: view.label, epoch: view.pull.epoch, runs: view.history.length };
  const threads = labelledThreads(view).filter((thread) => !isDeepStrictEqual(cache.labels?.[thread], note));
  if (threads.length === 0) return [];
  const node = ensureLabel(github, view.label);
  return threads.map((thread) => ({
    edit: planLabel(github, view, thread, node).then((edit) => async () => {
      await edit();
      cache.labels = { ...cache.labels, [thread]: note };
    }),
    onError: (error) => report(`The label on #${thread}`, error),
  }));
}

/** Gives Baton's pull request each of the config's labels once, so a person can replace one that does not fit. */
export async function addProjectLabels(github: GitHub, { kind, pull }: View, cache: ForgeCache): Promise<void> {
  const given = cache.pull_labels ?? [];
  const missing = pull.labels.filter((label) => !given.includes(label));
  if (kind !== 'issue' || pull.number === null || missing.length === 0) return;
  await addLabels(github, pull.number, missing);
  cache.pull_labels = [...given, ...missing];
}

export async function removeLabel(github: GitHub, thread: number, name: string): Promise<void> {
  const params = { issue_number: thread, name };
  await github.call('DELETE /issues/{issue_number}/labels/{name}', params, z.unknown()).catch(nullIfGone);
}

export async function addLabels(github: GitHub, thread: number, labels: string[]): Promise<void> {
  if (labels.length > 0)
    await github.call('POST /issues/{issue_number}/labels', { issue_number: thread, labels }, z.unknown());
}

export function labelsOn(github: GitHub, thread: number): Promise<string[]> {
  const Names = z.array(z.object({ name: z.string() }).transform(({ name }) => name));
  return github.list('GET /issues/{issue_number}/labels', { issue_number: thread }, Names);
}
