// From versions 1 to 3, whose tasks and outcomes have no version number, to version 4.
// A migration imports nothing of today's model, which may change after it.
import { z } from 'zod';

/** What an old task does not say of its pipeline. */
export interface PipelineFacts {
  baseBranch: string;
  mainFlow: string;
}

const OldStep = z.looseObject({ stage: z.string(), agent: z.string().nullable(), competes: z.boolean().optional() });
const OldProgress = z.looseObject({ steps: z.array(OldStep), held: z.boolean().default(false) });
const OldCommand = z.object({ phase: z.string(), command: z.string(), exit_code: z.int().nullable() });

const OldState = OldProgress.extend({
  version: z.literal([1, 2, 3]),
  kind: z.string(),
  branch: z.string().nullable(),
  head: z.string().nullable(),
  spec: z.looseObject({ path: z.string() }).nullable(),
  aside: z.object({ hops: z.int(), seconds: z.number(), resume: OldProgress }).nullable(),
  lease: z.looseObject({ task: z.string().nullable() }).nullable(),
  history: z.array(
    z.looseObject({
      step: z.string(),
      agent: z.string(),
      commit: z.string().nullable(),
      failure: z.looseObject({ code: z.string() }).nullable(),
    }),
  ),
  selection: z.looseObject({ winner: z.string(), standings: z.array(z.looseObject({ agent: z.string() })) }).optional(),
  gate: z.looseObject({ commit: z.string(), result: z.looseObject({ commands: z.array(OldCommand) }) }).nullable(),
  outbox: z.array(z.unknown()),
  unannounced: z.boolean(),
  shown: z.record(z.string(), z.string()).default({}),
});
type OldState = z.infer<typeof OldState>;

const OldTask = z.looseObject({
  number: z.int(),
  base: z.string(),
  step: OldStep,
  config: z.looseObject({ docs: z.looseObject({ specs: z.string(), research: z.string() }) }),
});

const SIDE_TASKS = ['ask', 'relay', 'learn'];

/** There was one step for each agent, and steps of later stages were listed ahead. */
function upgradeSteps(steps: z.infer<typeof OldStep>[], hops: number): unknown[] {
  const [first] = steps;
  if (!first) return [];
  if (first.stage === 'relay') {
    const done = hops - steps.length;
    return steps.map((step, index) => ({ ...step, agents: [step.agent], hop: { position: done + index + 1, hops } }));
  }
  const agents = steps.flatMap(({ stage, agent }) => (stage === first.stage && agent) || []);
  return [{ ...first, stage: first.competes ? 'candidate' : first.stage, agents }];
}

/** A commit of `regate` is in no entry of the history, so its author is the last implementer whose work was not refused. */
function authorOf({ history, selection }: OldState): string | null {
  const last = history.findLast(
    ({ step, failure }) => step === 'implement' && (!failure || failure.code === 'interrupted'),
  );
  const wasCandidate = !last?.commit && selection?.standings.some(({ agent }) => agent === last?.agent);
  return (wasCandidate ? selection?.winner : last?.agent) ?? selection?.winner ?? null;
}

function commitsOf(old: OldState): unknown[] {
  if (!old.gate) return [];
  const passed = old.gate.result.commands.filter(({ phase, exit_code }) => phase === 'gate' && exit_code === 0);
  return [{ id: old.gate.commit, author: authorOf(old), checks: passed.map(({ command }) => command) }];
}

/** Each entry of the forge's cache was one string, with spaces between its values. */
function upgradeCache(old: OldState['shown']): unknown {
  const read = (key: string, toEntry: (...values: string[]) => unknown): unknown =>
    old[key] && toEntry(...old[key].split(' '));
  const labels = Object.keys(old)
    .filter((key) => key.startsWith('label:'))
    .map((key) => [
      key.slice('label:'.length),
      read(key, (pipeline, label, epoch, runs) => ({ pipeline, label, epoch: Number(epoch), runs: Number(runs) })),
    ]);
  const entries = {
    // Version 1 may lack the node id. The next sync then finds the comment by its marker.
    status: read('status', (pipeline, _id, digest, node) => node && { pipeline, node, digest }),
    spec: read('spec', (pipeline, id, digest) => ({ pipeline, id: Number(id), digest })),
    description: read('words', (title, sections) => ({ title, sections })),
    labels: labels.length > 0 && Object.fromEntries(labels),
    opened: read('opened', (pull, epoch) => ({ pull: Number(pull), epoch: Number(epoch) })),
    draft: read('ready', (pull, ready, epoch) => ({
      pull: Number(pull),
      ready: ready === 'true',
      epoch: Number(epoch),
    })),
    reviewer: read('reviewer', (pull, head, login) => ({ pull: Number(pull), head, login })),
    checks: old.checks && JSON.parse(old.checks),
    issue_gone: old.issue === 'gone',
    logins: old.logins?.split(' '),
  };
  return Object.fromEntries(Object.entries(entries).filter(([, entry]) => entry));
}

function state(json: unknown): unknown {
  const old = OldState.parse(json);
  const { aside, lease, steps } = old;
  const pullFlow = old.branch === null ? 'pull-review' : 'pull-fix';
  const main = { flow: old.kind === 'issue' ? 'issue' : pullFlow, agent_seconds: 0 };
  const paused = aside ? [{ ...aside.resume, ...main, steps: upgradeSteps(aside.resume.steps, 1) }] : [];
  const alone = lease?.task ? [{ task: lease.task, agent: steps[0]?.agent ?? null }] : [];
  const depth = aside && old.status === 'HUMAN_INTERVENTION_REQUIRED' ? 1 : 0;
  const notifications = old.unannounced ? [{ kind: 'notification', key: `notification-${depth}`, depth }] : [];
  return {
    ...old,
    ...(aside ? { flow: steps[0]?.stage, agent_seconds: aside.seconds } : main),
    version: 4,
    steps: upgradeSteps(steps, aside?.hops ?? 1),
    paused,
    lease: lease && { members: alone, ...lease, failed: lease.setback },
    commits: commitsOf(old),
    // The spec never left the branch.
    spec: old.spec?.path && old.head ? { ...old.spec, commit: old.head } : old.spec,
    outbox: [...old.outbox, ...notifications],
    shown: upgradeCache(old.shown),
  };
}

/** The first release stored no base branch, no commit for the agents' instructions and no paths of documents. */
function member(json: unknown, { baseBranch, mainFlow }: PipelineFacts): unknown {
  const old = OldTask.parse(json);
  const { specs, research } = old.config.docs;
  const inside = (directory: string): string => `${directory}/issue-${old.number}.md`.replace(/^\.?\//, '');
  return {
    base_branch: baseBranch,
    rules_commit: old.base,
    documents: { spec: inside(specs), research: inside(research) },
    ...old,
    flow: SIDE_TASKS.includes(old.step.stage) ? old.step.stage : mainFlow,
    step: old.step.competes ? { ...old.step, variant: 'candidate' } : old.step,
  };
}

/** A group was stored as its first member, with the `others`. */
function task(json: unknown, pipeline: PipelineFacts): unknown {
  const { others, ...first } = OldTask.extend({ others: z.array(z.unknown()).default([]) }).parse(json);
  return { number: first.number, members: [first, ...others].map((each) => member(each, pipeline)) };
}

export const toVersion4 = { to: 4, state, task, outcome: (json: unknown): unknown => json };
