// What the server that hosts the repository can do beyond git. The `baton` command has no such server.
import type { Failure } from '../util/failure.ts';

/** The server must have the tree and the parents. */
export interface CommitDraft {
  tree: string;
  parents: string[];
  message: string;
}

/** No ref holds it. */
export interface ServerCommit {
  id: string;
  /** The server's word for why it has no valid signature; null if it has one. */
  unsigned: string | null;
}

export interface BranchRule {
  /** GitHub's name for it, such as `required_signatures`. */
  type: string;
  /** The status checks that it requires. */
  checks: string[];
}

/** Each question is put to the server once in a job. */
export interface GitServer {
  /** What keeps Baton from acting as the App that it was told to be. */
  identityFault(): Failure | null;
  /** A branch's active rules. Null if they cannot be read. */
  rules(branch: string): Promise<BranchRule[] | null>;
  /** The server is its author and committer, and signs it if it can. */
  commit(draft: CommitDraft): Promise<ServerCommit>;
}
