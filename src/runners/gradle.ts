import { classNames, readJunit } from './junit.ts';
import type { Hook, HookRequest, Runner } from './runner.ts';

function hook({ selection, stems }: HookRequest): Hook {
  if (!selection) return {};
  const filters = (stems ? classNames(stems) : []).map((name) => `task.filter.includeTestsMatching('*${name}*')`);
  const script = `allprojects {
  tasks.withType(Test).configureEach { task ->
    task.ignoreFailures = true
    task.outputs.upToDateWhen { false }
    task.filter.failOnNoMatchingTests = false
    ${filters.join('\n')}
  }
}`;
  const directory = `"\${GRADLE_USER_HOME:-$HOME/.gradle}/init.d"`;
  return {
    files: { 'baton-tests.gradle': script },
    prelude: `mkdir -p ${directory} && cp "$hooks/baton-tests.gradle" ${directory}`,
  };
}

export const gradle: Runner = {
  name: 'gradle',
  usedWith: /\.gradle(\.kts)?$/,
  hook,
  reports: ['**/test-results/**/TEST-*.xml'],
  read: readJunit,
};
