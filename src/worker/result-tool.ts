// The worker's side of a stage's result tool. It validates what the agent submits, and keeps it.
import { z } from 'zod';
import type { ExtraTool } from '../desk/tools.ts';
import type { Task } from '../machine/task.ts';
import { LIMIT_OF } from '../stages/limits.ts';
import type { ResultTool } from '../stages/stage.ts';
import { formatBytes, LIMITS } from '../util/limits.ts';
import type { AgentResult } from './run-agent.ts';

export class ResultCollector {
  /** The last input that matched the schema, even if it was not accepted. The publisher validates it again. */
  submission: unknown;
  /** The tool to serve through the desk. Empty if the stage has no result tool. */
  readonly tools: Record<string, ExtraTool>;
  isAccepted = false;

  constructor(tool: ResultTool | undefined, task: Task) {
    this.tools = tool ? { [tool.name]: { ...tool, call: async (given) => this.#receive(tool, task, given) } } : {};
  }

  #receive(tool: ResultTool, task: Task, given: unknown): string {
    const problems = this.#keep(tool, given) ?? tool.problems(given, task);
    this.isAccepted = problems.length === 0;
    if (this.isAccepted) return 'Accepted. End your run now, with one short sentence.';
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

  /**
   * Clears the failure of a run that a limit stopped after it submitted a result. An unaccepted result counts as cut
   * short.
   */
  judge(ran: AgentResult): AgentResult {
    if (!ran.failure) return ran;
    const limit = LIMIT_OF[ran.failure.code];
    if (this.isAccepted && (limit || ran.failure.code === 'overloaded')) return { ...ran, failure: null };
    if (!limit || this.submission === undefined) return ran;
    return { ...ran, failure: null, run: { ...ran.run, cut_short_by: limit } };
  }
}
