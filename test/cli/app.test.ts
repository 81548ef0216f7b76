import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { withAppInputs } from '../../src/cli/app/inputs.ts';
import { PLACEHOLDER, workflowText } from '../../src/cli/templates.ts';
import { findInstallation } from '../../src/github/app.ts';
import { repositoryAt } from '../../src/github/manifest.ts';
import { startGitHub } from '../support/github/index.ts';
import { SILENT } from '../support/log.ts';
import { Desktop } from './desktop.ts';

const WORKFLOW = '.github/workflows/baton.yml';
const ID = { 'app-id': `\${{ vars.BATON_APP_ID }}` };
const KEY = { 'app-private-key': `\${{ secrets.BATON_APP_PRIVATE_KEY }}` };

const decoded = (text: string) => text.replace(/&#(\d+);/g, (_, code) => String.fromCharCode(code));

/** `baton init --app` in a clone of the stand-in's repository, up to the page that it serves. */
async function begin(apps = {}, args: string[] = []) {
  const [github, desktop] = [await startGitHub(), new Desktop(null)];
  onTestFinished(async () => {
    desktop[Symbol.dispose]();
    await github[Symbol.asyncDispose]();
    expect(github.violations).toEqual([]);
  });
  Object.assign(github.model.apps, apps);
  desktop.git('remote', 'add', 'origin', github.cloneUrl);
  const running = desktop.start(['init', '--app', ...args], { terminal: true });
  let output = '';
  running.child.stdout.on('data', (text) => (output += text));
  await running.shows('Waiting for GitHub');
  const address = /http:\/\/127\.0\.0\.1:\d+\/[\w-]{20,}/.exec(output)[0];
  const page = await (await fetch(address)).text();
  const forms = [...page.matchAll(/action="([^"]*)".*?value="([^"]*)"/gs)].map(([, action, manifest]) => ({
    path: new URL(decoded(action)).pathname,
    manifest: JSON.parse(decoded(manifest)),
    /** Resolves to the address to which GitHub sends the browser back. */
    async submit() {
      const body = new URLSearchParams({ manifest: decoded(manifest) });
      return (await fetch(decoded(action), { method: 'POST', body, redirect: 'manual' })).headers.get('location');
    },
  }));
  const keys = join(desktop.home, '.local/state/baton/apps');
  const jobs = () => parse(readFileSync(join(desktop.repo, WORKFLOW), 'utf8')).jobs;
  return { github, desktop, running, address, forms, keys, jobs };
}

test("an organisation's App is created, and its key works, is private, and is neither printed nor in the clone", async () => {
  const { github, desktop, running, address, forms, keys, jobs } = await begin();
  expect(forms).toMatchObject([{ path: '/organizations/acme/settings/apps/new', manifest: { public: false } }]);
  const back = await forms[0].submit();
  expect((await fetch(new URL('/', address))).status).toBe(404);
  for (const wrong of [back.replace(/state=./, 'state=_-'), back.replace(/&state=.*/, '')])
    expect((await fetch(wrong)).status).toBe(400);
  expect((await fetch(back)).status).toBe(200);
  const { code, all } = await running.done;
  expect(code, all).toBe(0);

  const file = join(keys, readdirSync(keys)[0]);
  const key = readFileSync(file, 'utf8');
  expect(statSync(file).mode & 0o777).toBe(0o600);
  github.model.apps.app.isInstalled = true;
  const installation = await findInstallation({ id: '123456', key }, { ...github, env: {}, log: SILENT });
  expect(await installation.mint('ordinary')).toMatchObject({ token: expect.stringMatching(/^ghs_/) });

  const repository = `--repo ${new URL(github.serverUrl).host}/acme/widgets`;
  expect(all).toContain(`gh secret set BATON_APP_PRIVATE_KEY ${repository} < ${file}`);
  expect(all).toContain(`gh variable set BATON_APP_ID ${repository} --body 123456`);
  expect(all).toContain(`${github.serverUrl}/github-apps/baton-acme-widgets/installations/new`);
  for (const unsaid of [key.split('\n')[1], 'the-client-secret', 'create and approve'])
    expect(all).not.toContain(unsaid);
  expect(desktop.git('ls-files', '--others')).toBe(`.github/pipeline.yml\n${WORKFLOW}`);
  expect(jobs().baton.steps[0].with).toMatchObject({ ...ID, ...KEY });
  expect((await desktop.ok(['init', '--force'])).all).toContain(`${WORKFLOW} is up to date`);
});

test("a person's App is created from another machine's browser, whose last address is pasted", async () => {
  const { running, forms, jobs } = await begin({ isPersonal: true }, ['--layout', 'per-stage']);
  expect(forms).toMatchObject([{ path: '/settings/apps/new' }]);
  running.child.stdin.write('what now?\n');
  await running.shows('That is not the address');
  running.child.stdin.write(` ${await forms[0].submit()} \n`);
  expect((await running.done).code).toBe(0);
  expect(jobs().baton).toMatchObject({ with: ID, secrets: KEY });
});

test('a server that hides the kind of owner gets both forms, and an App of the wrong account is explained', async () => {
  const { running, forms } = await begin({ isPrivateMode: true });
  expect(forms.map(({ path }) => path)).toEqual(['/organizations/acme/settings/apps/new', '/settings/apps/new']);
  await fetch(await forms[1].submit());
  expect((await running.done).all).toMatch(/belongs to `admin`.*transfer it to `acme`/);
});

test('a code that GitHub refuses leaves no key and no inputs, and says how to go on', async () => {
  const { github, running, forms, keys, jobs } = await begin();
  const back = await forms[0].submit();
  github.model.apps.confirmed = {};
  await fetch(back);
  expect(await running.done).toMatchObject({ code: 1, all: expect.stringContaining('generate a private key') });
  expect([readdirSync(keys), jobs().baton.steps[0].with['app-id']]).toEqual([[], undefined]);
});

test('nothing is written without a repository on GitHub, or if the key would be inside the clone', async () => {
  using desktop = new Desktop(null);
  expect(await desktop.run(['init', '--app'])).toMatchObject({ code: 1, all: expect.stringContaining('`origin`') });
  const env = { XDG_STATE_HOME: join(desktop.repo, 'state') };
  const inside = await desktop.run(['init', '--app', 'http://127.0.0.1:1/acme/widgets'], { env });
  expect(inside).toMatchObject({ code: 1, all: expect.stringContaining('inside the repository') });
  expect(existsSync(join(desktop.repo, '.github'))).toBe(false);
});

test.each([
  ['https://github.com/acme/widgets', 'https://github.com', 'https://api.github.com'],
  ['https://ssh.github.com/acme/widgets', 'https://github.com', 'https://api.github.com'],
  ['https://acme.ghe.com/acme/widgets', 'https://acme.ghe.com', 'https://api.acme.ghe.com'],
  ['https://git.example:8443/acme/widgets', 'https://git.example:8443', 'https://git.example:8443/api/v3'],
])('%s is on %s, whose API is at %s', (page, serverUrl, apiUrl) => {
  expect(repositoryAt(page)).toEqual({ serverUrl, apiUrl, owner: 'acme', repo: 'widgets' });
});

test('the inputs join an edited workflow and change none of its lines, or are left to the person', () => {
  const edited =
    `\uFEFF# Ours\n${workflowText('single', { repository: 'acme/relay', ref: 'v2' }, ['openai'])}`.replaceAll(
      '\n',
      '\r\n',
    );
  const added = withAppInputs(edited);
  expect(parse(added).jobs.baton.steps[0].with).toMatchObject({ ...ID, ...KEY });
  expect(added.replace(/ +app-.*\r\n/g, '')).toBe(edited);
  expect(withAppInputs(added)).toBe(added);
  const inOneLine = workflowText('single', PLACEHOLDER, ['openai']).replace(
    /with:.*/s,
    'with: { openai-api-key: x }\n',
  );
  for (const text of [inOneLine, 'jobs: [', 'jobs: {}']) expect(withAppInputs(text)).toBeNull();
});
