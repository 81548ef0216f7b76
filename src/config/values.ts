// The kinds of value that the config file's keys take, each with the message for a wrong one.
import { z } from 'zod';
import { isBranchName } from '../util/branch-name.ts';
import { NAMES } from './derive.ts';
import { splitNames } from './lists.ts';

export const Text = z.string().trim().min(1, 'must not be empty');
/** Refers to an agent or a provider, in any letter case. */
export const Name = Text.clone().register(NAMES);
export const Count = z.int().positive();
export const Dollars = z.number().positive();
export const Rate = z.number().nonnegative();
// A week is longer than any job may run, and keeps every timer within 32 bits.
export const Minutes = z.number().positive().max(10_080);
export const Variable = z
  .string()
  .regex(/^[A-Za-z_]\w*$/, 'must be the name of an environment variable, such as `NPM_TOKEN`');
export const HostName = z
  .string()
  .toLowerCase()
  .regex(/^(\*\.)?([\w-]+(\.[\w-]+)*|\[[\da-f:]+\])(:\d{1,5})?$/, 'must be a host such as `example.com`, not a URL');
export const Port = z
  .int()
  .min(1024, 'must be 1024 or above: publish the service on a higher port, such as `8080:80`, and name that one')
  .max(65_535);
export const Mount = Text.regex(/^(\/|~\/)/, 'must start with `/` or `~/`');
export const Directory = Text.overwrite((path) => path.replace(/^(\.\/)+|(?<!\/)\/+$/g, '')).refine(
  isSafeDirectory,
  'must be a directory inside the repository, such as `docs/specs`, and not in `.git`, `.github/workflows` or `.pipeline`',
);
export const Branch = z
  .string('must be the name of a branch (put it in quotes if it looks like a number)')
  .trim()
  .refine(isBranchName, 'must be the name of a branch, such as `develop`');
export const ModelName = Text.regex(/^[^\s-]\S*$/, 'must be a model name, with no spaces');
const EXACT_VERSION = 'must be an exact version of the CLI, such as `2.1.400`';
export const Version = z
  .string(EXACT_VERSION)
  .trim()
  .overwrite((version) => version.replace(/^v/i, ''))
  .regex(/^\d{1,9}\.\d{1,9}\.\d{1,15}(-[\da-zA-Z][\da-zA-Z.-]{0,60})?$/, EXACT_VERSION);

export function urlWithoutLogin(instead: string): z.ZodURL {
  return z
    .url({ protocol: /^https?$/, error: 'must be an http or https URL' })
    .refine((url) => !/^[^/]*\/\/[^/]*@/.test(url), `must hold no login: name the token with \`${instead}\``);
}

function isSafeDirectory(path: string): boolean {
  if (/[\\:*?<>|"`\p{C}]|^[~-]|^\.github\/workflows(\/|$)|^\.pipeline(\/|$)/iu.test(path)) return false;
  return path.split('/').every((part) => !/^(\.git|git~1)?[. ]*$/i.test(part));
}

/** A list, which may be written as its only item. `split` finds the values in an item that holds several. */
export function listOf<T>(item: z.ZodType<T>, split?: (text: string) => unknown[]): z.ZodType<T[]> {
  const itemsOf = (value: unknown): unknown[] => {
    const values = typeof value === 'string' ? (split?.(value) ?? []) : [];
    return values.length > 0 ? values : [value];
  };
  return z.preprocess((value) => [value].flat().flatMap(itemsOf), z.array(item)).meta({ oneOrMany: true });
}

export function splitPorts(text: string): unknown[] {
  return splitNames(text).map((port) => (/^\d+$/.test(port) ? Number(port) : port));
}

export function splitLogins(text: string): string[] {
  return splitNames(text).map((login) => login.replace(/^(@|app\/)/, ''));
}

export const Commands = listOf(Text);

export const Label = Text.regex(
  /^[^\n\r,]{0,50}$/u,
  'must be the name of one label, of at most 50 characters and with no comma',
).refine((name) => !/^pipeline:/i.test(name), "must not be one of Baton's own `pipeline:` labels");
export const Trailer = Text.regex(
  /^[A-Za-z][A-Za-z\d-]{0,49}: [^\p{Cc}]{1,200}$/u,
  'must be one line such as `Signed-off-by: Name <address>`',
).refine((trailer) => !/^(pipeline-|handover-to:)/i.test(trailer), "must not be one of Baton's own trailers");
