// JUnit's XML, as Maven, Gradle and the reporters of most other runners write it.
import { stripVTControlCharacters } from 'node:util';
import type { XmlElement } from '@rgrove/parse-xml';
import { elements, parseXml } from '../ecosystems/shared/xml.ts';
import type { Report, ReportedTest, Runner } from './runner.ts';

/** The path that a class's file would end with. Some reporters give a path in place of a class. */
export function fileOfClass(name: string): string {
  return name.includes('/') ? name : `${name.replace(/[$+].*/, '').replaceAll('.', '/')}.class`;
}

/** The names that can be those of classes, and so are safe in a filter. */
export function classNames(stems: readonly string[]): string[] {
  return ['BatonNoTest', ...stems.filter((stem) => /^[\p{L}\p{N}_]+$/u.test(stem))];
}

function testOf(element: XmlElement): ReportedTest {
  const { name = '', classname = '', file, line } = element.attributes;
  const [problem] = [...elements(element, 'failure'), ...elements(element, 'error')];
  const isSkipped =
    elements(element, 'skipped').length > 0 || /^(notrun|disabled)$/.test(element.attributes.status ?? '');
  return {
    name: !classname || name.startsWith(classname) ? name : [classname, name].filter(Boolean).join(' > '),
    status: problem ? 'failed' : isSkipped ? 'skipped' : 'passed',
    file: file ?? fileOfClass(classname),
    line: Number(line) || undefined,
    message: problem?.attributes.message || problem?.text,
  };
}

export function readJunit(text: string): Report | null {
  if (!/<testsuites?[\s>/]/.test(text)) return null;
  // Reporters copy a test's colour codes into the file, although XML forbids them.
  const plain = stripVTControlCharacters(text.replace(/&#(27|x1b);/gi, '\x1b'));
  const allowed = plain.replace(/[^\P{Cc}\t\n\r]|&#(x0*1[\da-f]|x0*[0-8bcef]|0*([0-8]|1[124-9]|2\d|3[01]));/giu, '');
  return { tests: elements(parseXml(allowed), 'testcase').map(testOf), unfinished: [] };
}

/** The files that the config's `reports` names. Baton cannot choose among their tests, so all of them run each time. */
export function junit(reports: readonly string[]): Runner {
  return { name: 'junit', usedWith: /./, hook: () => ({}), reports, read: readJunit };
}
