// A reporter of Baton's would clash with the project's own, so the hook listens to the root test of each file's process.
import type { Runner } from './runner.ts';
import { readEvents } from './shared/events.ts';
import { JAVASCRIPT } from './shared/node.ts';

const preload = `
const isChild = Boolean(process.env.NODE_TEST_CONTEXT);
const isShared = isSupervisor && /isolation[= ]none/.test(process.execArgv.join(' '));
if (isSupervisor) exitUnlessChosen('node:test');
if (isSupervisor && !isShared) {
  // Each test file has a process of its own, so a run that starts none has found no test, unless its settings
  // turn that isolation off.
  const children = require('child_process').ChildProcess.prototype, { spawn } = children;
  let mayHaveTests = /isolation|config-file/.test(process.execArgv.join(' ') + process.env.NODE_OPTIONS);
  children.spawn = function () {
    mayHaveTests = true;
    return spawn.apply(this, arguments);
  };
  return atExit((code) => mayHaveTests || code || openReport('node:test')({ end: true }));
}
const isDirect = main && !main.includes('/node_modules/') && /['"]node:test['"]/.test(fs.readFileSync(main, 'utf8'));
if (isChild || isShared || isDirect) {
  if (isChild && !isChosen(main)) process.exit(0);
  const entry = isShared ? undefined : main;
  let report, crash, count = 0, hasFailure = false, hasEnded = false, hasRoot = false;
  const begin = () => {
    unhook();
    report = report || openReport('node:test', entry);
  };
  if (isChild) begin();

  const names = [];
  const record = (status) => (data) => {
    const { type, error } = data.details || {};
    const file = (data.file || '').replace('file://', '');
    // A file that another process ran is reported as a test.
    if (status === 'passed' && path.resolve(data.name) === file) return;
    if (type === 'suite' && (!error || error.failureType === 'subtestsFailed')) return;
    const isSkipped = [data.skip, data.todo].some((flag) => flag !== undefined && flag !== false);
    count++;
    hasFailure = hasFailure || (status === 'failed' && !isSkipped);
    report({
      name: names.slice(0, data.nesting).concat(data.name).join(' > '),
      status: isSkipped ? 'skipped' : status,
      file: entry || file,
      line: !entry || file === entry ? data.line : undefined,
      message: messageOf(error && (error.cause || error)),
      isHook: type === 'suite',
    });
  };
  const watcher = require('async_hooks').createHook({
    init(id, type, trigger, root) {
      if (type !== 'Test' || hasRoot) return;
      hasRoot = true;
      watcher.disable();
      begin();
      // The root's constructor has yet to set its stream of events.
      Promise.resolve().then(() => {
        if (!root.reporter) return;
        root.reporter.on('test:start', (data) => { names[data.nesting] = data.name; });
        root.reporter.on('test:pass', record('passed')).on('test:fail', record('failed'));
        root.reporter.on('test:plan', (data) => { hasEnded = hasEnded || data.nesting === 0; });
      });
    },
  }).enable();
  process.on('uncaughtExceptionMonitor', (error) => { crash = crash || error; });
  process.on('beforeExit', () => { hasEnded = true; });

  atExit((code) => {
    // A script that only mentions node:test may start the real run.
    if (!report && !crash) return;
    begin();
    const loaded = (name) => process.moduleLoadList.includes('NativeModule ' + name);
    const whole = { name: path.basename(main), file: entry, message: messageOf(crash) };
    const isScript = !hasRoot && !loaded('test');
    if (code && !hasFailure) report({ ...whole, isHook: count > 0, status: count || (crash && crash.code === 'ERR_ASSERTION') ? 'failed' : 'unloadable' });
    // A script of plain assertions is one test, if it gets to its end.
    else if (isScript && hasEnded && loaded('assert')) report({ ...whole, status: 'passed' });
    if (hasEnded || (code && !count)) report({ end: true });
  });
  return;
}
`;

export const nodeTest: Runner = {
  name: 'node:test',
  usedWith: JAVASCRIPT,
  hook: () => ({ preload }),
  read: readEvents,
};
