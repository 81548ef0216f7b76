import { randomBytes } from 'node:crypto';
import type { Apps } from './apps.ts';
import type { Attachments } from './attachments.ts';
import type { BareRepository } from './repository.ts';
import type { Actions } from './workflow-runs.ts';

export type Json = Record<string, unknown>;
export type Scope = 'contents' | 'issues' | 'pull-requests' | 'statuses' | 'checks' | 'actions' | 'workflows';
export type Permissions = Partial<Record<Scope, 'read' | 'write' | 'none'>>;
export type Role = 'admin' | 'maintain' | 'write' | 'triage' | 'read' | 'none';

export type User = { id: number; login: string; type: 'User' | 'Bot'; permission: Role; association: string };
export type Token = { user: User; permissions: Permissions };
export type Label = { id: number; name: string; color: string; description: string | null };
export type Reaction = { id: number; user: User; content: string; createdAt: string };
/** `editedAt` is the last change of the body alone. A `minimized` post is one that a maintainer has hidden. */
export type Authored = {
  id: number;
  user: User;
  createdAt: string;
  updatedAt: string;
  editedAt?: string;
  minimized?: boolean;
};
export type Comment = Authored & { number: number; body: string; reactions: Reaction[] };
export type Anchor = { path: string; line: number; side: string; startLine: number | null };
export type InlineComment = Authored &
  Anchor & { body: string; commit: string; hunk: string; review: number; reactions: Reaction[] };
export type Thread = { comments: [InlineComment, ...InlineComment[]]; resolved: boolean; resolvedBy?: User };
export type Review = Authored & { state: string; body: string; commit: string; comments: InlineComment[] };

export type Issue = Authored & {
  number: number;
  title: string;
  body: string | null;
  state: 'open' | 'closed';
  closedAt: string | null;
  labels: Label[];
  reactions: Reaction[];
  editor?: User;
  renamedAt?: string;
  renamer?: User;
  gone?: 'deleted' | 'transferred';
  /** The number of the issue that this is a sub-issue of. */
  parent?: number;
};

export type Pull = Issue & {
  head: string;
  headSha: string;
  base: string;
  baseSha: string;
  fork: boolean;
  /** When the head last moved. */
  pushedAt?: string;
  draft: boolean;
  autoMergeAt?: string;
  merge: { sha: string; by: User } | null;
  reviews: Review[];
  threads: Thread[];
  /** The logins of those whose review is awaited. */
  reviewers: string[];
};

export type Status = Authored & {
  sha: string;
  context: string;
  state: string;
  description: string | null;
  targetUrl: string | null;
};

export type CheckRun = {
  id: number;
  sha: string;
  name: string;
  conclusion: string;
  at: string;
  /** Set for a job of a workflow: the id of its run. */
  suite?: number;
  annotations?: { path: string; line: number; message: string; level?: string }[];
  output: { title: string | null; summary: string | null; text: string | null };
};

export type WebhookEvent = { name: string; payload: Json };
export type RefUpdate = { ref: string; before: string; after: string };
export type Push = { login: string; updates: (RefUpdate & { refused?: string })[] };

export type Change =
  | { kind: 'label'; action: 'added' | 'removed'; number: number; name: string; login: string }
  | { kind: 'comment'; action: 'created' | 'edited' | 'deleted'; comment: Comment }
  | { kind: 'pull'; action: 'opened' | 'edited' | 'ready' | 'drafted'; pull: Pull }
  | { kind: 'state'; number: number; state: 'open' | 'closed' }
  | { kind: 'review'; number: number; review: Review }
  | { kind: 'reply'; number: number; comment: InlineComment }
  | { kind: 'status'; status: Status }
  | ({ kind: 'ref'; login: string } & RefUpdate);

/** What an administrator can switch. Tests may change these at any time. */
export type Settings = {
  drafts: boolean;
  actionsMayOpenPulls: boolean;
  dispatch: boolean;
  /** A glob of branch names that a ruleset lets no token push to. */
  ruleset: string | null;
  /** As in a large repository, GitHub gives up on checking a pushed branch's workflow files, and refuses the push. */
  workflowCheckTimesOut: boolean;
  /** How many requests about each new commit, branch or pull request are refused before GitHub has caught up. */
  lag: number;
  /** While this is on, a pull request keeps showing its old head after a push. */
  headsLag: boolean;
  /** Whether `POST /markdown` signs the addresses of attachments. The `bodyHTML` of a post always does. */
  markdownSigns: boolean;
};

/** An answer of GitHub's other than success. */
export class Refusal extends Error {
  readonly status: number;
  readonly errors: unknown[] | undefined;

  constructor(status: number, message: string, errors?: unknown[]) {
    super(errors ? `${message}: ${JSON.stringify(errors)}` : message, { cause: message });
    this.status = status;
    this.errors = errors;
  }
}

export function invalid(resource: string, details: Json): Refusal {
  return new Refusal(422, 'Validation Failed', [{ resource, code: 'custom', ...details }]);
}

export function found<T>(value: T | undefined, message = 'Not Found'): T {
  if (value === undefined) throw new Refusal(404, message);
  return value;
}

export function limitLength(resource: string, field: string, text: string | null | undefined, maximum: number): void {
  if (text && [...text].length > maximum) {
    throw invalid(resource, { field, message: `${field} is too long (maximum is ${maximum} characters)` });
  }
}

export function sameName(a: string, b: string): boolean {
  return a.toLowerCase() === b.toLowerCase();
}

