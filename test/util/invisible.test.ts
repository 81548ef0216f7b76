import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { readInput } from '../../src/cli/terminal/input.ts';
import { visibleText } from '../../src/markdown/visible.ts';
import { withoutInvisible } from '../../src/util/invisible.ts';

const OUTPUT =
  '\u001B[2K\u001B[1;32mok\u001B[0m \u001B[38;5;196ma[0]\u001B(B\u001B[m \u001B]8;;file:///a.js\u0007a.js\u001B]8;;\u0007 [32m';
const PLAIN = 'ok a[0] a.js [32m';

test("a terminal's codes are removed whole from notes, comments and files", async () => {
  expect(withoutInvisible(OUTPUT)).toBe(PLAIN);
  expect(visibleText(`\`\`\`\n${OUTPUT}\n\`\`\``)).toBe(`\`\`\`\n${PLAIN}\n\`\`\``);
  const directory = mkdtempSync(join(tmpdir(), 'baton-test-'));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  writeFileSync(join(directory, 'task.md'), OUTPUT);
  expect(await readInput(join(directory, 'task.md'))).toBe(PLAIN);
});
