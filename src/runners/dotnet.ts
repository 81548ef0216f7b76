// MSBuild takes its properties from the environment too, so `dotnet test` writes a TRX file with no new argument.
import { quote } from '../ecosystems/shared/shell.ts';
import { childText, elements, parseXml } from '../ecosystems/shared/xml.ts';
import { classNames, fileOfClass } from './junit.ts';
import type { Hook, HookRequest, Report, ReportedTest, Runner } from './runner.ts';

function hook({ stems }: HookRequest): Hook {
  const filter = stems && classNames(stems).map((name) => `FullyQualifiedName~${name}`);
  return { prelude: `export VSTestLogger=trx${filter ? ` VSTestTestCaseFilter=${quote(filter.join('|'))}` : ''}` };
}

function read(text: string): Report {
  const run = parseXml(text);
  const classes = new Map(
    elements(run, 'UnitTest').map((test) => [
      test.attributes.id,
      elements(test, 'TestMethod')[0]?.attributes.className,
    ]),
  );
  const tests = elements(run, 'UnitTestResult').map((result): ReportedTest => {
    const { testId, testName = '', outcome = '' } = result.attributes;
    const [className = ''] = (classes.get(testId) ?? '').split(',');
    const hasFailed = /^(Failed|Error|Timeout|Aborted)$/.test(outcome);
    return {
      name: testName.startsWith(className) ? testName : `${className}.${testName}`,
      status: outcome === 'Passed' ? 'passed' : hasFailed ? 'failed' : 'skipped',
      file: fileOfClass(className),
      message: childText(elements(result, 'ErrorInfo')[0], 'Message'),
    };
  });
  const wasAborted = elements(run, 'RunInfo').some((info) => /test run was aborted/i.test(childText(info, 'Text')));
  return { tests, unfinished: wasAborted ? ['dotnet'] : [] };
}

export const dotnet: Runner = { name: 'dotnet', usedWith: /\.(cs|fs|vb)proj$/, hook, reports: ['**/*.trx'], read };
