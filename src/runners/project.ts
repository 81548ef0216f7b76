import { posix } from 'node:path';

export function stemOf(path: string): string {
  return posix.parse(path).name;
}

function lineAt(text: string, index: number): number {
  let line = 1;
  for (let at = text.indexOf('\n'); at >= 0 && at < index; at = text.indexOf('\n', at + 1)) line++;
  return line;
}

function sharedDirectories(a: string, b: string): number {
  const [first = [], second = []] = [a, b].map((path) => posix.dirname(path).split('/').reverse());
  const index = first.findIndex((name, depth) => name !== second[depth]);
  return index < 0 ? first.length : index;
}

const SOURCE = /\.([cm]?[jt]sx?|py|rb|java|kt|groovy|scala|cs|fs|vb|php|swift|exs?|dart|c|cc|cpp)$/;

/** The tracked files of a workspace, in which the runners find where a test is written. */
export class Project {
  /** The workspace, as a command sees it. */
  readonly root: string;
  readonly paths: ReadonlySet<string>;
  /** A file's text, or an empty one if it cannot be read. */
  readonly read: (path: string) => string;
  #lastRead = { path: '', text: '' };
  #byStem: Map<string, string[]> | undefined;

  constructor(root: string, paths: Iterable<string>, read: (path: string) => string) {
    this.root = root;
    this.paths = new Set(paths);
    this.read = read;
  }

  matching(pattern: RegExp): string[] {
    return [...this.paths].filter((path) => pattern.test(path));
  }

  /** The text without the workspace's path, which can differ from run to run. */
  relative(text: string): string {
    return text.replaceAll(`file://${this.root}/`, '').replaceAll(`${this.root}/`, '');
  }

  /** The line that alone has a test's own title in quotes, or declares a method of that name. */
  lineOf(path: string, name: string): number | undefined {
    if (this.#lastRead.path !== path) this.#lastRead = { path, text: this.read(path) };
    const { text } = this.#lastRead;
    const title = name.split(' > ').at(-1) ?? name;
    const forms = [`'${title}'`, `"${title}"`, `\`${title}\``, ` ${title.replace(/^[\w.]*\.|[([].*/g, '')}(`];
    const form = forms.find((each) => each.length > 2 && text.includes(each));
    const index = form ? text.indexOf(form) : -1;
    return form && !text.includes(form, index + 1) ? lineAt(text, index) : undefined;
  }

  /** The tracked file that a path names, or from which it was compiled. Undefined if several fit equally well. */
  sourceOf(reported: string): string | undefined {
    const path = posix.normalize(this.relative(reported));
    if (this.paths.has(path)) return path;
    if (!this.#byStem) {
      this.#byStem = new Map();
      for (const source of this.matching(SOURCE)) {
        const stem = stemOf(source);
        this.#byStem.set(stem, [...(this.#byStem.get(stem) ?? []), source]);
      }
    }
    const [best, next] = (this.#byStem.get(stemOf(path)) ?? [])
      .map((source) => ({ source, score: sharedDirectories(source, path) }))
      .sort((a, b) => b.score - a.score);
    return best?.score === next?.score ? undefined : best?.source;
  }
}

/** The first group of each match in a text, with its line. */
export function declarationsIn(text: string, pattern: RegExp): { name: string; line: number }[] {
  let [line, position] = [1, 0];
  return [...text.matchAll(pattern)].map((match) => {
    const end = match.index + match[0].length;
    line += text.slice(position, end).split('\n').length - 1;
    position = end;
    return { name: match[1] ?? '', line };
  });
}
