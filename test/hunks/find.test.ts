import { afterAll, expect, test } from 'vitest';
import { changesBetween, writeFiles } from '../../src/git/objects.ts';
import { findHunks } from '../../src/hunks/find.ts';
import { openScratch } from '../git/scratch.ts';

const { repo, empty, close } = await openScratch();
afterAll(close);

const flatten = (hunks) => hunks.flatMap((hunk) => [hunk, ...flatten(hunk.parts)]);
const squash = (text) => text.replace(/\s+/g, ' ').trim();

async function hunksBetween(before, after) {
  const [base, tree] = [await writeFiles(repo, empty, before), await writeFiles(repo, empty, after)];
  return flatten(await findHunks(repo, { base, tree }, await changesBetween(repo, base, tree)));
}

/** The hunks of a file that is written as a diff, each as its line and the file without it. */
async function hunksOf(path, diff, ending = '\n') {
  const side = (other) =>
    diff
      .split('\n')
      .slice(1)
      .flatMap((line) => (line.startsWith(other) ? [] : line.slice(1) + ending))
      .join('');
  const hunks = await hunksBetween(side('+') ? { [path]: side('+') } : {}, { [path]: side('-') });
  return hunks.map(({ line, without }) => `${line}: ${squash(without())}`);
}

const TWO_BRANCHES = `
 function f(x) {
+  if (x < 0) return 0;
+  if (x > 9) {
+    return 9;
+  }
   return x;
 }`;

test.each([
  [
    'edits that are one line apart',
    'a.js',
    `
-a(1);
+a(2);
 b();
-c(1);
+c(2);`,
    ['1: a(1); b(); c(2);', '3: a(2); b(); c(1);'],
  ],
  [
    'two branches in one added block',
    'a.js',
    TWO_BRANCHES,
    ['2: function f(x) { if (x > 9) { return 9; } return x; }', '3: function f(x) { if (x < 0) return 0; return x; }'],
  ],
  [
    'two edited branches on adjacent lines',
    'a.ts',
    `
-if (low) return fail(1);
-if (high) return stop(2);
+if (low) return fail(3);
+if (high) return stop(4);`,
    ['1: if (low) return fail(1); if (high) return stop(4);', '2: if (low) return fail(3); if (high) return stop(2);'],
  ],
  [
    'a guard beside an edited line',
    'a.java',
    `
-return a / b;
+if (b == 0) throw new Oops();
+return round(a / b);`,
    ['1: return round(a / b);', '2: if (b == 0) throw new Oops(); return a / b;'],
  ],
  [
    'the arms of a conditional',
    'a.js',
    `
+if (a) {
+  one();
+} else if (b) {
+  two();
+} else {
+  three();
+}
 done();`,
    [
      '1: if (a) { } else if (b) { two(); } else { three(); } done();',
      '3: if (a) { one(); } else { three(); } done();',
      '5: if (a) { one(); } else if (b) { two(); } done();',
    ],
  ],
  [
    "Python's arms, of which the first needs a body",
    'a.py',
    `
 def f(x):
+    if x < 0:
+        x = 0
+    elif x > 9:
+        x = 9
     return x`,
    ['2: def f(x): if x < 0: pass elif x > 9: x = 9 return x', '4: def f(x): if x < 0: x = 0 return x'],
  ],
  [
    "Ruby's arms and modifiers",
    'a.rb',
    `
 def f(x)
+  return 0 unless x
+  if x < 0
+    x = 0
+  elsif x > 9
+    x = 9
+  end
   x
 end`,
    [
      '2: def f(x) if x < 0 x = 0 elsif x > 9 x = 9 end x end',
      '3: def f(x) return 0 unless x if x < 0 elsif x > 9 x = 9 end x end',
      '5: def f(x) return 0 unless x if x < 0 x = 0 end x end',
    ],
  ],
  [
    "Go's cases, with the import that only one of them uses",
    'a.go',
    `
 import (
+	"net/url"
 )
 func f() {
 	switch k {
+	case 1:
+		url.Parse(s)
+	case 2:
+		stop()
 	}
 }`,
    [
      '6: import ( ) func f() { switch k { case 2: stop() } }',
      '8: import ( "net/url" ) func f() { switch k { case 1: url.Parse(s) } }',
    ],
  ],
  [
    'old code with the import that it needs',
    'a.py',
    `
-import math
 x = 1
-y = math.floor(x)
+y = int(x)`,
    ['2: import math x = 1 y = math.floor(x)'],
  ],
  [
    'a block that is opened and closed by two edits',
    'a.js',
    `
+try {
 go();
+} catch {}`,
    ['1: go();'],
  ],
  [
    'a new file, with the branch of its function',
    'a.js',
    `
+export function f(x) {
+  if (!x) return 0;
+  return 1;
+}`,
    ['1: ', '2: export function f(x) { return 1; }'],
  ],
  [
    'Rust code, and not the tests that follow it',
    'src/lib.rs',
    `
 fn a() {}
+fn b<'a>() -> char { '{' }
+#[cfg(test)]
+mod tests {
+    #[test]
+    fn t() { if true { b(); } }
+}`,
    ['2: fn a() {} #[cfg(test)] mod tests { #[test] fn t() { if true { b(); } } }'],
  ],
  [
    "the arms of Rust's match",
    'a.rs',
    '\n match a {\n-    One => b(1),\n-    Two { x } => c(x, 1),\n+    One => b(2),\n+    Two { x } => c(x, 2),\n }',
    ['2: match a { One => b(1), Two { x } => c(x, 2), }', '3: match a { One => b(2), Two { x } => c(x, 1), }'],
  ],
  [
    'the operand that an edited condition gains, and not the one that it had',
    'a.js',
    '\n-if (isNaN(a)) fail(1);\n+if (isNaN(a) || !isFinite(a)) fail(2);',
    ['1: if (isNaN(a)) fail(1);', '1: if (isNaN(a)) fail(2);'],
  ],
  ['an operand once, if it is the whole edit', 'a.js', '\n-if (a) b();\n+if (a && c) b();', ['1: if (a) b();']],
  [
    'operands by their precedence, and none in a string',
    'a.py',
    '\n-x = a\n+x = a or f(b, "c or d") and not e',
    ['1: x = a', '1: x = a or not e', '1: x = a or f(b, "c or d")'],
  ],
  [
    'operands on several lines',
    'a.go',
    '\n-if a {\n+if x := f(); x == 1 ||\n+  b[0] >= 2 {\n   c()\n }',
    ['1: if a { c() }', '1: if x := f(); b[0] >= 2 { c() }', '2: if x := f(); x == 1 { c() }'],
  ],
  ['no operand in a closure', 'a.rs', '\n-f(a);\n+f(move || b, || c);', ['1: f(a);']],
  ['a removed line', 'a.js', '\n a();\n-b();\n c();', ['2: a(); b(); c();']],
  ['a space in a string', 'a.js', '\n-a("x//y");\n+a("x// y");', ['1: a("x//y");']],
  [
    'a value after a colon',
    'a.ts',
    '\n-f({ a: b }, c ? d : e);\n+f({ a: z }, c ? d : e);',
    ['1: f({ a: b }, c ? d : e);'],
  ],
  ["Python's indentation", 'a.py', '\n if a:\n     b()\n-c()\n+    c()', ['3: if a: b() c()']],
  ['a text in Python', 'a.py', '\n a = f(\n-    """x"""\n+    """y"""\n )', ['2: a = f( """x""" )']],
])('finds %s', async (_, path, diff, expected) => {
  expect(await hunksOf(path, diff)).toEqual(expected);
});

