// Selects the toolchain versions that a project pins, for the commands of a session.

import { existsSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { delimiter, join, resolve } from 'node:path';
import { RunnerToolchains } from '../ecosystems/installed.ts';
import { firstPins, type Pin, seriesOf, wantedVersion } from '../ecosystems/pins.ts';
import { type PinnedToolchain, type RunProgram, toolchainOf } from '../ecosystems/toolchains.ts';
import { type Environment, exec, registryEnvironment } from '../host/exec.ts';
import { messageOf } from '../util/failure.ts';
import { memo } from '../util/memo.ts';
import { shortLine } from '../util/text.ts';
import type { SandboxOptions, SessionSpec } from './sandbox.ts';

const DOWNLOAD_MS = 5 * 60_000;

export class PinnedToolchains {
  readonly #options: SandboxOptions;
  readonly #runner: RunnerToolchains;
  readonly #selectOnce = memo(this.#select.bind(this), ({ program, version }) => [program, version]);

  constructor(options: SandboxOptions) {
    this.#options = options;
    this.#runner = new RunnerToolchains(options.env);
  }

  /** The pins of a session, and the runner's environment as it would be after a set-up step for each of them. */
  async forSession(spec: SessionSpec): Promise<{ pins: Pin[]; env: NodeJS.ProcessEnv }> {
    const { env, config } = this.#options;
    const pins = spec.pins === 'none' ? [] : firstPins([...(spec.pins ?? []), ...(config.needs?.toolchains ?? [])]);
    if (pins.length === 0) return { pins, env };
    const selections = await Promise.all(pins.map((pin) => this.#selectOnce(pin)));
    const PATH = [...selections, env].flatMap((one) => one.PATH ?? []).join(delimiter);
    return { pins, env: Object.assign({}, env, ...selections, { PATH }) };
  }

  /** Selects the pinned version if it is available, or else another of its series, or else the runner's default. */
  async #select({ program, version }: Pin): Promise<Environment> {
    const toolchain = toolchainOf(program);
    if (!toolchain) return {};
    const wanted = wantedVersion(version, toolchain);
    if (!wanted) return this.#usual(toolchain);
    const exact = this.#runner.find(toolchain, wanted);
    const downloaded = exact ? null : await this.#download(toolchain, wanted);
    if (downloaded) return downloaded;
    const home = (exact ?? this.#runner.find(toolchain, seriesOf(wanted, toolchain)))?.home;
    if (!home) return this.#usual(toolchain);
    return { ...this.#usual(toolchain), ...(toolchain.select?.(home) ?? { PATH: join(home, 'bin') }) };
  }

  #usual({ manager }: PinnedToolchain): Environment {
    const name = manager && this.#runner.ask(manager[1]).split(/\s/)[0];
    return name ? { [manager[0]]: name } : {};
  }

  /** Null if no registry has the version. The gate's result then says which version ran. */
  async #download({ program, title, download }: PinnedToolchain, version: string): Promise<Environment | null> {
    const { env, log, toolCache } = this.#options;
    if (!download || !toolCache || !/^\d/.test(version)) return null;
    const directory = resolve(toolCache, `toolchain-${program}-${version}-${process.arch}`);
    const settings = registryEnvironment(env);
    // The directory is not a checkout, so no file of the project chooses the registry.
    const run: RunProgram = (name, args, own) =>
      exec(name, args, { cwd: directory, env: { ...settings, ...own }, limit: { ms: DOWNLOAD_MS } });
    try {
      log.info(`Installing ${title} ${version}`);
      await mkdir(directory, { recursive: true });
      const selection = await download(version, directory, run);
      return existsSync(join(selection.PATH ?? directory, program)) ? selection : null;
    } catch (error) {
      log.info(`${title} ${version} could not be installed: ${shortLine(messageOf(error), 400)}`);
      return null;
    }
  }
}
