import { mkdir, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import type { Command } from 'commander';
import { renderReport } from '../../report/page.ts';
import { readCatalog } from '../../store/catalog.ts';
import { codeSpan, count } from '../../util/text.ts';
import { EvalStore } from '../eval/store.ts';
import { cloneFacts, refreshCatalog } from '../local/fresh-state.ts';
import { openSource, remoteOption, type SourceOptions } from '../local/open.ts';
import { UsageError } from '../terminal/input.ts';
import { Terminal } from '../terminal/terminal.ts';

async function report({ out, ...options }: SourceOptions & { out: string }): Promise<void> {
  await using source = await openSource(options);
  const catalog = await refreshCatalog(source, await readCatalog(source.repo));
  const clone = await cloneFacts(source, catalog);
  const page = renderReport(catalog, {
    source: source.name,
    readAt: new Date(),
    repositoryUrl: source.repositoryUrl,
    clone,
    evaluation: source.checkout && (await new EvalStore(source.checkout.root, process.env).results()),
  });
  await mkdir(dirname(out), { recursive: true })
    .then(() => writeFile(out, page))
    .catch(({ code }: NodeJS.ErrnoException) => {
      throw new UsageError(`${codeSpan(out)} cannot be written (${code}). Give \`--out\` another file.`);
    });
  const terminal = new Terminal();
  const total = catalog.pipelines.reduce((sum, { earlier }) => sum + 1 + earlier.length, 0);
  terminal.print([`Wrote ${out}: ${count(total, 'pipeline')} of ${source.name}.`]);
  if (clone) terminal.print(['It shows only this clone. For the pipelines on GitHub, run `baton report --remote`.']);
  for (const { failure } of catalog.unreadable) terminal.warn(failure.reason);
}

export function registerReport(program: Command): void {
  program
    .command('report')
    .description('write one self-contained HTML page over all pipelines')
    .option('-o, --out <file>', 'where to write it', 'baton-report.html')
    .addOption(remoteOption())
    .action(report);
}
