import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { z } from 'zod';
import { readBlobs } from '../git/objects.ts';
import type { Repository } from '../git/repository.ts';
import { DOCUMENT } from '../machine/documents.ts';
import { phaseOf, stopOf } from '../machine/queries.ts';
import type { State } from '../machine/state.ts';
import { view } from '../machine/view.ts';
import { readCatalog } from '../store/catalog.ts';
import { stateRef } from '../store/state-store.ts';
import { BatonError, Failure, messageOf } from '../util/failure.ts';
import { redact } from '../util/redact.ts';
import { applyCall, audited, type DeskCall, overview } from './model/calls.ts';
import { type Desk, DeskRefusal, deskOf } from './model/desk.ts';
import { showIdentity } from './model/identity.ts';
import { type Caller, type Effect, inboxOf } from './model/messages.ts';
import { type DeskToolCall, parseCall } from './model/tools.ts';
import { type DeskSnapshot, readDesk, updateDesk } from './store.ts';
import { excerpt } from './tools.ts';

const POLL_MS = 1500;

/** Failed calls that name no pipeline are recorded on a desk of their own, which no issue's number can name. */
const NOWHERE = { number: 0, id: 'no pipeline' };

const Named = z.object({ pipeline: z.union([z.int(), z.string()]) });

export interface PersonSettings {
  repo: Repository;
  /** The name that the agent gave itself. */
  name: string;
  secrets: readonly string[];
  warn(text: string): void;
}

interface Target {
  number: number;
  id: string | null;
}

function targetOf(given: unknown): Target | null {
  const named = String(Named.safeParse(given).data?.pipeline).trim().toLowerCase();
  const [, number, inId] = /^(?:#?(\d{1,15})|pipe_[a-z]+_(\d{1,15})_\w{1,20})$/.exec(named) ?? [];
  return number || inId ? { number: Number(number ?? inId), id: inId ? named : null } : null;
}

function found({ pipeline, stored }: DeskSnapshot, target: Target): { pipeline: BriefedPipeline; desk: Desk } {
  if (!pipeline) throw new DeskRefusal(`There is no pipeline ${target.number} here. See list_pipelines.`);
  const pipeline_id = pipeline.state.id;
  if (target.id && target.id !== pipeline_id)
    throw new DeskRefusal(`${target.id} is not the current pipeline of ${target.number}. That is ${pipeline_id}.`);
  return { pipeline, desk: deskOf(stored, pipeline_id) };
}

/** Replaces the remedy of a git error, which is written for a workflow. */
function explain(error: unknown): string {
  if (!(error instanceof BatonError) || error.failure.code !== 'github_setting') return messageOf(error);
  return `${error.failure.reason}\nThe desk uses your own git credential: check it with \`git fetch\` and \`git push --dry-run\`.`;
}

/** The desk of a person's own agent. Every call reads the repository afresh, and writes to a desk's ref only. */
export class PersonDesk {
  readonly #settings: PersonSettings;
  /** A client may send concurrent calls. They are queued, so that they do not race for the ref. */
  readonly #inTurn = pLimit(1);

  constructor(settings: PersonSettings) {
    this.#settings = settings;
  }

  async call(tool: string, given: unknown, signal: AbortSignal): Promise<object> {
    const { secrets, warn } = this.#settings;
    const target = targetOf(given);
    try {
      return await this.#answer(parseCall(tool, given, secrets), target, signal);
    } catch (error) {
      if (signal.aborted) throw error;
      const message = redact(explain(error), secrets);
      await this.#recordFailure(redact(tool, secrets), target, message).catch((cause: unknown) =>
        warn(redact(`The failed call could not be recorded. ${explain(cause)}`, secrets)),
      );
      throw error instanceof DeskRefusal ? error : new Error(message);
    }
  }

  #caller(): Caller {
    return { identity: this.#settings.name, now: new Date(), id: `msg_${randomBytes(6).toString('hex')}` };
  }

  async #answer(call: DeskToolCall, target: Target | null, signal: AbortSignal): Promise<object> {
    if (call.tool === 'list_pipelines') return this.#inTurn(() => this.#list());
    if (!target) throw new DeskRefusal("Give `pipeline`: an issue's number, or an id from list_pipelines.");
    if (call.tool === 'get_pipeline') return this.#inTurn(() => this.#brief(target));
    const until = Date.now() + (call.tool === 'read_inbox' ? call.input.waitSeconds * 1000 : 0);
    for (;;) {
      const { answer, subject } = await this.#inTurn(() => this.#apply(call, target, signal));
      if (subject !== null || Date.now() >= until) return answer;
      await sleep(Math.max(0, Math.min(POLL_MS, until - Date.now())), undefined, { signal });
    }
  }

  async #list(): Promise<object> {
    const { repo, name } = this.#settings;
    const { pipelines, unreadable } = await readCatalog(repo);
    return {
      pipelines: pipelines.map((each) => summaryOf(each, deskOf(each.desk, each.state.id), name)),
      unreadable: unreadable.map(({ failure }) => `${failure.reason} ${failure.remedy}`),
    };
  }

  async #brief(target: Target): Promise<object> {
    const { repo, name } = this.#settings;
    const { pipeline, desk } = found(await readDesk(repo, target.number), target);
    return briefOf(repo, pipeline, desk, name);
  }

  #apply(call: DeskCall, target: Target, signal: AbortSignal): Promise<Omit<Effect, 'desk'>> {
    return updateDesk(this.#settings.repo, target.number, (snapshot) => {
      // A reader that has disconnected must not take a lease.
      signal.throwIfAborted();
      const { desk, ...effect } = applyCall(found(snapshot, target).desk, call, this.#caller());
      return { ...effect, desk: effect.subject === null ? undefined : desk };
    });
  }

  #recordFailure(tool: string, target: Target | null, message: string): Promise<void> {
    const { repo } = this.#settings;
    const noted = (stored: Desk | null, id: string): { desk: Desk } => ({
      desk: audited(deskOf(stored, id), this.#caller(), { tool, subject: '', error: message.slice(0, 1000) }),
    });
    return this.#inTurn(async () => {
      const own =
        target &&
        (await updateDesk<{ desk?: Desk }>(repo, target.number, ({ pipeline, stored }) =>
          pipeline ? noted(stored, pipeline.state.id) : {},
        ));
      if (!own?.desk) await updateDesk(repo, NOWHERE.number, ({ stored }) => noted(stored, NOWHERE.id));
    });
  }

  /** Resolves when no call is using the repository. */
  async idle(): Promise<void> {
    await this.#inTurn(() => undefined);
  }
}

const DOCUMENTS = [DOCUMENT.task, DOCUMENT.handover, DOCUMENT.feedback, DOCUMENT.audit, DOCUMENT.attempt];

interface BriefedPipeline {
  commit: string;
  state: State;
}

function summaryOf({ state, commit }: BriefedPipeline, desk: Desk, reader: string): object {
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
async function briefOf(repo: Repository, pipeline: BriefedPipeline, desk: Desk, reader: string): Promise<object> {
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
