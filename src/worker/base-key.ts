// Hashes of all that the gate's result on a base depends on.
import { hash } from 'node:crypto';
import manifest from '../../package.json' with { type: 'json' };
import { languageOfFile, languagesOf } from '../ci/languages.ts';
import { gateOfCi } from '../config/schema.ts';
import { pinsOfJob } from '../ecosystems/pins.ts';
import { TOOLCHAINS } from '../ecosystems/toolchains.ts';
import { listFiles } from '../git/objects.ts';
import { makeScratchDirectories } from '../host/directories.ts';
import { allowedEnvironment, toolchainHomes } from '../sandbox/environment.ts';
import type { BaseContext } from './base-gate.ts';
import type { WorkspaceFactory } from './workspace-factory.ts';

/** The name and size of each program on PATH. Its directory and its date may differ between runners that are alike. */
const LIST_PROGRAMS = 'IFS=:; for directory in $PATH; do (cd "$directory" && wc -c -- *) 2>/dev/null; done';
const PROBE_MS = 60_000;

function digest(parts: unknown): string {
  return hash('sha256', JSON.stringify(parts));
}

/** The key within one pipeline. It includes Baton's own workflow, which installs the tools. */
export async function baseKey({ settings: { repo, config } }: WorkspaceFactory, tip: string): Promise<string> {
  const { ci, setup, gate, network, sandbox, checkout, limits, reports } = config;
  const workflows = await repo.object(`${tip}:.github/workflows`);
  return digest([ci, setup, gate, network, sandbox, checkout, limits.gate_minutes, reports, workflows]);
}

/** What the gate's commands would find installed, with each set of pinned versions. Null if that cannot be told. */
async function installedTools(
  workspaces: WorkspaceFactory,
  commit: string,
  signal: AbortSignal,
): Promise<string | null> {
  const { repo, config, sandbox, scratch } = workspaces.settings;
  const languages = new Set([...(await listFiles(repo, commit, [])).keys()].map(languageOfFile));
  // A version manager's shim stays the same when the version behind it changes.
  const used = TOOLCHAINS.filter(({ program }) => languages.has(languagesOf({ commands: [program] })[0] ?? ''));
  const script = [...used.map(({ versionCommand }) => versionCommand), LIST_PROGRAMS].join('\n');
  const pinSets = [[], ...(gateOfCi(config)?.jobs ?? []).map(pinsOfJob)];
  const byVersions = new Map(
    pinSets.map((pins) => [digest(pins.map(({ program, version }) => [program, version])), pins]),
  );
  await using empty = await makeScratchDirectories(scratch);
  let output = '';
  const onStdout = (text: string): void => {
    output += text;
  };
  for (const pins of byVersions.values()) {
    const spec = { workspace: empty.directory, home: empty.home, pins };
    await using session = await sandbox.open({ ...spec, access: 'read', network: 'none' });
    const { ended } = await session.run({ argv: ['/bin/sh', '-c', script], timeoutMs: PROBE_MS, signal, onStdout });
    if (ended !== 'exited') return null;
  }
  return output;
}

/** The key between pipelines, which may run on other machines. Null if this machine's tools cannot be told. */
export async function sharedKey({ workspaces, task, env, signal }: BaseContext): Promise<string | null> {
  const { config, sandbox, log } = workspaces.settings;
  const commit = task.merge ?? task.base;
  const tools = await installedTools(workspaces, commit, signal);
  if (tools === null) return null;
  return digest([
    ...[commit, task.base_branch, await baseKey(workspaces, task.rules_commit)],
    ...[config.needs, config.setup_detected, config.gate_detected, config.restricted],
    ...[manifest.version, process.platform, process.arch, sandbox.confined, tools],
    ...[allowedEnvironment({ env, config, log }), toolchainHomes(env)],
  ]);
}
