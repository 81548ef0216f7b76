// The results of the base's tests. The suite runs there once, and later tasks, in other jobs, get the results packed.
import { gunzipSync, gzipSync } from 'node:zlib';
import { z } from 'zod';
import { type BaseTests, MAX_BASE_TESTS_LENGTH } from '../../machine/bases.ts';
import { type CommandTests, TEST_STATUSES } from '../../runners/runner.ts';
import type { GateRun } from '../gate.ts';
import { hasFailed, idsOf, keyOf, merged } from './compare.ts';
import { withFailingTests } from './report.ts';

const MAX_UNPACKED_BYTES = 256 * 2 ** 20;

/** The id, runner, name, status, file and line of a test. A line break stands for the name within the id. */
const Row = z.tuple([z.string(), z.string(), z.string(), z.enum(TEST_STATUSES), z.string(), z.int()]);
const Flag = z.literal(true).exactOptional();
const Packed = z.array(
  z.object({
    command: z.string(),
    source: z.string().default(''),
    exitCode: z.int().nullable(),
    runners: z.array(z.string()),
    unfinished: z.array(z.string()),
    tests: z.array(Row),
    hasUnread: Flag,
    missesCoverage: Flag,
    isBorrowed: Flag,
  }),
);

function pack(commands: readonly CommandTests[]): string {
  const packed = commands.map(({ tests, ...command }) => ({
    ...command,
    tests: tests.map(({ id, runner, name, status, file = '', line = 0 }): z.infer<typeof Row> => {
      return [name && !id.includes('\n') ? id.replace(name, '\n') : id, runner, name, status, file, line];
    }),
  }));
  return gzipSync(JSON.stringify(packed)).toString('base64');
}

/** Null if the data is damaged, so that the base runs again. */
export function unpack(data: string): CommandTests[] | null {
  try {
    const text = gunzipSync(Buffer.from(data, 'base64'), { maxOutputLength: MAX_UNPACKED_BYTES }).toString();
    return Packed.parse(JSON.parse(text)).map(({ tests, source, ...rest }) => ({
      ...rest,
      ...(source && { source }),
      tests: tests.map(([id, runner, name, status, file, line]) => ({
        ...{ id: id.replace('\n', () => name), runner, command: rest.command, name, status, message: '' },
        ...(file && { file }),
        ...(line > 0 && { line }),
      })),
    }));
  } catch {
    return null;
  }
}

export class BaseResults {
  readonly #key: string;
  readonly #commands = new Map<string, CommandTests>();
  /** The results without a late failure. Only these are stored, so that a job with fresh services runs the others again. */
  readonly #trusted = new Map<string, CommandTests>();
  #whole: BaseTests['whole'];
  #isNew = false;
  /** Set once an agent or changed code may have altered the job's services, which could then fail the base too. */
  isLate = false;

  /** `key` stands for the base and for the settings that its results depend on. */
  constructor(key: string, stored?: BaseTests | null) {
    this.#key = key;
    const commands = stored?.key === key ? unpack(stored.data) : null;
    for (const command of commands ?? []) this.#set(command);
    if (commands) this.#whole = stored?.whole;
  }

  /** What a configured or detected gate did as a whole, if it has run so. */
  get whole(): BaseTests['whole'] {
    return this.#whole;
  }

  add(commands: readonly CommandTests[], whole = this.#whole): void {
    this.#isNew ||= commands.length > 0 || whole !== this.#whole;
    this.#whole = whole;
    for (const command of merged(commands)) this.#set(command);
  }

  #set(command: CommandTests): void {
    this.#commands.set(keyOf(command), command);
    if (!this.isLate || this.lateFailures(command).size === 0) this.#trusted.set(keyOf(command), command);
  }

  /** The ids of a command's tests that have failed on the base only since its services may have been altered. */
  lateFailures(command: CommandTests): Set<string> {
    const failedIn = (results: Map<string, CommandTests>): Set<string> =>
      idsOf(results.get(keyOf(command))?.tests.filter(hasFailed) ?? []);
    const early = failedIn(this.#trusted);
    return new Set([...failedIn(this.#commands)].filter((id) => !early.has(id)));
  }

  addWhole({ result, tests, edits }: Omit<GateRun, 'isComplete'>): void {
    const rewrites = Object.fromEntries(edits.map(({ path, after }) => [path, after?.blob ?? '']));
    this.add(tests, { result: withFailingTests(result, tests), rewrites });
  }

  /** What these commands did on the base, as far as that is known. */
  of(commands: readonly Pick<CommandTests, 'command' | 'source'>[]): CommandTests[] {
    return [...new Set(commands.map(keyOf))].flatMap((key) => this.#commands.get(key) ?? []);
  }

  /** What to store. Undefined if nothing was added, and null if it is too large to keep. */
  get update(): BaseTests | undefined | null {
    if (!this.#isNew) return undefined;
    const data = pack([...this.#trusted.values()]);
    if (data.length > MAX_BASE_TESTS_LENGTH) return null;
    return { key: this.#key, data, ...(this.#whole && { whole: this.#whole }) };
  }
}
