import { join } from 'node:path';
import { parse as parseToml, stringify as toToml } from 'smol-toml';
import { z } from 'zod';
import type { Detected, Ecosystem, Manifest, Registries } from './ecosystem.ts';
import type { Folder } from './shared/folder.ts';
import { type Runner, readToml, urls, withoutLogin } from './shared/runner.ts';
import { withFlags } from './shared/shell.ts';
import { dependencyTables, Table, valuesOf } from './shared/tables.ts';

/** A test, a module of tests, or an example in a doc comment. */
const TEST = /#\[(\w+::)?test\b|cfg\(test\)|\/\/[/!] ```/;

export const cargo: Ecosystem = {
  name: 'cargo',
  language: 'Rust',
  detect,
  manifests: ['{Cargo.toml,rust-toolchain,rust-toolchain.toml}', '.cargo/{config,config.toml}'],
  lockfiles: ['Cargo.lock'],
  buildFiles: ['{rust-toolchain.toml,build.rs}', '.cargo/**'],
  readers: [[/(^|\/)Cargo\.toml$/, readManifest]],
  isInstaller: withFlags(/cargo fetch/),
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
async function registries({ env, home }: Runner): Promise<Registries> {
  const cargoHome = env.CARGO_HOME || join(home, '.cargo');
  const file = await readToml([join(cargoHome, 'config.toml'), join(cargoHome, 'config')], CargoConfig);
  const name = file?.source['crates-io']?.['replace-with'] ?? '';
  const index = file?.source[name]?.registry ?? file?.registries[name]?.index;
  const [mirror] = index?.startsWith('sparse+') ? urls(index) : [];
  if (!mirror) return { urls: urls(DEFAULT_HOSTS), configure: () => ({}) };
  const source = { 'crates-io': { 'replace-with': 'runner' }, runner: { registry: `sparse+${withoutLogin(mirror)}` } };
  return { urls: [mirror], configure: () => ({ files: { '.cargo/config.toml': toToml({ source }) } }) };
}
