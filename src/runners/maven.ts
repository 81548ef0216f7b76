import { quote } from '../ecosystems/shared/shell.ts';
import { classNames, readJunit } from './junit.ts';
import type { Hook, HookRequest, Runner } from './runner.ts';

/** Maven and its wrapper, of any version, take properties from `MAVEN_OPTS`. */
function hook({ selection, stems }: HookRequest): Hook {
  if (!selection) return {};
  const classes = stems && classNames(stems).flatMap((name) => [name, `${name}$*`]);
  const filter = classes && [
    ...[`test=${classes.join()}`, 'surefire.failIfNoSpecifiedTests=false', 'failIfNoTests=false'],
    ...[`it.test=${classes.join()}`, 'failsafe.failIfNoSpecifiedTests=false', 'it.failIfNoSpecifiedTests=false'],
  ];
  const options = ['maven.test.failure.ignore=true', ...(filter ?? [])].map((property) => ` -D${property}`);
  return { prelude: `export MAVEN_OPTS="$MAVEN_OPTS"${quote(options.join(''))}` };
}

export const maven: Runner = {
  name: 'maven',
  usedWith: /(^|\/)pom\.xml$/,
  hook,
  reports: ['**/{surefire,failsafe}-reports/TEST-*.xml'],
  read: readJunit,
};
