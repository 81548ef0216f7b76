import { randomUUID } from 'node:crypto';
import { lstat, readFile, realpath, rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Login } from '../agents/cli.ts';
import { CLIS } from '../agents/registry.ts';
import type { CliName, Vendor } from '../config/schema.ts';
import { BatonError, type Failure, failure } from '../util/failure.ts';
import { LIMITS } from '../util/limits.ts';

/** A person's own logins, one directory each. Only the terminal offers them. */
export interface Profiles {
  directory: string;
  baseUrl(vendor: Vendor): string | undefined;
  /** Called with a login's tokens, which must not reach any commit, state or log. */
  hide(secrets: string[]): void;
}

export interface StoredLogin {
  login: Login;
  text: string;
  /** Copies the login back from `home`, because a CLI may refresh its tokens, which invalidates the old ones. */
  keepRenewal(home: string, configDir: string): Promise<void>;
}

/** The tokens in a login file. Empty if the text is not a login. */
function tokensIn(text: string): string[] {
  const tokens: string[] = [];
  try {
    JSON.parse(text, (key, value) => {
      if (typeof value === 'string' && /(token|key)$/i.test(key)) tokens.push(value);
      return value;
    });
  } catch {
    return [];
  }
  return tokens;
}

/** Reads the login from the agent's home. The agent could write there, so anything but a plain file is ignored. */
async function readCopy(home: string, ...names: string[]): Promise<string> {
  const path = join(await realpath(home), ...names);
  const stats = await lstat(path);
  const isPlain = stats.isFile() && stats.size <= LIMITS.configBytes && (await realpath(path)) === path;
  return isPlain ? readFile(path, 'utf8') : '';
}

export async function readLogin(profiles: Profiles, cli: CliName, profile: string): Promise<StoredLogin> {
  const { login, title } = CLIS[cli];
  if (!login) {
    throw new BatonError('bad_config', `${title} cannot run with a \`profile\`.`, 'Give it an API key instead.');
  }
  const directory = join(profiles.directory, profile);
  const path = join(directory, login.file);
  const text = await readFile(path, 'utf8').catch(() => '');
  if (tokensIn(text).length === 0) {
    throw new BatonError(
      'missing_key',
      `The profile \`${profile}\` has no login of ${title} in \`${path}\`.`,
      `Log in with \`mkdir -p "${directory}" && ${login.variable}="${directory}" ${login.command}\`.`,
    );
  }
  profiles.hide(tokensIn(text));
  return {
    login,
    text,
    async keepRenewal(home, configDir) {
      const renewed = await readCopy(home, configDir, login.file).catch(() => '');
      if (renewed === text || tokensIn(renewed).length === 0) return;
      profiles.hide(tokensIn(renewed));
      const staging = `${path}.${randomUUID()}`;
      await writeFile(staging, renewed, { mode: 0o600 });
      await rename(staging, path);
    },
  };
}

/** The hosts that a login may be sent to. With a base URL, that is its host alone. */
export function hostsOf(login: Login, baseUrl: string | undefined): readonly string[] {
  if (!baseUrl) return login.hosts;
  if (URL.canParse(baseUrl) && new URL(baseUrl).host) return [new URL(baseUrl).host];
  throw new BatonError(
    'bad_config',
    "The vendor's base URL in your environment is no URL.",
    'Correct it, or unset it.',
  );
}

/** Recognises a quota or login error in the CLI's message, as a login has no gateway. No other account is tried. */
export function judgeRefusal(reported: Failure, profile: string): Failure {
  const [said = ''] = reported.reason.split('\n');
  if (reported.code !== 'agent_error') return reported;
  if (/\b429\b|usage limit|rate.limit|hit your .*limit|limit reached/i.test(said)) {
    return failure('quota', said, `Wait until the subscription of the profile \`${profile}\` allows more.`);
  }
  if (/\b401\b|authenticat|\/login|(log|sign) in again/i.test(said)) {
    return failure('bad_key', said, `Log the profile \`${profile}\` in again.`);
  }
  return reported;
}
