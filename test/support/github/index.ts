import { cpSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Call, Interceptor } from './call.ts';
import { installHook } from './git-http.ts';
import type {
  Change,
  Comment,
  Issue,
  Label,
  Permissions,
  Pull,
  Push,
  Review,
  Settings,
  Status,
  WebhookEvent,
} from './model.ts';
import { ACTIONS_BOT, isPull, Model } from './model.ts';
import { MAINTAINER, People } from './people.ts';
import { BareRepository, type Files } from './repository.ts';
import { serve } from './server.ts';

export type { Call } from './call.ts';
export type { Change, Permissions, WebhookEvent } from './model.ts';
export type { Files } from './repository.ts';
export type { GitHub };

type Options = {
  owner?: string;
  repo?: string;
  defaultBranch?: string;
  /** The first commit: files, or a directory to take them from. */
  files?: Files | string;
  settings?: Partial<Settings>;
  /** Has github.com's addresses, and not Enterprise Server's. Only for tests that take no address from `serverUrl`. */
  isDotCom?: boolean;
};

/** What Baton's workflow asks for. */
const PERMISSIONS: Permissions = { contents: 'write', issues: 'write', 'pull-requests': 'write', statuses: 'write' };

class GitHub extends People implements AsyncDisposable {
  readonly owner = this.model.owner;
  readonly repo = this.model.name;
  /** `owner/repo` */
  readonly repository = this.model.fullName;
  readonly serverUrl = this.model.serverUrl;
  readonly apiUrl = this.model.apiUrl;
  readonly graphqlUrl = this.model.graphqlUrl;
  readonly cloneUrl = `${this.model.origin}/${this.repository}.git`;
  /** An Actions token with the usual permissions. */
  readonly token = this.actionsToken();
  readonly settings: Settings = this.model.settings;
  /** The repository itself: `refs()`, `resolve()`, `readFile()`, `files()`, `log()`, `run()`. */
  readonly git: BareRepository = this.model.git;
  /** Requests and replies that GitHub's API description does not allow. A test expects none. */
  readonly violations: string[] = this.model.violations;
  readonly pushes: Push[] = this.model.pushes;
  readonly changes: Change[] = this.model.changes;
  /** `repository_dispatch` events not yet taken: `shift()` one to deliver or drop it. */
  readonly dispatches: WebhookEvent[] = this.model.dispatches;
  readonly repositoryLabels: Label[] = this.model.labels;
  readonly calls: Call[];
  readonly #server: Awaited<ReturnType<typeof serve>>;

  constructor(model: Model, server: Awaited<ReturnType<typeof serve>>) {
    super(model);
    this.#server = server;
    this.calls = server.calls;
  }

  /** As in a workflow's `permissions:` block, what is not named is denied. */
  actionsToken(permissions = PERMISSIONS): string {
    return this.model.mintToken(ACTIONS_BOT, permissions);
  }

  /** A person's token, or an App's if the login ends in `[bot]`. */
  personalToken(
    login = MAINTAINER,
    permissions: Permissions = { ...PERMISSIONS, actions: 'read', checks: 'read', workflows: 'write' },
  ): string {
    return this.model.mintToken(login, permissions);
  }

  revokeToken(token: string): void {
    this.model.tokens.delete(token);
  }

  /** Injects faults until the function returned is called. */
  intercept(interceptor: Interceptor): () => void {
    this.#server.interceptors.add(interceptor);
    return () => this.#server.interceptors.delete(interceptor);
  }

  onChange(listener: (change: Change) => void): () => void {
    this.model.listeners.add(listener);
    return () => this.model.listeners.delete(listener);
  }

  issue(number: number): Issue {
    return this.model.issue(number);
  }

  pull(number: number): Pull {
    return this.model.pull(number);
  }

  pulls(): Pull[] {
    return this.model.issues.filter(isPull);
  }

  labels(number: number): string[] {
    return this.issue(number).labels.map((label) => label.name);
  }

  /** Every label change in order, as `+name` or `-name`. */
  labelHistory(number: number): string[] {
    return this.changes.flatMap((change) =>
      change.kind === 'label' && change.number === number
        ? `${change.action === 'added' ? '+' : '-'}${change.name}`
        : [],
    );
  }

  comments(number: number): Comment[] {
    return this.model.comments.filter((comment) => comment.number === number);
  }

  reactions(target: { comment: number } | { issue: number }): string[] {
    const { reactions } = 'comment' in target ? this.model.comment(target.comment) : this.issue(target.issue);
    return reactions.map((reaction) => reaction.content);
  }

  reviews(number: number): Review[] {
    return [...this.pull(number).reviews];
  }

  /** Every status posted on a commit or a branch's head, oldest first. */
  statuses(revision: string): Status[] {
    const sha = this.git.resolve(revision);
    return this.model.statuses.filter((status) => status.sha === sha);
  }

  /** A second GitHub, on a port of its own, that starts as this one stands now. */
  async copy(): Promise<GitHub> {
    const git = new BareRepository(mkdtempSync(join(tmpdir(), 'baton-github-')), this.git.defaultBranch);
    cpSync(this.git.directory, git.directory, { recursive: true });
    const model = this.model.copy(git);
    return new GitHub(model, await serve(model));
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#server.close();
    rmSync(this.git.directory, { recursive: true, force: true, maxRetries: 3 });
  }
}

/** Serves one private repository on loopback. Its users are `admin`, `maintainer` (write), `reader` and `stranger`. */
export async function startGitHub(options: Options = {}): Promise<GitHub> {
  const { owner = 'acme', repo = 'widgets', defaultBranch = 'main', files = { 'README.md': '# Widgets\n' } } = options;
  const git = new BareRepository(mkdtempSync(join(tmpdir(), 'baton-github-')), defaultBranch);
  installHook(git.directory);
  const model = new Model(owner, repo, git);
  Object.assign(model.settings, options.settings);
  model.isDotCom = options.isDotCom ?? false;
  model.setUser(owner, 'admin', 'OWNER');
  model.setUser('admin', 'admin');
  model.setUser(MAINTAINER, 'write');
  model.setUser('reader', 'read');
  model.setUser('stranger', 'none');
  model.setUser(ACTIONS_BOT, 'none');
  new People(model).commit(defaultBranch, files, { message: 'Initial commit' });
  return new GitHub(model, await serve(model));
}
