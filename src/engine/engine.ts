import type { Vendor } from '../config/schema.ts';
import type { Repository } from '../git/repository.ts';
import type { Forge } from '../machine/forge.ts';
import type { GitServer } from '../machine/git-server.ts';
import type { Run } from '../machine/records.ts';
import type { View } from '../machine/view.ts';
import type { StateStore } from '../store/state-store.ts';
import type { Clock } from '../util/clock.ts';
import type { Log } from '../util/log.ts';
import type { Project } from './project.ts';

/** What an entry point gives the engine, for one issue or pull request. */
export interface Engine {
  repo: Repository;
  store: StateStore;
  project: Project;
  forge: Forge;
  server?: GitServer;
  run: Run;
  /** The vendors for which a worker has a key. */
  vendors: readonly Vendor[];
  secrets: readonly string[];
  log: Log;
  clock: Clock;
  /** True if publishing a step also begins the next. False if each step is claimed by a run of its own. */
  chains: boolean;
  /** Set if a later run will start a pipeline that has to wait. Otherwise a daily limit stops it. */
  hasQueue?: true;
  /** How many reviewers or candidates may run side by side. */
  width: number;
  /** Called at most once each time the pipeline finishes or begins to wait for a person. */
  announce?(view: View): Promise<void>;
}
