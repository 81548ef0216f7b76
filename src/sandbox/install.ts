import { existsSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Environment, exec, findProgram, pick } from '../host/exec.ts';
import { BatonError, messageOf } from '../util/failure.ts';
import type { Log } from '../util/log.ts';

const APPARMOR_LIMIT = 'kernel.apparmor_restrict_unprivileged_userns';
const APPARMOR_FILE = `/proc/sys/${APPARMOR_LIMIT.replace('.', '/')}`;
const APT_TIMEOUT_MS = 5 * 60_000;

export function unavailable(reason: string, restricted = isRestricted()): BatonError {
  const lift = `sudo sysctl -w ${APPARMOR_LIMIT}=0`;
  // The limit makes bwrap say only "Permission denied" or "Operation not permitted".
  if (restricted && /permission denied|not permitted/i.test(reason)) {
    return new BatonError(
      'sandbox_unavailable',
      `The sandbox cannot start, because AppArmor restricts user namespaces on this machine: ${reason.trim()}`,
      `Add the step \`- run: ${lift}\` before Baton's, or give \`bwrap\` an AppArmor profile with the rule \`userns\`. ` +
        'A job in a container needs `options: --privileged`.',
    );
  }
  return new BatonError(
    'sandbox_unavailable',
    `The sandbox cannot start: ${reason.trim()}`,
    'Use a Linux runner, such as `ubuntu-latest`. On your own runner, install `bubblewrap` and allow user namespaces ' +
      `(on Ubuntu, \`${lift}\`). A job in a container needs \`options: --privileged\`.`,
  );
}

function isRestricted(): boolean {
  return existsSync(APPARMOR_FILE) && readFileSync(APPARMOR_FILE, 'utf8').trim() !== '0';
}

/** Returns the path of `bwrap`, after installing it if need be. */
export async function ensureBubblewrap(env: NodeJS.ProcessEnv, log: Pick<Log, 'info'>): Promise<string> {
  if (process.platform !== 'linux') throw unavailable('bubblewrap runs only on Linux.');
  try {
    // A hosted runner is thrown away after the job. Any other machine's policy is for its owner to change.
    if (env.RUNNER_ENVIRONMENT === 'github-hosted' && isRestricted()) await liftAppArmorLimit(env, log);
    return findProgram('bwrap', env) ?? (await install(env, log));
  } catch (error) {
    throw unavailable(`bubblewrap could not be set up. ${messageOf(error)}`);
  }
}

/** A failure is only logged, because a privileged container works under the limit. The self-test decides. */
async function liftAppArmorLimit(env: NodeJS.ProcessEnv, log: Pick<Log, 'info'>): Promise<void> {
  await asRoot('sh', ['-c', `echo 0 > ${APPARMOR_FILE}`], env).catch((error) => log.info(messageOf(error)));
}

async function install(env: NodeJS.ProcessEnv, log: Pick<Log, 'info'>): Promise<string> {
  log.info('Installing bubblewrap');
  const installation = ['install', '-y', '--no-install-recommends', 'bubblewrap'];
  await apt(installation, env).catch(async () => {
    // One broken source fails the update, though it may have fetched the list that matters.
    await apt(['update'], env).catch((error) => log.info(messageOf(error)));
    await apt(installation, env);
  });
  const bwrap = findProgram('bwrap', env);
  if (!bwrap) throw new Error('It is installed, but `bwrap` is not on PATH.');
  return bwrap;
}

/** apt's own `DPkg::Lock::Timeout` does not cover the locks on its lists and archives, so this waits for all three. */
async function apt(args: string[], env: NodeJS.ProcessEnv): Promise<void> {
  const deadline = Date.now() + APT_TIMEOUT_MS;
  while (!findProgram('bwrap', env)) {
    try {
      return await asRoot('apt-get', ['-qq', ...args], env);
    } catch (error) {
      if (!messageOf(error).includes('Could not get lock') || Date.now() > deadline) throw error;
      await sleep(500);
    }
  }
}

/** apt reads only the lower-case proxy variables. */
function proxyVariables(env: NodeJS.ProcessEnv): Environment {
  return Object.fromEntries(
    ['http_proxy', 'https_proxy', 'no_proxy'].flatMap((name) => {
      const value = env[name] || env[name.toUpperCase()];
      return value ? [[name, value]] : [];
    }),
  );
}

async function asRoot(program: string, args: string[], env: NodeJS.ProcessEnv): Promise<void> {
  const proxy = proxyVariables(env);
  const options = {
    env: { ...pick(env, ['PATH']), ...proxy, DEBIAN_FRONTEND: 'noninteractive', LC_ALL: 'C' },
    limit: { ms: APT_TIMEOUT_MS },
  };
  // sudo drops the variables that it is not told to keep. As arguments of `env`, they would show a proxy's password.
  const names = Object.keys(proxy);
  const sudo = ['-n', ...(names.length > 0 ? [`--preserve-env=${names.join()}`] : []), program, ...args];
  await (process.getuid?.() === 0 ? exec(program, args, options) : exec('sudo', sudo, options));
}
