// What the gate did on a base commit. A pipeline keeps it for its later tasks, and shares it with later pipelines.
import { z } from 'zod';
import { BaseChecks } from '../ci/base.ts';
import { GateResult } from '../formats/results.ts';
import { parseJson } from '../util/json.ts';
import { ObjectId, Time } from './records.ts';

export const BASES_REF = 'refs/baton/bases';
export const BASES_FILE = 'bases.json';

export const MAX_BASE_TESTS_LENGTH = 4 * 2 ** 20;
const KEPT = { bases: 5, length: 5 * 2 ** 20 };
/** No key covers the registries, the services or the date, so a shared result expires. */
const MAX_AGE_MS = 24 * 60 * 60_000;

export const BaseTests = z.object({
  key: z.string().max(200),
  /** The result of each test, compressed. Only a worker reads it. */
  data: z.string().max(MAX_BASE_TESTS_LENGTH),
  /** Set once a configured or detected gate has run whole. `rewrites` is as in `BaseChecks`. */
  whole: z.object({ result: GateResult, rewrites: BaseChecks.shape.rewrites }).optional(),
});
export type BaseTests = z.infer<typeof BaseTests>;

export const SharedBase = z.object({
  /** Stands for the commit, the settings and the runner's toolchains. */
  key: z.string().max(200),
  tests: BaseTests,
  checks: BaseChecks.optional(),
});
export type SharedBase = z.infer<typeof SharedBase>;

const StoredBase = SharedBase.extend({ commit: ObjectId, at: Time });
export type StoredBase = z.infer<typeof StoredBase>;

/** Empty if the text is damaged or another release's, so that the gate runs on the base again. */
export function parseBases(text: string): StoredBase[] {
  return z.array(StoredBase).safeParse(parseJson(text)).data ?? [];
}

function unexpired(bases: readonly StoredBase[], now: Date): StoredBase[] {
  return bases.filter(({ at }) => Math.abs(now.getTime() - Date.parse(at)) < MAX_AGE_MS);
}

export function basesFor(bases: readonly StoredBase[], commit: string, now: Date): SharedBase[] {
  return unexpired(bases, now).flatMap(({ commit: own, at: _at, ...base }) => (own === commit ? base : []));
}

/** Puts a result first, and drops those that no longer fit. Null if it is too large by itself. */
export function withBase(bases: readonly StoredBase[], added: Omit<StoredBase, 'at'>, now: Date): StoredBase[] | null {
  const current = unexpired(bases, now);
  // A result may repeat parts of the one that it replaces, so it expires when that one would have.
  const replaced = current.find(({ key, commit }) => key === added.key && commit === added.commit);
  const all = [{ ...added, at: replaced?.at ?? now.toISOString() }, ...current.filter((base) => base !== replaced)];
  let length = 0;
  const kept = all.slice(0, KEPT.bases).filter((base) => {
    length += JSON.stringify(base).length;
    return length <= KEPT.length;
  });
  return kept.length > 0 ? kept : null;
}
