// Finds the other open pipelines and pull requests. The forge says which are open, so no old pipeline's state is fetched.

import { parseHandover } from '../formats/handover.ts';
import { pathsIn } from '../formats/handover-fields.ts';
import { readBlobs } from '../git/objects.ts';
import { fetchNumbered } from '../git/remote.ts';
import type { Repository } from '../git/repository.ts';
import { parseState } from '../machine/codec.ts';
import { DOCUMENT, STATE_FILE } from '../machine/documents.ts';
import type { Forge } from '../machine/forge.ts';
import type { OpenWork } from '../machine/open-work.ts';
import { mainProgress } from '../machine/queries.ts';
import type { State } from '../machine/state.ts';
import { committedDocuments } from '../machine/task.ts';
import { stateRef } from '../store/state-store.ts';

interface Peer {
  state: State;
  scope: string[];
}

function scopeOf({ work: { spec, plan } }: State, document: string): string[] {
  // A part that has begun is a pipeline of its own.
  if (plan) return plan.parts.flatMap(({ state, text }) => (state === 'waiting' ? pathsIn(text) : []));
  if (spec?.is_plan) return pathsIn(document);
  const parsed = parseHandover(document);
  return parsed.ok ? parsed.handover.scope : [];
}

async function readPeers(repo: Repository, numbers: readonly number[]): Promise<Peer[]> {
  const tips = [...(await fetchNumbered(repo, numbers))];
  const blobs = await readBlobs(
    repo,
    tips.flatMap(([, commit]) => [`${commit}:${STATE_FILE}`, `${commit}:${DOCUMENT.handover}`]),
  );
  return tips.flatMap(([number], index) => {
    try {
      const state = parseState(String(blobs[2 * index]), stateRef(number));
      const scope = scopeOf(state, blobs[2 * index + 1]?.toString() ?? '');
      return { state, scope: scope.length > 0 ? scope : pathsIn(state.work.part?.text ?? '') };
    } catch {
      // A state that cannot be read is its own pipeline's problem.
      return [];
    }
  });
}

function isOpen(state: State): boolean {
  const { branch, work } = state;
  const { status } = mainProgress(state);
  const hasEnded = status === 'CANCELLED' || branch.merged || branch.closed || (work.plan && status === 'COMPLETED');
  return branch.name !== null && !hasEnded;
}

/** The issue of the plan that a pipeline is a part of, or else its own. */
function familyOf({ work, subject }: State): number {
  return work.part?.issue ?? subject.number;
}

/** An outsider's words must not reach an agent, so of their pull request it gets only the files that the base has. */
async function knownFiles(repo: Repository, commit: string, files: readonly string[]): Promise<string[]> {
  const found = await Promise.all(files.map((path) => repo.scan(`${commit}:${path}`, () => undefined)));
  return files.filter((_, index) => found[index]);
}

export async function findOpenWork(repo: Repository, forge: Forge, own: State): Promise<OpenWork[]> {
  const { issues = [], pulls = [] } = (await forge.openThreads?.(own.branch.base)) ?? {};
  const others = issues.filter((number) => number !== own.subject.number);
  const peers = others.length > 0 ? await readPeers(repo, others) : [];
  const isRelated = (state: State): boolean => familyOf(state) === familyOf(own);
  const open = peers.filter(({ state }) => isOpen(state) && !isRelated(state) && state.branch.base === own.branch.base);
  const pipelines = open.map(({ state, scope }) => {
    const { number: pull = null, files = [] } = pulls.find(({ number }) => number === state.branch.pullRequest) ?? {};
    const changed = files.filter((path) => !committedDocuments(state).includes(path));
    const { number: issue, title } = state.subject;
    return { issue, pull, title, paths: [...new Set([...changed, ...scope])] };
  });
  const listed = [own, ...peers.map(({ state }) => state).filter((state) => isOpen(state) || isRelated(state))];
  const rest = pulls.filter(({ number }) => !listed.some(({ branch }) => branch.pullRequest === number));
  const ofPeople = rest.map(async ({ number, title, isByOutsider, files }) => ({
    ...{ issue: null, pull: number, title: isByOutsider ? '' : title },
    paths: isByOutsider ? await knownFiles(repo, own.branch.baseCommit, files) : files,
  }));
  return [...pipelines, ...(await Promise.all(ofPeople))];
}
