import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { parse as parseToml, stringify as toToml } from 'smol-toml';
import { z } from 'zod';
import type { CachedDownload, Compilation, Detected, Ecosystem, Manifest, Registries } from './ecosystem.ts';
import type { Folder } from './shared/folder.ts';
import { type Runner, readToml, urls, withoutLogin } from './shared/runner.ts';
import { withFlags } from './shared/shell.ts';
import { dependencyTables, Table, valuesOf } from './shared/tables.ts';

/** A test, a module of tests, or an example in a doc comment. */
const TEST = /#\[(\w+::)?test\b|cfg\(test\)|\/\/[/!] ```/;

/**
 * Leaves only the dependencies in `target`. Cargo would build the project's own crates again, but would keep a program
 * or a generated file that a change no longer makes. It never notices a change to a vendored crate, so with those
 * nothing is left. Likewise if a `relative` variable leads build scripts to the project's files, which they may not declare.
 */
const CLEAN_OWN_CRATES = String.raw`own=$(cargo tree --workspace --all-features --prefix none | sed -n 's|^\([^ ]*\) .*(/.*|-p \1|p' | sort -u)
[ -z "$(git ls-files '*/.cargo-checksum.json')" ] || own=
! grep -qsw relative .cargo/config .cargo/config.toml || own=
cargo clean $own
cargo clean --release $own`;

const LockedCrate = z.object({
  name: z.string().regex(/^[\w-]+$/),
  version: z.string().regex(/^[\w.+-]+$/),
  checksum: z.string().optional(),
});

export const cargo: Ecosystem = {
  name: 'cargo',
  language: 'Rust',
  detect,
  manifests: ['{Cargo.toml,rust-toolchain,rust-toolchain.toml}', '.cargo/{config,config.toml}'],
  lockfiles: ['Cargo.lock'],
  buildFiles: ['{rust-toolchain.toml,build.rs}', '.cargo/**'],
  readers: [[/(^|\/)Cargo\.toml$/, readManifest]],
  downloadCaches: ['.cargo/registry'],
  isInstaller: withFlags(/cargo fetch/),
  cachedDownloads,
  compilation,
  variables: ['RUSTUP_TOOLCHAIN'],
  toolchain: {
    title: 'Rust',
    programs: ['cargo', 'rustc', 'rustup'],
    step: '- uses: dtolnay/rust-toolchain@master\n  with: { toolchain: stable }',
    // rustup cannot add the toolchain that a project pins, since its directory is read-only in the sandbox.
    wrongVersion:
      /could not create temp file.*rustup.*|toolchain '.*' is not installed|requires rustc \d.*|rustc \S+ is not supported by/,
  },
  registries,
};

async function detect(folder: Folder): Promise<Detected | null> {
  if (!folder.has('Cargo.toml')) return null;
  const locked = folder.has('Cargo.lock') ? ' --locked' : '';
  const hasTests = folder.hasPath(/(^|\/)tests?(\/.*)?\.rs$/) || (await folder.contains(/\.rs$/, TEST));
  return { setup: [`cargo fetch${locked}`], gate: [`cargo test --workspace${locked}`], lacksTests: !hasTests };
}

function cargoHomeOf({ env, home }: Runner): string {
  return env.CARGO_HOME || join(home, '.cargo');
}

async function cachedDownloads(root: Folder, runner: Runner): Promise<CachedDownload[]> {
  const lock = await root.data('Cargo.lock', parseToml, z.object({ package: z.array(LockedCrate) }));
  if (!lock) return [];
  const cargoHome = cargoHomeOf(runner);
  const indexes = await readdir(join(cargoHome, 'registry/cache')).catch(() => []);
  return indexes.flatMap((index) =>
    lock.package.flatMap(({ name, version, checksum: hex }) => {
      const path = join('registry/cache', index, `${name}-${version}.crate`);
      return hex
        ? { file: join(cargoHome, path), inHome: join('.cargo', path), algorithm: 'sha256' as const, hex }
        : [];
    }),
  );
}

function compilation(command: string): Compilation | null {
  // These flags put the output where the clean-up does not look.
  const movesOutput = / (--(profile|target|target-dir|manifest-path|config)\b|-Z)/.test(command);
  if (!/^cargo (test|build|check|clippy)( |$)/.test(command) || movesOutput) return null;
  return {
    command: command.replace(/^cargo test(?!.* --no-run)/, '$& --no-run'),
    output: 'target',
    cleanUp: CLEAN_OWN_CRATES,
  };
}

function readManifest(text: string): Partial<Manifest> {
  const toml = parseToml(text);
  const { build } = Table.parse(toml.package);
  return {
    dependencies: [toml, toml.workspace, ...valuesOf(toml.target)].flatMap(dependencyTables),
    settings: JSON.stringify([build, toml.patch, toml.replace, toml.profile, toml.test, toml.lib, toml.lints]),
  };
}

const CargoConfig = z.object({
  source: z.record(z.string(), z.object({ 'replace-with': z.string().optional(), registry: z.string().optional() })),
  registries: z.record(z.string(), z.object({ index: z.string().optional() })).default({}),
});

/** Cargo has no command that prints its default index, or the host of that index's files. */
const DEFAULT_HOSTS = 'https://index.crates.io https://static.crates.io';

/** Only a sparse index can replace the public one, since another kind needs git. */
async function registries(runner: Runner): Promise<Registries> {
  const cargoHome = cargoHomeOf(runner);
  const file = await readToml([join(cargoHome, 'config.toml'), join(cargoHome, 'config')], CargoConfig);
  const name = file?.source['crates-io']?.['replace-with'] ?? '';
  const index = file?.source[name]?.registry ?? file?.registries[name]?.index;
  const [mirror] = index?.startsWith('sparse+') ? urls(index) : [];
  if (!mirror) return { urls: urls(DEFAULT_HOSTS), configure: () => ({}) };
  const source = { 'crates-io': { 'replace-with': 'runner' }, runner: { registry: `sparse+${withoutLogin(mirror)}` } };
  return { urls: [mirror], configure: () => ({ files: { '.cargo/config.toml': toToml({ source }) } }) };
}
