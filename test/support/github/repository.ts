import { execFileSync } from 'node:child_process';
import { appendFileSync, existsSync, lstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join, relative } from 'node:path';

/** A file's content; `null` deletes it. */
export type FileContent = string | Buffer | { mode: '100755' | '120000'; content: string | Buffer } | null;
export type Files = Record<string, FileContent>;
export type Commit = { sha: string; parents: string[]; author: string; subject: string; message: string };

export const NO_COMMIT = '0'.repeat(40);
export const GIT_ENV = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1' };

const CONFIG = `[uploadpack]
allowAnySHA1InWant = true
allowFilter = true
[receive]
hideRefs = refs/pull
fsckObjects = true
autogc = false
[core]
fsync = none
quotePath = false
`;

export function readDirectory(root: string, prefix = ''): Files {
  const files: Files = {};
  for (const name of readdirSync(join(root, prefix))) {
    if (name === '.git' || name === 'node_modules') continue;
    const path = join(prefix, name);
    const source = join(root, path);
    const stat = lstatSync(source);
    if (stat.isDirectory()) Object.assign(files, readDirectory(root, path));
    else if (stat.isSymbolicLink()) files[path] = { mode: '120000', content: readlinkSync(source) };
    else files[path] = stat.mode & 0o100 ? { mode: '100755', content: readFileSync(source) } : readFileSync(source);
  }
  return files;
}

function importData(content: string | Buffer): (string | Buffer)[] {
  return [`data ${Buffer.byteLength(content)}\n`, content, '\n'];
}

function importFile([path, file]: [string, FileContent]): (string | Buffer)[] {
  const quoted = JSON.stringify(path);
  if (file === null) return [`D ${quoted}\n`];
  const { mode, content } =
    typeof file === 'string' || Buffer.isBuffer(file) ? { mode: '100644', content: file } : file;
  return [`M ${mode} inline ${quoted}\n`, ...importData(content)];
}

/** The repository on GitHub's side. It is synchronous, so that each request takes effect in one piece. */
export class BareRepository {
  readonly directory: string;
  readonly defaultBranch: string;

  constructor(directory: string, defaultBranch: string) {
    this.directory = directory;
    this.defaultBranch = defaultBranch;
    this.run(['init', '--quiet', '--bare', '--template=', `--initial-branch=${defaultBranch}`]);
    appendFileSync(join(directory, 'config'), CONFIG);
  }

  /** Runs git in the repository and returns what it printed, untrimmed. */
  run(args: string[], input?: Buffer): string {
    const env = { ...GIT_ENV, GIT_DIR: this.directory };
    return execFileSync('git', args, { env, input, encoding: 'utf8', stdio: 'pipe', maxBuffer: 2 ** 29 });
  }

  #attempt(args: string[]): string | undefined {
    try {
      return this.run(args);
    } catch {
      return undefined;
    }
  }

  /** The commit that a revision names, if any. */
  resolve(revision: string): string | undefined {
    const known = this.refs()[revision.startsWith('refs/') ? revision : `refs/heads/${revision}`];
    if (known && !revision.startsWith('refs/tags/')) return known;
    return this.#attempt(['rev-parse', '--verify', '--quiet', '--end-of-options', `${revision}^{commit}`])?.trim();
  }

  /** Reads git's own files, because most requests ask for the refs and a process costs far more. */
  refs(): Record<string, string> {
    // A push that is under way may remove a file or a directory at any moment.
    try {
      if (!existsSync(join(this.directory, 'packed-refs'))) return this.#looseRefs();
    } catch {}
    const lines = this.run(['for-each-ref', '--format=%(refname) %(objectname)']).split('\n').filter(Boolean);
    return Object.fromEntries(lines.map((line) => line.split(' ')));
  }

  #looseRefs(): Record<string, string> {
    const names = readdirSync(join(this.directory, 'refs'), { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile() && !entry.name.endsWith('.lock'))
      .map((entry) => relative(this.directory, join(entry.parentPath, entry.name)));
    return Object.fromEntries(
      names.sort().map((name) => [name, readFileSync(join(this.directory, name), 'utf8').trim()]),
    );
  }

  readFile(revision: string, path: string): string | undefined {
    return this.#attempt(['cat-file', 'blob', `${revision}:${path}`]);
  }

  files(revision: string): string[] {
    return this.run(['ls-tree', '-r', '-z', '--name-only', revision]).split('\0').filter(Boolean);
  }

  /** The commits of a revision or range, newest first. */
  log(range: string): Commit[] {
    const entries = this.run(['log', '-z', '--format=%H%n%P%n%an%n%B', range, '--']).split('\0').filter(Boolean);
    return entries.map((entry) => {
      const [sha = '', parents = '', author = '', ...message] = entry.trimEnd().split('\n');
      const subject = message[0] ?? '';
      return { sha, parents: parents.split(' ').filter(Boolean), author, subject, message: message.join('\n') };
    });
  }

  mergeBase(a: string, b: string): string | undefined {
    return this.#attempt(['merge-base', a, b])?.trim();
  }

  /** The tree that merging two commits gives, unless they conflict. */
  mergeTree(a: string, b: string): string | undefined {
    return this.#attempt(['merge-tree', '--write-tree', a, b])?.trim();
  }

  commitTree(tree: string, parents: string[], author: string, message: string): string {
    const identity = ['-c', `user.name=${author}`, '-c', `user.email=${author}@example.com`];
    return this.run([...identity, 'commit-tree', tree, ...parents.flatMap((sha) => ['-p', sha]), '-m', message]).trim();
  }

  /** Commits the files on top of `parent`, and moves no ref. */
  commitFiles(files: Files, parent: string | undefined, author: string, message: string): string {
    const stream = [
      `commit refs/import\nmark :1\ncommitter ${author} <${author}@example.com> now\n`,
      ...importData(message),
      parent ? `from ${parent}\n` : '',
      ...Object.entries(files).flatMap(importFile),
      `\nget-mark :1\nreset refs/import\nfrom ${NO_COMMIT}\n\n`,
    ];
    const input = Buffer.concat(stream.map((part) => Buffer.from(part)));
    return this.run(['fast-import', '--quiet', '--date-format=now'], input).trim();
  }
}
