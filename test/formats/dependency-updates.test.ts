import { expect, test } from 'vitest';
import { dependencyUpdates } from '../../src/formats/dependency-updates.ts';

const side = (text, version) => ({ mode: '100644', blob: text.replaceAll('§', version).replaceAll('\n', '\r\n') });

test.each([
  ['web/package.json', '{\n "version": "§",\n "dependencies": { "@a/b": "^§" } }', '@a/b'],
  ['package-lock.json', '"node_modules/x/node_modules/@a/b": {\n "version": "§",', '@a/b'],
  ['yarn.lock', '"@a/b@^1", "@a/b@^1.1":\n  version "§"\n', '@a/b'],
  ['yarn.lock', '"b@npm:^1":\n  version: §\n', 'b'],
  ['pnpm-lock.yaml', "packages:\n  '@a/b@§':\n    resolution: {}\n", '@a/b'],
  ['bun.lock', '"b": ["b@§", ""]', 'b'],
  ['uv.lock', '[[package]]\nname = "b"\nversion = "§"\n', 'b'],
  ['requirements/dev.txt', 'b[c]==§ ; python_version >= "§"\n', 'b'],
  ['pyproject.toml', 'version = "§"\ndependencies = ["b>=§"]\n', 'b'],
  ['go.mod', 'go §\nrequire (\n\texample.com/b v§ // indirect\n)\n', 'example.com/b', 'v'],
  ['Cargo.toml', 'version = "§"\nb = { features = ["c"], version = "§" }\n', 'b'],
  ['Gemfile.lock', '  specs:\n    b (§)\n      c (= §)\n', 'b'],
  ['pom.xml', `<b.v>§</b.v><groupId>a</groupId>\n<artifactId>b</artifactId>\n<version>\${b.v}</version>`, 'a:b'],
  ['build.gradle.kts', 'implementation("org.a:b:§")', 'org.a:b'],
  ['gradle/libs.versions.toml', 'v = "§"\nb = { module = "a:b", version.ref = "v" }\n', 'a:b'],
  ['A.csproj', '<PackageReference Include="A.B" Version="§" />', 'A.B'],
])('%s gives the versions before and after', async (path, text, name, prefix = '') => {
  const change = { path, status: 'modified', before: side(text, '1.2.3'), after: side(text, '2.0.0') };
  expect(await dependencyUpdates([change], async (blob) => blob)).toEqual([
    { path, name, from: `${prefix}1.2.3`, to: `${prefix}2.0.0` },
  ]);
});
