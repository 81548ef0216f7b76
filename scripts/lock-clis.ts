// Writes the lockfiles from which Baton installs the tested version of each CLI.
//   npm run lock-clis                                  all of them again, at their present versions
//   npm run lock-clis -- claude@2.1.400 codex@latest   makes these the tested versions
import { execFileSync } from 'node:child_process';
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { PLATFORM } from '../src/agents/cli.ts';
import { packagesOf } from '../src/agents/install.ts';
import { CLIS } from '../src/agents/registry.ts';
import { CliName } from '../src/config/schema.ts';

const PLATFORMS = ['linux-x64', 'linux-arm64', 'darwin-x64', 'darwin-arm64'];

function npm(cwd: string, ...args: string[]): string {
  return execFileSync('npm', args, { cwd, encoding: 'utf8', stdio: ['ignore', 'pipe', 'inherit'] }).trim();
}

/** A package that is built for one platform is listed for each, as optional, so that npm installs only the right one. */
function manifestOf(name: CliName, version: string): object {
  const packages = Object.entries(packagesOf(CLIS[name], version));
  const builds = packages
    .filter(([one]) => one.includes(PLATFORM))
    .flatMap(([one, exact]) => PLATFORMS.map((platform) => [one.replace(PLATFORM, platform), exact]));
  const dependencies = Object.fromEntries(packages.filter(([one]) => !one.includes(PLATFORM)));
  return { name, version, dependencies, optionalDependencies: Object.fromEntries(builds) };
}

type Lockfile = { packages: Record<string, { optionalDependencies?: Record<string, string> }> };

/** Where a registry has an optional package that the lockfile lacks, `npm ci` calls the lockfile out of date and stops. */
function dropUnlocked({ packages }: Lockfile): void {
  for (const { optionalDependencies = {} } of Object.values(packages)) {
    for (const name of Object.keys(optionalDependencies)) {
      if (Object.keys(packages).some((path) => path.endsWith(`node_modules/${name}`))) continue;
      console.warn(`The registry did not serve ${name}. Where that build is needed, Baton installs it with no hash.`);
      delete optionalDependencies[name];
    }
  }
}

async function lock(name: CliName, wanted: string): Promise<void> {
  const directory = await mkdtemp(join(tmpdir(), 'baton-lock-'));
  try {
    const version = npm(directory, 'view', `${CLIS[name].package}@${wanted}`, 'version');
    await writeFile(join(directory, 'package.json'), JSON.stringify(manifestOf(name, version)));
    // Without addresses, `npm ci` downloads from whichever registry or mirror the machine is set to use.
    npm(directory, 'install', '--package-lock-only', '--omit-lockfile-registry-resolved', '--ignore-scripts');
    const text = await readFile(join(directory, 'package-lock.json'), 'utf8');
    if (text.includes('"resolved"')) throw new Error(`The lockfile of ${name} has an address.`);
    const lockfile: Lockfile = JSON.parse(text);
    dropUnlocked(lockfile);
    const path = join(import.meta.dirname, '..', 'src', 'agents', 'locks', name, 'package-lock.json');
    await writeFile(path, `${JSON.stringify(lockfile, null, 2)}\n`);
    console.log(`Locked ${CLIS[name].title} ${version}`);
  } finally {
    await rm(directory, { recursive: true, force: true });
  }
}

const given = process.argv.slice(2);
for (const argument of given.length > 0 ? given : CliName.options) {
  const [cli, version] = argument.split('@');
  const name = CliName.safeParse(cli).data;
  if (!name) throw new Error(`There is no CLI "${cli}". Use one of ${CliName.options.join(', ')}.`);
  await lock(name, version ?? CLIS[name].version);
}
