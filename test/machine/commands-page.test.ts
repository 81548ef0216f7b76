import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { commandsTable } from '../../scripts/docs/commands.ts';
import { parseHandover } from '../../src/formats/handover.ts';
import { START_LABELS, STATE_LABELS } from '../../src/machine/labels.ts';

const page = readFileSync(new URL('../../docs/reference/commands.md', import.meta.url), 'utf8');

test('docs/reference/commands.md has the current table (run scripts/generate-docs.ts) and every label', () => {
  expect(page).toContain(`<!-- generated:commands -->\n${commandsTable()}\n<!-- /generated -->`);
  for (const label of [...START_LABELS, ...STATE_LABELS]) expect(page).toContain(`\`${label}\``);
});

test('its example is a valid handover', () => {
  const example = /```markdown\n(.+?)```/s.exec(page)[1];
  expect(parseHandover(example)).toMatchObject({ handover: { scope: ['src/parser/**', 'test/parser.test.ts'] } });
});
