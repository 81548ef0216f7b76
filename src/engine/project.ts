import { posix } from 'node:path';
import { loadConfig } from '../config/load.ts';
import type { Config, Vendor } from '../config/schema.ts';
import { listFiles, MODE, projectFiles, readBlobs } from '../git/objects.ts';
import { knownBranch } from '../git/remote.ts';
import type { Repository } from '../git/repository.ts';
import { once } from '../util/memo.ts';
import { decodeUtf8 } from '../util/text.ts';

export interface Instructions {
  path: string;
  text: string;
  isUtf8: boolean;
}

/** The default branch as the run first fetched it. It is the only source of settings and instructions. */
export interface Project {
  branch: string;
  tip(): Promise<string>;
  /** Throws a BatonError if the config is bad. */
  config(): Promise<Config>;
  instructions(): Promise<Instructions>;
}

const INSTRUCTION_FILES = ['AGENTS.md', 'CLAUDE.md'] as const;

async function readInstructions(repo: Repository, commit: string): Promise<Instructions> {
  const entries = await listFiles(repo, commit, INSTRUCTION_FILES);
  for (const name of INSTRUCTION_FILES) {
    const entry = entries.get(name);
    if (!entry) continue;
    const [content, blob] = await readBlobs(repo, [`${commit}:${name}`, entry.blob]);
    // One instruction file is often a symlink to the other, and lessons belong in the real file.
    const path = entry.mode === MODE.symlink ? posix.normalize(String(blob)) : name;
    if (content) return { path, text: new TextDecoder().decode(content), isUtf8: decodeUtf8(content) !== null };
  }
  return { path: INSTRUCTION_FILES[0], text: '', isUtf8: true };
}

export function openProject(
  repo: Repository,
  settings: {
    branch: string;
    configPath: string;
    vendors: readonly Vendor[];
    /** Whether the runner has a toolchain. In a CI matrix, Baton prefers a combination whose toolchains it has. */
    isInstalled?(program: string, version: string | null): boolean;
    onConfig(config: Config): void;
  },
): Project {
  const { branch, configPath: path, vendors, isInstalled } = settings;
  const tip = once(() => knownBranch(repo, branch));
  return {
    branch,
    tip,
    config: once(async () => {
      const commit = await tip();
      const tree = {
        entries: await listFiles(repo, commit, []),
        readBlobs: (ids: readonly string[]) => readBlobs(repo, ids),
      };
      const config = await loadConfig(await projectFiles(repo, commit), {
        path,
        vendors,
        tree,
        ci: { base: branch, isInstalled },
      });
      settings.onConfig(config);
      return config;
    }),
    instructions: once(async () => readInstructions(repo, await tip())),
  };
}
