import { DOCUMENT } from '../machine/documents.ts';
import { STAGE_DISPLAY } from '../machine/stages.ts';
import type { Task } from '../machine/task.ts';
import { formatBytes } from '../util/limits.ts';
import { applyCall, overview } from './model/calls.ts';
import { DESK_LIMITS, type Desk, DeskRefusal, deskOf, jsonBytes, type StageCall } from './model/desk.ts';
import { type Caller, inboxOf } from './model/messages.ts';
import { parseStageCall, stageCaller } from './model/stage.ts';
import { excerpt } from './tools.ts';

/** The desk of a stage's agent. It answers only from the task, so it can leak nothing else. */
export class StageDesk {
  readonly #task: Task;
  readonly #calls: StageCall[];
  #desk: Desk;
  #bytes = 0;

  /** Calls that change something, or fail, are added to `calls`. */
  constructor(task: Task, calls: StageCall[]) {
    this.#task = task;
    this.#calls = calls;
    this.#desk = deskOf(task.desk, task.pipeline_id);
  }

  call(tool: string, given: unknown): object {
    const caller = stageCaller(this.#task, this.#calls.length, new Date());
    const entry = { tool: tool.slice(0, 100), at: caller.now.toISOString() };
    const hasRoom = this.#calls.length < DESK_LIMITS.stageCalls;
    try {
      const call = parseStageCall(this.#task, tool, given, []);
      if (call.tool === 'list_pipelines') return { pipelines: [this.#summary(caller)] };
      if (call.tool === 'get_pipeline') return this.#brief(caller);
      const { desk, answer, delivered = [] } = applyCall(this.#desk, call, caller);
      if (desk === this.#desk) return answer;
      const bytes = this.#bytes + jsonBytes(call.input);
      if (!hasRoom || bytes > DESK_LIMITS.stageBytes) {
        const limit = `${DESK_LIMITS.stageCalls} calls and ${formatBytes(DESK_LIMITS.stageBytes)}`;
        throw new DeskRefusal(`One run may write ${limit} to the desk. Put the rest in your answer.`);
      }
      this.#desk = desk;
      this.#bytes = bytes;
      this.#calls.push({ ...entry, arguments: call.input, delivered, error: null });
      return answer;
    } catch (error) {
      if (hasRoom && error instanceof DeskRefusal)
        this.#calls.push({ ...entry, arguments: null, delivered: [], error: error.message.slice(0, 1000) });
      throw error;
    }
  }

  #summary({ identity, now }: Caller): object {
    const { pipeline_id, number, title, step, retry_count } = this.#task;
    const waiting = inboxOf(this.#desk, identity, now).length;
    const state = { status: 'IN_PROGRESS', stage: STAGE_DISPLAY[step.stage].phase, failures: retry_count };
    return { pipeline: pipeline_id, number, title, ...state, messagesForYou: waiting };
  }

  #brief(caller: Caller): object {
    const { inputs, attempt, base, commit } = this.#task;
    const input = (name: string): object | null => excerpt(inputs[name], `.pipeline/${name}`);
    return {
      you: caller.identity,
      state: this.#summary(caller),
      task: input(DOCUMENT.task),
      handover: input(DOCUMENT.handover),
      // A review that asks for changes is part of the feedback.
      feedback: input(DOCUMENT.feedback),
      attempt: attempt && {
        base: attempt.base,
        agent: attempt.agent,
        patch: excerpt(Buffer.from(attempt.patch, 'base64').toString(), 'the workspace, or .pipeline/attempt.patch'),
      },
      commits: { base, head: commit },
      desk: overview(this.#desk, caller.now),
    };
  }
}
