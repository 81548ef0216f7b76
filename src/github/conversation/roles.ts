// Tells maintainers' comments from everyone else's, and keeps only the text that GitHub displays.
import { withoutEmailQuote } from '../../formats/email.ts';
import type { Command } from '../../machine/command.ts';
import { parseCommand } from '../../machine/command-text.ts';
import { readVisible } from '../../markdown/visible.ts';
import { messageOf } from '../../util/failure.ts';
import type { GitHub } from '../client.ts';
import { isMarked } from '../marker.ts';
import { isBot, isOwn, mayCommand } from '../people.ts';
import type { User } from '../resources.ts';
import { type Comment, commentsOf, inTimeOrder, type Page, type Posted } from './comments.ts';

/** Each permission check costs a request, and a popular issue has hundreds of authors. */
export const MAX_PEOPLE = 50;

/** Checks write access once for each person. Anyone who cannot be checked counts as having none. */
export class Roles {
  /** The logins whose check failed. */
  readonly failed: string[] = [];
  hasTooMany = false;
  readonly #github: GitHub;
  readonly #maintainers = new Map<string, boolean>();

  constructor(github: GitHub, { name, by, unasked }: Command) {
    this.#github = github;
    if (name !== 'fix-ci' && !unasked) this.#maintainers.set(by.toLowerCase(), true);
  }

  isMaintainer(user: User | null): boolean {
    return user !== null && !isBot(user) && this.#maintainers.get(user.login.toLowerCase()) === true;
  }

  async check(user: User | null): Promise<void> {
    if (!user || isBot(user) || this.#maintainers.has(user.login.toLowerCase())) return;
    if (this.#maintainers.size >= MAX_PEOPLE) {
      this.hasTooMany = true;
      return;
    }
    const hasAccess = await mayCommand(this.#github, user, []).catch((error: unknown) => {
      this.#github.log.warn(messageOf(error));
      this.failed.push(user.login);
      return false;
    });
    this.#maintainers.set(user.login.toLowerCase(), hasAccess);
  }

  async #comment(post: Posted, { description }: Page<Posted>): Promise<Comment> {
    // A marked post under a maintainer's login is an agent's text, even after Baton has moved to another token.
    const person = this.isMaintainer(post.user) && !isMarked(post.body) ? 'maintainer' : 'other';
    const role = (await isOwn(this.#github, post)) ? 'baton' : person;
    const command = post.kind === 'description' ? null : parseCommand(post.body);
    // A command that could not be parsed has no notes, so its whole text is used.
    const hasNotes = command && !command.problem && role === 'maintainer';
    const visible = readVisible(hasNotes ? command.notes : withoutEmailQuote(post.body));
    const text = this.#github.redact(visible.text);
    return {
      ...post,
      role,
      isReporter: post.user !== null && !isBot(post.user) && post.user.login === description.user?.login,
      text: text.trim(),
      undisplayed: visible.omitted,
      isRedacted: text !== visible.text,
      command: command?.name ?? null,
    };
  }

  /** Gives each post its author's role. The description's author is checked only with `withDescription`. */
  async assign(page: Page<Posted>, withDescription: boolean): Promise<Page> {
    const posts = [...commentsOf(page), ...(withDescription ? [page.description] : [])]
      .filter(({ isHidden }) => !isHidden)
      .sort((first, second) => Number(first.isOutsider) - Number(second.isOutsider) || inTimeOrder(second, first));
    for (const { resolvedBy } of page.threads) await this.check(resolvedBy);
    for (const { user } of posts) await this.check(user);
    const all = (list: Posted[]): Promise<Comment[]> => Promise.all(list.map((post) => this.#comment(post, page)));
    return {
      ...page,
      description: await this.#comment(page.description, page),
      comments: await all(page.comments),
      threads: await Promise.all(page.threads.map(async (each) => ({ ...each, comments: await all(each.comments) }))),
    };
  }
}
