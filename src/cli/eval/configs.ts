// The configs that are compared.
import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { DEFAULT_CONFIG_PATHS } from '../../config/find.ts';
import { type Config, secretsOf } from '../../config/schema.ts';
import { isToolDownload } from '../../ecosystems/downloads.ts';
import { PAST_BRANCH } from '../../git/past.ts';
import { BatonError, failureOf } from '../../util/failure.ts';
import { codeSpan, shellWord } from '../../util/text.ts';
import { inTerminal } from '../../util/wording.ts';
import { requireAccess, stageAgentNames } from '../local/machine.ts';
import { readConfig } from '../local/project.ts';
import { wrapperOrigins } from '../local/reach.ts';
import { requireTrust } from '../local/trust.ts';
import { UsageError } from '../terminal/input.ts';
import type { Session } from './session.ts';
import { cacheKey } from './store.ts';

export interface EvalConfig {
  name: string;
  /** A hash that is equal for configs that run the same pipelines, whatever their files are called. */
  key: string;
  quick: boolean;
  /** The most that one pipeline may spend. */
  budget: number;
  /** The config at the newest commit, for the settings that do not depend on the project's files. */
  config: Config;
  /** The config with `setup` and the gate as detected in this commit, unless the file names them. */
  configAt(commit: string): Promise<Config>;
}

/** The current config is newer than every task and may give answers away, so the user has to name it explicitly. */
function refuseUnnamedConfig(root: string): void {
  const path = DEFAULT_CONFIG_PATHS.map((name) => join(root, name)).find(existsSync);
  if (!path) return;
  throw new UsageError(
    `Name the config to measure, as in \`--config ${shellWord(relative('.', path))}\`. Agents see its instructions and commands, so use a copy without any that tell of later work. A config that you name counts as your own and needs no \`baton trust\`, so read it first.`,
  );
}

function refuseProfiles(config: Config): void {
  const name = stageAgentNames(config).find((agent) => 'profile' in (config.agents[agent] ?? {}));
  if (name === undefined) return;
  throw new BatonError(
    'bad_config',
    `The agent ${codeSpan(name)} has a \`profile\`, whose cost \`baton eval\` can neither measure nor cap.`,
    `Take the profile out of ${codeSpan(config.path)}, and export an API key.`,
  );
}

/** Drops the addresses in a past commit's build wrapper that the user has not allowed. */
function allowedNeeds({ needs }: Config, allowed: Config): Config['needs'] {
  const isAllowed = (url: string): boolean =>
    isToolDownload(url) || wrapperOrigins(allowed).includes(new URL(url).origin);
  return (
    needs && {
      ...needs,
      downloads: needs.downloads.filter(isAllowed),
      repositories: needs.repositories.filter(isAllowed),
    }
  );
}

async function openEvalConfig(
  session: Session,
  file: string | undefined,
  tip: string,
  quick: boolean,
): Promise<EvalConfig> {
  const { source, machine, terminal } = session;
  const settings = { ...source, branch: PAST_BRANCH, file, vendors: machine.vendors };
  const config = await readConfig(settings, tip);
  refuseProfiles(config);
  const base = tip === (await source.checkout.commitOf('HEAD')) ? undefined : tip;
  await requireTrust({ ...source, terminal }, config, { file, base });
  terminal.secrets.push(...secretsOf(config, machine.env));
  for (const warning of config.warnings) terminal.warn(inTerminal(warning, { number: null }));
  const agents = stageAgentNames(config).flatMap((name) => config.agents[name] ?? []);
  return {
    name: file ?? 'defaults',
    // Which agents are the default depends on the keys that are set.
    key: cacheKey(file ? await readFile(file, 'utf8') : '', stageAgentNames(config), quick),
    quick,
    budget: agents.some((agent) => 'cli' in agent) ? config.limits.max_usd : 0,
    config,
    async configAt(commit) {
      const past = await readConfig(settings, commit);
      const { history } = config.checkout;
      return {
        ...config,
        setup: past.setup,
        gate: past.gate,
        ci: past.ci,
        needs: allowedNeeds(past, config),
        warnings: [],
        // `full` would bring every tag of a submodule, the later ones too.
        checkout: { ...config.checkout, history: history === 'full' ? undefined : history },
      };
    },
  };
}

/** Loads the configs to compare. With no file, the defaults are the only config. */
export async function openEvalConfigs(
  session: Session,
  files: readonly string[],
  tip: string,
  quick: boolean,
): Promise<[EvalConfig, ...EvalConfig[]]> {
  if (files.length === 0) refuseUnnamedConfig(session.source.checkout.root);
  const evalConfigs: [EvalConfig, ...EvalConfig[]] = [await openEvalConfig(session, files[0], tip, quick)];
  for (const file of files.slice(1)) {
    const evalConfig = await openEvalConfig(session, file, tip, quick);
    const twin = evalConfigs.find(({ key }) => key === evalConfig.key);
    if (twin) throw new UsageError(`${codeSpan(file)} is the same as ${codeSpan(twin.name)}. Give each config once.`);
    evalConfigs.push(evalConfig);
  }
  return evalConfigs;
}

export async function requireKeys({ machine }: Session, evalConfigs: readonly EvalConfig[]): Promise<void> {
  for (const { config } of evalConfigs) {
    for (const name of stageAgentNames(config)) {
      await requireAccess(machine, config, name).catch((error: unknown) => {
        if ('provider' in (config.agents[name] ?? {})) throw error;
        // Replace the usual remedy, which suggests a profile that `baton eval` cannot use.
        const { code, reason } = failureOf(error);
        throw new BatonError(code, reason, `Export it, or choose another agent in ${codeSpan(config.path)}.`);
      });
    }
  }
}
