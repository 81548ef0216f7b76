// Lets one line declare a field of the state: its name in the code, its key in the stored file, its type and its default.
import type { z } from 'zod';

interface Field<Key extends string = string, Schema extends z.ZodType = z.ZodType> {
  key: Key;
  schema: Schema;
}

type Fields = Record<string, Field>;

/** The fields' values, by their names in the code. */
export type Values<F extends Fields> = { [Name in keyof F]: z.output<F[Name]['schema']> };

type StoredShape<F extends Fields> = { [Name in keyof F as F[Name]['key']]: F[Name]['schema'] };
type StoredValues<F extends Fields> = { [Name in keyof F as F[Name]['key']]: z.output<F[Name]['schema']> };

export function field<const Key extends string, Schema extends z.ZodType>(
  key: Key,
  schema: Schema,
): Field<Key, Schema> {
  return { key, schema };
}

export function storedShape<F extends Fields>(fields: F): StoredShape<F> {
  return Object.fromEntries(Object.values(fields).map(({ key, schema }) => [key, schema])) as StoredShape<F>;
}

export function fromStored<F extends Fields>(fields: F, stored: NoInfer<StoredValues<F>>): Values<F> {
  const values: Record<string, unknown> = stored;
  return Object.fromEntries(Object.entries(fields).map(([name, { key }]) => [name, values[key]])) as Values<F>;
}

export function toStored<F extends Fields>(fields: F, values: NoInfer<Values<F>>): StoredValues<F> {
  return Object.fromEntries(Object.entries(fields).map(([name, { key }]) => [key, values[name]])) as StoredValues<F>;
}

export function withDefaults<F extends Fields>(fields: F, given: Partial<Values<F>> = {}): Values<F> {
  const entries = Object.entries(fields).map(([name, { schema }]) => [name, schema.parse(given[name])]);
  return Object.fromEntries(entries) as Values<F>;
}
