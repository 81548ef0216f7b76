import { DEFAULT_CONFIG_PATHS } from '../../config/paths.ts';
import type { CliContext } from './context.ts';

const LISTED_PATHS = 3;

/** Warns that agents do not see uncommitted files. The config is exempt, because it is read from disk. */
export async function warnOfUncommitted({ checkout, project, terminal }: CliContext): Promise<void> {
  if ((await checkout.branch()) !== project.branch) return;
  const paths = (await checkout.uncommitted()).filter(
    (path) => !DEFAULT_CONFIG_PATHS.includes(path) && !path.startsWith('.github/workflows/'),
  );
  if (paths.length === 0) return;
  const more = paths.length > LISTED_PATHS ? ` and ${paths.length - LISTED_PATHS} more` : '';
  terminal.warn(`Agents will not see what is not committed: ${paths.slice(0, LISTED_PATHS).join(', ')}${more}.`);
}
