// A person's repository and home, in which to run the built `baton`.

import { type ChildProcessWithoutNullStreams, execFileSync, spawn } from 'node:child_process';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { StoredState } from '../../src/machine/codec.ts';
import { shellWord } from '../../src/util/text.ts';
import { cliPath, nodeArguments } from '../support/built.ts';
import { PROJECT } from '../support/sample.ts';
import { TOOL_CACHE } from '../support/tool-cache.ts';
import { configFile, type Setup, until } from '../support/world.ts';

export const ROOT = join(import.meta.dirname, '..', '..');

export interface Options {
  cwd?: string;
  env?: Record<string, string>;
  stdin?: string | Buffer;
  /** Runs it in a pseudo-terminal, where stdout and stderr are one. */
  terminal?: boolean;
  program?: string[];
}

export interface Result {
  code: number | null;
  stdout: string;
  stderr: string;
  all: string;
}

export interface Running {
  child: ChildProcessWithoutNullStreams;
  done: Promise<Result>;
  /** Waits until it has printed this since the last wait. */
  shows(text: string): Promise<void>;
}

export class Desktop implements Disposable {
  readonly root = realpathSync(mkdtempSync(join(tmpdir(), 'baton-test-')));
  readonly repo = join(this.root, 'my app');
  readonly home = join(this.root, 'home');
  readonly temp = join(this.root, 'tmp');
  /** Nothing of the machine's own but its programs: no key, and no git or Baton settings. */
  readonly env = {
    PATH: process.env.PATH,
    npm_config_registry: process.env.BATON_TEST_REGISTRY,
    HOME: this.home,
    TMPDIR: this.temp,
    TERM: 'xterm',
    BATON_TOOL_CACHE: TOOL_CACHE,
  };
  readonly #children: Running['child'][] = [];

  /** With null, the repository has no commit. */
  constructor(setup: Pick<Setup, 'agents' | 'config' | 'files'> | null = {}) {
    for (const directory of [this.repo, this.home, this.temp]) mkdirSync(directory);
    writeFileSync(join(this.home, '.gitconfig'), '[user]\nname = Maintainer\nemail = maintainer@example.com\n');
    this.git('init', '--quiet', '--initial-branch=main');
    if (setup) this.commit({ ...PROJECT, ...configFile(setup), ...setup.files });
  }

  git(...args: string[]): string {
    return execFileSync('git', args, { cwd: this.repo, env: this.env, encoding: 'utf8', stdio: 'pipe' }).trimEnd();
  }

  write(files: NonNullable<Setup['files']>, directory = this.repo): void {
    for (const [name, content] of Object.entries(files)) {
      mkdirSync(dirname(join(directory, name)), { recursive: true });
      writeFileSync(join(directory, name), String(content));
    }
  }

  commit(files: NonNullable<Setup['files']>): void {
    this.write(files);
    this.git('add', ...Object.keys(files));
    this.git('commit', '--quiet', '--message=Work');
  }

  state(number = 1) {
    return StoredState.encode(
      StoredState.parse(JSON.parse(this.git('show', `refs/baton/${number}:pipeline_state.json`))),
    );
  }

  start(args: string[], options: Options = {}): Running {
    const argv = [...(options.program ?? [process.execPath, ...nodeArguments(cliPath())]), ...args];
    const inTerminal = ['script', '-qec', `stty cols 120 rows 50; exec ${argv.map(shellWord).join(' ')}`, '/dev/null'];
    const [program = '', ...rest] = options.terminal ? inTerminal : argv;
    const child = spawn(program, rest, { cwd: options.cwd ?? this.repo, env: { ...this.env, ...options.env } });
    this.#children.push(child);
    child.stdin.on('error', () => undefined);
    if (!options.terminal) child.stdin.end(options.stdin);
    const output = { stdout: '', stderr: '', all: '' };
    for (const name of ['stdout', 'stderr'] as const) {
      child[name].setEncoding('utf8').on('data', (text) => {
        output[name] += text;
        output.all += text;
      });
    }
    let [ended, read] = [false, 0];
    const done = new Promise<Result>((resolve) =>
      child.on('close', (code) => {
        ended = true;
        resolve({ code, ...output });
      }),
    );
    async function shows(text: string): Promise<void> {
      const isShown = (): boolean => stripVTControlCharacters(output.all.slice(read)).includes(text);
      await until(() => ended || isShown());
      if (!isShown()) throw new Error(`It ended without showing "${text}":\n${output.all}`);
      read = output.all.length;
    }
    return { child, done, shows };
  }

  run(args: string[], options?: Options): Promise<Result> {
    return this.start(args, options).done;
  }

  /** Throws, with the output, unless it succeeds. */
  async ok(args: string[], options?: Options): Promise<Result> {
    const result = await this.run(args, options);
    if (result.code !== 0) throw new Error(`baton ${args.join(' ')} exited with ${result.code}:\n${result.all}`);
    return result;
  }

  [Symbol.dispose](): void {
    for (const child of this.#children) child.kill('SIGKILL');
    rmSync(this.root, { recursive: true, force: true, maxRetries: 3 });
  }
}
