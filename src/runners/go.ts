// The hook adds `-json` to `go test`, and prints what the command would have printed without it.
import { posix } from 'node:path';
import { z } from 'zod';
import { parseJson } from '../util/json.ts';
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

const TEST_FUNCTION = /^func ((?:Test|Example|Fuzz)[\p{L}\p{N}_]*)\(/gmu;
const STATUSES: Record<string, TestStatus> = { pass: 'passed', fail: 'failed', skip: 'skipped' };
const MAX_OUTPUT = 4000;
/** The verdict of a test binary that gets to its end, or all that `-cover` prints for a package without tests. */
const LAST_LINE = /^(PASS|FAIL)\n$|^\t\S+\t+coverage: /;

const WRAPPER = String.raw`
const flags = args.concat((process.env.GOFLAGS || '').split(' '));
const has = (pattern) => flags.some((flag) => new RegExp('^--?(test\\.)?(' + pattern + ')(=(?!false)|$)').test(flag));
const finish = (code) => { process.exitCode = code === null ? 1 : code; };
if (args[0] !== 'test' || has('c|C|n|h|help|list|bench|fuzz')) return spawn(real, args, { stdio: 'inherit' }).on('close', finish);

let rest = args.slice(1).filter((word) => !(isSession && word === '-failfast'));
if (chosen) {
  const isInModule = (directory) =>
    directory === process.cwd() || (directory !== '/' && !fs.existsSync(directory + '/go.mod') && isInModule(path.dirname(directory)));
  const packages = chosen.directories.filter((directory) => fs.existsSync(directory) && isInModule(directory));
  if (rest.includes('./...') && packages.length === 0) return;
  rest = ['-run', chosen.pattern, ...rest.flatMap((word) => (word === './...' ? packages : word))];
}
// Go's cache of results does not notice a change to a program that a test builds or starts.
if (!has('count')) rest.unshift('-count=1');
const log = openLog('go');
const [isJson, isVerbose] = [has('json'), has('v')];
const child = spawn(real, ['test', '-json', ...rest], { stdio: ['inherit', 'pipe', 'inherit'] });
const held = new Map();
require('readline').createInterface({ input: child.stdout }).on('line', (line) => {
  log(line + '\n');
  let event;
  try { event = JSON.parse(line); } catch (error) {}
  if (isJson || !event) return process.stdout.write(line + '\n');
  const { Action, Package, Test, Output = '' } = event;
  if (Action === 'build-output') return process.stderr.write(Output);
  if (isVerbose) return process.stdout.write(Output);
  // Without -v, Go prints only the last line of a package that passes, and nothing of a test that passes.
  const lines = held.get(Package) || held.set(Package, []).get(Package);
  if (Output && !Output.startsWith('=== ')) lines.push(event);
  if (!/^(pass|fail|skip)$/.test(Action)) return;
  if (!Test) process.stdout.write((Action === 'fail' ? lines : lines.slice(-1)).map((each) => each.Output).join(''));
  if (!Test || Action !== 'fail') held.set(Package, lines.filter((each) => Test && each.Test !== Test));
});
child.on('close', (code) => {
  // With -failfast, a package ends early and does not say so.
  if (code && !isSession && has('failfast')) log(stringify({ Action: 'start', Package: 'go' }));
  finish(isSession ? 0 : code);
});
`;

const Event = z.object({
  Action: z.string(),
  Package: z.string().default(''),
  Test: z.string().default(''),
  Output: z.string().default(''),
  ImportPath: z.string().default(''),
  FailedBuild: z.string().default(''),
});

function chosenIn({ project, selection, stems }: HookRequest): { pattern: string; directories: string[] } | null {
  if (!selection || !stems) return null;
  const files = selection.files.filter((file) => file.endsWith('_test.go'));
  const tests = selection.tests.filter(({ runner }) => runner === 'go');
  const names = new Set([
    ...tests.map(({ name }) => name.replace(/[^\p{L}\p{N}_].*/su, '')),
    ...files.flatMap((file) => declarationsIn(project.read(file), TEST_FUNCTION).map(({ name }) => name)),
  ]);
  const directories = [...files, ...tests.flatMap(({ file }) => file ?? [])].map((file) =>
    posix.join(project.root, posix.dirname(file)),
  );
  const pattern = names.size > MAX_CHOSEN_NAMES ? '.' : `^(${[...names].join('|')})$`;
  return { pattern, directories: [...new Set(directories)] };
}

/** Where each test function is written, by its package and name. */
function locate(project: Project, packages: ReadonlySet<string>): Map<string, { file: string; line: number }> {
  const modules = project
    .matching(/(^|\/)go\.mod$/)
    .map((path) => ({ root: path.slice(0, -6), name: /^module\s+"?([^\s"]+)/m.exec(project.read(path))?.[1] ?? '' }))
    .sort((a, b) => b.root.length - a.root.length);
  const places = new Map<string, { file: string; line: number }>();
  for (const file of project.matching(/_test\.go$/)) {
    const module = modules.find(({ root }) => file.startsWith(root));
    const owner = module && posix.join(module.name, posix.dirname(file.slice(module.root.length)));
    if (!owner || !packages.has(owner)) continue;
    for (const { name, line } of declarationsIn(project.read(file), TEST_FUNCTION))
      places.set(`${owner} ${name}`, { file, line });
  }
  return places;
}

