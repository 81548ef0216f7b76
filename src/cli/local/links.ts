import { lstatSync } from 'node:fs';
import { dirname, relative, resolve } from 'node:path';
import { isWithin, realPath } from '../../sandbox/paths.ts';
import { BatonError } from '../../util/failure.ts';
import { codeSpan } from '../../util/text.ts';

/**
 * Throws if a path in the clone passes through a link that leads out of it. A stranger's link could otherwise have
 * Baton send one of the user's files to a model, or write over one. The path need not exist.
 */
export function refuseLinksOut(root: string, path: string): void {
  for (let step = resolve(path); step !== dirname(step); step = dirname(step)) {
    const parent = realPath(dirname(step));
    if (!parent || !isWithin(parent, root)) continue;
    if (!lstatSync(step, { throwIfNoEntry: false })?.isSymbolicLink()) continue;
    const target = realPath(step);
    if (target && isWithin(target, root)) continue;
    throw new BatonError(
      'bad_config',
      `${codeSpan(relative(root, step))} is a link that leads ${target ? 'out of the repository' : 'to no file'}.`,
      'Replace the link by what it should hold. A task or a config of your own can be given by its real path.',
    );
  }
}
