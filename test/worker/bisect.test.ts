import { afterAll, expect, test } from 'vitest';
import { searchHistory } from '../../src/worker/bisect.ts';
import { openScratch } from '../git/scratch.ts';

const { repo, close } = await openScratch();
afterAll(close);

let histories = 0;

/** Commits named 1 to `length`. `parents` replaces the usual parent of some, and `tags` names some. */
async function history(length, { parents = {}, tags = {} } = {}) {
  histories += 1;
  const commits = Array.from({ length }, (_, index) => {
    const n = index + 1;
    const [from, ...merges] = parents[n] ?? (n > 1 ? [n - 1] : []);
    const links = [from && `from :${from}`, ...merges.map((merge) => `merge :${merge}`)].filter(Boolean);
    const header = `commit refs/heads/h${histories}\nmark :${n}\ncommitter A <a@example.com> ${histories * 1000 + n} +0000`;
    return [header, `data ${String(n).length}\n${n}`, ...links, ''].join('\n');
  });
  const resets = Object.entries(tags).map(([name, n]) => `reset refs/tags/${name}\nfrom :${n}\n`);
  await repo.run(['fast-import', '--quiet', '--force'], { input: [...commits, ...resets].join('\n') });
  const rows = (await repo.text(['log', '--format=%H %s', `h${histories}`])).split('\n').map((row) => row.split(' '));
  const numbers = new Map(rows.map(([id, subject]) => [id, Number(subject)]));

  /** `resultOf` gives `passes`, `skipped`, or the way in which a commit fails. */
  return async (resultOf, { versions = [], maxProbes = 100, isShallow = false } = {}) => {
    const overdue = new AbortController();
    const probeOf = (n) => {
      const result = resultOf(n);
      return ['passes', 'skipped'].includes(result) ? { result } : { result: 'fails', detail: result };
    };
    let probes = 0;
    const found = await searchHistory({
      ...{ repo, tip: rows[0][0], today: probeOf(length), versions, overdue: overdue.signal },
      shallow: isShallow ? rows.at(-1)[0] : '',
      async probe(commit) {
        if (++probes === maxProbes) overdue.abort();
        return probeOf(numbers.get(commit));
      },
    });
    const suspects = found.suspects.map(({ subject }) => Number(subject));
    return { ...found, suspects, oldest: Number(found.oldest.subject), probes };
  };
}

test.each([2, 3, 100, 199, 200])('the commit that broke the test is found in few runs: %i of 200', async (culprit) => {
  const found = await (await history(200))((n) => (n < culprit ? 'passes' : 'wrong'));
  expect(found).toMatchObject({ suspects: [culprit], suspect_count: 1, cut_by: null });
  expect(found.probes).toBeLessThan(15);
});

test('a commit of a merged branch is named, and so is a merge that broke what both sides had right', async () => {
  // 4 to 6 branch off at 2, and are merged by 8.
  const search = await history(9, { parents: { 4: [2], 7: [3], 8: [7, 6] } });
  expect((await search((n) => ([5, 6, 8, 9].includes(n) ? 'wrong' : 'passes'))).suspects).toEqual([5]);
  expect((await search((n) => (n >= 8 ? 'wrong' : 'passes'))).suspects).toEqual([8]);
});

test('commits that cannot be built are skipped, and are suspects only beside the change', async () => {
  const search = await history(100);
  const within = (from, to, culprit) => (n) => (n >= from && n <= to ? 'skipped' : n < culprit ? 'passes' : 'wrong');
  expect(await search(within(45, 75, 80))).toMatchObject({ suspects: [80], suspect_count: 1 });
  expect(await search(within(50, 51, 51))).toMatchObject({ suspects: [52, 51, 50], suspect_count: 3 });
});

test.each(['skipped', 'no such function'])('a short time in which it passed is found after "%s"', async (before) => {
  const found = await (await history(300))((n) => (n < 120 ? before : n < 123 ? 'passes' : 'wrong'));
  expect(found.suspects).toEqual([123]);
});

test('a test that never passed is followed as far back as it runs', async () => {
  const search = await history(100);
  expect(await search((n) => (n < 30 ? 'skipped' : 'wrong'))).toMatchObject({
    opposite: null,
    oldest: 30,
    cut_by: null,
  });
  expect(await search(() => 'wrong', { isShallow: true })).toMatchObject({ oldest: 1, cut_by: 'history' });
});

test('a test that passes today is tried on the latest releases, and on those that the report names', async () => {
  const search = await history(60, { tags: { 'v1.0': 10, 'v1.1': 20, 'v1.2': 30, 'v1.3': 40, 'v1.4': 50 } });
  const fixedBy = (fix) => (n) => (n < fix ? 'wrong' : 'passes');
  expect(await search(fixedBy(44))).toMatchObject({ opposite: { tag: 'v1.3' }, suspects: [44] });
  expect(await search(fixedBy(15))).toMatchObject({ opposite: null, oldest: 30 });
  expect(await search(fixedBy(15), { versions: ['1.0'] })).toMatchObject({ opposite: { tag: 'v1.0' }, suspects: [15] });
});

test('at the time limit it reports the range that is left', async () => {
  const found = await (await history(200))((n) => (n < 150 ? 'passes' : 'wrong'), { maxProbes: 5 });
  expect(found.cut_by).toBe('time');
  expect(found.suspects[0]).toBeGreaterThanOrEqual(150);
  expect(found.suspects[0] - found.suspect_count).toBeLessThan(150);
  expect(found.suspect_count).toBeGreaterThan(1);
});
