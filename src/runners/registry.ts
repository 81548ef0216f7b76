import { cargo } from './cargo.ts';
import { dotnet } from './dotnet.ts';
import { go } from './go.ts';
import { gradle } from './gradle.ts';
import { jest } from './jest.ts';
import { maven } from './maven.ts';
import { mocha } from './mocha.ts';
import { nodeTest } from './node-test.ts';
import { pytest } from './pytest.ts';
import { rspec } from './rspec.ts';
import type { Runner } from './runner.ts';
import { unittest } from './unittest.ts';
import { vitest } from './vitest.ts';

export const RUNNERS: readonly Runner[] = [
  ...[nodeTest, vitest, jest, mocha, pytest, unittest],
  ...[go, cargo, maven, gradle, rspec, dotnet],
];
