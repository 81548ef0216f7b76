import { expect, test } from 'vitest';
import { detectCommands } from '../../src/ecosystems/detect.ts';
import { manifestReader } from '../../src/ecosystems/manifests.ts';

const pom = (body) =>
  `\uFEFF<?xml version="1.0"?>\r\n<project xmlns="http://maven.apache.org/POM/4.0.0">${body}</project>`;
const named = (group, name) => `<groupId>${group}</groupId><artifactId>${name}</artifactId>`;

test.each([
  [
    'a dependency that begins with its exclusions',
    'pom.xml',
    pom(
      `<dependency><exclusions><exclusion>${named('x', 'y')}</exclusion></exclusions>${named('a', 'b')}</dependency>`,
    ),
    ['a:b'],
  ],
  [
    'a plugin of the default group that has a dependency',
    'pom.xml',
    pom(
      `<plugin><artifactId>p</artifactId><dependencies><dependency>${named('a', 'b')}</dependency></dependencies></plugin>`,
    ),
    ['a:b', 'org.apache.maven.plugins:p'],
  ],
  [
    "CDATA, references and HTML's entities, which Maven accepts",
    'pom.xml',
    pom(`<name>S&oslash;ren <![CDATA[<!--]]></name><dependency>${named('<![CDATA[a]]>', '&#x62;')}</dependency>`),
    ['a:b'],
  ],
  [
    'a condition with a `>` in it',
    'A.csproj',
    `<Project><PackageReference Condition="$(V) > 1" Include="A" /><PackageReference Update="B" /></Project>`,
    ['A'],
  ],
  ['a file that does not exist yet', 'pom.xml', '', []],
])('the dependencies are read from %s', (_, path, text, names) => {
  expect(manifestReader(path)(text).dependencies).toEqual(names);
});

test('a manifest that is not well formed is not read as having no dependencies', () => {
  expect(() => manifestReader('pom.xml')('<project><dependencies></project>')).toThrow();
});

test.each([
  ['pom.xml', pom('<checkstyleRules><module name="Checker"></module></checkstyleRules>'), /^mvn .* test$/],
  ['pom.xml', '<project><modules>', /^mvn .* test$/],
  ['A.csproj', '<Project Sdk="MSTest.Sdk/3.6.1" />', /^dotnet test/],
  ['A.csproj', '<Project><!-- <PackageReference Include="xunit" /> --></Project>', /^none$/],
])('the gate of %s with %s is %s', async (path, text, expected) => {
  const { gate } = await detectCommands({ names: [path], read: async () => Buffer.from(text) });
  expect(gate?.join() ?? 'none').toMatch(expected);
});
