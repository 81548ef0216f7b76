import type { Config } from '../config/schema.ts';
import type { PipelineHandle } from '../engine/pipeline-handle.ts';
import { bestEffort, syncWithoutLease } from '../engine/sync.ts';
import type { GitHub } from '../github/client.ts';
import { nullIfGone } from '../github/errors.ts';
import { labelsOn, removeLabel } from '../github/labels.ts';
import { type Access, accessOf, isOwnLogin } from '../github/people.ts';
import { getPull } from '../github/resources.ts';
import { type Command, isStart, typedName } from '../machine/command.ts';
import { definitionOf, timingOf } from '../machine/commands/index.ts';
import { isStateLabel, wasDue } from '../machine/labels.ts';
import { refusalText, replyKey } from '../machine/replies.ts';
import { shownLabelOf } from '../machine/standing.ts';
import type { State } from '../machine/state.ts';
import { isInTriage } from '../machine/triage.ts';
import { failureOf } from '../util/failure.ts';
import { automaticCommand, forReview, type ReadAuto } from './automatic.ts';
import { type ActionContext, openPipeline } from './context.ts';
import { waitingPartProblem } from './plans.ts';
import { adoptionProblem, asAuthor } from './pulls-of-others.ts';
import { issueOfBranch, type Request } from './triggers/request.ts';
import { visibleCommand } from './visible-text.ts';

type Pull = Exclude<Request['pull'], 'unknown'>;

/** The command is null if it is not to be submitted; `ending` then says why. */
export type Authorization =
  | { pipeline: PipelineHandle; command: Command }
  | { pipeline: PipelineHandle; command: null; ending: 'ignored' | 'refused' };

const BEGINS_WORK: readonly Command['name'][] = [
  'start',
  'quick',
  'approve-spec',
  'revise',
  'fix',
  'fix-ci',
  'review',
  'retry',
  'relay',
  'learn',
  'ask',
  'triage',
  'adopt',
];

/** Whether a person added the label again. Baton removes its earlier labels before it releases the lease. */
async function wasAddedAgain(github: GitHub, state: State, thread: number, label: string): Promise<boolean> {
  const isSettled = !state.coordination.lease && state.forge.cache.labels?.[thread]?.label === shownLabelOf(state);
  if (!isSettled || label.toLowerCase() === shownLabelOf(state)) return false;
  return (await labelsOn(github, thread)).includes(label);
}

/** Detects Baton's own label changes, which come back as events if it uses a personal token or an App's. */
async function isEcho(github: GitHub, state: State | null | undefined, command: Command): Promise<boolean> {
  const { label, removed, at, by, thread } = command;
  // Baton never leaves a thread without a state label, and no other removal becomes a command.
  if (!state || !label || removed || !wasDue(state, label, at)) return false;
  return (await isOwnLogin(github, by)) && !(await wasAddedAgain(github, state, thread, label));
}

/**
 * Finds the request's pipeline. A pull request is Baton's own only if the state that its branch name points to has its
 * number. `named` is that state even if it does not, as before the number is stored or after a restart.
 */
async function findPipeline(
  context: ActionContext,
  request: Request,
  pull: Pull,
): Promise<{ pipeline: PipelineHandle; named: PipelineHandle | null }> {
  const thread = request.thread.number;
  const project = BEGINS_WORK.includes(request.command.name);
  const issue = pull?.sameRepository && issueOfBranch(pull.headBranch);
  const named = issue ? await openPipeline(context, issue, { project }) : null;
  return {
    pipeline: named?.state?.branch.pullRequest === thread ? named : await openPipeline(context, thread, { project }),
    named,
  };
}

/** Returns null if the config is invalid. Throws if it could not be fetched. */
async function validConfig({ project, log }: ActionContext): Promise<Config | null> {
  try {
    return await project.config();
  } catch (error) {
    const { code, reason } = failureOf(error);
    if (code !== 'bad_config') throw error;
    log.warn(reason);
    return null;
  }
}

async function accessFor(context: ActionContext, { sender, command, impliedBy }: Request): Promise<Access> {
  // A merge needs no check: it has happened and took write access, even if a merge queue reports it.
  if (command.name === 'merge') return 'write';
  // A CI result needs no check either, whoever started the run. The config authorises the round.
  if (impliedBy === 'ci') return 'write';
  // A change to Baton's pull request takes write access too, and Baton only looks at it.
  if (impliedBy === 'change') return 'write';
  const bots = sender.type === 'Bot' ? (await validConfig(context))?.allow_bots : [];
  return accessOf(context.github, sender, bots ?? []);
}

/** The command as someone with this access may give it. Null if they may not. */
function permitted(state: State | null, command: Command, access: Access): Command | null {
  if (command.unasked) return { ...command, unasked: { ...command.unasked, has_role: access !== 'none' } };
  // Whoever GitHub lets close an issue may end its triage that way.
  if (access === 'write' || (command.name === 'close' && isInTriage(state))) return command;
  const isTriage = access === 'triage' && command.name === 'triage';
  return isTriage ? { ...command, unasked: { automatic: false, has_role: true } } : null;
}

export function autoOf(context: ActionContext): ReadAuto {
  return async () => (await validConfig(context))?.auto;
}

