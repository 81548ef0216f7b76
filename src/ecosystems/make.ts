import type { Detected, Ecosystem } from './ecosystem.ts';
import type { Folder } from './shared/folder.ts';

/** In the order in which make looks for them. */
const MAKEFILES = ['GNUmakefile', 'makefile', 'Makefile'];
const TARGETS = ['test', 'tests', 'check'];
const INCLUDE = /^-?include[ \t]+([\w./-]+)[ \t]*\r?$/gm;
/** A rule that hands every other target to the Makefile of a subfolder. */
const FORWARD = /^(?:\.DEFAULT|%):.*\r?\n\t.*?(?:cd|-C) (?:([\w/-]+)|\$).*\$@/m;

/** A Makefile often wraps a package manager, whose own commands also say what to install. So it is the last resort. */
export const make: Ecosystem = { name: 'make', language: 'Make', detect, isLastResort: true };

async function detect(folder: Folder): Promise<Detected | null> {
  const own = await rulesIn(folder);
  // Where a variable names the subfolder, it is `src` by convention.
  const [forward, subfolder = 'src'] = FORWARD.exec(own) ?? [];
  const rules = forward ? `${own}\n${await rulesIn(folder.child(subfolder))}` : own;
  const defined = [...rules.matchAll(/^(\w[\w ./-]*):(?!:?=)/gm)].flatMap(([, names = '']) => names.split(' '));
  const target = TARGETS.find((name) => defined.includes(name));
  return target ? { setup: [], gate: [`make ${target}`] } : null;
}

async function rulesIn(folder: Folder): Promise<string> {
  const text = await folder.text(MAKEFILES.find((name) => folder.has(name)) ?? '');
  const included = [...text.matchAll(INCLUDE)].map(([, path = '']) => path.replace(/^\.\//, ''));
  const present = included.filter((path) => folder.paths.includes(path));
  return [text, ...(await Promise.all(present.map((path) => folder.text(path))))].join('\n');
}
