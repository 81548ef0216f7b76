import { execFile } from 'node:child_process';
import { appendFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { BatonError } from '../util/failure.ts';
import { asSetting, configEnv, parseSettings } from './environment.ts';
import { Repository } from './repository.ts';

/** A push to a local path runs in the user's repository, whose settings could run hooks or rewrite their files. */
const RECEIVE_PACK = [
  'git -c core.hooksPath=/dev/null -c receive.denyCurrentBranch=refuse',
  '-c receive.autogc=false -c receive.updateServerInfo=false -c receive.maxInputSize=0 -c receive.hideRefs=!refs',
  'receive-pack',
].join(' ');

/** Lets a partial clone download the old files that Baton asks for, as it does for the user's own commands. */
const UPLOAD_PACK = 'GIT_NO_LAZY_FETCH=0 git -c uploadpack.hideRefs=!refs upload-pack';

/** A clone can hold a bare repository, and an archive a whole `.git`, whose settings name programs for git to run. */
const READ_ONLY = ['--no-optional-locks', '-c', 'safe.bareRepository=explicit', '-c', 'core.fsmonitor=false'];

const REMOTE_NAME = 'baton-checkout';
const TRANSPORT_KEYS = '^(credential\\.|http\\.|url\\.|core\\.sshcommand$)';

/** Runs a read-only git command, which never refreshes the index. It throws only if git fails with a message. */
function ask(cwd: string, args: readonly string[], env: Record<string, string> = {}): Promise<string> {
  const options = { cwd, env: { ...process.env, ...env, LC_ALL: 'C' }, maxBuffer: Number.POSITIVE_INFINITY };
  return new Promise((answer, reject) => {
    execFile('git', [...READ_ONLY, ...args], options, (error, stdout, stderr) => {
      if (error?.code === 'ENOENT') reject(new BatonError('bad_config', 'Baton needs git.', 'Install it.'));
      else if (error && stderr) reject(new Error(stderr.trim()));
      else answer(stdout.replace(/\n$/, ''));
    });
  });
}

/** What workspaces need to know about the user's clone, or about a submodule in it. */
export interface LocalClone {
  root: string;
  /** The URL of `origin`, which may hold credentials. Empty if there is none. */
  origin: string;
  isShallow: boolean;
  isPartial: boolean;
  lfsStore: string;
}

export async function describeClone(root: string): Promise<LocalClone> {
  const keys = '^(remote\\.origin\\.url|remote\\..*\\.promisor|extensions\\.partialclone|lfs\\.storage)$';
  const [facts, config] = await Promise.all([
    ask(root, ['rev-parse', '--is-shallow-repository', '--git-common-dir']),
    ask(root, ['config', '-z', '--get-regexp', keys]),
  ]);
  const [shallow, gitDirectory = ''] = facts.split('\n');
  const settings = new Map(parseSettings(config));
  return {
    root,
    origin: settings.get('remote.origin.url') ?? '',
    isShallow: shallow === 'true',
    isPartial: [...settings].some(([key, value]) => /\.(promisor|partialclone)$/.test(key) && value !== 'false'),
    lfsStore: resolve(root, gitDirectory, settings.get('lfs.storage') ?? 'lfs'),
  };
}

/** The repository that the user works in. Baton only reads it, and moves its own refs there by pushing. */
export class Checkout {
  readonly root: string;

  private constructor(root: string) {
    this.root = root;
  }

  /** Null outside a working tree. */
  static async find(directory: string): Promise<Checkout | null> {
    try {
      return new Checkout(await ask(directory, ['rev-parse', '--show-toplevel']));
    } catch (error) {
      if (/not a git repository|cannot use bare repository|must be run in a work tree/.test(String(error))) return null;
      throw error;
    }
  }

  /** Null on a detached HEAD. */
  async branch(): Promise<string | null> {
    return (await ask(this.root, ['branch', '--show-current'])) || null;
  }

  /** The remote's default branch if the clone knows it, or else the likeliest local one. */
  async defaultBranch(): Promise<string> {
    const remote = await ask(this.root, ['for-each-ref', '--format=%(symref:lstrip=3)', 'refs/remotes/origin/HEAD']);
    const [usual] = await this.refs('refs/heads/main', 'refs/heads/master');
    return remote || usual?.replace('refs/heads/', '') || (await this.branch()) || 'main';
  }

  /** The full names of the refs that match the patterns. */
  async refs(...patterns: string[]): Promise<string[]> {
    return (await ask(this.root, ['for-each-ref', '--format=%(refname)', ...patterns])).split('\n').filter(Boolean);
  }

  /** The paths that differ from HEAD, untracked ones included. It runs no filter that the clone's own settings name. */
  async uncommitted(): Promise<string[]> {
    const scoped = await ask(this.root, ['config', '--show-scope', '--name-only', '--get-regexp', '^filter\\.']);
    const filters = scoped.match(/(?<=^(local|worktree)\t).*/gm) ?? [];
    const flags = ['--porcelain', '-z', '--no-renames', '--untracked-files=all', '--ignore-submodules=dirty'];
    const listing = await ask(this.root, ['status', ...flags], configEnv(filters.map((key) => [key, ''])));
    return listing.split('\0').flatMap((entry) => entry.slice(3) || []);
  }

  /** The working tree that has the branch checked out, if one has. */
  async worktreeOn(branch: string): Promise<string | null> {
    return (await ask(this.root, ['for-each-ref', '--format=%(worktreepath)', `refs/heads/${branch}`])) || null;
  }

  /** The git directory that the clone's working trees share. */
  async gitDirectory(): Promise<string> {
    return resolve(this.root, await ask(this.root, ['rev-parse', '--git-common-dir']));
  }

  /** Every directory that holds the repository's files or objects: its working trees, and its git directory. */
  async directories(): Promise<string[]> {
    const trees = (await ask(this.root, ['worktree', 'list', '--porcelain', '-z'])).split('\0');
    const common = await this.gitDirectory();
    return [this.root, common, ...trees.flatMap((line) => /^worktree (.*)/s.exec(line)?.[1] ?? [])];
  }

  /** The commit that a branch, a tag or an id names; null if there is none. */
  async commitOf(name: string): Promise<string | null> {
    const args = ['rev-parse', '--verify', '--quiet', '--end-of-options', `${name}^{commit}`];
    return (await ask(this.root, args).catch(() => '')) || null;
  }

  /** The commits that a branch has pointed at, oldest first, as far as its reflog goes back. */
  async movesOf(branch: string): Promise<{ commit: string; at: string }[]> {
    const args = ['log', '--walk-reflogs', '--no-show-signature', '--date=unix', '--format=%H %gd'];
    const log = await ask(this.root, [...args, `refs/heads/${branch}`, '--']).catch(() => '');
    return [...log.matchAll(/^(\w+) .*\{(\d+)\}$/gm)]
      .map(([, commit = '', seconds]) => ({ commit, at: new Date(Number(seconds) * 1000).toISOString() }))
      .reverse();
  }

  async userName(): Promise<string | null> {
    return (await ask(this.root, ['config', 'user.name'])) || null;
  }

  async remoteUrl(name: string): Promise<string | null> {
    return (await ask(this.root, ['config', '--get', `remote.${name}.url`])) || null;
  }

  /** Creates a repository of Baton's own that has this checkout as its remote. */
  async asRemote(directory: string): Promise<Repository> {
    if ((await ask(this.root, ['rev-parse', '--show-object-format'])) !== 'sha1') {
      throw new BatonError(
        'bad_config',
        'This repository has SHA-256 object names.',
        'Baton works only with SHA-1 ones.',
      );
    }
    const repo = await Repository.create(directory, { remote: REMOTE_NAME, clone: this.root, env: process.env });
    const remote = Object.entries({ url: this.root, receivepack: RECEIVE_PACK, uploadpack: UPLOAD_PACK });
    const settings = remote.map(([name, value]) => asSetting([`remote.${REMOTE_NAME}.${name}`, value]));
    await appendFile(join(directory, 'config'), settings.join(''));
    return repo;
  }

  /** Copies this repository's credential and transport settings to `repo`. The user's global settings apply already. */
  async shareCredentials(repo: Repository): Promise<void> {
    const entries = await ask(this.root, ['config', '--local', '--includes', '-z', '--get-regexp', TRANSPORT_KEYS]);
    await appendFile(join(repo.directory, 'config'), parseSettings(entries).map(asSetting).join(''));
  }
}
