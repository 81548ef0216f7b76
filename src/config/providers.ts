// Which settings each type of provider takes, and which agents it can serve.
import { codeSpan } from '../util/text.ts';
import type { ConfigFile } from './file.ts';
import { protocolOf } from './models.ts';
import { about, type Complaint } from './problems.ts';
import type { CliAgent, Config, Protocol, ProviderSettings, ProviderType } from './schema.ts';

type Key = keyof ProviderSettings;

interface Kind {
  protocols: Protocol[];
  /** The settings that the type takes besides `url` and `key_env`, which every type takes. */
  settings: Key[];
  /** A provider needs one of these settings. */
  needsOne?: Key[];
  /** Federation needs all of these settings. */
  federation: Key[];
  /** Optional settings that apply only with federation. */
  federationOptions?: Key[];
  /** The variables that hold a provider's credentials if it has neither a key nor federation. */
  credentials?: RegExp;
}

const KINDS: Record<ProviderType, Kind> = {
  anthropic: {
    protocols: ['anthropic'],
    settings: ['workspace_id'],
    federation: ['organization_id', 'federation_rule_id'],
    federationOptions: ['service_account'],
  },
  openai: {
    protocols: ['openai', 'chat'],
    settings: [],
    federation: ['identity_provider_id', 'service_account'],
    federationOptions: ['audience'],
  },
  bedrock: {
    protocols: ['anthropic', 'openai', 'chat'],
    settings: ['region'],
    federation: ['role_arn'],
    credentials: /^AWS_(ACCESS_KEY_ID|SECRET_ACCESS_KEY|\w*TOKEN\w*|CONTAINER_\w+)$/i,
  },
  vertex: {
    protocols: ['anthropic', 'gemini', 'chat'],
    settings: ['project', 'region'],
    federation: ['workload_identity_provider'],
    federationOptions: ['service_account'],
    credentials: /^(GOOGLE_\w*(CREDENTIALS|CREDS_PATH)|CLOUDSDK_AUTH_\w+)$/i,
  },
  azure: {
    protocols: ['anthropic', 'openai', 'chat'],
    settings: ['resource'],
    needsOne: ['resource', 'url'],
    federation: ['tenant_id', 'client_id'],
    credentials: /^(AZURE_\w*(SECRET|PASSWORD|TOKEN_FILE|CERTIFICATE_PATH|API_KEY)|IDENTITY_HEADER|MSI_SECRET)$/i,
  },
  compatible: {
    protocols: ['anthropic', 'openai', 'gemini', 'xai', 'chat'],
    settings: [],
    needsOne: ['url'],
    federation: [],
  },
};

export function isFederated(provider: ProviderSettings): boolean {
  return KINDS[provider.type].federation.some((key) => provider[key]);
}

function providerProblems(provider: ProviderSettings): string[] {
  const { settings, needsOne = [], federation, federationOptions = [] } = KINDS[provider.type];
  const forFederation = [...federation, ...federationOptions];
  const known = ['url', 'key_env', ...settings, ...forFederation];
  const problems = Object.keys(provider)
    .filter((key) => !['name', 'type', ...known].includes(key))
    .map((key) => `has \`${key}\`, but the type \`${provider.type}\` takes only ${known.map(codeSpan).join(', ')}.`);
  if (needsOne.length > 0 && !needsOne.some((key) => provider[key])) {
    problems.push(`needs ${needsOne.map(codeSpan).join(' or ')}.`);
  }
  const given = forFederation.find((key) => provider[key]);
  const missing = federation.filter((key) => !provider[key]);
  if (given && missing.length > 0)
    problems.push(`has \`${given}\`, so it needs ${missing.map(codeSpan).join(' and ')}.`);
  if (given && provider.key_env) problems.push(`has both \`key_env\` and \`${given}\`. Keep one way to sign in.`);
  return problems;
}

function servingProblem(agent: CliAgent): string | null {
  const { cli, model, provider } = agent;
  const protocol = protocolOf(agent);
  if (!provider) {
    return protocol === 'chat' ? `has the model ${codeSpan(model ?? '')}, which needs a \`provider\`.` : null;
  }
  const { name, type } = provider;
  if (!KINDS[type].protocols.includes(protocol)) {
    const what = cli === 'opencode' ? `the model ${codeSpan(model ?? 'of Anthropic')}` : `the CLI \`${cli}\``;
    const others = Object.entries(KINDS).filter(([, { protocols }]) => protocols.includes(protocol));
    return `has ${what}, which a provider of the type \`${type}\` cannot serve. These can: ${others.map(([other]) => codeSpan(other)).join(', ')}.`;
  }
  // Other providers name their models differently, so the CLI's default model does not work there.
  const hasDefault =
    ['anthropic', 'openai'].includes(type) || (['claude', 'gemini'].includes(cli) && type !== 'compatible');
  return model || hasDefault ? null : `needs a \`model\`, by its name at the provider ${codeSpan(name)}.`;
}

function holdsCredential(provider: ProviderSettings, variable: string, inTerminal: boolean): boolean {
  if (provider.key_env) return variable === provider.key_env;
  return (inTerminal || !isFederated(provider)) && Boolean(KINDS[provider.type].credentials?.test(variable));
}

export function providersOf({ providers }: ConfigFile): ProviderSettings[] {
  return Object.entries(providers).map(([name, settings]) => ({ name, ...settings }));
}

/** Checks the providers' settings and the agents that use them. The file must be valid in every other way. */
export function checkProviders(file: ConfigFile, agents: Config['agents'], inTerminal: boolean): Complaint[] {
  const providers = providersOf(file);
  const exposed = file.sandbox.env.filter((variable) =>
    providers.some((one) => holdsCredential(one, variable, inTerminal)),
  );
  return [
    ...providers.flatMap((one) => providerProblems(one).map((problem) => about(['providers', one.name], problem))),
    ...Object.entries(agents).flatMap(([name, agent]) => {
      const problem = 'cli' in agent && servingProblem(agent);
      return problem ? about(['agents', name], problem) : [];
    }),
    ...exposed.map((variable) =>
      about(['sandbox', 'env'], `names \`${variable}\`, a provider's credential that agents must not see. Remove it.`),
    ),
  ];
}
