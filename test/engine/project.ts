// A real git repository for the engine to work on, with a config whose agents are never started.
import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { stringify } from 'yaml';
import { openProject, type Project } from '../../src/engine/project.ts';
import { fetchBranch } from '../../src/git/remote.ts';
import { Repository } from '../../src/git/repository.ts';
import { GIT_ENV } from '../support/github/repository.ts';

export const MAX_FAILURES = 3;
export const REVIEWERS = ['first', 'second', 'third'];

export interface TestProject extends Disposable {
  repo: Repository;
  /** The vendors that have a key. */
  vendors: string[];
  /** The default branch as it was first, whose config is read once. */
  project: Project;
  /** Runs a shell script in the default branch's working tree, and commits what it leaves. */
  change(script: string): void;
}

export async function openTestProject(config: object = {}, script = 'true', vendors = []): Promise<TestProject> {
  const root = mkdtempSync(join(tmpdir(), 'baton-engine-'));
  const origin = join(root, 'origin');
  const path = join(origin, '.github', 'pipeline.yml');
  const agents = Object.fromEntries(['author', ...REVIEWERS].map((name) => [name, { command: 'false' }]));
  const author = { agent: 'author' };
  const stages = { research: author, spec: author, implement: author, review: { agent: 'first' } };
  const limits = { max_retries: MAX_FAILURES, daily_runs: 1000, daily_minutes: 100_000 };
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, stringify({ gate: 'sh check.sh', agents, stages, limits, ...config }));
  const change = (commands: string): void => {
    execFileSync('sh', ['-ec', `${commands}\ngit add -A\ngit commit -qm Change`], { cwd: origin, env: GIT_ENV });
  };
  change(`git init -qb main\ngit config user.name Maintainer\ngit config user.email m@example.com\n${script}`);
  const repo = await Repository.create(join(root, 'repository'), { remote: origin, env: GIT_ENV });
  await fetchBranch(repo, 'main');
  const project = openProject(repo, { branch: 'main', configPath: '.github/pipeline.yml', vendors, onConfig() {} });
  return { repo, project, vendors, change, [Symbol.dispose]: () => rmSync(root, { recursive: true, force: true }) };
}
