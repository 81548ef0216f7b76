import { lstatSync, mkdirSync, writeFileSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Place, Registries, Settings } from '../ecosystems/ecosystem.ts';
import { ECOSYSTEMS } from '../ecosystems/registry.ts';
import { Runner } from '../ecosystems/shared/runner.ts';
import type { SandboxOptions } from './sandbox.ts';

export type ToolSettings = Required<Omit<Settings, 'files'>>;

/**
 * Reads the registry settings of the runner's package managers. With `onDemand`, it reads only those named ecosystems
 * that are otherwise skipped.
 */
export function readRunnerRegistries(env: NodeJS.ProcessEnv, onDemand?: readonly string[]): Promise<Registries[]> {
  const runner = new Runner(env);
  const asked = ECOSYSTEMS.filter((ecosystem) =>
    onDemand ? ecosystem.onDemand && onDemand.includes(ecosystem.name) : !ecosystem.onDemand,
  );
  return Promise.all(asked.flatMap(({ registries }) => registries?.(runner) ?? []));
}

export async function registriesFor({ env, config, runnerRegistries }: SandboxOptions): Promise<Registries[]> {
  const usual = runnerRegistries ?? readRunnerRegistries(env);
  return (await Promise.all([usual, readRunnerRegistries(env, config.needs?.ecosystems ?? [])])).flat();
}

/** Points the package managers at the runner's registries. It writes their files, and returns the other settings. */
export function configurePackageManagers(registries: Registries[], hostHome: string, place: Place): ToolSettings {
  const all = registries.map(({ configure }) => configure(place));
  for (const [path, text] of all.flatMap(({ files = {} }) => Object.entries(files)))
    createFile(hostHome, path, `${text}\n`);
  return {
    env: Object.assign({}, ...all.map(({ env }) => env)),
    replaced: Object.assign({}, ...all.map(({ replaced }) => replaced)),
    path: all.flatMap(({ path = [] }) => path),
  };
}

/**
 * Scripts that stand in for missing package managers. They go at the end of PATH, so a project needs no install step.
 */
export function fallbackScripts({ config }: SandboxOptions): Record<string, string> {
  return Object.assign({}, ...ECOSYSTEMS.map(({ name, fallbacks }) => fallbacks?.(config.needs?.versions[name])));
}

export async function writeScripts(directory: string, scripts: Record<string, string>): Promise<void> {
  await mkdir(directory, { recursive: true });
  const files = Object.entries(scripts);
  await Promise.all(
    files.map(([name, text]) => writeFile(join(directory, name), `#!/bin/sh\n${text}\n`, { mode: 0o755 })),
  );
}

/** A used home may hold symlinks that lead anywhere, so this follows none and overwrites nothing. */
function createFile(home: string, path: string, text: string): void {
  let directory = home;
  for (const name of path.split('/').slice(0, -1)) {
    directory = join(directory, name);
    const stats = lstatSync(directory, { throwIfNoEntry: false });
    if (!stats) mkdirSync(directory);
    else if (!stats.isDirectory()) return;
  }
  const file = join(home, path);
  if (!lstatSync(file, { throwIfNoEntry: false })) writeFileSync(file, text, { flag: 'wx' });
}
