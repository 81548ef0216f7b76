import { DESK_FILE, type Desk, deskRef, readableDesk } from '../desk/model/desk.ts';
import { type Undeliverable, undeliverable } from '../desk/model/messages.ts';
import { readBlobs, readFile } from '../git/objects.ts';
import { fetchTips } from '../git/remote.ts';
import type { Repository } from '../git/repository.ts';
import { parseState } from '../machine/codec.ts';
import { DOCUMENT, EARLIER_FILE, STATE_FILE } from '../machine/documents.ts';
import { LEDGER_FILE, LEDGER_REF, type Ledger, parseLedger } from '../machine/ledger.ts';
import { stopOf } from '../machine/queries.ts';
import { withCurrentPosition } from '../machine/queue.ts';
import type { State } from '../machine/state.ts';
import { type Failure, failureOf, isObjection } from '../util/failure.ts';
import { DIGEST_REF } from './digest-store.ts';

export interface Catalog {
  /** The pipelines, sorted by number. `earlier` are those of the same issue that a restart replaced, oldest first. */
  pipelines: {
    commit: string;
    state: State;
    earlier: State[];
    desk: Desk | null;
    undeliverable: Undeliverable[];
    /** The question that the pipeline waits on, or an agent's reasons to change nothing. */
    objection?: string | undefined;
  }[];
  unreadable: { ref: string; failure: Failure }[];
  /** Null if there is none, or if it is damaged, which the next run of any pipeline reports. */
  ledger: Ledger | null;
  /** The commit of the digest's record. */
  digest: string | null;
}

async function readableLedger(repo: Repository, commit: string | undefined): Promise<Ledger | null> {
  const text = commit && (await readFile(repo, commit, LEDGER_FILE));
  try {
    return text ? parseLedger(String(text)) : null;
  } catch {
    return null;
  }
}

/** Every pipeline on the remote, with one fetch. */
export async function readCatalog(repo: Repository): Promise<Catalog> {
  const all = await fetchTips(repo, ['refs/baton/']);
  const tips = [...all].filter(([ref]) => /^refs\/baton\/\d+$/.test(ref));
  const blobs = await readBlobs(
    repo,
    tips.flatMap(([ref, commit]) => [
      `${commit}:${STATE_FILE}`,
      `${commit}:${EARLIER_FILE}`,
      `${all.get(deskRef(Number(ref.split('/')[2])))}:${DESK_FILE}`,
    ]),
  );
  const catalog: Catalog = {
    pipelines: [],
    unreadable: [],
    ledger: await readableLedger(repo, all.get(LEDGER_REF)),
    digest: all.get(DIGEST_REF) ?? null,
  };
  for (const [index, [ref, commit]] of tips.entries()) {
    try {
      const state = withCurrentPosition(
        parseState(blobs[3 * index]?.toString() ?? '', ref),
        catalog.ledger,
        new Date(),
      );
      const lines = blobs[3 * index + 1]?.toString().split('\n').filter(Boolean) ?? [];
      const earlier = lines.map((line) => parseState(line, ref));
      const desk = readableDesk(blobs[3 * index + 2]);
      const said = isObjection(stopOf(state.progress)?.failure)
        ? await readFile(repo, commit, DOCUMENT.objection)
        : null;
      catalog.pipelines.push({
        objection: said?.toString(),
        commit,
        state,
        earlier,
        desk,
        undeliverable: undeliverable(desk, state.id, new Date()),
      });
    } catch (error) {
      catalog.unreadable.push({ ref, failure: failureOf(error) });
    }
  }
  catalog.pipelines.sort((first, second) => first.state.subject.number - second.state.subject.number);
  return catalog;
}

/** Every state, including those that a restart replaced. */
export function statesIn({ pipelines }: Catalog): State[] {
  return pipelines.flatMap(({ state, earlier }) => [...earlier, state]);
}

/** The catalog with newer forms of some of its states, which are given by pipeline id. */
export function withStates(catalog: Catalog, newer: ReadonlyMap<string, State>): Catalog {
  const latest = (state: State): State => newer.get(state.id) ?? state;
  const pipelines = catalog.pipelines.map((each) => ({
    ...each,
    state: latest(each.state),
    earlier: each.earlier.map(latest),
  }));
  return { ...catalog, pipelines };
}
