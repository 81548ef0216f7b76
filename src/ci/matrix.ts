import { isDeepStrictEqual } from 'node:util';
import { isMapping } from '@actions/workflow-parser';
import { z } from 'zod';
import { unknownOutputs } from './contexts.ts';
import { child, type ExpressionContext, fill, type Token, type Unknown } from './expressions.ts';

/** One combination of a job's matrix. */
export type Leg = Record<string, unknown>;

const Legs = z.array(z.record(z.string(), z.unknown())).default([]);
const Matrix = z.object({ include: Legs, exclude: Legs }).catchall(z.array(z.unknown()));

/** GitHub's own limit. */
const MAX_LEGS = 256;

/** Keys that divide the work between legs. With any other key, each leg does the same work in another set-up. */
const DIVIDES_WORK =
  /(^|[-_]|(?<=shard))(shard|group|suite|package|project|module|dir|directory|folder|path|workspace|app|crate|component|service|part|partition|slice|batch|split|chunk|task|check|command|cmd|script|example|test|index|tox|tox[-_]?env|session)s?$/i;

function fits(value: unknown, wanted: unknown): boolean {
  if (!value || !wanted || typeof value !== 'object' || typeof wanted !== 'object')
    return String(value) === String(wanted);
  const fields = new Map(Object.entries(value));
  return Object.entries(wanted).every(([key, part]) => fits(fields.get(key), part));
}

/** Every leg, in GitHub's order. A job without a matrix has one, which is empty. */
export function legsOf(matrix: unknown): Leg[] {
  const { include, exclude, ...axes } = Matrix.parse(matrix ?? {});
  if (Object.values(axes).reduce((count, values) => count * values.length, 1) > MAX_LEGS * 16) {
    throw new Error(`Its matrix has more than ${MAX_LEGS} legs.`);
  }
  let product: Leg[] = Object.keys(axes).length > 0 || include.length === 0 ? [{}] : [];
  for (const [key, values] of Object.entries(axes)) {
    product = product.flatMap((leg) => values.map((value) => ({ ...leg, [key]: value })));
  }
  const legs = product.filter((leg) => !exclude.some((unwanted) => fits(leg, unwanted)));
  const added = include.filter((extra) => {
    const keepsAxes = (leg: Leg): boolean =>
      Object.keys(extra).every((key) => !(key in axes) || isDeepStrictEqual(leg[key], extra[key]));
    const extended = legs.filter(keepsAxes);
    for (const leg of extended) Object.assign(leg, extra);
    return extended.length === 0;
  });
  return [...legs, ...added].slice(0, MAX_LEGS);
}

/** What another job computes is unknown here, be it an axis or the whole matrix. Computed runners are taken for Linux. */
export function matrixOf(job: Token, contexts: ExpressionContext): Leg[] {
  const computed = unknownOutputs('the job that computes its matrix');
  const orUnknown = (token: Token): unknown => {
    const unknowns: Unknown[] = [];
    try {
      const value = fill(token, contexts, unknowns);
      return unknowns.length > 0 && typeof value !== 'object' ? undefined : value;
    } catch (error) {
      if (unknowns.length === 0) throw error;
    }
  };
  const matrix = child(job, 'strategy', 'matrix');
  if (!matrix) return [{}];
  if (!isMapping(matrix)) return legsOf(orUnknown(matrix)).map((leg) => ({ ...leg, ...computed }));
  const parts = [...matrix].map(({ key, value }) => {
    const name = key.toString();
    return [name, orUnknown(value) ?? (/^(os|runner)$/.test(name) ? ['ubuntu-latest'] : undefined)] as const;
  });
  const known = parts.filter(([, value]) => value !== undefined);
  const legs = legsOf(Object.fromEntries(known));
  return known.length < parts.length ? legs.map((leg) => ({ ...leg, ...computed })) : legs;
}

/** Legs with the same share do the same work, so one of them is enough. */
export function shareOf(leg: Leg): string {
  const isVersion = (value: unknown): boolean =>
    /^[v^~]?\d+\.\d+|^(py|pypy)(\d|$)|^(latest|stable|next|head|nightly)$/.test(String(value));
  const parts = Object.entries(leg).filter(([key, value]) => DIVIDES_WORK.test(key) && !isVersion(value));
  // nox names a session for each Python, as in `test-3.12`.
  const plain = (session: unknown): string => String(session).replace(/-(pypy)?3\.\d+t?$/, '');
  return JSON.stringify(parts.map(([key, value]) => [key, /session$/i.test(key) ? plain(value) : value]));
}

export function describeLeg(leg: Leg): string {
  const words = (value: unknown): unknown[] =>
    value && typeof value === 'object' ? Object.values(value).flatMap(words) : [value];
  return words(leg)
    .filter((word) => typeof word !== 'boolean' && /^\S{1,30}$/.test(String(word)))
    .join(', ');
}
