import { InvalidArgumentError } from 'commander';
import type { Checkout } from '../../git/checkout.ts';
import { listFiles } from '../../git/objects.ts';
import { withCurrentPosition } from '../../machine/queue.ts';
import type { State } from '../../machine/state.ts';
import { GitStateStore, type Snapshot } from '../../store/state-store.ts';
import { BatonError } from '../../util/failure.ts';
import type { CliContext } from './context.ts';
import type { Source } from './open.ts';

export const NUMBER = /^#?[1-9]\d{0,8}$/;

export function parseNumber(word: string): number {
  if (!NUMBER.test(word)) throw new InvalidArgumentError('It must be the number of a pipeline, from `baton status`.');
  return Number(word.replace('#', ''));
}

function highest(names: readonly string[], pattern: RegExp): number {
  return names.reduce((most, name) => Math.max(most, Number(pattern.exec(name)?.[1] ?? 0)), 0);
}

export async function latestNumber(checkout: Checkout): Promise<number> {
  const latest = highest(await checkout.refs('refs/baton/'), /^refs\/baton\/(\d+)$/);
  if (latest > 0) return latest;
  throw new BatonError(
    'bad_state',
    'There is no local pipeline here yet.',
    'Begin one with `baton run "TASK"`. To see GitHub\'s, run `baton status --remote`.',
  );
}

/** A number above all that are in use, including those in branches and specs from another clone. */
export async function freeNumber({ checkout, project, source }: CliContext): Promise<number> {
  const refs = await checkout.refs('refs/baton/', 'refs/heads/pipeline/', 'refs/remotes/*/pipeline/*');
  const specs = await listFiles(source.repo, await project.tip(), [(await project.config()).docs.specs]);
  return 1 + highest([...refs, ...specs.keys()], /(?:^refs\/baton\/|\/pipeline\/local-|\/local\/issue-)(\d{1,8})\b/);
}

export async function readPipeline(
  source: Source,
  number: number,
): Promise<Snapshot & { state: State; commit: string }> {
  const snapshot = await new GitStateStore(source.repo, number, []).read();
  const { state, commit } = snapshot;
  if (state && commit) return { ...snapshot, state: withCurrentPosition(state, snapshot.ledger, new Date()), commit };
  throw new BatonError(
    'bad_state',
    `${source.name} has no pipeline ${number}.`,
    source.checkout
      ? "`baton status` lists the local ones, and `baton status --remote` GitHub's, which are numbered apart."
      : '`baton status --remote` lists them.',
  );
}
