// Joins the runners' hooks, so that they watch a command of any shape with no change to the command itself.
import { posix } from 'node:path';
import { quote } from '../ecosystems/shared/shell.ts';
import { type Project, stemOf } from './project.ts';
import type { Runner, Selection } from './runner.ts';
import { preloadHook } from './shared/node.ts';

/** More would not fit in a command's arguments. */
const MAX_CHOSEN_FILES = 300;

export interface Hooks {
  /** By their paths in the hooks' directory. */
  files: Record<string, string>;
  /** The words that go before the command's own. */
  prefix: string[];
}

/** What the hooks leave out of a run. */
interface Filter {
  stems: string[];
  /** The project's other files of the same names, such as each app's `tests.py`, by their full paths. */
  namesakes: string[];
  /** The runners that have a chosen test. Null if that is not known. */
  runners: string[] | null;
}

/** Null if every test has to run. Files are chosen by name, because a runner may get them compiled. */
function filterOf({ tests, files }: Required<Selection>, project: Project): Filter | null {
  if (tests.some(({ file }) => !file)) return null;
  const reported = new Set(tests.flatMap(({ file }) => file ?? []));
  const paths = new Set([...files, ...reported]);
  const stems = new Set([...paths].map(stemOf));
  if (stems.size === 0 || stems.size > MAX_CHOSEN_FILES) return null;
  const names = new Set([...paths].map((path) => posix.basename(path)));
  const namesakes = [...project.paths].filter((path) => names.has(posix.basename(path)) && !paths.has(path));
  return {
    stems: [...stems],
    namesakes: namesakes.map((path) => posix.join(project.root, path)),
    runners: paths.size === reported.size ? [...new Set(tests.map(({ runner }) => runner))] : null,
  };
}

/** Every hook is off unless `bin` in `directory` is on PATH. A runner's hook takes it off before the tests start. */
export function hooksFor(runners: readonly Runner[], directory: string, project: Project, chosen?: Selection): Hooks {
  const selection = chosen ? { tests: [], files: [], keepsLinters: false, ...chosen } : null;
  const filter = selection && filterOf(selection, project);
  const stems = filter?.stems ?? null;
  const hooks = runners.map(({ hook }) => hook({ directory, project, selection, stems }));
  const preloads = hooks.flatMap(({ preload }) => preload ?? []);
  if (preloads.length > 0) hooks.push(preloadHook(preloads));

  const start = `hooks=${quote(directory)}`;
  const files: Hooks['files'] = Object.assign({}, ...hooks.map((hook) => hook.files));
  files['selection.json'] = JSON.stringify({
    isSession: selection !== null,
    ...(filter ?? { stems: null, namesakes: [], runners: null }),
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
