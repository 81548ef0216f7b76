// Evaluates the `${{ }}` of a workflow with GitHub's own evaluator, for a pull request that does not exist yet.
import { data, Evaluator, type Expr, Lexer, Parser } from '@actions/expressions';
import { Grouping, Logical, Unary } from '@actions/expressions/ast';
import type { Pair } from '@actions/expressions/data/expressiondata';
import type { FunctionDefinition } from '@actions/expressions/funcs/info';
import { TokenType } from '@actions/expressions/lexer';
import { truthy } from '@actions/expressions/result';
import { isBasicExpression, isLiteral, isMapping, isSequence } from '@actions/workflow-parser';
import type { TemplateToken } from '@actions/workflow-parser/templates/tokens/template-token';
import { parseDocument, visit } from 'yaml';

export type Token = TemplateToken | undefined;

/** A value that Baton cannot know when it reads the workflow. A condition that depends on one may hold. */
export class Unknown {
  /** Why a step that needs this value cannot run. Null if it can, with `text` in the value's place. */
  readonly cause: string | null;
  readonly text: string;

  constructor({ cause = null, text = '' }: Partial<Unknown>) {
    this.cause = cause;
    this.text = text;
  }
}

/** Why a step that needs these values cannot run. Null if it can. */
export function causeAmong(unknowns: readonly Unknown[]): string | null {
  return unknowns.find(({ cause }) => cause)?.cause ?? null;
}

/** The key of a function that answers for every key which a context does not list. */
export const OTHER_KEYS = Symbol('other keys');
export type ExpressionContext = Record<string, unknown> & { [OTHER_KEYS]?: (key: string) => unknown };

const CONTEXTS = [
  'github',
  'env',
  'vars',
  'job',
  'steps',
  'runner',
  'secrets',
  'strategy',
  'matrix',
  'needs',
  'inputs',
];

function constant(name: string, value: data.ExpressionData): [string, FunctionDefinition] {
  return [name.toLowerCase(), { name, minArgs: 0, maxArgs: Number.MAX_SAFE_INTEGER, call: () => value }];
}

/** Baton follows the run in which every step succeeds. */
const FUNCTIONS = new Map([
  ...['success', 'always'].map((name) => constant(name, new data.BooleanData(true))),
  ...['failure', 'cancelled'].map((name) => constant(name, new data.BooleanData(false))),
  constant('hashFiles', new data.StringData('hash')),
]);

/** Converts a value only when it is read, so that `unknowns` has just those that the expression needed. */
class LazyDictionary extends data.Dictionary {
  readonly #source: ExpressionContext;
  readonly #unknowns: Unknown[];

  constructor(source: ExpressionContext, unknowns: Unknown[]) {
    super();
    this.#source = source;
    this.#unknowns = unknowns;
  }

  override get(key: string): data.ExpressionData {
    const name = Object.keys(this.#source).find((other) => other.toLowerCase() === key.toLowerCase());
    return this.#convert(name === undefined ? this.#source[OTHER_KEYS]?.(key) : this.#source[name]);
  }

  override pairs(): Pair[] {
    return Object.keys(this.#source).map((key) => ({ key, value: this.get(key) }));
  }

  override values(): data.ExpressionData[] {
    return this.pairs().map(({ value }) => value);
  }

  #convert(value: unknown): data.ExpressionData {
    if (value instanceof Unknown) {
      this.#unknowns.push(value);
      return new data.StringData(value.text);
    }
    if (Array.isArray(value)) return new data.Array(...value.map((item) => this.#convert(item)));
    if (value && typeof value === 'object') return new LazyDictionary({ ...value }, this.#unknowns);
    return data.reviver('', value ?? null);
  }
}

function parseExpression(text: string): Expr {
  // GitHub's lexer undoubles only the first quote of a string, which garbles a script with several.
  const tokens = new Lexer(text)
    .lex()
    .tokens.map((token) =>
      token.type === TokenType.STRING ? { ...token, value: token.lexeme.slice(1, -1).replaceAll("''", "'") } : token,
    );
  return new Parser(tokens, CONTEXTS, [...FUNCTIONS.values()]).parse();
}

function evaluate(tree: Expr, contexts: ExpressionContext, unknowns: Unknown[]): data.ExpressionData {
  return new Evaluator(tree, new LazyDictionary(contexts, unknowns), FUNCTIONS).evaluate();
}

/**
 * The text of a workflow or an action, for GitHub's parser. That takes the source of a value with an expression for the
 * value itself if it spans lines, and so loses YAML's folding and quoting. Each such value is therefore put on one line.
 */
export function withUnfoldedValues(text: string): string {
  let result = '';
  let position = 0;
  visit(parseDocument(text), {
    Scalar(_, { value, range }) {
      if (!range || typeof value !== 'string' || !value.includes('${{')) return;
      const lineEnds = text.slice(range[0], range[1]).replace(/[^\n]/g, '');
      if (!lineEnds) return;
      result += text.slice(position, range[0]) + JSON.stringify(value) + lineEnds;
      position = range[1];
    },
  });
  return result + text.slice(position);
}

export function child(token: Token, ...keys: string[]): Token {
  return keys.reduce((parent, key) => (parent && isMapping(parent) ? parent.find(key) : undefined), token);
}

/** The plain value of a part of a workflow. The unknown values that it needed are added to `unknowns`. */
export function fill(token: Token, contexts: ExpressionContext, unknowns: Unknown[] = []): unknown {
  if (!token) return undefined;
  const fillPart = (part: TemplateToken): unknown => fill(part, contexts, unknowns);
  if (isSequence(token)) return [...token].map(fillPart);
  if (isMapping(token)) return Object.fromEntries([...token].map(({ key, value }) => [fillPart(key), fillPart(value)]));
  if (!isBasicExpression(token)) return isLiteral(token) ? token.toJSON() : undefined;
  return JSON.parse(JSON.stringify(evaluate(parseExpression(token.expression), contexts, unknowns), data.replacer));
}

/** Null if the answer depends on an unknown value. */
function truthOf(tree: Expr, contexts: ExpressionContext): boolean | null {
  if (tree instanceof Grouping) return truthOf(tree.group, contexts);
  if (tree instanceof Unary) {
    const truth = truthOf(tree.expr, contexts);
    return truth === null ? null : !truth;
  }
  if (tree instanceof Logical) {
    const decisive = tree.operator.type === TokenType.OR;
    const truths = tree.args.map((argument) => truthOf(argument, contexts));
    if (truths.includes(decisive)) return decisive;
    return truths.includes(null) ? null : !decisive;
  }
  const unknowns: Unknown[] = [];
  const value = evaluate(tree, contexts, unknowns);
  return unknowns.length > 0 ? null : truthy(value);
}

/** False only if an `if:` is sure to turn its job or step off. */
export function mayHold(condition: Token, contexts: ExpressionContext): boolean {
  const text = condition && (isBasicExpression(condition) ? condition.expression : condition.toString());
  return !text?.trim() || truthOf(parseExpression(text), contexts) !== false;
}
