// Signs commits by having the server create each one again with its own signature.
import { isDeepStrictEqual } from 'node:util';
import type { Config } from '../config/schema.ts';
import { treeOf } from '../git/objects.ts';
import { fetchChild, stageTree } from '../git/push.ts';
import { fetchCommits, TransferError } from '../git/remote.ts';
import type { Repository } from '../git/repository.ts';
import type { CommitDraft, GitServer, ServerCommit } from '../machine/git-server.ts';
import type { Task } from '../machine/task.ts';
import { BatonError, messageOf } from '../util/failure.ts';
import { memo } from '../util/memo.ts';
import { codeBlock, codeSpan } from '../util/text.ts';
import { HOW_TO_SIGN } from './push-refusals.ts';
import type { Transaction } from './transaction.ts';

export async function wantsSignatures({ state }: Transaction, server: GitServer, config: Config): Promise<boolean> {
  const { sign } = config.pull_request;
  if (sign !== 'auto') return sign;
  const { base, name } = state.branch;
  const rules = await Promise.all([server.rules(base), name ? server.rules(name) : null]);
  return rules.flat().some((rule) => rule?.type === 'required_signatures');
}

/** Creates an unreferenced commit to see whether the server signs. Returns null if that fails. */
export async function signatureTestCommit(
  { repo, engine }: Transaction,
  server: GitServer,
): Promise<ServerCommit | null> {
  const tip = await engine.project.tip();
  await fetchCommits(repo, [tip]);
  const draft = { tree: await treeOf(repo, tip), parents: [tip], message: 'Check that commits are signed\n' };
  return server.commit(draft).catch((error: unknown) => {
    engine.log.warn(`Could not check that GitHub signs commits: ${messageOf(error)}`);
    return null;
  });
}

async function draftOf(repo: Repository, commit: string): Promise<CommitDraft> {
  const text = (await repo.object(commit))?.content.toString() ?? '';
  const end = text.indexOf('\n\n');
  const values = (name: string): string[] => text.slice(0, end).match(new RegExp(`(?<=^${name} ).*`, 'gm')) ?? [];
  return { tree: values('tree').join(), parents: values('parent'), message: text.slice(end + 2).trimEnd() };
}

async function remake(repo: Repository, server: GitServer, draft: CommitDraft): Promise<ServerCommit> {
  await using _staged = await stageTree(repo, draft.tree);
  const made = await server.commit(draft);
  if (made.unsigned) return made;
  await fetchChild(repo, made.id, draft.parents);
  // Verify the commit that git fetched, and not the API's description of it.
  const { tree, parents } = await draftOf(repo, made.id);
  if (tree !== draft.tree || !isDeepStrictEqual(parents, draft.parents))
    throw new Error(`The signed commit ${made.id} has another tree or other parents than Baton asked for.`);
  return made;
}

/** Caches signed commits, so that a transaction that is repeated after a conflict does not sign again. */
const remakers = new WeakMap<GitServer, (draft: CommitDraft) => Promise<ServerCommit>>();

function remakerFor(repo: Repository, server: GitServer): (draft: CommitDraft) => Promise<ServerCommit> {
  const remaker = remakers.get(server) ?? memo((draft: CommitDraft) => remake(repo, server, draft));
  remakers.set(server, remaker);
  return remaker;
}

/** The code `push_refused` has the outcome stored, and published at the next try. */
function notSigned(why: string, remedy: string): BatonError {
  return new BatonError(
    'push_refused',
    `The commit could not be signed. The work is kept, and no agent will be paid for it again.\n\n${why}`,
    `${remedy} To go on unsigned, set \`pull_request.sign\` to \`false\`.`,
  );
}

/** The commit itself or, where commits are to be signed, a signed one with the same tree, parents and message. */
export async function signed(tx: Transaction, task: Task, commit: string): Promise<string> {
  const { repo, server, project } = tx.engine;
  if (!server) return commit;
  // A stored outcome's task has the config from before the stop, which may be what a person has just corrected.
  const config = await project.config().catch(() => task.config);
  if (!(await wantsSignatures(tx, server, config))) return commit;
  const made = await remakerFor(
    repo,
    server,
  )(await draftOf(repo, commit)).catch((error: unknown) => {
    if (error instanceof TransferError) throw error;
    throw notSigned(codeBlock(messageOf(error), 'text'), 'If GitHub is down, wait until that is over.');
  });
  if (!made.unsigned) return made.id;
  // The status comment already warns that commits are unsigned. If the branch needs signatures, the push is refused.
  if (config.pull_request.sign === 'auto') return commit;
  throw notSigned(`GitHub reports it as ${codeSpan(made.unsigned)}.`, HOW_TO_SIGN);
}