export function isPull(issue: Issue): issue is Pull {
  return 'head' in issue;
}

export function timestamp(date = new Date()): string {
  return date.toISOString().replace(/\.\d+Z$/, 'Z');
}

export function may(token: Token, scope: Scope, write: boolean): boolean {
  const level = token.permissions[scope];
  return level === 'write' || (level === 'read' && !write);
}

export function demand(token: Token, scopes: Scope[], write: boolean): void {
  if (scopes.some((scope) => may(token, scope, write))) return;
  const holder = token.user.type === 'Bot' ? 'integration' : 'personal access token';
  throw new Refusal(403, `Resource not accessible by ${holder}`);
}

export const ACTIONS_BOT = 'github-actions[bot]';
export const MAX_BODY = 65_536;

/** Everything GitHub knows about the one repository. */
export class Model {
  readonly owner: string;
  readonly name: string;
  readonly git: BareRepository;
  readonly settings: Settings = {
    drafts: true,
    actionsMayOpenPulls: true,
    dispatch: true,
    ruleset: null,
    workflowCheckTimesOut: false,
    lag: 0,
    headsLag: false,
    markdownSigns: true,
  };
  readonly createdAt = timestamp();
  readonly users: User[] = [];
  readonly tokens = new Map<string, Token>();
  readonly labels: Label[] = [];
  readonly issues: Issue[] = [];
  readonly comments: Comment[] = [];
  readonly statuses: Status[] = [];
  readonly checkRuns: CheckRun[] = [];
  readonly actions: Partial<Actions> = {};
  readonly apps: Partial<Apps> = {};
  readonly attachments: Partial<Attachments> = {};
  readonly dispatches: WebhookEvent[] = [];
  readonly pushes: Push[] = [];
  readonly changes: Change[] = [];
  readonly violations: string[] = [];
  readonly listeners = new Set<(change: Change) => void>();
  /** Where the stand-in listens. */
  origin = '';
  /** As on github.com, pages are on another host than the API, and the API's paths have no prefix. */
  isDotCom = false;
  // Real ids no longer fit in 32 bits.
  #lastId = 3_000_000_000;
  readonly #asked = new Map<string, number>();

  constructor(owner: string, name: string, git: BareRepository) {
    this.owner = owner;
    this.name = name;
    this.git = git;
  }

  get fullName(): string {
    return `${this.owner}/${this.name}`;
  }

  /** On github.com this is only for links: a test sends no request there. */
  get serverUrl(): string {
    return this.isDotCom ? 'https://github.com' : this.origin;
  }

  get apiUrl(): string {
    return this.isDotCom ? this.origin : `${this.origin}/api/v3`;
  }

  get graphqlUrl(): string {
    return `${this.origin}${this.isDotCom ? '' : '/api'}/graphql`;
  }

  /** The path of a request to the REST API, less the API's prefix. */
  apiPath(url: URL): string {
    return `${url.origin}${url.pathname}`.replace(this.apiUrl, '');
  }

  /** All that people could see, without the tokens and the records of what happened. */
  copy(git: BareRepository): Model {
    const { settings, users, labels, issues, comments, statuses, checkRuns, actions, apps, attachments } = this;
    const copy = new Model(this.owner, this.name, git);
    copy.#lastId = this.#lastId;
    copy.isDotCom = this.isDotCom;
    const data = { settings, users, labels, issues, comments, statuses, checkRuns, actions, apps, attachments };
    return Object.assign(copy, structuredClone(data));
  }

  /** Whether this request about `subject` comes too early. */
  lagsOn(subject: string): boolean {
    const asked = this.#asked.get(subject) ?? 0;
    this.#asked.set(subject, asked + 1);
    return asked < this.settings.lag;
  }

  nextId(): number {
    return ++this.#lastId;
  }

  authored(user: User, at?: Date): Authored {
    return { id: this.nextId(), user, createdAt: timestamp(at), updatedAt: timestamp(at) };
  }

  emit(change: Change): void {
    this.changes.push(change);
    for (const listener of this.listeners) listener(change);
  }

  /** Adds a user, or changes one. A login that ends in `[bot]` is a bot's. */
  setUser(login: string, permission: Role, association?: string): User {
    const details = { permission, association: association ?? (permission === 'none' ? 'NONE' : 'COLLABORATOR') };
    const known = this.users.find((user) => sameName(user.login, login));
    if (known) return Object.assign(known, details);
    const user: User = { id: this.nextId(), login, type: login.endsWith('[bot]') ? 'Bot' : 'User', ...details };
    this.users.push(user);
    return user;
  }

  user(login: string): User {
    return found(
      this.users.find((user) => sameName(user.login, login)),
      `${login} is not a user`,
    );
  }

  mintToken(login: string, permissions: Permissions): string {
    const user = this.user(login);
    const secret = `${user.type === 'Bot' ? 'ghs' : 'ghp'}_${randomBytes(18).toString('hex')}`;
    this.tokens.set(secret, { user, permissions });
    return secret;
  }

  issue(number: number): Issue {
    return found(this.issues[number - 1]);
  }

  pull(number: number): Pull {
    return found(this.issues.filter(isPull).find((pull) => pull.number === number));
  }

  comment(id: number): Comment {
    return found(this.comments.find((comment) => comment.id === id));
  }

  label(name: string): Label | undefined {
    return this.labels.find((label) => sameName(label.name, name));
  }
}
