import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startWorld } from '../support/world.ts';
import { Desktop } from './desktop.ts';

test("GitHub's pipelines are read with the person's credentials, and never taken for local ones", async () => {
  await using world = await startWorld();
  await world.label('pipeline:start');
  using desktop = new Desktop();
  const { serverUrl, owner, repo, token } = world.github;
  const page = `${serverUrl}/${owner}/${repo}`;
  desktop.git('remote', 'add', 'origin', `${page}.git`);

  const denied = await desktop.run(['status', '--remote']);
  expect(denied).toMatchObject({ code: 1, stderr: expect.stringContaining('`git fetch`') });
  desktop.git('config', 'credential.helper', `!f() { echo username=x-access-token; echo "password=${token}"; }; f`);

  const [listed] = JSON.parse((await desktop.ok(['status', '--remote', '--json'])).stdout);
  expect(listed).toEqual({
    ...world.state(),
    standing: 'approval',
    problems: [],
    worth: expect.objectContaining({ open: 1 }),
  });
  expect((await desktop.ok(['status', '1', '--remote', 'origin'])).stdout).toContain('comment /approve-spec');
  expect((await desktop.ok(['log', '1', '--remote'])).stdout).toMatch(/Apply start.*Finish spec/s);
  await desktop.ok(['report', '--remote', '--out', '../report.html']);
  expect(readFileSync(join(desktop.root, 'report.html'), 'utf8')).toContain(`${page}/issues/1`);

  expect(await desktop.run(['status', '1'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('numbered apart'),
  });
  const fetch = ['git', 'fetch', 'origin', 'refs/baton/1:refs/baton/1'];
  await desktop.ok([], { program: fetch });
  expect(await desktop.run(['approve', '1'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("is GitHub's"),
  });
});
