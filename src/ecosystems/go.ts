import { join, posix } from 'node:path';
import { findProgram } from '../host/exec.ts';
import type { Detected, Ecosystem, Manifest, Registries } from './ecosystem.ts';
import type { Folder } from './shared/folder.ts';
import { type Runner, readIniFiles, urls, withoutLogin } from './shared/runner.ts';
import { quote, withFlags } from './shared/shell.ts';

const GO_PROXY = 'https://proxy.golang.org';
/** Go's module proxy redirects large modules to this bucket. */
const GO_BUCKET = 'https://storage.googleapis.com/proxy-golang-org-prod/';

export const go: Ecosystem = {
  name: 'go',
  language: 'Go',
  detect,
  manifests: ['{go.mod,go.work}'],
  lockfiles: ['{go.sum,go.work.sum}'],
  buildFiles: ['go.work'],
  readers: [[/(^|\/)go\.mod$/, readModule]],
  isInstaller: withFlags(/go mod download/),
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

function readModule(text: string): Partial<Manifest> {
  const lines = text.split('\n').map((line) => line.trim());
  return {
    dependencies: lines
      .flatMap((line) => /^(?:require\s+)?(\S+)\s+v\d\S*\s*(?:\/\/.*)?$/.exec(line)?.[1] ?? [])
      .filter((name) => name !== 'retract'),
    settings: lines.filter((line) => line.includes('=>')).join('\n'),
  };
}

async function registries({ env, config }: Runner): Promise<Registries> {
  const settings = await readIniFiles([join(config, 'go/env')]);
  const proxies = urls(env.GOPROXY || settings.get('goproxy') || GO_PROXY);
  return {
    urls: [...proxies, ...urls('https://sum.golang.org')],
    downloads: urls(proxies.some((url) => url.origin === GO_PROXY) && findProgram('go', env) ? GO_BUCKET : ''),
    configure: () => ({
      // Go's cache is otherwise read-only, and the home could not be deleted.
      env: { GOPROXY: proxies.map(withoutLogin).join() || 'off', GOFLAGS: '-modcacherw' },
    }),
  };
}
