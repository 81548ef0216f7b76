import type { Command } from 'commander';
import type { Config } from '../../config/schema.ts';
import { fetchCommits } from '../../git/remote.ts';
import { codeSpan } from '../../util/text.ts';
import { type CliOptions, configOption, jsonOption } from '../local/context.ts';
import { type LocalSource, openLocal } from '../local/open.ts';
import { readConfig } from '../local/project.ts';
import { askToAllow, Consent, notAllowed, renderSettings, settingsToAllow } from '../local/trust.ts';
import { UsageError } from '../terminal/input.ts';
import { mark } from '../terminal/messages.ts';
import { isAttended, Terminal } from '../terminal/terminal.ts';

async function configAt(source: LocalSource, branch: string, file: string | undefined): Promise<Config> {
  const commit = await source.checkout.commitOf(branch);
  if (!commit) throw new UsageError(`There is no commit at ${codeSpan(branch)}. Name a branch with \`--base\`.`);
  await fetchCommits(source.repo, [commit]);
  return readConfig({ ...source, branch, file, vendors: [] }, commit);
}

async function trust({ base, config: file, yes, json }: CliOptions & { base?: string }): Promise<void> {
  await using source = await openLocal();
  const terminal = new Terminal({ json });
  const config = await configAt(source, base ?? (await source.checkout.branch()) ?? 'HEAD', file);
  const settings = settingsToAllow(config, file);
  const data = { settings: settings.map(({ key, value }) => ({ key, value })) };
  if (settings.length === 0) {
    return terminal.answer(data, [
      [mark(true), 'No setting reaches beyond the repository, so there is nothing to allow.'],
    ]);
  }
  const consent = await Consent.read(source.checkout);
  terminal.print(...renderSettings(settings, consent));
  if (!consent.covers(settings)) {
    // Without a terminal, running `baton trust` counts as consent.
    if (isAttended() && !yes && !(await askToAllow(settings))) throw notAllowed({ file, base });
    await consent.allow(settings);
  }
  terminal.answer(data, [
    [mark(true), 'They are allowed for this clone. Baton asks again when they change.'],
    [['dim', `  To take that back, delete ${consent.file}`]],
  ]);
}

export function registerTrust(program: Command): void {
  program
    .command('trust')
    .description("show, and allow, this clone's settings that reach beyond the repository")
    .option('--base <branch>', 'take the settings of this branch (default: the current one)')
    .option('-y, --yes', 'allow them without asking, as it does where there is no terminal')
    .addOption(configOption())
    .addOption(jsonOption())
    .action(trust);
}
