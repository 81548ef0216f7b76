// Searches the history for the commit that gave a test the result that it has today.
import { type HistorySearch, MAX_SUSPECTS, type PastCommit } from '../formats/triage.ts';
import { bisectionOrder, type Lineage, lineageOf, subjectOf } from '../git/log.ts';
import type { Repository } from '../git/repository.ts';

/** A test's result on one commit. `detail` tells one way of failing from another. */
export interface Probe {
  result: 'passes' | 'fails' | 'skipped';
  detail?: string;
}

export interface Bisection {
  /** A repository with the history of `tip`, and the commits at which that history is cut off. */
  repo: Repository;
  shallow: string;
  tip: string;
  today: Probe;
  /** The version numbers that the report mentions. */
  versions: readonly string[];
  /** Aborts at the time limit. `probe` then rejects. */
  overdue: AbortSignal;
  probe(commit: string): Promise<Probe>;
}

/** A test that passes today fails wherever its feature did not exist yet, so few releases are tried for it. */
const RELEASES = { fails: 8, passes: 3 };
const STRIDE = 4;
/** How many commits may be tried before one with the opposite result is found. */
const MAX_ANCHORS = 40;

class Search {
  readonly #given: Bisection;
  readonly #lineage: Lineage;
  readonly #tried = new Map<string, Probe>();
  #opposite: string | null = null;
  #suspects: string[] = [];

  constructor(given: Bisection, lineage: Lineage) {
    this.#given = given;
    this.#lineage = lineage;
    this.#tried.set(given.tip, given.today);
  }

  async #try(commit: string): Promise<'same' | 'opposite' | 'skipped'> {
    const { probe, today, overdue } = this.#given;
    overdue.throwIfAborted();
    const found = this.#tried.get(commit) ?? (await probe(commit));
    this.#tried.set(commit, found);
    if (found.result === 'skipped') return 'skipped';
    return found.result === today.result ? 'same' : 'opposite';
  }

  /** The releases, and ever older commits of the mainline, newest first. */
  #anchors(): string[] {
    const { ancestors, mainline, releases } = this.#lineage;
    const { today, versions, tip } = this.#given;
    const failsToday = today.result === 'fails';
    const tagged = ancestors.filter((commit) => releases.has(commit) && commit !== tip);
    const mentioned = tagged.filter((commit) => versions.includes(releases.get(commit)?.replace(/^\D*/, '') ?? ''));
    const chosen = new Set([...mentioned, ...tagged.slice(0, failsToday ? RELEASES.fails : RELEASES.passes)]);
    if (failsToday || tagged.length === 0) {
      for (let back = 1; back < mainline.length * STRIDE; back *= STRIDE)
        chosen.add(mainline[Math.min(back, mainline.length - 1)] ?? tip);
    }
    return ancestors.filter((commit) => chosen.has(commit));
  }

  /**
   * The middle of the newest untried stretch of the mainline whose ends behave differently. The test may have passed
   * there, after its feature was added and before it broke.
   */
  #inGap(): string | undefined {
    const { mainline } = this.#lineage;
    const tried = mainline.flatMap((commit, index) => {
      const probe = this.#tried.get(commit);
      return probe ? { index, behaviour: `${probe.result} ${probe.detail}` } : [];
    });
    for (const [position, newer] of tried.entries()) {
      const older = tried[position + 1];
      if (older && older.index > newer.index + 1 && older.behaviour !== newer.behaviour)
        return mainline[Math.floor((newer.index + older.index) / 2)];
    }
    return undefined;
  }

  async #findOpposite(): Promise<string | null> {
    for (const commit of this.#anchors()) if ((await this.#try(commit)) === 'opposite') return commit;
    if (this.#given.today.result !== 'fails') return null;
    for (let commit = this.#inGap(); commit && this.#tried.size <= MAX_ANCHORS; commit = this.#inGap())
      if ((await this.#try(commit)) === 'opposite') return commit;
    return null;
  }

  /** Commits that cannot be built come in runs, so each skip in a row moves the choice further from the best split. */
  #next(newer: string, skipsInARow: number): string | undefined {
    const open = this.#suspects.filter((commit) => commit !== newer && this.#tried.get(commit)?.result !== 'skipped');
    const known = open.find((commit) => this.#tried.has(commit));
    return known ?? open[Math.floor((open.length * skipsInARow) / (skipsInARow + 4))];
  }

  async run(): Promise<void> {
    this.#opposite = await this.#findOpposite();
    if (!this.#opposite) return;
    const older = [this.#opposite];
    for (let newer = this.#given.tip, skipsInARow = 0; ; ) {
      this.#suspects = await bisectionOrder(this.#given.repo, newer, older);
      const commit = this.#next(newer, skipsInARow);
      if (!commit) return;
      const result = await this.#try(commit);
      skipsInARow = result === 'skipped' ? skipsInARow + 1 : 0;
      if (result === 'same') newer = commit;
      if (result === 'opposite') older.push(commit);
    }
  }

  async #describe(id: string): Promise<PastCommit> {
    const tag = this.#lineage.releases.get(id)?.slice(0, 300);
    return { id, subject: (await subjectOf(this.#given.repo, id)).slice(0, 300), ...(tag && { tag }) };
  }

  async report(isOverdue: boolean): Promise<HistorySearch> {
    const { tip, today, shallow } = this.#given;
    const { ancestors, mainline } = this.#lineage;
    const oldest = ancestors.findLast((commit) => this.#tried.get(commit)?.result === today.result) ?? tip;
    const suspects = new Set(this.#suspects);
    const listed = ancestors.filter((commit) => suspects.has(commit)).slice(0, MAX_SUSPECTS);
    const isCutOff = !this.#opposite && oldest === mainline.at(-1) && shallow.includes(oldest);
    return {
      oldest: await this.#describe(oldest),
      opposite: this.#opposite ? await this.#describe(this.#opposite) : null,
      suspects: await Promise.all(listed.map((commit) => this.#describe(commit))),
      suspect_count: suspects.size,
      skipped: [...this.#tried.values()].filter(({ result }) => result === 'skipped').length,
      cut_by: isOverdue ? 'time' : isCutOff ? 'history' : null,
    };
  }
}

/** Bisects as `git bisect` does, after finding its starting point. At the time limit it reports how far it got. */
export async function searchHistory(given: Bisection): Promise<HistorySearch> {
  const search = new Search(given, await lineageOf(given.repo, given.tip));
  try {
    await search.run();
    return await search.report(false);
  } catch (error) {
    if (!given.overdue.aborted) throw error;
    return search.report(true);
  }
}
