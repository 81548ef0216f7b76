import { devNull } from 'node:os';
import { join, posix } from 'node:path';
import { pick } from '../host/exec.ts';
import type { Compilation, Detected, Ecosystem, Manifest, Registries } from './ecosystem.ts';
import type { Folder } from './shared/folder.ts';
import { type Runner, readIniFiles, urls, withoutLogin } from './shared/runner.ts';
import { quote, withFlags } from './shared/shell.ts';

/** The public proxy redirects large modules to this bucket, which is named after it. Go does not know of it. */
const GO_BUCKET = 'https://storage.googleapis.com/proxy-golang-org-prod/';

export const go: Ecosystem = {
  name: 'go',
  language: 'Go',
  detect,
  manifests: ['{go.mod,go.work}'],
  lockfiles: ['{go.sum,go.work.sum}'],
  buildFiles: ['go.work'],
  readers: [[/(^|\/)go\.mod$/, readModule]],
  downloadCaches: ['go/pkg/mod'],
  isInstaller: withFlags(/go mod download/),
  compilation,
  variables: ['GOTOOLCHAIN'],
  homes: ['GOROOT'],
  toolchain: {
    title: 'Go',
    programs: ['go', 'gofmt'],
    step: '- uses: actions/setup-go@v6\n  with: { go-version: stable, cache: false }',
    wrongVersion: /go\.(mod|work) requires go >= .*|toolchain not available/,
  },
  registries,
};

async function detect(folder: Folder): Promise<Detected | null> {
  if (!folder.has('go.mod', 'go.work')) return null;
  // `./...` stops at the edge of a module, so a workspace's modules are named.
  const workspace = (await folder.text('go.work')).replace(/\/\/.*/g, '');
  const used = [...workspace.matchAll(/^[ \t]*use\b[ \t]*(?:\(([^)]*)|(.+))/gm)].flatMap(
    ([, block, line]) => (block ?? line)?.match(/"[^"]+"|\S+/g) ?? [],
  );
  const patterns = used.map((path) => quote(`./${posix.join(path.replaceAll('"', ''), '...')}`));
  return {
    setup: ['go mod download'],
    gate: [`go test ${patterns.join(' ') || './...'}`],
    lacksTests: !folder.hasPath(/_test\.go$/),
  };
}

/** With `-exec=true`, Go builds each test's program, and starts `true` in its place. */
function compilation(command: string): Compilation | null {
  if (!/^go (test|build|vet)( |$)/.test(command) || / --?(exec|fuzz)\b/.test(command)) return null;
  return { command: command.replace(/^go test/, '$& -exec=true') };
}

function readModule(text: string): Partial<Manifest> {
  const lines = text.split('\n').map((line) => line.trim());
  return {
    dependencies: lines
      .flatMap((line) => /^(?:require\s+)?(\S+)\s+v\d\S*\s*(?:\/\/.*)?$/.exec(line)?.[1] ?? [])
      .filter((name) => name !== 'retract'),
    settings: lines.filter((line) => line.includes('=>')).join('\n'),
  };
}

async function registries(runner: Runner): Promise<Registries> {
  const { env, config } = runner;
  // Go prints its defaults, which hold in the sandbox. Without a config directory it also records no telemetry.
  const unset = { ...pick(env, ['GOROOT']), GOENV: 'off', GOTOOLCHAIN: 'local', XDG_CONFIG_HOME: devNull };
  const [usualProxy, checksums] = (await runner.ask('go', ['env', 'GOPROXY', 'GOSUMDB'], unset)).split('\n');
  const setting = env.GOPROXY || (await readIniFiles([join(config, 'go/env')])).get('goproxy') || usualProxy;
  const proxies = urls(setting);
  const ownsBucket = ({ host }: URL): boolean => GO_BUCKET.endsWith(`/${host.replaceAll('.', '-')}-prod/`);
  return {
    urls: [...proxies, ...urls(checksums?.includes('.') ? `https://${checksums}` : '')],
    downloads: urls(proxies.some(ownsBucket) ? GO_BUCKET : ''),
    configure: () => ({
      // Go's cache is otherwise read-only, and the home could not be deleted.
      env: { ...(setting && { GOPROXY: proxies.map(withoutLogin).join() || 'off' }), GOFLAGS: '-modcacherw' },
    }),
  };
}
