// What the server that hosts the repository can do beyond git. The `baton` command has no such server.
import type { Failure } from '../util/failure.ts';

/** A commit for the server to create. The server must already have the tree and the parents. */
export interface CommitDraft {
  tree: string;
  parents: string[];
  message: string;
}

/** A commit that the server created. No ref points to it yet. */
export interface ServerCommit {
  id: string;
  /** The server's reason why the commit has no valid signature. Null if it has one. */
  unsigned: string | null;
}

export interface BranchRule {
  /** GitHub's name for the rule, such as `required_signatures`. */
  type: string;
  /** The status checks that the rule requires. */
  checks: string[];
}

/** The hosting server's API. Its answers are cached for the length of a job. */
export interface GitServer {
  /** Why Baton cannot act as the configured GitHub App. Null if there is no such problem. */
  identityFault(): Failure | null;
  /** A branch's active rules. Null if they cannot be read. */
  rules(branch: string): Promise<BranchRule[] | null>;
  /** Creates a commit with the server as its author and committer. The server signs it if it can. */
  commit(draft: CommitDraft): Promise<ServerCommit>;
}
