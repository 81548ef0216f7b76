// The `env` of a workflow and its jobs.
import { z } from 'zod';
import { causeAmong, child, type ExpressionContext, fill, type Token, type Unknown } from './expressions.ts';

export const Text = z.unknown().transform((value) => String(value ?? ''));
export const Variables = z.record(z.string(), Text).catch({});

/** For each variable, why its value cannot be known, or null if it can. */
export type VariableCauses = Map<string, string | null>;

/** Each table can refer to the earlier ones. */
export function readVariables(
  tables: Token[],
  contexts: ExpressionContext,
): { env: Record<string, string>; causes: VariableCauses } {
  const env: Record<string, string> = {};
  const causes: VariableCauses = new Map();
  for (const table of tables) {
    const given = { ...contexts, env: { ...env } };
    for (const [name, value] of Object.entries(Variables.parse(fill(table, given)))) {
      const unknowns: Unknown[] = [];
      fill(child(table, name), given, unknowns);
      env[name] = value;
      causes.set(name, causeAmong(unknowns));
    }
  }
  return { env, causes };
}

/** Why a variable that a script reads is empty here. `go test $PACKAGES` would then test other code than CI does. */
export function whyEmpty(script: string, env: Record<string, string>, causes: VariableCauses): string | undefined {
  // A script that only prints a variable, or gives it a default, does not need it.
  const uses = script.replace(/\becho [^;&|\n]*/g, '').matchAll(/\$(?:\{|\{\{ env\.)?(\w+)\b(?!:?[-+])/g);
  const names = [...uses].flatMap(([, name = '']) => (env[name] === '' ? name : []));
  return names.flatMap((name) => causes.get(name) ?? [])[0];
}
