import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { stringify } from 'yaml';
import { loadConfig } from '../../src/config/load.ts';
import { gateOfCi } from '../../src/config/schema.ts';
import { commitTree, listFiles, projectFiles, readBlobs, writeFiles } from '../../src/git/objects.ts';
import { Repository } from '../../src/git/repository.ts';
import { startSandbox } from '../../src/sandbox/bubblewrap.ts';
import { tryBase } from '../../src/worker/ci-base.ts';
import { Gate } from '../../src/worker/gate.ts';
import { WorkspaceFactory } from '../../src/worker/workspace-factory.ts';
import { directory, options } from '../sandbox/harness.ts';

const { signal } = new AbortController();
const EMPTY_TREE = '4b825dc642cb6eb9a060e54bf8d69288fbee4904';

/** A project whose gate, and whose chosen tests, run in the real sandbox. */
export async function project(files, settings = {}, env = {}) {
  const scratch = directory();
  const repo = await Repository.create(join(scratch, 'git'), { remote: join(scratch, 'git'), env: process.env });
  const baseTree = await writeFiles(repo, EMPTY_TREE, { '.github/pipeline.yml': stringify(settings), ...files });
  const base = await commitTree(repo, baseTree, [], 'Base');
  const tree = { entries: await listFiles(repo, base, []), readBlobs: (ids) => readBlobs(repo, ids) };
  const load = { path: '.github/pipeline.yml', vendors: [], tree, ci: { base: 'main' } };
  const config = await loadConfig(await projectFiles(repo, base), load);
  const host = options({ env, sandbox: config.sandbox, needs: config.needs });
  const workspaces = new WorkspaceFactory({ repo, sandbox: await startSandbox(host), config, scratch, log: host.log });
  const edited = async (edits) => {
    return { commit: base, base, baseBranch: 'main', tree: await writeFiles(repo, baseTree, edits) };
  };
  const plan = gateOfCi(config);
  const trial = plan && (await tryBase({ workspaces, plan, contents: await edited({}), key: '', env: {}, signal }));
  const gate = new Gate(workspaces, trial?.checks ?? null);
  const session = gate.testSession();
  onTestFinished(async () => {
    await session[Symbol.asyncDispose]();
    await workspaces[Symbol.asyncDispose]();
  });
  return {
    ...{ trial, edited, checks: gate },
    gate: async (edits = {}) => gate.run(await edited(edits), signal),
    choose: async (selection, edits = {}, timeoutMs?) =>
      session.run(await edited(edits), selection, { signal, timeoutMs }),
  };
}
