// The dependencies whose versions a change moves.
import { z } from 'zod';
import { registryOf, versionsIn } from '../ecosystems/versions.ts';
import type { FileChange } from '../util/file-change.ts';
import { codeBlock, codeSpan, listSome } from '../util/text.ts';
import { isAnyLockfile } from './generated.ts';

const KEPT = 200;
const DETAILED = 20;
const NAMED = 5;

/** Each name and version fits a pattern of `ecosystems/versions.ts`, so it is safe in a command. */
export const DependencyUpdate = z.object({ path: z.string(), name: z.string(), from: z.string(), to: z.string() });
export type DependencyUpdate = z.infer<typeof DependencyUpdate>;

function updatesIn(path: string, before: string, after: string): DependencyUpdate[] {
  const old = versionsIn(path, before);
  return [...versionsIn(path, after)].flatMap(([name, versions]) => {
    const from = [...(old.get(name) ?? [])].findLast((version) => !versions.has(version));
    const to = [...versions].findLast((version) => !old.get(name)?.has(version));
    return from && to ? [{ path, name, from, to }] : [];
  });
}

/** Those that a manifest names come first. A lockfile's versions replace a manifest's, which may be only a range. */
export async function dependencyUpdates(
  changes: readonly FileChange[],
  read: (blob: string) => Promise<string>,
): Promise<DependencyUpdate[]> {
  const files = changes
    .filter(({ path }) => registryOf(path))
    .sort((one, other) => Number(isAnyLockfile(one.path)) - Number(isAnyLockfile(other.path)));
  const updates = new Map<string, DependencyUpdate>();
  for (const { path, before, after } of files) {
    if (!before || !after) continue;
    for (const update of updatesIn(path, await read(before.blob), await read(after.blob)))
      updates.set(`${registryOf(path)?.name} ${update.name.toLowerCase()}`, update);
  }
  return [...updates.values()].slice(0, KEPT);
}

function describeUpdate({ name, from, to }: DependencyUpdate): string {
  return `${codeSpan(name)} from ${codeSpan(from)} to ${codeSpan(to)}`;
}

export function summariseUpdates(updates: readonly DependencyUpdate[]): string {
  return listSome(updates.map(describeUpdate), NAMED);
}

function comparison({ path, name, from, to }: DependencyUpdate): string {
  const unpack = (directory: string, version: string): string =>
    `(cd ${directory} && ${registryOf(path)?.download(name, version)}) > /dev/null`;
  const lines = ['cd "$(mktemp -d)" && mkdir old new', unpack('old', from), unpack('new', to), 'diff -ru old new'];
  return codeBlock(lines.join('\n'), 'sh');
}

/** For a reviewer: each update, with the commands that compare its two versions. */
export function updatesForReview(updates: readonly DependencyUpdate[]): string {
  return updates
    .map((update, index) => {
      const line = `- ${describeUpdate(update)}, in ${codeSpan(update.path)}\n`;
      return index < DETAILED ? `${line}\n${comparison(update)}\n\n` : line;
    })
    .join('');
}
