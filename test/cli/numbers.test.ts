import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Desktop } from './desktop.ts';

test.each([
  ['run', '--quick', 'Second'],
  ['relay', 'implement: Second'],
])('`baton %s` takes the next number if another pipeline has begun and stopped under its own', async (...args) => {
  using desktop = new Desktop({ agents: { implement: 'true' } });
  await desktop.run(['run', '--quick', 'First']);
  const first = desktop.git('rev-parse', 'refs/baton/1');
  desktop.git('update-ref', '-d', 'refs/baton/1');
  // The first pipeline appears just after the second command has looked for a free number.
  const git = execFileSync('sh', ['-c', 'command -v git'], { encoding: 'utf8' }).trim();
  const script = `${git} "$@" || exit
case "$*" in *for-each-ref*refs/baton/*) ${git} update-ref refs/baton/1 ${first} '' 2>/dev/null;; esac; exit 0`;
  writeFileSync(join(desktop.temp, 'git'), `#!/bin/sh\n${script}\n`, { mode: 0o755 });

  await desktop.run(args, { env: { PATH: `${desktop.temp}:${process.env.PATH}` } });
  expect(desktop.git('rev-parse', 'refs/baton/1')).toBe(first);
  expect(desktop.state(2).title).toBe('Second');
});
