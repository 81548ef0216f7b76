// Stable Rust has no report for machines, so the hook keeps what `cargo test` prints.
import { stripVTControlCharacters } from 'node:util';
import { declarationsIn, type Project } from './project.ts';
import {
  type HookRequest,
  MAX_CHOSEN_NAMES,
  type Report,
  type ReportedTest,
  type Runner,
  type TestStatus,
} from './runner.ts';
import { wrapperHook } from './shared/node.ts';

const TEST_FUNCTION = /#\[[\w:]*test\b[^{}]{0,500}?\bfn (\w+)/g;
const STATUSES: Record<string, TestStatus> = { ok: 'passed', FAILED: 'failed', ignored: 'skipped' };

/** Only Cargo's standard error says to which target the tests on its standard output belong, so the two are joined. */
const WRAPPER = String.raw`
const finish = (code) => { process.exitCode = code === null ? 1 : code; };
const isTest = /^(test|t)$/.test(args.find((word) => !/^[-+]/.test(word)));
if (!isTest || args.some((word) => /^(--(no-run|list|help|format|message-format)\b|-h$)/.test(word)))
  return spawn(real, args, { stdio: 'inherit' }).on('close', finish);

// Quiet output names no tests. Without --no-fail-fast, one failure would hide the results of later targets.
const words = args.filter((word) => !/^(-q|--quiet|--no-fail-fast)$/.test(word));
words.splice(words.findIndex((word) => /^(test|t)$/.test(word)) + 1, 0, '--no-fail-fast');
if (filters && !words.includes('--exact')) words.push(...(words.includes('--') ? [] : ['--']), ...filters);
const log = openLog('cargo');
const child = spawn('/bin/sh', ['-c', 'exec "$@" 2>&1', 'sh', real, ...words], { stdio: ['inherit', 'pipe', 'inherit'] });
child.stdout.on('data', log).pipe(process.stdout);
child.on('close', (code) => finish(isSession ? 0 : code));
`;

function filtersOf({ project, selection, stems }: HookRequest): string[] | null {
  if (!selection || !stems) return null;
  const files = selection.files.filter((file) => file.endsWith('.rs'));
  const declared = files.map((file) => declarationsIn(project.read(file), TEST_FUNCTION).map(({ name }) => name));
  // The name of a documentation test begins with its file.
  const names = selection.tests.flatMap(({ runner, name }) => (runner === 'cargo' ? name.replace(/ .*/, '') : []));
  const filters = [...new Set([...names, ...declared.flat()])].filter((name) => !name.startsWith('-'));
  // A macro may write a file's tests, and then their names are not known.
  const hasUnknown = files.some((file) => /macro_rules!|^\w+! ?[({]/m.test(project.read(file)));
  return hasUnknown || filters.length === 0 || filters.length > MAX_CHOSEN_NAMES ? null : filters;
}

type Place = Pick<ReportedTest, 'file' | 'line'>;

/** Returns a function that finds where a test is written, from its name and its target's crate and main file. */
function locator(project: Project): (name: string, crate: string, main: string) => Place {
  const declared = new Map<string, { file: string; line: number }[]>();
  const sources = project.matching(/\.rs$/);
  for (const file of sources) {
    for (const { name, line } of declarationsIn(project.read(file), TEST_FUNCTION))
      declared.set(name, [...(declared.get(name) ?? []), { file, line }]);
  }
  return (name, crate, main) => {
    const modules = name.split('::');
    const words = new Set([...modules.slice(0, -1), crate, ...main.replace(/\.rs$/, '').split('/')]);
    const parts = (file: string): string[] => file.replace(/\.rs$/, '').replaceAll('-', '_').split('/');
    const score = (file: string): number => parts(file).reduce((sum, part) => sum + (words.has(part) ? 2 : -1), 0);
    const [best] = (declared.get(modules.at(-1) ?? '') ?? []).toSorted((a, b) => score(b.file) - score(a.file));
    return best ?? { file: main.startsWith('tests/') ? sources.find((file) => file.endsWith(main)) : undefined };
  };
}

function read(output: string, project: Project): Report {
  const report: Report = { tests: [], unfinished: [] };
  const locate = locator(project);
  const [build = '', ...targets] = stripVTControlCharacters(output).split(/^ +(?=Running [^`\n]*$|Doc-tests )/m);
  const error = /^error(?:\[E\d+\])?: .*\n *--> .*/m.exec(build)?.[0] ?? '';
  for (const [, name = ''] of build.matchAll(/^error: could not compile (`.*?`(?: \(.*?\))?)/gm))
    report.tests.push({ name: name.replaceAll('`', ''), status: 'unloadable', message: error });
  if (targets.length + report.tests.length === 0) report.unfinished.push('cargo');

  for (const text of targets) {
    const [, main = '', binary] = /^Running (?:unittests )?(\S+) \(.*\/(.+)-[\da-f]+\)/.exec(text) ?? [];
    const crate = binary ?? text.slice(0, text.indexOf('\n'));
    const scope = `${crate} ${main}`.trim();
    const failures = new Map(
      [...text.matchAll(/^---- (.+) stdout ----\n([\s\S]*?)(?=^---- |^failures:$)/gm)].map(([, name, said]) => [
        name,
        said,
      ]),
    );
    const hasEnded = /^test result: /m.test(text);
    if (!hasEnded && /^running \d+ tests?$/m.test(text)) report.unfinished.push(main || scope);
    const lines = text.matchAll(
      /^test (.+?)(?: - (?:should panic|compile(?: fail)?))? \.\.\. (ok$|FAILED$|ignored)?/gm,
    );
    for (const [, name = '', word] of lines) {
      // With --nocapture, a test's own output can come before its verdict.
      const status = STATUSES[word ?? (!hasEnded || text.includes(`\n    ${name}\n`) ? 'FAILED' : 'ok')] ?? 'failed';
      const [, title, file, line] = /^((\S+) - .*?) ?\(line (\d+)\)$/.exec(name) ?? [];
      const place = title ? { file, line: Number(line) } : locate(name, crate, main);
      const message = failures.get(name)?.replace(/^note: run with `RUST_BACKTRACE.*/m, '');
      report.tests.push({ name: title ?? name, scope, status, message, ...place });
    }
  }
  return report;
}

export const cargo: Runner = {
  name: 'cargo',
  usedWith: /(^|\/)Cargo\.toml$/,
  hook: (request) =>
    wrapperHook('cargo', '*" test "*|" t "*', `const filters = ${JSON.stringify(filtersOf(request))};${WRAPPER}`),
  read,
};
