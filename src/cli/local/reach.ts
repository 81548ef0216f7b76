// The settings that reach beyond the repository. In a terminal, those in a clone's config need the user's consent.
import { realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { resolve } from 'node:path';
import type { Config } from '../../config/schema.ts';
import { isToolDownload } from '../../ecosystems/downloads.ts';

export interface Reach {
  key: string;
  /** What settings of this key allow, as a heading. */
  effect: string;
  /** One line that is safe to show. Consent is given to exactly this text. */
  value: string;
}

/** Normalises the URL, so that a host in look-alike letters shows as Punycode. */
function withPlainUrl<T extends { url?: string | undefined }>(settings: T): T {
  return settings.url ? { ...settings, url: new URL(settings.url).href } : settings;
}

/** Adds the real path of a mount that is a symlink, since a harmless name may be a link that the clone supplies. */
function withLinkTarget(mount: string): unknown {
  const path = resolve(mount.replace(/^~(?=\/|$)/, homedir));
  try {
    const target = realpathSync(path);
    return target === path ? mount : { path: mount, leads_to: target };
  } catch {
    return mount;
  }
}

/** The origins that the project's own files, such as a Gradle wrapper's, open to the sandbox. */
export function wrapperOrigins({ needs }: Pick<Config, 'needs'>): string[] {
  const urls = [...(needs?.downloads ?? []), ...(needs?.repositories ?? [])];
  return urls.filter((url) => !isToolDownload(url)).map((url) => new URL(url).origin);
}

const PORTS = { key: 'sandbox.ports', effect: 'Let commands reach a port of this machine (`sandbox.ports`)' };

/** By key of the config file. `test/cli/reach.test.ts` fails for a key that is neither here nor known to be harmless. */
const KINDS: Record<string, { effect: string; values(config: Config): unknown[] }> = {
  providers: {
    effect: 'Send the key in `key_env`, or your cloud credentials, to a model provider (`providers`)',
    values: ({ agents }) =>
      Object.values(agents).flatMap((agent) => ('cli' in agent && agent.provider ? withPlainUrl(agent.provider) : [])),
  },
  'agents.*.profile': {
    effect: 'Give an agent a login of yours, which it can read (`profile`)',
    values: ({ agents }) =>
      Object.values(agents).flatMap((agent) =>
        'cli' in agent && agent.profile ? { cli: agent.cli, profile: agent.profile } : [],
      ),
  },
  'network.registries': {
    effect: 'Send the token in `token_env` to a registry, and let commands read it (`network.registries`)',
    values: ({ network }) => network.registries.map(withPlainUrl),
  },
  'network.allow': {
    effect: 'Let commands send data to a host (`network.allow`)',
    values: ({ network }) => network.allow,
  },
  [PORTS.key]: { effect: PORTS.effect, values: ({ sandbox }) => sandbox.ports },
  'sandbox.env': {
    effect: 'Let commands read a variable of yours (`sandbox.env`)',
    values: ({ sandbox }) => sandbox.env,
  },
  'sandbox.mounts': {
    effect: 'Let commands read files of this machine (`sandbox.mounts`)',
    values: ({ sandbox }) => sandbox.mounts.map(withLinkTarget),
  },
};

const WRAPPER = {
  effect: 'Let commands reach an address that a Maven or Gradle wrapper names',
  values: wrapperOrigins,
};

export const REACHING_KEYS: readonly string[] = Object.keys(KINDS);

/** JSON that also escapes what could hide text or imitate a new line: controls, symbols and runs of spaces. */
function quoted(value: unknown): string {
  return JSON.stringify(value).replace(
    /[^\p{L}\p{N} -~]|\p{Default_Ignorable_Code_Point}|(?<= ) /gu,
    (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`,
  );
}

/** What the project's files ask for, whichever config is used. */
export function reachOfFiles(config: Config): Reach[] {
  return reachOfKind(config, ['wrapper', WRAPPER]);
}

export function reachOfPorts(ports: readonly number[]): Reach[] {
  return ports.map((port) => ({ ...PORTS, value: quoted(port) }));
}

function reachOfKind(config: Config, [key, { effect, values }]: [string, (typeof KINDS)[string]]): Reach[] {
  return [...new Set(values(config).map(quoted))].map((value) => ({ key, effect, value }));
}

export function reachOf(config: Config): Reach[] {
  return [...Object.entries(KINDS).flatMap((kind) => reachOfKind(config, kind)), ...reachOfFiles(config)];
}
