// The worker's side of a stage's typed tool: it tells the agent what is wrong, and keeps what the agent handed in.
import { z } from 'zod';
import type { ExtraTool } from '../desk/tools.ts';
import type { Task } from '../machine/task.ts';
import type { ResultTool } from '../stages/stage.ts';
import type { Failure, FailureCode } from '../util/failure.ts';
import { formatBytes, LIMITS } from '../util/limits.ts';

/** These end a run without saying anything against what it had handed in before. */
const STOPPED: readonly FailureCode[] = ['turn_limit', 'run_budget', 'timeout', 'overloaded'];

export class ResultCollector {
  /** The last input that fitted the schema, accepted or not, since it was paid for. The publisher judges it again. */
  submission: unknown;
  /** For the desk. Empty if the stage has no such tool. */
  readonly tools: Record<string, ExtraTool>;
  #isAccepted = false;

  constructor(tool: ResultTool | undefined, task: Task) {
    this.tools = tool ? { [tool.name]: { ...tool, call: async (given) => this.#receive(tool, task, given) } } : {};
  }

  #receive(tool: ResultTool, task: Task, given: unknown): string {
    const problems = this.#keep(tool, given) ?? tool.problems(given, task);
    this.#isAccepted = problems.length === 0;
    if (this.#isAccepted) return 'Accepted. End your run now, with one short sentence.';
    throw new Error(
      ['Not accepted.', ...problems, `Correct this, and call ${tool.name} again with all of it.`].join('\n'),
    );
  }

  /** Returns why the input cannot be kept, or null. */
  #keep(tool: ResultTool, given: unknown): string[] | null {
    const { error } = tool.input.safeParse(given);
    if (error) return [z.prettifyError(error)];
    if (Buffer.byteLength(JSON.stringify(given)) > LIMITS.answerBytes)
      return [`It is longer than ${formatBytes(LIMITS.answerBytes)}.`];
    this.submission = given;
    return null;
  }

  /** A run that reaches a limit after its result was accepted has done its work. */
  unlessDone(failure: Failure | null): Failure | null {
    return this.#isAccepted && failure && STOPPED.includes(failure.code) ? null : failure;
  }
}
