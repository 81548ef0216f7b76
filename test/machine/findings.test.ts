import { expect, test } from 'vitest';
import { trackFindings } from '../../src/machine/findings.ts';
import type { Opinion } from '../../src/machine/message.ts';
import { aFinding, anOpinion, COMMIT } from '../github/samples.ts';

/** Closes a round in which F1 was open. */
function close(...members: Partial<Opinion>[]) {
  const panel = members.map((member) => ({ ...anOpinion(), commit: COMMIT, findings: [], earlier: [], ...member }));
  const { kept, ...round } = trackFindings([{ ...aFinding(), open: true }], panel);
  return { ...round, open: kept.filter(({ open }) => open).map(({ id }) => id) };
}

const says = (fixed: boolean) => ({ earlier: [{ id: 'F1', fixed }] });

test('one reviewer who still sees a fault outweighs any who call it fixed', () => {
  expect(close(says(true), {})).toMatchObject({ earlier: [{ fixed: true }], open: [] });
  expect(close(says(true), says(false))).toMatchObject({ earlier: [{ fixed: false }], open: ['F1'] });
  expect(close({})).toMatchObject({ earlier: [{ fixed: null }], open: ['F1'] });
});

test('a finding that is repeated, on any line, stays the one that it was', () => {
  const repeated = { findings: [aFinding({ line: 9, text: 'accents are DROPPED' })] };
  expect(close(says(true), repeated)).toMatchObject({ findings: [], earlier: [{ fixed: false }], open: ['F1'] });
});

test('a new finding opens a thread once, and a minor one not on a line whose thread still stands', () => {
  const found = { findings: [aFinding({ severity: 'minor', text: 'Digits are dropped.' })] };
  expect(close(found, found).findings).toMatchObject([{ id: 'F2', inline: false }]);
  expect(close({ ...found, ...says(true) }).findings).toMatchObject([{ id: 'F2', inline: true }]);
  const blocker = { findings: [aFinding({ severity: 'blocker', text: 'Digits are dropped.' })] };
  expect(close(blocker).findings).toMatchObject([{ id: 'F2', inline: true }]);
});
