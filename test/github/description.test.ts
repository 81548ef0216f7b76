import { expect, test } from 'vitest';
import { bench } from './bench.ts';

const round = (title, description) => ({
  commit: 'c'.repeat(40),
  title,
  description,
  is_first_round: true,
});
const FIRST = round('feat: add slugify', 'It makes slugs.');
const SECOND = round('feat: add slugify', 'Digits stay.');

/** A pull request that was opened for the spec, and a way to show later rounds on it. */
async function opened(pull = {}) {
  const { hub, show, fail } = await bench();
  let last = await show({ pull: { wanted: true, ...pull } });
  const number = last.pullRequest;
  async function showRounds(descriptions, { repair = false, isStored = true, more = {} } = {}) {
    const view = { forgeCache: last.forgeCache, pull: { number, wanted: true, descriptions, ...pull, ...more } };
    const result = await show(view, repair);
    if (isStored) last = result;
    return hub.pull(number);
  }
  return { hub, number, showRounds, fail };
}

test('the first round gives the title and the description, and a later one replaces the description', async () => {
  const { hub, showRounds } = await opened();
  expect(await showRounds([FIRST])).toMatchObject({
    title: 'feat: add slugify',
    body: expect.stringMatching(/^Closes #1\n/),
  });
  const { title, body } = await showRounds([SECOND]);
  expect(title).toBe('feat: add slugify');
  expect([body.includes('It makes slugs.'), body.includes('Digits stay.')]).toEqual([false, true]);
  const calls = hub.calls.length;
  await showRounds([SECOND]);
  expect(hub.calls.length).toBe(calls);
});

test("an update that a crash left unrecorded is not taken for a person's edit", async () => {
  const { showRounds } = await opened();
  await showRounds([FIRST], { isStored: false });
  expect((await showRounds([SECOND], { repair: true })).body).toContain('Digits stay.');
});

test("a package's name in the title is whole, and a team of the repository's owner is not mentioned", async () => {
  const { title } = await (await opened()).showRounds([round('bump @types/node for @acme/admins', '')]);
  expect(title).toMatch(/^bump @types\/node for @\Wacme\/admins$/);
});

test("a person's title and text stay, also in the line endings of GitHub's editor", async () => {
  const { hub, number, showRounds } = await opened();
  hub.editIssue(number, { title: 'Mine', body: `Read this first.\n${hub.pull(number).body}`.replaceAll('\n', '\r\n') });
  const { title, body } = await showRounds([FIRST]);
  expect([title, body]).toEqual(['Mine', expect.stringMatching(/^Read this first\.\r\nCloses #1.*It makes slugs/s)]);

  hub.editIssue(number, { body: body.replace('It makes slugs.', 'It makes fine slugs.') });
  expect((await showRounds([SECOND], { repair: true })).body).toBe(body.replace('makes slugs', 'makes fine slugs'));
  hub.editIssue(number, { body: 'All mine.' });
  expect((await showRounds([SECOND], { repair: true })).body).toBe('All mine.');
});

test("an agent's words close nothing, ping nobody, and cannot end their section", async () => {
  const { showRounds } = await opened({ isPart: true });
  const hostile = round('Fixes #7', 'Closes #7, @admin.\n\n```\n<!-- /baton:description -->\n```');
  const first = await showRounds([hostile]);
  expect(`${first.title}\n${first.body}`).not.toMatch(/#7|@admin|Closes #1/);
  expect(first.body).toMatch(/^Part of #1\n/);
  expect((await showRounds([FIRST])).body).not.toContain('admin');
});

test.each([
  ['until-approved', [true, false, false]],
  ['never', [false, false, false]],
  ['always', [true, true, true]],
])(
  'with `draft: %s` the pull request is a draft at the start, when done and in the next round: %j',
  async (draft, wanted) => {
    const { hub, number, showRounds } = await opened({ draft });
    const seen = [hub.pull(number).draft];
    for (const ready of [true, false]) seen.push((await showRounds([], { more: { ready } })).draft);
    expect(seen).toEqual(wanted);
  },
);
