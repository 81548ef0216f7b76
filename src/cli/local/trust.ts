// A clone may be a stranger's, so its settings get the user's keys, files and network only with consent.
import { confirm } from '@clack/prompts';
import type { Config } from '../../config/schema.ts';
import type { Checkout } from '../../git/checkout.ts';
import { count } from '../../util/display.ts';
import { BatonError } from '../../util/failure.ts';
import { codeSpan, shellWord } from '../../util/text.ts';
import { Interrupted } from '../terminal/signals.ts';
import { isAttended, type Line, type Terminal } from '../terminal/terminal.ts';
import { Consent } from './consent.ts';
import { type Reach, reachOf, reachOfFiles } from './reach.ts';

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
export async function askToAllow(settings: readonly Reach[]): Promise<boolean> {
  const message = `Allow ${count(settings.length, 'setting')} for this clone?`;
  const answer = await confirm({ message, initialValue: false, output: process.stderr });
  if (typeof answer !== 'boolean') throw new Interrupted('SIGINT');
  return answer;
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
