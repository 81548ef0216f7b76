import { type ChildProcessWithoutNullStreams, type SpawnOptionsWithoutStdio, spawn } from 'node:child_process';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import pLimit from 'p-limit';
import { type Author, authorFor, localEnv, type RepositorySettings, transferEnv } from './environment.ts';
import { type GitObject, type ObjectHeader, ObjectReader } from './reader.ts';

export interface GitOptions {
  input?: string | Uint8Array;
  env?: Record<string, string>;
  cwd?: string;
  /** Output past this ends git and throws {@link TooMuchOutput}. */
  maxBytes?: number;
  signal?: AbortSignal | undefined;
}

export interface GitResult {
  code: number | null;
  stdout: Buffer;
  stderr: string;
}

export class TooMuchOutput extends Error {}

/** Outranks every `.gitattributes`, so that no diff can be hidden and every conflict has the usual markers. */
const ATTRIBUTES = '* !diff !merge !conflict-marker-size\n';

const TIMEOUT_MS = 15 * 60_000;

/** Matches a command whose output follows from the ids that it names, and so never changes. */
const TREE_QUERY = /^(diff|ls)-tree( -\S+)*( [0-9a-f]{40,})+( -- .*| --)?$/;
const REMEMBERED_BYTES = 64 * 1024;

/** A bare repository of Baton's own, through which git commands run. No agent can write to it. */
export class Repository {
  readonly directory: string;
  readonly remote: string;
  readonly author: Author;
  readonly settings: RepositorySettings;
  readonly #localEnv: NodeJS.ProcessEnv;
  readonly #inTurn = pLimit(1);
  readonly #answers = new Map<string, Buffer>();
  #reader: ObjectReader | undefined;

  private constructor(directory: string, settings: RepositorySettings) {
    this.directory = directory;
    this.remote = settings.remote;
    this.settings = settings;
    this.author = authorFor(settings);
    this.#localEnv = localEnv(directory, settings);
  }

  static async create(directory: string, settings: RepositorySettings): Promise<Repository> {
    await mkdir(join(directory, 'info'), { recursive: true });
    await writeFile(join(directory, 'info', 'attributes'), ATTRIBUTES);
    const repository = new Repository(directory, settings);
    await repository.run(['init', '--quiet', '--bare', '--template=']);
    return repository;
  }

  /** Runs a local command, and does not throw if it fails. */
  tryRun(args: readonly string[], options: GitOptions = {}): Promise<GitResult> {
    return this.#spawn(args, { ...this.#localEnv, ...options.env }, options);
  }

  /** Runs a local command. Short answers about trees are remembered, because many checks ask for the same one. */
  async run(args: readonly string[], options: GitOptions = {}): Promise<Buffer> {
    const key = TREE_QUERY.test(args.join(' ')) && JSON.stringify([args, options]);
    const known = key && this.#answers.get(key);
    if (known) return known;
    const { code, stdout, stderr } = await this.tryRun(args, options);
    if (code !== 0) throw new Error(`git ${args[0]} failed: ${stderr.trim()}`);
    if (key && stdout.length <= REMEMBERED_BYTES) this.#answers.set(key, stdout);
    return stdout;
  }

  async text(args: readonly string[], options: GitOptions = {}): Promise<string> {
    return (await this.run(args, options)).toString().trimEnd();
  }

  /** The object of any name that git knows, such as `COMMIT:PATH`; null if there is none. Symlinks are followed. */
  async object(name: string): Promise<GitObject | null> {
    const pieces: Buffer[] = [];
    const header = await this.scan(name, (piece) => pieces.push(piece));
    return header && { ...header, content: Buffer.concat(pieces) };
  }

  /** As {@link object}, for a file that may be too large to hold. */
  scan(name: string, onPiece: (piece: Buffer) => void): Promise<ObjectHeader | null> {
    if (!this.#reader || this.#reader.ended)
      this.#reader = new ObjectReader(
        this.#start(['cat-file', '--batch', '--follow-symlinks'], { env: this.#localEnv }),
      );
    return this.#reader.scan(name, onPiece);
  }

  async resolve(name: string): Promise<string> {
    const object = await this.object(name);
    if (!object) throw new Error(`git has no object ${name}`);
    return object.id;
  }

  /** Runs a command that talks to the remote. Transfers are queued, because git locks the list of shallow commits. */
  transfer(args: readonly string[], signal?: AbortSignal, otherToken?: string): Promise<GitResult> {
    return this.#inTurn(async () => {
      const { token } = this.settings;
      const current = otherToken ?? (typeof token === 'object' ? await token.get(this.remote) : token);
      return this.#spawn(args, transferEnv(this.directory, this.settings, current), { signal });
    });
  }

  /**
   * Starts git in its own process group, so that a Ctrl-C meant for the agent cannot interrupt the push of its work.
   */
  #start(args: readonly string[], options: SpawnOptionsWithoutStdio): ChildProcessWithoutNullStreams {
    return spawn('git', args, { ...options, cwd: options.cwd ?? this.directory, detached: true });
  }

  #spawn(args: readonly string[], env: NodeJS.ProcessEnv, options: GitOptions): Promise<GitResult> {
    return new Promise((resolve, reject) => {
      const child = this.#start(args, { env, cwd: options.cwd, timeout: TIMEOUT_MS, signal: options.signal });
      const chunks: Buffer[] = [];
      let size = 0;
      let stderr = '';
      child.stdout.on('data', (chunk: Buffer) => {
        size += chunk.length;
        if (size <= (options.maxBytes ?? Number.POSITIVE_INFINITY)) return void chunks.push(chunk);
        child.kill();
        reject(new TooMuchOutput(`git ${args[0]} printed more than ${options.maxBytes} bytes`));
      });
      child.stderr.setEncoding('utf8').on('data', (text: string) => {
        stderr = (stderr + text).slice(-8000);
      });
      // Git may exit before it has read everything; its exit code tells why.
      child.stdin.on('error', () => undefined).end(options.input);
      child.on('error', reject).on('close', (code) => resolve({ code, stdout: Buffer.concat(chunks), stderr }));
    });
  }
}
