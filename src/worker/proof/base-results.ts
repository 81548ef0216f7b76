// The results of the base's tests. The suite runs there once, and later tasks, in other jobs, get the results packed.
import { gunzipSync, gzipSync } from 'node:zlib';
import { z } from 'zod';
import { type BaseTests, MAX_BASE_TESTS_LENGTH } from '../../formats/proof.ts';
import { type CommandTests, TEST_STATUSES } from '../../runners/runner.ts';
import { keyOf, merged } from './compare.ts';

const MAX_UNPACKED_BYTES = 256 * 2 ** 20;

/** The id, runner, name, status, file and line of a test. A line break stands for the name within the id. */
const Row = z.tuple([z.string(), z.string(), z.string(), z.enum(TEST_STATUSES), z.string(), z.int()]);
const Packed = z.array(
  z.object({
    command: z.string(),
    source: z.string().default(''),
    exitCode: z.int().nullable(),
    runners: z.array(z.string()),
    unfinished: z.array(z.string()),
    tests: z.array(Row),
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

/** Empty if the data is damaged, so that the base runs again. */
function unpack(data: string): CommandTests[] {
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
    return [];
  }
}

export class BaseResults {
  readonly #key: string;
  readonly #commands = new Map<string, CommandTests>();
  #isNew = false;

  /** `key` stands for the base and for the settings that its results depend on. */
  constructor(key: string, stored?: BaseTests | null) {
    this.#key = key;
    for (const command of stored?.key === key ? unpack(stored.data) : []) this.#commands.set(keyOf(command), command);
  }

  add(commands: readonly CommandTests[]): void {
    for (const command of merged(commands)) this.#commands.set(keyOf(command), command);
    this.#isNew ||= commands.length > 0;
  }

  /** What these commands did on the base, as far as that is known. */
  of(commands: readonly Pick<CommandTests, 'command' | 'source'>[]): CommandTests[] {
    return [...new Set(commands.map(keyOf))].flatMap((key) => this.#commands.get(key) ?? []);
  }

  /** What to store. Undefined if nothing was added, or if it is too large to keep. */
  get update(): BaseTests | undefined {
    const data = this.#isNew ? pack([...this.#commands.values()]) : '';
    return data && data.length <= MAX_BASE_TESTS_LENGTH ? { key: this.#key, data } : undefined;
  }
}
