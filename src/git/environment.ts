/** A source of tokens that expire. It is called before each transfer. */
export interface TokenSource {
  get(remote: string): Promise<string>;
  /** A token that may push changes to workflow files, if there is one. */
  forWorkflows(): Promise<string | null>;
}

/** The account of a GitHub App. */
export interface Bot {
  login: string;
  id: number;
}

export interface RepositorySettings {
  /** A URL, or the path of a local repository. */
  remote: string;
  /** Without a token, git uses the credentials that the user has set up. */
  token?: string | TokenSource | undefined;
  /** The author of commits; by default the Actions bot. */
  bot?: Bot | null;
  /** An address on the server that the token is for; by default `remote`. */
  server?: string;
  /** The root of the user's own clone, if that is the remote. */
  clone?: string;
  /**
   * Allows only HTTP and HTTPS, even after redirects and `insteadOf`. It is for addresses that a repository's files
   * name.
   */
  httpOnly?: boolean;
  env: NodeJS.ProcessEnv;
}

export interface Author {
  name: string;
  email: string;
}

export type GitSetting = readonly [key: string, value: string];

const ALWAYS = Object.entries({
  'core.hooksPath': '/dev/null',
  'core.fsmonitor': 'false',
  'core.quotePath': 'false',
  'core.fsync': 'none',
  'checkout.workers': '0',
  'gc.auto': '0',
  'maintenance.auto': 'false',
  'fastimport.unpackLimit': '0',
});

/** These overrule the user's settings, which are meant for the user's own fetches and pushes. */
const TRANSFERS = Object.entries({
  'protocol.version': '2',
  'protocol.file.allow': 'always',
  'http.lowSpeedLimit': '1',
  'http.lowSpeedTime': '120',
  'push.pushOption': '',
  'push.negotiate': 'false',
  'push.useForceIfIncludes': 'false',
  'fetch.prune': 'false',
  'fetch.pruneTags': 'false',
  'fetch.fsckObjects': 'false',
  'fetch.writeCommitGraph': 'false',
  'color.remote': 'false',
  'color.push': 'false',
  'color.transport': 'false',
});

/** Variables that would point git at another repository, forbid its remote, or add to its output. */
const NOT_INHERITED =
  /^(INPUT_.*|STATE_.*|GIT_(DIR|WORK_TREE|INDEX_FILE|SHALLOW_FILE|COMMON_DIR|NAMESPACE|.*OBJECT_DIRECTOR.*|CONFIG_(COUNT|PARAMETERS)|ALLOW_PROTOCOL|TRACE.*|CURL_VERBOSE))$/;

/** A setting as it is written in a config file. */
export function asSetting([key, value]: GitSetting): string {
  const [, section, subsection, name] = /^(\w+)\.(?:(.*)\.)?([\w-]+)$/s.exec(key) ?? [];
  const quote = (text: string): string => `"${text.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;
  return `[${section}${subsection ? ` ${quote(subsection)}` : ''}]\n${name} = ${quote(value)}\n`;
}

/** Reads the output of `git config -z`. */
export function parseSettings(output: string): GitSetting[] {
  return output.split('\0').flatMap((entry): GitSetting[] => {
    const [key, ...lines] = entry.split('\n');
    return key ? [[key, lines.length > 0 ? lines.join('\n') : 'true']] : [];
  });
}

/** Passes config in the environment, since any user of the machine can read a command line. */
export function configEnv(settings: readonly GitSetting[]): Record<string, string> {
  const pairs = settings.flatMap(([key, value], index) => [
    [`GIT_CONFIG_KEY_${index}`, key],
    [`GIT_CONFIG_VALUE_${index}`, value],
  ]);
  return { GIT_CONFIG_COUNT: String(settings.length), ...Object.fromEntries(pairs) };
}

/** The server that the token is for. */
function serverOf({ remote, token, server = remote }: RepositorySettings): URL | null {
  return token && /^https?:\/\//.test(server) ? new URL(server) : null;
}

/** On Enterprise Server the Actions bot has another id, and an address with no id is matched by its login. */
export function authorFor(settings: RepositorySettings): Author {
  const host = serverOf(settings)?.hostname ?? 'github.com';
  const { bot } = settings;
  if (bot) return { name: bot.login, email: `${bot.id}+${bot.login}@users.noreply.${host}` };
  return {
    name: 'Baton',
    email: `${host === 'github.com' ? '41898282+' : ''}github-actions[bot]@users.noreply.${host}`,
  };
}

function commonEnv(directory: string): NodeJS.ProcessEnv {
  return { GIT_DIR: directory, GIT_TERMINAL_PROMPT: '0', LC_ALL: 'C' };
}

/** The environment of local commands, to which no system or user setting applies. */
export function localEnv(directory: string, settings: RepositorySettings): NodeJS.ProcessEnv {
  const { name, email } = authorFor(settings);
  return {
    PATH: settings.env.PATH,
    ...commonEnv(directory),
    ...configEnv(ALWAYS),
    GIT_CONFIG_NOSYSTEM: '1',
    GIT_CONFIG_GLOBAL: '/dev/null',
    GIT_LITERAL_PATHSPECS: '1',
    GIT_AUTHOR_NAME: name,
    GIT_AUTHOR_EMAIL: email,
    GIT_COMMITTER_NAME: name,
    GIT_COMMITTER_EMAIL: email,
  };
}

/** The token goes to its own server only. The empty header drops any that the machine has set for that server. */
function authentication(settings: RepositorySettings, token: string | undefined): GitSetting[] {
  const server = serverOf(settings);
  if (!server) return [];
  const header = `http.${server.origin}/.extraHeader`;
  const basic = Buffer.from(`x-access-token:${token}`).toString('base64');
  return [
    [header, ''],
    [header, `Authorization: Basic ${basic}`],
    ['credential.helper', ''],
  ];
}

/** Transfers keep the machine's settings, for its proxy and certificates. */
export function transferEnv(
  directory: string,
  settings: RepositorySettings,
  token: string | undefined,
): NodeJS.ProcessEnv {
  const inherited = Object.entries(settings.env).filter(([name]) => !NOT_INHERITED.test(name));
  return {
    ...Object.fromEntries(inherited),
    ...commonEnv(directory),
    ...(settings.httpOnly && { GIT_ALLOW_PROTOCOL: 'http:https' }),
    ...configEnv([...ALWAYS, ...TRANSFERS, ...authentication(settings, token)]),
  };
}
