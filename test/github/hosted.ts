import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { openProject } from '../../src/engine/project.ts';
import { Transaction } from '../../src/engine/transaction.ts';
import { Repository } from '../../src/git/repository.ts';
import { gitHubServer } from '../../src/github/git-server.ts';
import { SILENT } from '../support/log.ts';
import { bench } from './bench.ts';

export const BRANCH = 'pipeline/issue-7';

/** The real git and the real port on the stand-in, around a pipeline that is about to write its spec. */
export async function hosted(options?: Parameters<typeof bench>[0]) {
  const setting = await bench(options);
  const { hub, connectAs } = setting;
  const directory = mkdtempSync(join(tmpdir(), 'baton-hosted-'));
  onTestFinished(() => rmSync(directory, { recursive: true, force: true }));
  const env = { PATH: process.env.PATH };
  const repo = await Repository.create(directory, { remote: hub.cloneUrl, token: hub.token, env });
  const project = openProject(repo, {
    branch: 'main',
    configPath: '.github/pipeline.yml',
    vendors: ['anthropic'],
    onConfig() {},
  });
  const defaults = await project.config();

  /** A new job's transaction. */
  function job({ sign = 'auto', token = hub.token, stage = 'spec', head = null, pendingMerge = null } = {}) {
    const config = { ...defaults, pull_request: { ...defaults.pull_request, sign } };
    const server = token ? gitHubServer(connectAs(token), () => null) : undefined;
    const engine = { repo, server, log: SILENT, project: { ...project, config: async () => config } };
    const state = {
      id: 'pipe_issue_7_00000',
      subject: { kind: 'issue', number: 7 },
      branch: { name: BRANCH, base: 'main', head, pendingMerge },
      progress: { flow: 'issue', status: 'AWAITING_EXECUTION', steps: [{ stage }] },
      work: { approval: stage === 'spec' ? null : {} },
    };
    const base = { tips: new Map(head ? [[`refs/heads/${BRANCH}`, head]] : []) };
    return { tx: new Transaction(engine, base, state, '', null), config };
  }

  return { ...setting, repo, project, job };
}
