// `--reporter` would replace the project's own, so the hook reaches Vitest's state through the class that sorts the files.
import type { Runner } from './runner.ts';
import { readEvents } from './shared/events.ts';
import { JAVASCRIPT } from './shared/node.ts';

const preload = String.raw`
if (/\/vitest\/vitest\.mjs$/.test(main) && !/^(list|bench|init)$/.test(process.argv[2])) {
  exitUnlessChosen('vitest');
  unhook();
  const watch = (vitest) => {
    const report = openReport('vitest');
    // After a failed test, Vitest would not say whether the thresholds of coverage are met.
    for (const coverage of [vitest.config.coverage, vitest._coverageOptions, (vitest.coverageProvider || {}).options])
      if (coverage) coverage.reportOnFailure = true;
    if (isSession) for (const { config } of [vitest].concat(vitest.projects || [])) config.bail = 0;
    atExit(() => {
      let hasEnded = true;
      const visit = (task, file, titles) => {
        const { state, errors = [] } = task.result || {};
        const test = { name: titles.join(' > ') || path.basename(file), file, line: (task.location || {}).line, message: messageOf(errors[0]) };
        if (task.tasks && errors.length > 0) report({ ...test, isHook: true, status: titles.length + task.tasks.length ? 'failed' : 'unloadable' });
        if (task.tasks) return task.tasks.forEach((child) => visit(child, file, titles.concat(child.name)));
        const isSkipped = [state, task.mode].some((word) => word === 'skip' || word === 'todo');
        const status = { pass: 'passed', fail: 'failed' }[state] || (isSkipped && 'skipped');
        if (status) report({ ...test, status });
        else hasEnded = false;
      };
      const files = vitest.state.getFiles().filter(({ filepath }) => isChosen(filepath));
      for (const file of files) visit(file, file.filepath, file.projectName && file.tasks.length ? [file.projectName] : []);
      const [unhandled] = vitest.config.dangerouslyIgnoreUnhandledErrors ? [] : vitest.state.getUnhandledErrors();
      if (unhandled) report({ name: 'Unhandled errors', status: 'failed', message: messageOf(unhandled) });
      const hasBailed = vitest.config.bail && files.some(({ result }) => result && result.state === 'fail');
      if (hasEnded && !hasBailed && files.every(({ result, mode }) => result || mode !== 'run')) report({ end: true });
    });
  };
  const patch = ({ BaseSequencer: { prototype } }) => {
    const { sort } = prototype;
    let isWatched = false;
    prototype.sort = function (files) {
      if (!isWatched) watch(this.ctx);
      isWatched = true;
      return sort.call(this, files.filter((file) => isChosen(file.moduleId || file[1] || file)));
    };
  };
  const { runMain } = Module;
  Module.runMain = (...args) =>
    import(require('url').pathToFileURL(path.join(main, '../dist/node.js')).href)
      .then(patch)
      .catch(() => {})
      .then(() => runMain(...args));
}
`;

export const vitest: Runner = { name: 'vitest', usedWith: JAVASCRIPT, hook: () => ({ preload }), read: readEvents };
