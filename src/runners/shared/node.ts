// The hooks that run in Node.js. They run in the project's own version of it, so they use only old syntax.
import { quote } from '../../ecosystems/shared/shell.ts';
import type { Hook } from '../runner.ts';

export const JAVASCRIPT = /\.[cm]?[jt]sx?$|(^|\/)package\.json$/;

/** Anywhere else, Node.js would count this file in the project's coverage. */
export const PRELOAD_FILE = 'node_modules/preload.cjs';

/** What a script in the hooks' directory can use. */
const LIBRARY = String.raw`'use strict';
const fs = require('fs'), path = require('path');
const hooks = __dirname.replace(/\/node_modules$/, '');
// Tests replace these with mocks.
const { openSync, writeSync } = fs, { stringify } = JSON;
const { isSession, stems, namesakes, runners, keepsLinters } = JSON.parse(fs.readFileSync(hooks + '/selection.json', 'utf8'));
const isChosen = (file) => !stems || !file || (stems.includes(path.parse(file).name) && !namesakes.includes(file));
const preloadOption = '--require ' + stringify(hooks + '/${PRELOAD_FILE}');

function setVariable(name, value) {
  if (value) process.env[name] = value;
  else delete process.env[name];
}

// Takes the hooks out of the environment, so that tests do not see them, and a runner that a test starts reports nothing.
function unhook() {
  for (const name of ['PATH', 'PYTHONPATH'])
    if (process.env[name]) setVariable(name, process.env[name].split(':').filter((entry) => !entry.startsWith(hooks)).join(':'));
  if (process.env.NODE_OPTIONS) setVariable('NODE_OPTIONS', process.env.NODE_OPTIONS.replace(preloadOption, '').trim());
}

function openLog(runner) {
  const file = openSync(hooks + '/results/' + runner + '-' + process.hrtime().join('-') + '-' + process.pid, 'a');
  return (text) => { try { writeSync(file, text); } catch (error) {} };
}

function openReport(runner, subject) {
  const log = openLog(runner);
  const write = (event) => log(stringify(event) + '\n');
  write({ begin: subject || runner });
  return write;
}

function messageOf(error) {
  try { return String((error && error.message) || error || '').slice(0, 4000); } catch (other) { return ''; }
}
`;

/** These start Node.js by its full path, which the shim does not see. */
const LAUNCHERS = /\/(yarn(pkg|-[\d.]+)?(\.c?js)?$|(tsx|borp|nyc|c8|mocha|react-scripts|ts-mocha)\/)/;

/** A script such as `eslint . && mocha` would be slow, and might not get to its tests. */
const LINTERS =
  /\/node_modules\/(eslint|prettier|standard|semistandard|xo|oxlint|stylelint|knip|tsd|@biomejs\/biome)\//;

/** Whether this process is a `tsc` that writes no file. Settings that it inherits or builds on are not followed. */
const ONLY_CHECKS_TYPES = String.raw`
function onlyChecksTypes() {
  if (!/\/(typescript\/bin\/tsc|vue-tsc\/bin\/vue-tsc\.js)$/.test(main)) return false;
  const words = process.argv.slice(2).join(' ');
  if (/--noEmit( (?!false)|$)/.test(words)) return true;
  const [fits, project = '.'] = /^(?:(?:-p|--project) (\S+))?$/.exec(words) || [null];
  try {
    const settings = fs.readFileSync(project.endsWith('.json') ? project : project + '/tsconfig.json', 'utf8');
    const withoutComments = settings.replace(/("(?:\\.|[^"\\])*")|\/\/.*|\/\*[^]*?\*\//g, '$1');
    return fits !== null && /"noEmit"\s*:\s*true/.test(withoutComments);
  } catch (error) { return false; }
}`;

const PRELOAD = `
const Module = require('module');
let main = '';
try { main = fs.realpathSync(Module._findPath(path.resolve(process.argv[1]), null, true)); } catch (error) {}
const isSupervisor = process.execArgv.includes('--test') && !process.env.NODE_TEST_CONTEXT;
const ownArgument = process.execArgv.indexOf('--require=' + __filename);
if (ownArgument >= 0 && !isSupervisor) process.execArgv.splice(ownArgument, 1);
const isHooked = (process.env.PATH || '').includes(hooks + '/bin');
if (!isHooked || !require('worker_threads').isMainThread || process.permission) return;
if (stems && !keepsLinters && ${LINTERS}.test(main)) process.exit(0);
${ONLY_CHECKS_TYPES}
if (runners && !keepsLinters && onlyChecksTypes()) process.exit(0);
if (${LAUNCHERS}.test(main) && !(process.env.NODE_OPTIONS || '').includes(preloadOption))
  setVariable('NODE_OPTIONS', ((process.env.NODE_OPTIONS || '') + ' ' + preloadOption).trim());

// A runner takes seconds to start, even if it then finds no chosen test.
function exitUnlessChosen(runner) {
  if (!runners || runners.includes(runner)) return;
  openReport(runner)({ end: true });
  process.exit(0);
}

// Runs the listener last of all, with the exit code. In a session, failed tests do not fail the command.
function atExit(listener) {
  const { emit } = process;
  process.emit = function (type, code) {
    const result = emit.apply(this, arguments);
    if (type !== 'exit') return result;
    try { listener(process.exitCode === undefined ? code : process.exitCode); } catch (error) {}
    if (isSession) process.exitCode = 0;
    return result;
  };
}
`;

/** Loads the runners' `preload` code into each Node.js process that is started from PATH. */
export function preloadHook(preloads: readonly string[]): Hook {
  const guarded = preloads.map((code) => `try {${code}} catch (error) {}\n`);
  return {
    files: { [PRELOAD_FILE]: [LIBRARY, PRELOAD, ...guarded].join('') },
    // Under the permission model, Node.js may not read the hook.
    shims: {
      node: `case "$* $NODE_OPTIONS" in *-permission*) ;; *) set -- "--require=$hooks/${PRELOAD_FILE}" "$@" ;; esac`,
    },
  };
}

/** Has a script run in place of a program, if `pattern` matches its arguments. The script gets `real` and `args`. */
export function wrapperHook(program: string, pattern: string, script: string): Hook {
  const start = `const { spawn } = require('child_process'), [real, ...args] = process.argv.slice(2);\nunhook();`;
  // The project's NODE_OPTIONS are not meant for Baton's own Node.js.
  const restore = `setVariable('NODE_OPTIONS', process.env.BATON_NODE_OPTIONS); setVariable('BATON_NODE_OPTIONS');`;
  const wrapper = `${quote(process.execPath)} "$hooks/${program}.cjs" "$real" "$@"`;
  return {
    files: { [`${program}.cjs`]: [LIBRARY, start, restore, script].join('\n') },
    shims: {
      [program]: `case " $* " in ${pattern}) exec env BATON_NODE_OPTIONS="$NODE_OPTIONS" NODE_OPTIONS= ${wrapper} ;; esac`,
    },
  };
}
