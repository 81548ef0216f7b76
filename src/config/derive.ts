// Derives things from the config file's schema, so that a new key needs only its declaration.
import { z } from 'zod';
import { fold } from '../util/text.ts';

type Schema = z.core.$ZodType;

/**
 * The schema of the output of `schema`, for reading a stored config. It has the same keys and defaults, but does not
 * transform or validate text again.
 */
export function parsedForm<T extends Schema>(schema: T): T {
  return derive(schema) as T;
}

function derive(schema: Schema): Schema {
  if (schema instanceof z.ZodPipe) return schema.out instanceof z.ZodTransform ? z.unknown() : derive(schema.out);
  if (schema instanceof z.ZodOptional) return z.optional(derive(schema.unwrap()));
  if (schema instanceof z.ZodDefault) return z._default(derive(schema.unwrap()), schema.def.defaultValue);
  if (schema instanceof z.ZodPrefault) return z.prefault(derive(schema.unwrap()), schema.def.defaultValue);
  if (schema instanceof z.ZodArray) return z.array(derive(schema.element));
  if (schema instanceof z.ZodRecord) return z.record(z.string(), derive(schema.valueType));
  if (schema instanceof z.ZodUnion) return z.union(schema.options.map(derive));
  if (schema instanceof z.ZodObject) {
    return z.object(Object.fromEntries(Object.entries(schema.shape).map(([key, field]) => [key, derive(field)])));
  }
  if (schema instanceof z.ZodNumber) return z.number();
  return schema._zod.def.type === 'string' ? z.string() : schema;
}

/** The schema of one value of a setting: without its default, and for a list the schema of an item. */
function itemSchema(schema: Schema | undefined): Schema | undefined {
  if (schema instanceof z.ZodPipe) return itemSchema(schema.out);
  if (schema instanceof z.ZodArray) return itemSchema(schema.element);
  const isWrapped =
    schema instanceof z.ZodOptional || schema instanceof z.ZodDefault || schema instanceof z.ZodPrefault;
  return isWrapped ? itemSchema(schema.unwrap()) : schema;
}

function childSchema(schema: Schema | undefined, key: string): Schema | undefined {
  const parent = itemSchema(schema);
  if (parent instanceof z.ZodRecord) return parent.valueType;
  return parent instanceof z.ZodObject ? parent.shape[key] : undefined;
}

/** The keys that are allowed at a path. */
export function keysAt(schema: Schema, path: readonly PropertyKey[]): string[] {
  const keys = path.filter((step) => typeof step === 'string');
  const found = itemSchema(keys.reduce(childSchema, schema));
  return found instanceof z.ZodObject ? Object.keys(found.shape) : [];
}

/** Marks text that names something of the config, such as an agent. Names ignore letter case, as keys do. */
export const NAMES = z.registry();

function ignoresCase(schema: Schema | undefined, text: string): boolean {
  if (schema instanceof z.ZodUnion) return schema.options.some((option) => ignoresCase(itemSchema(option), text));
  if (schema instanceof z.ZodLiteral) return schema.values.has(fold(text));
  return schema instanceof z.ZodEnum || (schema !== undefined && NAMES.has(schema));
}

/** Puts every name and every enumerated value in lower case, wherever the schema has one. */
export function foldNames(schema: Schema | undefined, value: unknown): unknown {
  if (typeof value === 'string') return ignoresCase(itemSchema(schema), value) ? fold(value) : value;
  if (Array.isArray(value)) return value.map((item) => foldNames(schema, item));
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [key, foldNames(childSchema(schema, key), item)]),
  );
}
