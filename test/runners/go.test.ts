import { execFileSync } from 'node:child_process';
import { chmodSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { go } from '../../src/runners/go.ts';
import { hooksFor } from '../../src/runners/hooks.ts';
import { Project } from '../../src/runners/project.ts';
import { directory } from '../sandbox/harness.ts';

/** The arguments that `go` gets through the hook. The real one would first compile its whole library. */
function argumentsOf(command: string, env = {}) {
  const [bin, hooks] = [directory({ go: '#!/bin/sh\necho "$@"' }), directory()];
  chmodSync(join(bin, 'go'), 0o755);
  const { files, prefix } = hooksFor([go], hooks, new Project(bin, [], () => ''));
  for (const [path, text] of Object.entries({ ...files, 'results/.keep': '' })) {
    mkdirSync(dirname(join(hooks, path)), { recursive: true });
    writeFileSync(join(hooks, path), text, { mode: 0o755 });
  }
  const [program, ...args] = [...prefix, ...command.split(' ')];
  return String(execFileSync(program, args, { env: { PATH: `${bin}:${process.env.PATH}`, ...env } })).trim();
}

test("Go never repeats a cached pass, which may be the base's, and the project's own count holds", () => {
  expect(argumentsOf('go test ./...')).toBe('test -json -count=1 ./...');
  expect(argumentsOf('go test -count 3 ./...')).toBe('test -json -count 3 ./...');
  expect(argumentsOf('go test ./...', { GOFLAGS: '-count=2' })).toBe('test -json ./...');
});