/** Tells the sender which of a review's commands were skipped. */
async function explainSkipped(
  context: ActionContext,
  pipeline: PipelineHandle,
  request: Request,
  command: Command,
): Promise<void> {
  const round =
    ['ask', 'status'].includes(command.name) && (await forReview(pipeline.state, request, command, autoOf(context)));
  const skipped = new Set([...(request.skipped ?? []), ...(round ? [round.name] : [])]);
  if (skipped.size === 0) return;
  const names = [...skipped].map((name) => `\`/${typedName(name)}\``).join(' or ');
  const text = `A review gives one command, and this one gave \`/${typedName(command.name)}\`. If you also want ${names}, give it in a comment of its own.`;
  await context.forge.reply(command.thread, `skipped-${command.id}`, text);
}

/** Refuses a command without touching the state. */
async function refuse(
  context: ActionContext,
  pipeline: PipelineHandle,
  command: Command,
  reason: string | null,
): Promise<Authorization> {
  const { engine } = pipeline;
  const { label, thread } = command;
  if (reason)
    await bestEffort(engine, () => engine.forge.reply(thread, replyKey(command), refusalText(command, reason)));
  if (label && pipeline.state && isStateLabel(label)) await syncWithoutLease(pipeline);
  else if (label) await bestEffort(engine, () => removeLabel(context.github, thread, label));
  return { pipeline, command: null, ending: 'refused' };
}

async function deny(
  context: ActionContext,
  pipeline: PipelineHandle,
  command: Command,
  { sender }: Request,
): Promise<Authorization> {
  if (timingOf(pipeline.state, command) === 'ignore') {
    await bestEffort(pipeline.engine, () => context.forge.acknowledge(command, false));
    return { pipeline, command: null, ending: 'ignored' };
  }
  if (sender.type !== 'Bot') {
    const reason = `Baton obeys only people with write access to this repository, and found none for \`${sender.login}\`.`;
    return refuse(context, pipeline, command, reason);
  }
  // A reply to a bot could start a loop, so an unlisted bot gets none, and a config error is posted once a thread.
  if (await validConfig(context)) context.log.info(`${sender.login} is a bot that \`allow_bots\` does not list.`);
  else {
    const text = `Baton did not obey \`${sender.login}\`: the config has an error, so \`allow_bots\` cannot be read. Run \`baton doctor\` to see the error.`;
    await context.forge.reply(command.thread, 'bots-bad-config', text);
  }
  return refuse(context, pipeline, command, null);
}

/** An event on Baton's pull request lacks the labels of the issue, for which the config's `rules` may add checks. */
async function withIssueLabels(context: ActionContext, { state }: PipelineHandle, command: Command): Promise<Command> {
  if (!state || command.thread === state.subject.number || !definitionOf(state, command).conversation) return command;
  if (!(await validConfig(context))?.rules.some((rule) => rule.if.labels)) return command;
  const labels = await labelsOn(context.github, state.subject.number).catch(nullIfGone);
  const names = (labels ?? []).filter((name) => !/^pipeline:/i.test(name));
  return { ...command, labels: [...names, ...(command.labels ?? [])] };
}

/** Finds the pipeline that a request is about, and turns it into a command if its sender may give one. */
export async function authorize(context: ActionContext, request: Request): Promise<Authorization> {
  const { thread } = request;
  const pull = request.pull === 'unknown' ? await getPull(context.github, thread.number) : request.pull;
  const [{ pipeline, named }, [check]] = await Promise.all([
    findPipeline(context, request, pull),
    Promise.allSettled([accessFor(context, request)]),
  ]);
  const foreign = pipeline.engine.store.number === thread.number ? pull : null;
  const isOthersFix = foreign !== null && request.command.name === 'fix' && !request.impliedBy;
  const mayPush = isOthersFix && (await validConfig(context))?.pull_request.fix_others;
  const typed = visibleCommand(request, foreign, { mayPush, hasTask: Boolean(pipeline.state?.branch.name) });
  const command = request.impliedBy ? await automaticCommand(pipeline.state, request, typed, autoOf(context)) : typed;
  const ignored = { pipeline, command: null, ending: 'ignored' } as const;

  if (!command) return ignored;
  if (await isEcho(context.github, pipeline.state ?? named?.state, command)) return ignored;
  // An error in the permission check matters only for a command that would have had an effect.
  if (check.status === 'rejected' && timingOf(pipeline.state, command) !== 'ignore') throw check.reason;
  const { state } = pipeline;
  const allowed =
    check.status === 'fulfilled' &&
    ((await asAuthor({ state, request, pull: foreign, access: check.value }, command, autoOf(context))) ??
      permitted(state, command, check.value));
  if (!allowed) return request.impliedBy ? ignored : deny(context, pipeline, command, request);
  if (!request.impliedBy) await explainSkipped(context, pipeline, request, command);
  if (pull && isStart(command)) {
    const place = foreign ? 'an issue' : `issue ${pipeline.engine.store.number}`;
    const how = command.label ? 'add the label to' : 'give the command on';
    return refuse(context, pipeline, command, `A pipeline starts from an issue, so ${how} ${place}.`);
  }
  if (isStart(command) && thread.state === 'closed') {
    return refuse(context, pipeline, command, 'The issue is closed. If there is work left, reopen it and start again.');
  }
  const outOfTurn = isStart(command) && (await waitingPartProblem(context, thread));
  if (outOfTurn) return refuse(context, pipeline, command, outOfTurn);
  if (pull && command.name === 'triage') return refuse(context, pipeline, command, 'A triage is for an issue.');
  const problem = command.name === 'adopt' ? await adoptionProblem(context, foreign, command) : request.problem;
  if (problem) return refuse(context, pipeline, command, problem);
  return { pipeline, command: await withIssueLabels(context, pipeline, allowed) };
}
