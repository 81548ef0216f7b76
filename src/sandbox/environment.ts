import { ECOSYSTEMS } from '../ecosystems/registry.ts';
import { type Environment, pick } from '../host/exec.ts';
import { BatonError } from '../util/failure.ts';
import { codeSpan } from '../util/text.ts';
import type { SandboxOptions } from './sandbox.ts';

/** These variables choose a language, a time zone or a toolchain, and hold no secret. */
const INHERITED = [
  ...['LANG', 'LC_ALL', 'TZ', 'LD_LIBRARY_PATH', 'PKG_CONFIG_PATH'],
  ...ECOSYSTEMS.flatMap(({ variables = [] }) => variables),
];

const CREDENTIAL =
  /^(INPUT_.*|ACTIONS_.*|(GITHUB|GH)_(ENTERPRISE_)?TOKEN|(ANTHROPIC|CLAUDE|OPENAI|CODEX|GEMINI|GOOGLE|XAI|GROK)_.*(KEY|TOKEN))$/i;

/** What every command starts with: the allow-list, and the variables named in `sandbox.env`. */
export function allowedEnvironment({ env, config }: SandboxOptions): Environment {
  const tokens = config.network.registries.map((registry) => registry.token_env);
  for (const name of config.sandbox.env) {
    if (CREDENTIAL.test(name) || tokens.includes(name)) {
      throw new BatonError(
        'bad_config',
        `\`sandbox.env\` names \`${name}\`, a credential that agents must not see.`,
        'Remove it from that list.',
      );
    }
  }
  return { LANG: 'C.UTF-8', TERM: 'dumb', CI: 'true', ...pick(env, [...INHERITED, ...config.sandbox.env]) };
}

/** The variables that name a toolchain's directory. */
export function toolchainHomes(env: NodeJS.ProcessEnv): Environment {
  return pick(
    env,
    ECOSYSTEMS.flatMap(({ homes = [] }) => homes),
  );
}

export function environmentWarnings({ env, config }: SandboxOptions): string[] {
  return config.sandbox.env
    .filter((name) => env[name] === undefined)
    .map((name) => `\`sandbox.env\` names ${codeSpan(name)}, which is not set. Set it, or remove it from that list.`);
}
