/** One path that differs between two trees. A rename is a deletion and an addition. */
export interface FileChange {
  path: string;
  /** The path's raw bytes. Set only if they are not UTF-8, in which case `path` is an approximation. */
  bytes?: Buffer;
  status: 'added' | 'modified' | 'deleted';
  /** Git modes and blob ids; null on the side where the path is absent. */
  before: { mode: string; blob: string } | null;
  after: { mode: string; blob: string } | null;
}
