// A clone may be a stranger's, so its settings get the user's keys, files and network only with consent.

import { hash, randomUUID } from 'node:crypto';
import { mkdir, readFile, realpath, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { z } from 'zod';
import type { Config } from '../../config/schema.ts';
import type { Checkout } from '../../git/checkout.ts';
import { BatonError } from '../../util/failure.ts';
import { parseJson } from '../../util/json.ts';
import { codeSpan, count, shellWord } from '../../util/text.ts';
import { agrees } from '../terminal/signals.ts';
import { isAttended, type Line, type Terminal } from '../terminal/terminal.ts';
import { stateDirectoryOf } from './keys.ts';
import { type Reach, reachOf, reachOfFiles } from './reach.ts';

/** Each list of `allowed` was shown and allowed as a whole. */
const Stored = z.object({ clone: z.string(), id: z.string(), allowed: z.array(z.array(z.string())) });
type Stored = z.infer<typeof Stored>;

/** A random id in the git directory tells this clone from a later one at the same path. Alone it allows nothing. */
const ID_FILE = 'baton-clone-id';

function lineOf({ key, value }: Reach): string {
  return `${key} ${value}`;
}

function readText(path: string): Promise<string> {
  return readFile(path, 'utf8').catch(() => '');
}

/** What the user has allowed one clone. It is kept in their home, where no clone or archive can put it. */
export class Consent {
  readonly file: string;
  readonly #stored: Stored;

  private constructor(file: string, stored: Stored) {
    this.file = file;
    this.#stored = stored;
  }

  static async read(checkout: Checkout): Promise<Consent> {
    const clone = await realpath(await checkout.gitDirectory());
    const file = join(stateDirectoryOf(process.env), 'trust', `${hash('sha256', clone)}.json`);
    const stored = Stored.safeParse(parseJson(await readText(file))).data;
    const isThisClone = stored && stored.id === (await readText(join(clone, ID_FILE)));
    return new Consent(file, isThisClone ? stored : { clone, id: randomUUID(), allowed: [] });
  }

  /**
   * Whether the settings were allowed together. Separate consents do not add up: a host plus a mount can leak files.
   */
  covers(settings: readonly Reach[]): boolean {
    const isWithin = (allowed: string[]): boolean => settings.every((setting) => allowed.includes(lineOf(setting)));
    return settings.length === 0 || this.#stored.allowed.some(isWithin);
  }

  /** Whether the setting differs from what was allowed last. False if nothing has been allowed yet. */
  isNew(setting: Reach): boolean {
    return this.#stored.allowed.at(-1)?.includes(lineOf(setting)) === false;
  }

  async allow(settings: readonly Reach[]): Promise<void> {
    const { clone, id, allowed } = this.#stored;
    allowed.push(settings.map(lineOf));
    try {
      // Remove the file first, because an unpacked archive may have put a symlink there.
      await rm(join(clone, ID_FILE), { force: true });
      await writeFile(join(clone, ID_FILE), id, { flag: 'wx' });
      await mkdir(dirname(this.file), { recursive: true, mode: 0o700 });
      await writeFile(this.file, `${JSON.stringify(this.#stored, null, 2)}\n`);
    } catch (cause) {
      const { code, path = this.file } = cause as NodeJS.ErrnoException;
      const reason = `Your consent cannot be stored: ${codeSpan(path)} cannot be written (${code}).`;
      throw new BatonError('bad_config', reason, 'Make it writable, or name the config with `--config`.', { cause });
    }
  }
}

export interface ConfigOrigin {
  /** The value of `--config`. */
  file: string | undefined;
  /** The branch or commit that the config is read from, unless that is the current one. */
  base: string | undefined;
}

/** A config that the user names needs no consent, but the addresses in the clone's own files still do. */
export function settingsToAllow(config: Config, file: string | undefined): Reach[] {
  return file ? reachOfFiles(config) : reachOf(config);
}

export function renderSettings(settings: readonly Reach[], consent: Consent): Line[] {
  const lines = settings.flatMap((setting, index): Line[] => [
    ...(setting.key === settings[index - 1]?.key ? [] : [[`  ${setting.effect}:`]]),
    ['    ', ['cyan', setting.value], ['yellow', consent.isNew(setting) ? ' (new)' : '']],
  ]);
  return [[['bold', 'This clone has settings that reach beyond the repository. They would:']], ...lines];
}

/** The prompt includes the count, so that a flood of settings cannot push one off the screen unnoticed. */
export function askToAllow(settings: readonly Reach[]): Promise<boolean> {
  return agrees(`Allow ${count(settings.length, 'setting')} for this clone?`);
}

export function notAllowed({ file, base }: ConfigOrigin): BatonError {
  const words = ['baton', 'trust', ...(base ? ['--base', base] : []), ...(file ? ['--config', file] : [])];
  return new BatonError(
    'bad_config',
    'You have not allowed these settings for this clone, so nothing was sent or run.',
    `If you trust the clone's authors with all of them, run ${codeSpan(words.map(shellWord).join(' '))}.`,
  );
}

/** Returns once the user has consented, now or earlier. */
export async function requireTrust(
  { checkout, terminal }: { checkout: Checkout; terminal: Terminal },
  config: Config,
  origin: ConfigOrigin,
): Promise<void> {
  const settings = settingsToAllow(config, origin.file);
  if (settings.length === 0) return;
  const consent = await Consent.read(checkout);
  if (consent.covers(settings)) return;
  terminal.note(...renderSettings(settings, consent));
  if (!isAttended() || !(await askToAllow(settings))) throw notAllowed(origin);
  await consent.allow(settings);
}
