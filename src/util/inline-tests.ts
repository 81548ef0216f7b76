// Rust keeps a file's unit tests in a module at its end, so one file is both code and tests.

const TEST_MODULE = /^#\[cfg\((?:all\()?test\b.*\]\s*(?:#\[.*\]\s*)*(?:pub(?:\(\w+\))? )?mod \w+ \{/m;

/** A file's code and its trailing module of tests. `tests` is empty if it has none, or if more code follows them. */
export function splitInlineTests(path: string, text: string): { code: string; tests: string } {
  const start = path.endsWith('.rs') ? text.search(TEST_MODULE) : -1;
  const modules = text.slice(Math.max(start, 0)).split(/(?<=^\})/m);
  const areAllTests = modules.every((part) => TEST_MODULE.test(part) || part.replace(/\/\/.*/g, '').trim() === '');
  return start >= 0 && areAllTests
    ? { code: text.slice(0, start), tests: text.slice(start) }
    : { code: text, tests: '' };
}
