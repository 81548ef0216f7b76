import { existsSync, lstatSync, readdirSync, readlinkSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { ToolSettings } from './package-managers.ts';
import { HOME, isWithin, realPath, SUPPORT, WORKSPACE } from './paths.ts';
import { TEMPORARY } from './resources/watchdog.ts';
import type { SessionSpec } from './sandbox.ts';
import { aliases, outermost, SYSTEM, type Toolchains } from './toolchains.ts';

/** The user id is not 0 even when Baton is root, since some tools refuse to run as root. */
export const USER_ID = '1000';

/** An allow-list, because a command started by root could read all of /etc. */
const ETC = `alternatives ld.so.cache ld.so.conf ld.so.conf.d localtime timezone locale.alias os-release lsb-release
  debian_version protocols services mime.types fonts terminfo chromium.d ssl/certs ssl/cert.pem ssl/openssl.cnf
  pki/tls/certs pki/tls/cert.pem pki/ca-trust crypto-policies maven/m2.conf maven/logging`.split(/\s+/);
const ETC_OF_RUNTIMES = /^(java|python3|perl$|php$|mono$|R$)/;

const OWN_ETC = {
  // Tests of real projects look up the users and groups that every Linux has.
  passwd: `root:x:0:0:root:/root:/bin/bash\ndaemon:x:1:1::/:/bin/false\nagent:x:${USER_ID}:${USER_ID}:agent:${HOME}:/bin/bash\nnobody:x:65534:65534::/:/bin/false\n`,
  group: `root:x:0:\ndaemon:x:1:\nagent:x:${USER_ID}:\nnogroup:x:65534:\n`,
  hosts: '127.0.0.1 localhost sandbox\n::1 ip6-localhost\n',
  'nsswitch.conf': 'passwd: files\ngroup: files\nhosts: files\n',
};

/** bwrap's arguments for everything but the workspace. `scratch` is a host directory that lasts as long as the session. */
export async function systemMounts(toolchains: Toolchains, spec: SessionSpec, scratch: string): Promise<string[]> {
  const files = Object.entries({ ...OWN_ETC, empty: '', 'empty.xml': '<settings/>' });
  await Promise.all(files.map(([name, text]) => writeFile(join(scratch, name), text)));
  const etc = [...ETC, ...readdirSync('/etc').filter((name) => ETC_OF_RUNTIMES.test(name))];
  return [
    ...SYSTEM.filter(existsSync).flatMap((path) =>
      lstatSync(path).isSymbolicLink() ? ['--symlink', readlinkSync(path), path] : readOnly(path),
    ),
    ...etc.flatMap((name) => ['--ro-bind-try', `/etc/${name}`, `/etc/${name}`]),
    ...Object.keys(OWN_ETC).flatMap((name) => ['--ro-bind', join(scratch, name), `/etc/${name}`]),
    ...['--proc', '/proc', '--dev', '/dev'],
    ...TEMPORARY.flatMap((path) => ['--tmpfs', path]),
    // /dev is read-only, because files there would use memory that no limit counts.
    ...['--remount-ro', '/dev'],
    // The kernel lets root change its settings under /proc/sys even with no capabilities.
    ...(process.getuid?.() === 0 ? ['--remount-ro', '/proc'] : []),
    ...['--ro-bind', supportIn(scratch), SUPPORT, '--bind', spec.home, HOME],
    ...[...toolchains.mounts, ...toolchains.masked]
      .filter(existsSync)
      .toSorted((outer, inner) => outer.length - inner.length)
      .flatMap((path) => (toolchains.masked.includes(path) ? emptied(path, path, scratch) : readOnly(path))),
    ...(spec.mounts ?? []).flatMap((path) => readOnly(mountPoint(path, toolchains))),
  ];
}

/** bwrap cannot mount through a symlink inside a mounted toolchain, so the link's target is mounted instead. */
function mountPoint(path: string, { mounts, masked }: Toolchains): string {
  const innermost = [...SYSTEM, ...mounts, ...masked]
    .filter((directory) => isWithin(path, directory))
    .toSorted((outer, inner) => outer.length - inner.length)
    .at(-1);
  return innermost && !masked.includes(innermost) ? (realPath(path) ?? path) : path;
}

/** The host directory that commands see as {@link SUPPORT}. */
export function supportIn(scratch: string): string {
  return join(scratch, 'support');
}

/** bwrap's arguments that replace the content of toolchain files, at every path that they have inside the sandbox. */
export async function replacementMounts(
  toolchains: Toolchains,
  replaced: ToolSettings['replaced'],
  scratch: string,
): Promise<string[]> {
  const shown = [...SYSTEM, '/etc', ...toolchains.mounts];
  const args = Object.entries(replaced).map(async ([path, content], index) => {
    const file = join(scratch, `replacement-${index}`);
    await writeFile(file, content);
    return [...new Set(aliases(path, shown))].flatMap((name) => ['--ro-bind', file, name]);
  });
  return (await Promise.all(args)).flat();
}

function readOnly(path: string): string[] {
  return ['--ro-bind', path, path];
}

function emptied(hostPath: string, insidePath: string, scratch: string): string[] {
  // Maven does not start if its settings file has no content.
  const empty = join(scratch, hostPath.endsWith('/conf/settings.xml') ? 'empty.xml' : 'empty');
  return statSync(hostPath).isDirectory() ? ['--tmpfs', insidePath] : ['--ro-bind', empty, insidePath];
}

/**
 * bwrap's arguments for the workspace as it is now. A mount follows symlinks, so a symlink at a mount point could
 * expose a host file or hide another file. Such a link is removed until the result is disposed of.
 */
export function workspaceMounts(spec: SessionSpec, scratch: string): Disposable & { args: string[] } {
  const root = realPath(spec.workspace) ?? spec.workspace;
  const links = new Map<string, string>();
  const isPresent = (path: string): boolean => {
    const link = firstLink(root, path);
    if (link) {
      links.set(link, readlinkSync(link));
      rmSync(link);
    }
    return existsSync(join(root, path));
  };
  const hasInputs = !spec.withoutInputs && isPresent('.pipeline');
  const hidden = (spec.hidden ?? []).filter(isPresent);
  return {
    args: [
      ...[spec.access === 'write' ? '--bind' : '--ro-bind', root, WORKSPACE],
      ...(hasInputs ? ['--ro-bind', join(root, '.pipeline'), join(WORKSPACE, '.pipeline')] : []),
      ...outermost(hidden).flatMap((path) => emptied(join(root, path), join(WORKSPACE, path), scratch)),
    ],
    [Symbol.dispose]: () => {
      for (const [link, target] of links) {
        if (realPath(dirname(link)) !== dirname(link)) continue;
        rmSync(link, { recursive: true, force: true });
        symlinkSync(target, link);
      }
    },
  };
}

function firstLink(root: string, path: string): string | null {
  let current = root;
  for (const name of path.split('/')) {
    current = join(current, name);
    const stats = lstatSync(current, { throwIfNoEntry: false });
    if (stats?.isSymbolicLink()) return current;
    if (!stats?.isDirectory()) break;
  }
  return null;
}
