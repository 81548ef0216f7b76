import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import ts from 'typescript';
import { expect, test } from 'vitest';

const SOURCE = join(import.meta.dirname, '..', 'src');

/** What each folder may import besides `util`. A folder may name only those above it, so folders form no cycle. */
const ALLOWED: Record<string, string[]> = {
  util: [],
  markdown: [],
  host: [],
  git: ['host'],
  'desk/model': [],
  ecosystems: ['host'],
  ci: ['ecosystems'],
  runners: ['ecosystems'],
  config: ['ecosystems', 'ci'],
  formats: ['markdown', 'ecosystems'],
  hunks: ['git', 'formats'],
  machine: ['ci', 'config', 'formats', 'markdown', 'desk/model'],
  store: ['git', 'machine', 'desk/model'],
  sandbox: ['host', 'config', 'ecosystems'],
  gateway: ['host', 'config', 'formats'],
  agents: ['host', 'config', 'formats', 'sandbox'],
  notify: ['host'],
  github: ['host', 'markdown', 'formats', 'machine', 'desk/model'],
  stages: ['git', 'config', 'markdown', 'formats', 'machine', 'desk/model'],
  desk: ['git', 'machine', 'store', 'desk/model'],
  report: ['markdown', 'formats', 'machine', 'store', 'desk/model'],
  engine: ['git', 'gateway', 'config', 'formats', 'machine', 'store', 'stages', 'desk', 'desk/model'],
  worker: [
    'host',
    'git',
    'ecosystems',
    'ci',
    'runners',
    'config',
    'formats',
    'hunks',
    'machine',
    'sandbox',
    'gateway',
    'agents',
    'stages',
    'desk',
    'desk/model',
  ],
};
const ENTRIES = ['action', 'cli'];
const PURE = ['markdown', 'formats', 'config', 'machine', 'desk/model'];

const folderOf = (path) => (path.startsWith('desk/model/') ? 'desk/model' : path.split('/')[0]);
const textOf = (file) => readFileSync(join(SOURCE, file), 'utf8');

const files = readdirSync(SOURCE, { recursive: true }).filter((path) => path.endsWith('.ts'));
// Imports of types, and those made on demand, count too.
const imports = files.flatMap((file) =>
  ts.preProcessFile(textOf(file)).importedFiles.map(({ fileName: name }) => ({
    file,
    name,
    target: name.startsWith('.') && name.endsWith('.ts') ? relative(SOURCE, join(SOURCE, dirname(file), name)) : null,
  })),
);
const offenders = (isWrong) => imports.filter(isWrong).map(({ file, name }) => `${file} -> ${name}`);

test('every folder is listed, and names only folders above it', () => {
  const folders = Object.keys(ALLOWED);
  expect([...new Set(files.map(folderOf))].sort()).toEqual([...folders, ...ENTRIES].sort());
  for (const [index, folder] of folders.entries()) {
    expect(folders.slice(0, index), folder).toEqual(expect.arrayContaining(ALLOWED[folder]));
  }
});

test('each folder imports only what it may, and the entries know nothing of each other', () => {
  const mayImport = (from, to) => [from, 'util', ...(ALLOWED[from] ?? Object.keys(ALLOWED))].includes(to);
  expect(imports.length).toBeGreaterThan(files.length);
  expect(offenders(({ file, target }) => target && !mayImport(folderOf(file), folderOf(target)))).toEqual([]);
});

test('no file imports itself by any path', () => {
  const cleared = new Set();
  function visit(file, trail) {
    expect(trail, 'an import cycle').not.toContain(file);
    if (cleared.has(file)) return;
    for (const { target } of imports.filter((edge) => edge.file === file && edge.target))
      visit(target, [...trail, file]);
    cleared.add(file);
  }
  for (const file of files) visit(file, []);
  expect(cleared.size).toBe(files.length);
});

test('only the action talks to the runner', () => {
  expect(offenders(({ file, name }) => name === '@actions/core' && folderOf(file) !== 'action')).toEqual([]);
});

test('the pure folders do no I/O, and neither the machine nor the engine reads the time by itself', () => {
  const doesIo = ({ name, target }) => /^node:(?!path|util|buffer)/.test(name) || target?.startsWith('host/');
  expect(offenders((edge) => PURE.includes(folderOf(edge.file)) && doesIo(edge))).toEqual([]);
  const readsTime = (file) => /new Date\(\)|Date\.now\(|node:timers/.test(textOf(file));
  expect(files.filter((file) => ['machine', 'engine'].includes(folderOf(file)) && readsTime(file))).toEqual([]);
});

test('only git/ spawns git', () => {
  expect([...new Set(files.filter((file) => /\(\s*'git',/.test(textOf(file))).map(folderOf))]).toEqual(['git']);
});
