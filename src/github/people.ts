import { z } from 'zod';
import type { ForgeCache } from '../machine/forge-cache.ts';
import type { View } from '../machine/view.ts';
import { BatonError, messageOf } from '../util/failure.ts';
import type { GitHub } from './client.ts';
import { isGitHubError } from './errors.ts';
import { isMarked } from './marker.ts';
import type { Post, User } from './resources.ts';

const BOT_SUFFIX = /\[bot\]$/i;

export function isBot(user: User): boolean {
  return user.type === 'Bot' || BOT_SUFFIX.test(user.login);
}

/** The people who gave the pipeline's commands and whom GitHub can notify, the latest first. */
export function peopleToNotify({ commanders }: View): string[] {
  // Copilot is a bot whose login lacks the suffix.
  return commanders.filter((login) => /^\w[\w-]*$/.test(login) && login !== 'Copilot');
}

function bareName(login: string): string {
  return login.replace(BOT_SUFFIX, '').toLowerCase();
}

/** `triage` is the role that manages issues and cannot push. */
export type Access = 'write' | 'triage' | 'none';

export async function mayCommand(github: GitHub, user: User, allowBots: readonly string[]): Promise<boolean> {
  return (await accessOf(github, user, allowBots)) === 'write';
}

/** Throws if GitHub does not answer, because treating that as "none" would lose a maintainer's command. */
export async function accessOf(github: GitHub, user: User, allowBots: readonly string[]): Promise<Access> {
  if (isBot(user)) return allowBots.some((name) => bareName(name) === bareName(user.login)) ? 'write' : 'none';
  try {
    const { permission, role_name } = await github.call(
      'GET /collaborators/{username}/permission',
      { username: user.login },
      z.object({ permission: z.string(), role_name: z.string().nullish() }),
    );
    if (permission === 'write' || permission === 'admin') return 'write';
    return role_name === 'triage' ? 'triage' : 'none';
  } catch (error) {
    // GitHub answers 404 for a login that is not a user, such as `Copilot`.
    if (isGitHubError(error, 404)) return 'none';
    throw new BatonError(
      'internal',
      `The check of whether \`${user.login}\` has write access failed. ${messageOf(error)}`,
      'Baton obeys nobody without that check. If GitHub is down or its rate limit is used up, wait until that is over.',
      { cause: error },
    );
  }
}

const logins = new WeakMap<GitHub, Promise<string>>();

/** The token's login, spelt as in REST and webhooks. It uses GraphQL, because REST's `/user` refuses an App's token. */
export function ownLogin(github: GitHub): Promise<string> {
  if (github.app) return Promise.resolve(github.app);
  const login = logins.get(github) ?? askLogin(github);
  logins.set(github, login);
  return login;
}

async function askLogin(github: GitHub): Promise<string> {
  try {
    const { login } = await github.query('viewer { login }', z.object({ login: z.string() }));
    return login === 'github-actions' ? `${login}[bot]` : login;
  } catch (error) {
    logins.delete(github);
    throw error;
  }
}

/** Whether Baton writes under this login, or did earlier in the pipeline. */
export async function isOwnLogin(github: GitHub, login: string): Promise<boolean> {
  github.logins.add((await ownLogin(github)).toLowerCase());
  return [...github.logins].some((known) => [known, `${known}[bot]`].includes(login.toLowerCase()));
}

/** Checks both the marker and the author, because with a personal token Baton shares its login with a person. */
export async function isOwn(github: GitHub, post: Post, key?: string): Promise<boolean> {
  return post.user !== null && isMarked(post.body, key) && isOwnLogin(github, post.user.login);
}

export async function findOwn<T extends Post>(github: GitHub, posts: T[], key: string): Promise<T | undefined> {
  for (const post of posts) if (await isOwn(github, post, key)) return post;
  return undefined;
}

/** The workflow token's login is never cached. It is the default, and the fallback when an App fails. */
export const ACTIONS_BOT = 'github-actions[bot]';

/** A pipeline can change from one token to another, and Baton still has to know what it wrote before. */
export function recallLogins(github: GitHub, cache: ForgeCache): void {
  const noted = [...(cache.logins ?? []), ...(github.app ? [github.app.toLowerCase()] : [])];
  if (noted.some((login) => login.endsWith('[bot]'))) noted.push(ACTIONS_BOT);
  for (const login of noted) github.logins.add(login);
}
