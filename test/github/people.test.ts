import { expect, test } from 'vitest';
import { mayCommand, ownLogin } from '../../src/github/people.ts';
import { getPull } from '../../src/github/resources.ts';
import { bench } from './bench.ts';

test('obeys writers, whatever their association, and only the bots that are listed', async () => {
  const { hub, github } = await bench();
  hub.addUser('private', { permission: 'maintain', association: 'CONTRIBUTOR' });
  hub.addUser('member', { permission: 'triage', association: 'MEMBER' });
  const may = (login: string, bots: string[] = []) =>
    mayCommand(github, { login, type: login.endsWith(']') ? 'Bot' : 'User' }, bots);
  for (const login of ['admin', 'maintainer', 'private']) expect(await may(login), login).toBe(true);
  for (const login of ['member', 'reader', 'stranger', 'Copilot', 'x[bot]'])
    expect(await may(login), login).toBe(false);
  expect(await may('renovate[bot]', ['Renovate'])).toBe(true);
  expect(await may('Renovate[bot]', ['renovate[BOT]'])).toBe(true);
  expect(await may('stranger', ['stranger'])).toBe(false);
});

test('asks once who it is, spells it as REST does, and does not remember a failure', async () => {
  const { hub, github, fail } = await bench();
  fail('before', /graphql/, { status: 400 });
  fail('before', /graphql/, { status: 200, body: { data: { f0: { login: 'github-actions' } } } });
  await expect(ownLogin(github)).rejects.toThrow('GraphQL');
  expect([await ownLogin(github), await ownLogin(github)]).toEqual(['github-actions[bot]', 'github-actions[bot]']);
  expect(hub.calls).toHaveLength(2);
});

test("tells a fork's pull request from one in the repository", async () => {
  const { hub, github } = await bench();
  const { number, sha } = hub.openPull({ by: 'stranger', fork: true, files: { 'a.txt': 'a' } });
  expect(await getPull(github, number)).toEqual({
    head: sha,
    headBranch: 'topic',
    sameRepository: false,
    baseBranch: 'main',
  });
  const own = hub.openPull({ files: { 'a.txt': 'a' } }).number;
  expect(await getPull(github, own)).toMatchObject({ sameRepository: true });
});
