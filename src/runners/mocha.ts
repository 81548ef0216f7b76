// Mocha takes only one reporter, so the hook listens to its runner, which it knows by its first event.
import type { Runner } from './runner.ts';
import { readEvents } from './shared/events.ts';
import { JAVASCRIPT } from './shared/node.ts';

const preload = String.raw`
const onlyInforms = process.argv.some((word) => /^(--version|-V|--help|-h|--list-\w+|init)$/.test(word));
if (/\/mocha\/(bin|lib\/cli)\//.test(main) && !onlyInforms) {
  exitUnlessChosen('mocha');
  const events = require('events').prototype, { emit } = events, { error } = console;
  const children = require('child_process').ChildProcess.prototype, { spawn } = children;
  let report, complaint = '', hasDelegated = false;

  // Given options for Node.js, Mocha starts itself again.
  children.spawn = function (options) {
    hasDelegated = hasDelegated || /\/mocha\/(bin|lib\/cli)\//.test(options.args.join(' '));
    return spawn.apply(this, arguments);
  };
  // Mocha only prints the error of a file that it cannot load.
  console.error = function (...words) {
    complaint = words.map(messageOf).join(' ').trim();
    return error.apply(this, words);
  };
  process.on('uncaughtExceptionMonitor', (thrown) => { complaint = messageOf(thrown); });

  const keepChosen = (suite) => {
    suite.tests = suite.tests.filter((test) => isChosen(test.file));
    if (isSession) suite.bail(false);
    suite.suites.forEach(keepChosen);
  };
  const titlesOf = ({ parent, title }) => (parent ? titlesOf(parent).concat(title) : []);
  const watch = (runner) => {
    events.emit = emit;
    children.spawn = spawn;
    unhook();
    report = openReport('mocha');
    keepChosen(runner.suite);
    let hasFailed = false;
    const record = (status) => (test, thrown) => {
      hasFailed = hasFailed || status === 'failed';
      report({ name: titlesOf(test).join(' > '), status, file: test.file || (test.parent || {}).file, message: messageOf(thrown), isHook: test.type === 'hook' });
    };
    const isDry = (runner._opts || {}).dryRun;
    runner.on('pass', record(isDry ? 'skipped' : 'passed')).on('fail', record('failed')).on('pending', record('skipped'));
    runner.on('end', () => (hasFailed && runner.suite.bail()) || report({ end: true }));
  };
  events.emit = function (type) {
    if (type === 'start' && this.suite && typeof this.grep === 'function') watch(this);
    return emit.apply(this, arguments);
  };

  atExit((code) => {
    if (report || hasDelegated) return;
    report = openReport('mocha');
    if (!code) return;
    report({ name: 'The test files', status: 'unloadable', message: complaint });
    report({ end: true });
  });
}
`;

export const mocha: Runner = { name: 'mocha', usedWith: JAVASCRIPT, hook: () => ({ preload }), read: readEvents };
