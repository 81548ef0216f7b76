import { data, Evaluator, Lexer, Parser } from '@actions/expressions';
import { truthy } from '@actions/expressions/result';

function evaluated(expression: string, contexts: object, statuses: Record<string, boolean> = {}): data.ExpressionData {
  const functions = Object.entries(statuses).map(([name, value]) => ({
    name,
    minArgs: 0,
    maxArgs: 0,
    call: () => new data.BooleanData(value),
  }));
  const { tokens } = new Lexer(expression.replace(/^\$\{\{(.*)\}\}$/s, '$1')).lex();
  const tree = new Parser(tokens, Object.keys(contexts), functions).parse();
  const values = JSON.parse(JSON.stringify(contexts), data.reviver);
  return new Evaluator(tree, values, new Map(functions.map((each) => [each.name, each]))).evaluate();
}

/** The value of a workflow expression, by GitHub's own evaluator. */
export function evaluate(expression: string, contexts: object): unknown {
  return JSON.parse(JSON.stringify(evaluated(expression, contexts), data.replacer));
}

export function holds(condition: string, contexts: object): boolean {
  return truthy(evaluated(condition, contexts));
}

/** Whether GitHub starts a job once those that it needs have ended so. Without a status function, it implies `success()`. */
export function startsAfter(result: 'success' | 'failure' | 'cancelled', condition: string, contexts: object): boolean {
  const statuses = { always: true, success: false, failure: false, cancelled: false, [result]: true };
  const hasStatusFunction = /\b(always|success|failure|cancelled)\(\)/.test(condition);
  return (hasStatusFunction || statuses.success) && truthy(evaluated(condition, contexts, statuses));
}
