export type Environment = Record<string, string>;

export function pick(env: NodeJS.ProcessEnv, names: readonly string[]): Environment {
  return Object.fromEntries(names.flatMap((name) => (env[name] === undefined ? [] : [[name, env[name]]])));
}

const REGISTRY_VARIABLE =
  /^(PATH|HOME|TMPDIR|npm_config_.+|GO(PROXY|SUMDB)|(https?|no)_proxy|NODE_EXTRA_CA_CERTS|SSL_CERT_(FILE|DIR))$/i;

/** The variables that npm and Go need to reach the runner's registries. Inputs and the job's tokens are left out. */
export function registryEnvironment(env: NodeJS.ProcessEnv): Environment {
  const names = Object.keys(env).filter((name) => REGISTRY_VARIABLE.test(name));
  return pick(env, names);
}
