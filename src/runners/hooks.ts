// Joins the runners' hooks, so that they watch a command of any shape with no change to the command itself.
import { quote } from '../ecosystems/shared/shell.ts';
import { type Project, stemOf } from './project.ts';
import type { Runner, Selection } from './runner.ts';
import { preloadHook } from './shared/node.ts';

/** More would not fit in a command's arguments. */
const MAX_CHOSEN = { files: 300, tests: 1000 };

export interface Hooks {
  /** By their paths in the hooks' directory. */
  files: Record<string, string>;
  /** The words that go before the command's own. */
  prefix: string[];
}

function stemsOf({ tests, files }: Required<Selection>): string[] | null {
  if (tests.length > MAX_CHOSEN.tests || tests.some(({ file }) => !file)) return null;
  const stems = new Set([...files, ...tests.flatMap(({ file }) => file ?? [])].map(stemOf));
  return stems.size > 0 && stems.size <= MAX_CHOSEN.files ? [...stems] : null;
}

/** Every hook is off unless `bin` in `directory` is on PATH. A runner's hook takes it off before the tests start. */
export function hooksFor(runners: readonly Runner[], directory: string, project: Project, chosen?: Selection): Hooks {
  const selection = chosen ? { tests: [], files: [], keepsLinters: false, ...chosen } : null;
  const stems = selection && stemsOf(selection);
  const hooks = runners.map(({ hook }) => hook({ directory, project, selection, stems }));
  const preloads = hooks.flatMap(({ preload }) => preload ?? []);
  if (preloads.length > 0) hooks.push(preloadHook(preloads));

  const start = `hooks=${quote(directory)}`;
  const files: Hooks['files'] = Object.assign({}, ...hooks.map((hook) => hook.files));
  files['selection.json'] = JSON.stringify({
    isSession: selection !== null,
    stems,
    keepsLinters: selection?.keepsLinters,
  });
  const prelude = new Set([start, ...hooks.flatMap((hook) => hook.prelude ?? [])]);
  for (const [program, code] of hooks.flatMap(({ shims = {} }) => Object.entries(shims))) {
    const find = `real=$(PATH=\${PATH##*"$hooks/bin:"}; command -v ${program})`;
    files[`bin/${program}`] = ['#!/bin/sh', start, find, code, 'exec "$real" "$@"', ''].join('\n');
    // A script may ask whether a program is installed.
    prelude.add(`command -v ${program} >/dev/null || rm "$hooks/bin/${program}"`);
  }
  const script = [...prelude, 'PATH="$hooks/bin:$PATH"', 'exec "$@"'].join('\n');
  return { files, prefix: ['/bin/sh', '-c', script, 'sh'] };
}
