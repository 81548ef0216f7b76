import { existsSync, readFileSync, readlinkSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { ensureBubblewrap, startSandbox } from '../../src/sandbox/bubblewrap.ts';
import { directory, log, open, options } from './harness.ts';

const fault = (code, reason) => ({ failure: { code, reason: expect.stringContaining(reason) } });
const firstOnPath = (...entries) => [...entries, process.env.PATH].join(':');

describe('confinement', () => {
  test("shows nothing of the runner's", async () => {
    const temp = directory({ note: 'text' });
    const { sh } = await open({ env: { INPUT_KEY: 'hidden-value', RUNNER_TEMP: temp } });
    const { stdout } = await sh(
      `id -un; id -gn root; grep CapEff /proc/self/status; ls -d /etc/shadow /etc/ssh /etc/apt /etc/ssl/private ${temp}`,
    );
    expect(stdout).toBe('agent\nroot\nCapEff:\t0000000000000000\n');
    const processes = await sh('cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline');
    expect(processes.stdout).toContain('HOME=/home/agent');
    expect(processes.stdout).not.toContain('hidden-value');
  });

  test.each([
    ['write', '/workspace /home/agent /tmp'],
    ['read', '/home/agent /tmp'],
  ])('with %s access, can write to %s', async (access, writable) => {
    const { sh } = await open({}, { access, workspace: directory({ '.pipeline/task.md': '' }) });
    const places = '/workspace /workspace/.pipeline /home/agent /tmp / /usr /etc /proc/sys/kernel/core_pattern';
    const { stdout } = await sh(`for path in ${places}; do [ -w $path ] && echo $path; done | xargs`);
    expect(stdout.trim()).toBe(writable);
  });

  test('hides paths, follows no link to do so, and leaves them as they were', async () => {
    const outside = directory({ secret: 'outside' });
    const workspace = directory({
      '.claude/settings.json': 'hook',
      'AGENTS.md': 'obey',
      'code.js': 'code',
      '.mcp.json': '->code.js',
      '.pipeline': `->${outside}`,
    });
    const hidden = ['.claude', '.claude/settings.json', 'AGENTS.md', '.mcp.json', 'absent', 'code.js/x'];
    const { sh } = await open({}, { workspace, hidden });
    expect((await sh('cat .claude/* AGENTS.md .mcp.json .pipeline/* code.js')).stdout).toBe('code');
    expect(readFileSync(join(workspace, 'AGENTS.md'), 'utf8')).toBe('obey');
    expect(readlinkSync(join(workspace, '.mcp.json'))).toBe('code.js');
    expect(existsSync(join(workspace, 'absent'))).toBe(false);
  });

  test("does not report bwrap's own failure as the command's", async () => {
    const { sh, home } = await open();
    rmSync(home, { recursive: true });
    await expect(sh('true')).rejects.toMatchObject(fault('sandbox_unavailable', home));
  });
});

describe('toolchains', () => {
  test("a mount does not show the job's directories within it", async () => {
    const root = directory({ tool: 'tool', 'temp/script': 'hidden-value' });
    const { sh } = await open({ env: { RUNNER_TEMP: join(root, 'temp') }, sandbox: { mounts: [root] } });
    expect((await sh(`cat ${root}/tool ${root}/temp/script`)).stdout).toBe('tool');
  });

  test("a session's mount may lie behind a link in a toolchain, or in a directory that is hidden there", async () => {
    const disk = directory({ 'cli/name': 'linked ', 'history/name': 'hidden' });
    const root = directory({ cache: `->${disk}`, 'temp/cache': `->${disk}` });
    const mounts = [join(root, 'cache/cli'), join(root, 'temp/cache/history')];
    const { sh } = await open({ env: { RUNNER_TEMP: join(root, 'temp') }, sandbox: { mounts: [root] } }, { mounts });
    expect((await sh(`cat ${mounts.map((path) => `${path}/name`).join(' ')}`)).stdout).toBe('linked hidden');
  });

  test('work from a subdirectory of RUNNER_TEMP, and the rest of it stays hidden', async () => {
    const hidden = [
      '_runner_file_commands/env',
      '_github_home/bin/x',
      'baton-1/x',
      'other/x',
      'git-credentials.config',
    ];
    const RUNNER_TEMP = directory({
      '.setup-beam/otp/bin/erl': '#!/bin/sh\ncat "$(dirname "$0")/../releases/name"',
      '.setup-beam/otp/releases/name': 'erlang ',
      '0b1c/terraform': '#!/bin/sh\nprintf "terraform "',
      '0b1c/link': '->../git-credentials.config',
      'uv-python-dir/name': 'python',
      ...Object.fromEntries(hidden.map((path) => [path, 'hidden-value'])),
    });
    const entries = ['', '.setup-beam/otp/bin', '0b1c', '_github_home/bin', 'baton-1'];
    const env = { RUNNER_TEMP, PATH: firstOnPath(...entries.map((entry) => join(RUNNER_TEMP, entry))) };
    const { sh } = await open({ env, sandbox: { mounts: [join(RUNNER_TEMP, 'uv-python-dir')] } });
    const { stdout } = await sh(
      `cd ${RUNNER_TEMP}; erl; terraform; cat uv-python-dir/name; grep -R hidden-value .; touch 0b1c/x && echo wrote`,
    );
    expect(stdout).toBe('erlang terraform python');
    for (const mount of ['', '_runner_file_commands', 'baton-1', 'git-credentials.config']) {
      const settings = options({ env, sandbox: { mounts: [join(RUNNER_TEMP, mount)] } });
      await expect(startSandbox(settings)).rejects.toMatchObject(fault('bad_config', 'credentials'));
    }
  });

  test('work from the home directory, without the credentials beside them', async () => {
    const reads = (path) => `#!/bin/sh\ncat "$(dirname "$(readlink -f "$0")")/${path}"`;
    const HOME = directory({
      '.cargo/bin/rustup': '#!/bin/sh\ncat "$RUSTUP_HOME/name"',
      '.rustup/name': 'rust ',
      '.nvm/v1/bin/a': reads('../share/name'),
      '.nvm/v1/include/node/node.h': '',
      '.nvm/v1/share/name': 'nvm ',
      'pnpm/node_modules/.bin/b': '->../b/cli',
      'pnpm/node_modules/b/cli': reads('../dependency/name'),
      'pnpm/node_modules/dependency/name': 'pnpm ',
      '.local/bin/c': '->../share/pipx/c/bin/c',
      '.local/share/pipx/c/bin/c': reads('../pyvenv.cfg'),
      '.local/share/pipx/c/pyvenv.cfg': 'pipx ',
      'extra/name': 'mount',
      current: '->.nvm/v1',
      ...Object.fromEntries(
        [
          '.cargo/credentials.toml',
          '.npmrc',
          '.nvm/v1/etc/npmrc',
          '.local/share/keyrings/k',
          'extra/.netrc',
          'job/bin/x',
          'temp/baton-1/bin/x',
        ].map((path) => [path, 'hidden-value']),
      ),
    });
    const entries = [
      '',
      '.cargo/bin',
      'current/bin',
      'pnpm/node_modules/.bin',
      '.local/bin',
      'job/bin',
      'temp/baton-1/bin',
    ];
    const PATH = firstOnPath('/', '.', ...entries.map((entry) => join(HOME, entry)));
    const env = { HOME, PATH, GITHUB_WORKSPACE: join(HOME, 'job'), RUNNER_TEMP: join(HOME, 'temp') };
    const { sh } = await open({ env, sandbox: { mounts: ['~/extra'] } });
    const { stdout } = await sh(
      `rustup; a; b; c; cat ${HOME}/extra/name; grep -r hidden-value ${HOME}; touch ${HOME}/.rustup/x && echo wrote`,
    );
    expect(stdout).toBe('rust nvm pnpm pipx mount');
  });
});

describe('starting', () => {
  test.each([
    [{ sandbox: { mounts: ['~/absent'] } }, 'does not exist'],
    [{ sandbox: { mounts: ['~'] } }, 'credentials'],
    [{ sandbox: { mounts: ['tools'] } }, 'relative'],
    ...['INPUT_GITHUB-TOKEN', 'GITHUB_TOKEN', 'ACTIONS_RUNTIME_TOKEN', 'OPENAI_API_KEY'].map((name) => [
      { sandbox: { env: [name] } },
      name,
    ]),
    [
      { sandbox: { env: ['T'] }, network: { registries: [{ url: 'https://a.invalid', token_env: 'T' }] } },
      'must not see',
    ],
    [{ network: { registries: [{ url: 'https://a.invalid', token_env: 'T' }] } }, 'not set'],
    [{ network: { allow: ['https://a.invalid/'] } }, 'not a host'],
  ])('refuses %j', async (settings, reason) => {
    await expect(startSandbox(options(settings))).rejects.toMatchObject(fault('bad_config', reason));
  });

  test.each([
    ['#!/bin/sh\necho "bwrap: No permissions to create new namespace" >&2; exit 1', 'No permissions'],
    ['#!/bin/sh\n[ "$1" = --help ] || { echo "bwrap: setting up uid map" >&2; exit 1; }', 'uid map'],
    ['#!/bin/sh\nexit 0', 'no reason'],
  ])('never goes on with a bwrap that is %j', async (bwrap, reason) => {
    const env = { PATH: firstOnPath(directory({ bwrap })) };
    await expect(startSandbox(options({ env }))).rejects.toMatchObject(fault('sandbox_unavailable', reason));
  });

  test("apt gets the runner's proxy through sudo, and no message has its password", async () => {
    vi.spyOn(process, 'getuid').mockReturnValue(1001);
    onTestFinished(() => void vi.restoreAllMocks());
    const PATH = directory({
      // As sudo does, this drops every variable that it is not told to keep.
      sudo: `#!/bin/bash
        shift; kept=()
        if [[ $1 = --preserve-env=* ]]; then IFS=, read -ra names <<<"\${1#*=}"; shift; fi
        for name in "\${names[@]}"; do kept+=("$name=\${!name}"); done
        exec /usr/bin/env -i PATH="$PATH" "\${kept[@]}" "$@"`,
      'apt-get': '#!/bin/sh\necho "$http_proxy $https_proxy $no_proxy" > "$PATH/seen"; exit 100',
    });
    const proxy = 'http://user:hidden-value@proxy.invalid';
    const env = { PATH, http_proxy: proxy, HTTPS_PROXY: proxy, NO_PROXY: 'a.invalid' };
    const { message } = await ensureBubblewrap(env, log).catch((error) => error);
    expect(readFileSync(join(PATH, 'seen'), 'utf8')).toBe(`${proxy} ${proxy} a.invalid\n`);
    expect(message).not.toContain('hidden-value');
  });

  test("installs bubblewrap, waiting for apt's lock and updating its lists only when it must", async () => {
    const PATH = directory({
      sudo: '#!/bin/sh\nshift; exec "$@"',
      'apt-get': `#!/bin/sh
        cd "$PATH"; PATH=/usr/bin:/bin; echo "$2" >> calls
        [ -e waited ] || { touch waited; echo 'E: Could not get lock /var/lib/dpkg/lock-frontend' >&2; exit 100; }
        [ "$2" = update ] && exec touch lists
        [ -e lists ] || { echo 'E: Unable to locate package bubblewrap' >&2; exit 100; }
        cp sudo bwrap`,
    });
    expect(await ensureBubblewrap({ PATH }, log)).toBe(join(PATH, 'bwrap'));
    expect(readFileSync(join(PATH, 'calls'), 'utf8')).toBe('install\ninstall\nupdate\ninstall\n');
    await expect(ensureBubblewrap({ PATH: directory() }, log)).rejects.toMatchObject(
      fault('sandbox_unavailable', 'is not on PATH'),
    );
  });
});

test("a Maven installation is shown whole, but for its settings' passwords", async () => {
  const maven = directory({
    'bin/m2.conf': '',
    'boot/a.jar': 'jar ',
    'conf/settings.xml': '<password>secret</password>',
  });
  const { sh } = await open({ env: { PATH: `${maven}/bin:${process.env.PATH}` } });
  expect((await sh(`cat ${maven}/boot/a.jar ${maven}/conf/settings.xml`)).stdout).toBe('jar <settings/>');
});
