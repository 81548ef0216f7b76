// What the workspace factory and its shared installations both work with.
import type { Config } from '../config/schema.ts';
import type { Repository } from '../git/repository.ts';
import type { Workspace } from '../git/workspace.ts';
import type { ScratchDirectories } from '../host/directories.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';
import type { Log } from '../util/log.ts';

/** A fresh checkout with a home of its own, for one use. */
export interface PreparedWorkspace extends ScratchDirectories {
  workspace: Workspace;
  /** The paths that `setup` created, which are not part of the change. */
  installed: string[];
}

export interface WorkspaceSettings {
  repo: Repository;
  sandbox: Sandbox;
  config: Config;
  /** The directory for workspaces. The caller removes it. */
  scratch: string;
  log: Log;
  /** The runner's environment, which names its package caches. Without it, they are not used. */
  env?: NodeJS.ProcessEnv;
}
