// `--reporters` would replace the project's own, so the hook adds one to the config that Jest has read.
import type { Runner } from './runner.ts';
import { readEvents } from './shared/events.ts';
import { JAVASCRIPT, PRELOAD_FILE } from './shared/node.ts';

const preload = String.raw`
if (/\/(jest|jest-cli|react-scripts)\/(bin|scripts)\//.test(main)) {
  let report;
  exports.JestReporter = class {
    onRunStart() {
      report = openReport('jest');
      atExit(() => {});
    }
    onTestResult(test, { testFilePath: file, testResults, testExecError, failureMessage }) {
      if (testExecError) report({ name: path.basename(file), file, status: 'unloadable', message: messageOf(testExecError.message || failureMessage) });
      for (const { ancestorTitles, title, status, location, failureMessages } of testResults) {
        report({
          name: ancestorTitles.concat(title).join(' > '),
          status: status === 'passed' || status === 'failed' ? status : 'skipped',
          file,
          line: location ? location.line : undefined,
          message: messageOf((failureMessages[0] || '').replace(/\n\s+at .*/g, '')),
        });
      }
    }
    onRunComplete(contexts, all) {
      if (all.testResults.length >= all.numTotalTestSuites) report({ end: true });
    }
  };

  const others = stems && [
    '^(?!.*/(' + stems.map((stem) => stem.replace(/[^\w-]/g, '.')).concat('/').join('|') + ')[.][^/]*$)',
    ...namesakes.map((file) => '^' + file.replace(/[^\w/-]/g, '\\$&') + '$'),
  ];
  const adjust = (read) => {
    exitUnlessChosen('jest');
    unhook();
    const reporters = (read.globalConfig.reporters || [['default', {}]]).concat([[hooks + '/jest.cjs', {}]]);
    const ignoring = ({ testPathIgnorePatterns }) => testPathIgnorePatterns.concat(others || []);
    return {
      ...read,
      globalConfig: { ...read.globalConfig, reporters, ...(isSession && { bail: 0 }), ...(stems && { passWithNoTests: true, collectCoverage: false }) },
      configs: read.configs.map((config) => ({ ...config, testLocationInResults: true, testPathIgnorePatterns: ignoring(config) })),
    };
  };
  const load = Module._load;
  Module._load = function (request) {
    const loaded = load.apply(this, arguments);
    if (request !== 'jest-config' || !loaded.readConfigs) return loaded;
    const readConfigs = (...args) => {
      const read = loaded.readConfigs(...args);
      return read.then ? read.then(adjust) : adjust(read);
    };
    return { __esModule: true, ...loaded, readConfigs };
  };
}
`;

export const jest: Runner = {
  name: 'jest',
  usedWith: JAVASCRIPT,
  hook: () => ({ preload, files: { 'jest.cjs': `module.exports = require('./${PRELOAD_FILE}').JestReporter;` } }),
  read: readEvents,
};