test.each([
  ['comments', 'a.js', '\n /*\n- a\n+ b\n */\n-f(/[/*]/); // a\n+f(/[/*]/); // b'],
  ['formatting', 'a.js', `\n-f('a', b)\n+f(\n+  "a",\n+  b,\n+);`],
  ['imports', 'a.ts', "\n import {\n+  b,\n   a,\n } from 'a';\n+const c = require('c');"],
  ['declared types', 'a.ts', '\n interface A {\n+  b: string;\n }\n+export type B =\n+  | 1\n+  | 2;'],
  [
    'annotations',
    'a.ts',
    '\n-function f(a, b = 1) {\n+function f<T>(a: Map<T, () => void>, b: number = 1): T[] {\n g();\n-const c = d;\n+const c: C = d! as C;',
  ],
  [
    'type hints',
    'a.py',
    '\n-def f(a, b=1):\n+def f(a: dict[str, int], b: int = 1) -> None:\n     g()\n-    c = 1\n+    c: int = 1',
  ],
  ['a docstring', 'a.py', '\n def f():\n     """One.\n+\n+    if two: three\n     """\n     g()'],
  ['a hint for the compiler', 'a.java', '\n+@Override\n void f() {}'],
  ['a removed function', 'a.go', '\n var a = 1\n-func b() {\n-	c()\n-}'],
  ['generated code', 'a.go', '\n // Code generated by stringer. DO NOT EDIT.\n+var a = 1'],
  ...['README.md', 'a.d.ts', 'examples/a.js', 'test/a.js', 'vite.config.js'].map((path) => [path, path, '\n+a();']),
])('does not count %s', async (_, path, diff) => {
  expect(await hunksOf(path, diff)).toEqual([]);
});

test('line endings and other encodings are kept, and are no hunk themselves', async () => {
  expect(await hunksOf('a.js', TWO_BRANCHES, '\r\n')).toEqual(await hunksOf('a.js', TWO_BRANCHES));
  const after = Buffer.from('a("\xe9");\r\nb(2);\r\n', 'latin1');
  const [hunk, ...others] = await hunksBetween(
    { 'a.js': Buffer.from('a("\xe9");\nb(1);', 'latin1') },
    { 'a.js': after },
  );
  expect([hunk.line, hunk.without(), others]).toEqual([2, 'a("\xe9");\r\nb(1);\n', []]);
});

test('a moved file has only its edits, and a deleted file has none', async () => {
  const text = (last) => `${'first();\nsecond();\nthird();\n'.repeat(3)}last(${last});\n`;
  const hunks = await hunksBetween({ 'a.js': text(1), 'gone.js': 'x();\n' }, { 'b.js': text(2) });
  expect(hunks.map(({ line, without }) => [line, without()])).toEqual([[10, text(1)]]);
});
