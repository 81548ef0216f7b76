import { readBlobs } from '../git/objects.ts';
import type { Repository } from '../git/repository.ts';
import { DOCUMENT } from '../machine/documents.ts';
import { phaseOf, type State, stopOf } from '../machine/state.ts';
import { view } from '../machine/view.ts';
import { stateRef } from '../store/state-store.ts';
import { Failure } from '../util/failure.ts';
import { overview } from './model/calls.ts';
import type { Desk } from './model/desk.ts';
import { showIdentity } from './model/identity.ts';
import { inboxOf } from './model/messages.ts';
import { excerpt } from './tools.ts';

const DOCUMENTS = [DOCUMENT.task, DOCUMENT.handover, DOCUMENT.feedback, DOCUMENT.audit, DOCUMENT.attempt];

export interface BriefedPipeline {
  commit: string;
  state: State;
}

export function summaryOf({ state, commit }: BriefedPipeline, desk: Desk, reader: string): object {
  return {
    pipeline: state.id,
    number: state.subject.number,
    title: state.subject.title,
    status: state.progress.status,
    stage: phaseOf(state.progress),
    headline: view(state, commit).headline,
    failures: state.progress.failures,
    updatedAt: state.updatedAt,
    messagesForYou: inboxOf(desk, reader, new Date()).length,
  };
}

/** The briefing that a person's agent needs to take over. Each excerpt says where its full text is in git. */
export async function briefOf(
  repo: Repository,
  pipeline: BriefedPipeline,
  desk: Desk,
  reader: string,
): Promise<object> {
  const { state, commit } = pipeline;
  const names = DOCUMENTS.map((name) => `${commit}:${name}`);
  const blobs = await readBlobs(repo, names);
  const [task, handover, feedback, report, patch] = names.map((name, index) =>
    excerpt(blobs[index]?.toString(), `git show ${name}`),
  );
  const { baseCommit: base, head, name: branch } = state.branch;
  const { attempt } = state.work;
  const stop = stopOf(state.progress);
  return {
    you: showIdentity(reader),
    state: {
      ...summaryOf(pipeline, desk, reader),
      stop: stop && Failure.encode(stop.failure),
      pullRequest: state.branch.pullRequest,
      maintainerCan: view(state, commit).options.map(({ command, effect }) => `${command}: ${effect}`),
    },
    task,
    handover,
    feedback,
    review: state.review.lastRound && { ...state.review.lastRound, report },
    attempt: attempt && { ...attempt, patch },
    commits: {
      base,
      head,
      branch,
      byAgents: state.history.flatMap(({ step, agent, commit }) => (commit ? { stage: step, agent, commit } : [])),
      gate: state.work.gate && { commit: state.work.gate.commit, passed: state.work.gate.result.passed },
      fetch: `git fetch origin ${[stateRef(state.subject.number), head].filter(Boolean).join(' ')}`,
      diff: head && `git diff ${base} ${head}`,
    },
    desk: overview(desk, new Date()),
  };
}
