import { globSync, readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';
import { testFiles } from './test/parts.ts';

/** These need no sandbox, no build and no toolchain. */
const UNIT = [
  'test/{util,markdown,formats,machine,config,ci}/*.test.ts',
  'test/{imports,docs,desk/model,github/render,agents/parsers,gateway/meter,stages/relay,cli/terminal}.test.ts',
];

const all = testFiles(process.env.BATON_TEST_PART);

/** A file that replaces a module, a timer or a variable gets its own worker. The rest share, and load each module once. */
const PATCHES = /\bvi\.(mock|doMock|spyOn|stub|useFakeTimers)|\bstartInProcess\b/;
const patching = all.filter((file) => PATCHES.test(readFileSync(file, 'utf8')));
const unit = globSync(UNIT).filter((file) => all.includes(file) && !patching.includes(file));
const others = all.filter((file) => !patching.includes(file) && !unit.includes(file));

const common = {
  // Most tests wait on other processes for part of their time.
  maxWorkers: availableParallelism() + 1,
  // These guard against a hang; no test measures speed.
  testTimeout: 240_000,
  hookTimeout: 240_000,
  // These packages import JSON without an import attribute, which Node refuses.
  server: { deps: { inline: [/@actions\/(expressions|workflow-parser)/] } },
};
const globalSetup = 'test/support/global-setup.ts';

export default defineConfig({
  test: {
    projects: [
      { test: { ...common, name: 'unit', include: unit, isolate: false } },
      { test: { ...common, name: 'isolated', include: patching, globalSetup } },
      { test: { ...common, name: 'shared', include: others, globalSetup, isolate: false } },
    ],
  },
});