function read(text: string, project: Project): Report {
  const tests: (ReportedTest & { scope: string })[] = [];
  const outputs = new Map<string, string>();
  const running = new Map<string, { name: string; scope: string }>();
  const unfinished = new Set<string>();
  const failing = new Set<string>();
  for (const line of text.split('\n')) {
    // Before Go 1.24, a failed build is a line of plain text.
    const unbuilt = /^FAIL\t(\S+) \[(?:build|setup) failed\]/.exec(line)?.[1];
    if (unbuilt) tests.push({ name: unbuilt, scope: unbuilt, status: 'unloadable', message: line });
    const event = Event.safeParse(parseJson(line)).data;
    if (!event) continue;
    const { Action, Package: scope, Test: name, Output, ImportPath, FailedBuild } = event;
    const key = ImportPath || `${scope} ${name}`;
    const message = outputs.get(FailedBuild || key) ?? '';
    const status = Object.hasOwn(STATUSES, Action) ? STATUSES[Action] : undefined;
    if (Output && message.length < MAX_OUTPUT && !/^\s*(===|---) /.test(Output)) outputs.set(key, message + Output);
    if (Action === 'start' || Action === 'run') unfinished.add(scope);
    if (Action === 'run') running.set(key, { name, scope });
    if (LAST_LINE.test(Output) || (!name && (status === 'skipped' || FailedBuild))) unfinished.delete(scope);
    if (!status) continue;
    running.delete(key);
    const isCutOff = [...(name ? [] : running.values())].some((test) => test.scope === scope);
    if (name) tests.push({ name, scope, status, message });
    else if (status === 'failed' && !failing.has(scope) && !isCutOff)
      tests.push({ name: scope, scope, status: 'unloadable', message });
    if (status === 'failed') failing.add(scope);
  }
  for (const [key, test] of running) tests.push({ ...test, status: 'failed', message: outputs.get(key) });
  const places = locate(project, new Set(tests.map(({ scope }) => scope)));
  return {
    tests: tests.map((test) => ({ ...test, ...places.get(`${test.scope} ${test.name.split('/')[0]}`) })),
    unfinished: [...unfinished],
  };
}

export const go: Runner = {
  name: 'go',
  usedWith: /\.go$/,
  hook: (request) => wrapperHook('go', '" test "*', `const chosen = ${JSON.stringify(chosenIn(request))};${WRAPPER}`),
  read,
};
