// Builds dist/, which is committed because GitHub runs an action without installing anything.
import { execFile } from 'node:child_process';
import { readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { promisify } from 'node:util';
import { transform } from 'esbuild';
import { DIGEST_FILE, sourceDigest } from './source-digest.ts';

const ENTRIES = { action: 'src/action/main.ts', cli: 'src/cli/main.ts' };

/** What `baton init` writes. The bundle can read no file beside it, so it gets a copy of each. */
const WORKFLOWS = {
  single: '.github/workflows/baton.yml',
  'per-stage': 'docs/examples/one-runner-per-stage.yml',
  schedule: 'docs/examples/schedule.yml',
};

const copies = Object.entries(WORKFLOWS).map(async ([layout, path]) => [layout, await readFile(path, 'utf8')]);
await writeFile(
  'src/cli/workflows.json',
  `${JSON.stringify(Object.fromEntries(await Promise.all(copies)), null, 2)}\n`,
);

/** ncc minifies only the entry, and not the parts that are loaded on demand. Names stay, for stack traces. */
async function minifyParts(directory: string): Promise<void> {
  for (const name of (await readdir(directory)).filter((file) => file.endsWith('.index.js'))) {
    const source = await readFile(`${directory}/${name}`, 'utf8');
    const { code } = await transform(source, { minifyWhitespace: true, minifySyntax: true, target: 'node20' });
    await writeFile(`${directory}/${name}`, code);
  }
}

await rm('dist', { recursive: true, force: true });
await Promise.all(
  Object.entries(ENTRIES).map(async ([name, entry]) => {
    const flags = ['--transpile-only', '--minify', '--no-cache', '--license', 'licenses.txt'];
    await promisify(execFile)('ncc', ['build', entry, '--out', `dist/${name}`, ...flags]);
    await minifyParts(`dist/${name}`);
    console.log(`Built dist/${name}`);
  }),
);
await writeFile(DIGEST_FILE, sourceDigest());
