import { applyChanges, changesBetween, diffBetween, MODE, splitZ } from './objects.ts';
import type { Repository } from './repository.ts';

const CONTROL = /[^\P{Cc}\t\n\r]/gu;

/** True if the blob is UTF-8 or mostly printable. In compressed data, a quarter of the bytes are control characters. */
async function isText(repo: Repository, blob: string): Promise<boolean> {
  const decoder = new TextDecoder('utf-8', { fatal: true });
  const decodes = (piece?: Buffer): boolean => {
    try {
      decoder.decode(piece, { stream: piece !== undefined });
      return true;
    } catch {
      return false;
    }
  };
  let [isUtf8, bytes, printable] = [true, 0, 0];
  await repo.scan(blob, (piece) => {
    isUtf8 &&= decodes(piece);
    bytes += piece.length;
    printable += piece.toString('latin1').replace(CONTROL, '').length;
  });
  return (isUtf8 && decodes()) || printable > 0.9 * bytes;
}

/** The diff of the files that git calls binary although they are text: one NUL in a comment is enough for that. */
export async function disguisedDiff(repo: Repository, from: string, to: string): Promise<string> {
  const changes = await changesBetween(repo, from, to);
  const counts = splitZ(await repo.run(['diff-tree', '-r', '-z', '--no-renames', '--numstat', from, to]));
  const binary = changes.filter(
    ({ after }, index) => after && after.mode !== MODE.gitlink && counts[index]?.startsWith('-'),
  );
  const areText = await Promise.all(binary.map(({ after }) => isText(repo, after?.blob ?? '')));
  const disguised = binary.filter((_, index) => areText[index]);
  const text = await diffBetween(repo, from, await applyChanges(repo, from, disguised), ['--text']);
  return text.replace(/\0+/g, '\\0');
}
