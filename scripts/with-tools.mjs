// Runs a command with the project's dependencies installed and Node 24 first on PATH.
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';

const root = fileURLToPath(new URL('..', import.meta.url));

function run(command, args, options) {
  const { status, error } = spawnSync(command, args, { stdio: 'inherit', ...options });
  if (error) throw error;
  if (status !== 0) process.exit(status ?? 1);
}

function install(what, directory, ...flags) {
  const digest = createHash('sha256')
    .update(readFileSync(join(directory, 'package-lock.json')))
    .digest('hex');
  const stamp = join(directory, 'node_modules', '.installed-lockfile');
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === digest) return;
  console.error(`Installing ${what}. That can take a few minutes.`);
  run('npm', ['install', '--no-save', '--ignore-scripts', '--loglevel=error', ...flags], { cwd: directory });
  writeFileSync(stamp, digest);
}

install('the dependencies', root);
const path = [join(root, 'node_modules', '.bin'), process.env.PATH];
if (Number.parseInt(process.versions.node, 10) < 24) {
  const directory = join(root, 'scripts', 'node24');
  install('Node 24 for this clone', directory, '--no-bin-links');
  path.unshift(join(directory, 'node_modules', `node-${process.platform}-${process.arch}`, 'bin'));
}
const [command, ...args] = process.argv.slice(2);
run(command, args, { cwd: root, env: { ...process.env, PATH: path.join(delimiter) } });
