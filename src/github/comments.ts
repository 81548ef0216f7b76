import type { ForgeCache } from '../machine/forge-cache.ts';
import type { View } from '../machine/view.ts';
import type { GitHub } from './client.ts';
import { isGone, nullIfGone } from './errors.ts';
import { digest, marked } from './marker.ts';
import { findOwn } from './people.ts';
import { renderStatus } from './render/status.ts';
import { listComments, RestComment } from './resources.ts';
import type { Edit, Sync } from './sync.ts';
import { mainThread, onThread } from './threads.ts';

async function findComment(github: GitHub, thread: number, key: string): Promise<RestComment | undefined> {
  return findOwn(github, await listComments(github, thread, RestComment), key);
}

/** Returns the comment with this key, and posts it if there is none. `isFresh` skips the search for it. */
export async function ensureComment(
  github: GitHub,
  thread: number,
  key: string,
  text: string,
  isFresh = false,
): Promise<RestComment> {
  const find = (): Promise<RestComment | undefined> => findComment(github, thread, key);
  const params = { issue_number: thread, body: marked(key, text) };
  const found = isFresh ? undefined : await find();
  return found ?? github.create('POST /issues/{issue_number}/comments', params, RestComment, find);
}

async function editComment(github: GitHub, view: View, thread: number, id: string, body: string): Promise<void> {
  await github.mutate('updateIssueComment', { id, body }, { needs: onThread(view, thread).needs });
}

function statusKey(view: View): string {
  return `status:${view.id}`;
}

/**
 * Posts the status comment if it is missing, or plans its edit. The text depends on `cacheReady`, so that is awaited.
 */
export async function planStatusComment(sync: Sync, cacheReady: Promise<unknown>): Promise<Edit | null> {
  const { github, view, cache, fresh } = sync;
  const thread = mainThread(view);
  if (thread === null || !view.hasStatusComment) return null;
  const key = statusKey(view);
  await cacheReady;
  const text = renderStatus({ ...view, forgeCache: cache }, github.url);
  const body = marked(key, text);
  // The digest includes the epoch, because a run without the lease may have edited the comment for a command.
  const wanted = digest(`${view.pull.epoch} ${body}`);
  const shown = cache.status;
  if (shown?.digest === wanted) return null;

  const findAndEdit = async (): Promise<Edit> => {
    const comment = await ensureComment(github, thread, key, text, fresh.includes(view.id));
    return async () => {
      if (digest(comment.body) !== digest(body)) await editComment(github, view, thread, comment.node_id, body);
      cache.status = { pipeline: view.id, node: comment.node_id, digest: wanted };
    };
  };
  if (shown?.pipeline !== view.id) return findAndEdit();
  return async () => {
    try {
      await editComment(github, view, thread, shown.node, body);
      cache.status = { ...shown, digest: wanted };
    } catch (error) {
      if (!isGone(error)) throw error;
      const edit = await findAndEdit();
      await edit();
    }
  };
}

/** Plans an edit of the status comment for a run without the lease, which never posts a new one. */
export async function planStatusCorrection(github: GitHub, view: View): Promise<Edit | null> {
  const thread = mainThread(view);
  if (thread === null) return null;
  const comment = await findComment(github, thread, statusKey(view));
  const body = marked(statusKey(view), renderStatus(view, github.url));
  if (!comment || digest(comment.body) === digest(body)) return null;
  return () => editComment(github, view, thread, comment.node_id, body);
}

/** Caches the digest of the intended body, so that an edit is detected even if it removes the marker. */
export function noteSpec(view: View, thread: number, comment: RestComment, body: string, cache: ForgeCache): void {
  cache.spec = { pipeline: view.id, thread, id: comment.id, digest: digest(body) };
}

function notedSpec({ id, forgeCache: { spec } }: View): ForgeCache['spec'] {
  return spec?.pipeline === id ? spec : undefined;
}

/** A digest of the newest spec comment if it was edited, else null. Undefined if it is not among `comments`. */
export function specEditIn(
  view: View,
  comments: readonly Pick<RestComment, 'id' | 'body'>[],
): string | null | undefined {
  const spec = notedSpec(view);
  const comment = comments.find(({ id }) => id === spec?.id);
  return comment && (digest(comment.body) === spec?.digest ? null : digest(comment.body));
}

export async function specCommentEdit(github: GitHub, view: View): Promise<string | null> {
  const spec = notedSpec(view);
  if (!spec) return null;
  const comment = await github
    .call('GET /issues/comments/{comment_id}', { comment_id: spec.id }, RestComment)
    .catch(nullIfGone);
  return (comment && specEditIn(view, [comment])) ?? null;
}
