// Google Vertex AI. The project and the region in a request's path are always the provider's own.
import type { AuthClient } from 'google-auth-library';
import { textAt } from '../json.ts';
import { type ApiEndpoint, BEARER, type ProtocolApi } from '../protocol.ts';
import { PROTOCOLS } from '../protocols/index.ts';
import type { Access, Provider, ProviderContext } from '../provider.ts';
import { keyAccess, namedKey, onlyModel, providerAdvice, servedAs, settingName, settingOr } from './shared/settings.ts';
import { type Grant, SignIn } from './shared/sign-in.ts';

const SCOPES = ['https://www.googleapis.com/auth/cloud-platform'];
const RAW_PREDICT =
  /^\/v1\/projects\/[\w-]+\/locations\/[\w-]+\/publishers\/anthropic\/models\/(\w[\w.@-]{0,99}):(rawPredict|streamRawPredict)$/;

const ERRORS: ProtocolApi['errors'] = [
  ['quota', /"BILLING_DISABLED"/],
  ['unknown_model', /Publisher Model .* (not found|not servable)/i],
];

function originOf(region: string): string {
  if (region === 'global') return 'https://aiplatform.googleapis.com';
  const isMultiRegion = region === 'us' || region === 'eu';
  return isMultiRegion
    ? `https://aiplatform.${region}.rep.googleapis.com`
    : `https://${region}-aiplatform.googleapis.com`;
}

function claudeEndpoint(model: string, streams: boolean): ApiEndpoint {
  const name = encodeURIComponent(model).replaceAll('%40', '@');
  const path = `/publishers/anthropic/models/${name}:${streams ? 'streamRawPredict' : 'rawPredict'}`;
  return { path, kind: model === 'count-tokens' ? 'count' : 'model', model, streams };
}

/** Claude Code has a mode for Vertex. Another CLI's plain request has the model in its body. */
function forClaude(hasMode: boolean): Partial<ProtocolApi> {
  if (hasMode) {
    return {
      auth: BEARER,
      isProbed: true,
      endpoint(path) {
        const [, model, method] = RAW_PREDICT.exec(path) ?? [];
        return model === undefined ? undefined : claudeEndpoint(model, method === 'streamRawPredict');
      },
    };
  }
  return {
    adapt(endpoint, body) {
      if (endpoint.kind === 'count') return { endpoint: claudeEndpoint('count-tokens', false), body };
      return {
        endpoint: claudeEndpoint(textAt(body, 'model') ?? '', body.stream === true),
        body: { ...body, model: undefined, anthropic_version: 'vertex-2023-10-16' },
      };
    },
  };
}

const FOR_GEMINI: Partial<ProtocolApi> = {
  endpoint(path, query) {
    const endpoint = PROTOCOLS.gemini.endpoint(path.replace(/^\/v1beta1\/publishers\/google\//, '/v1beta/'), query);
    return endpoint && { ...endpoint, path: endpoint.path.replace(/^\/\w+/, '/publishers/google') };
  },
};

async function clientFor({ settings }: ProviderContext, signIn: SignIn, project: string): Promise<AuthClient> {
  const { GoogleAuth, IdentityPoolClient } = await import('google-auth-library');
  if (!signIn.federates) return new GoogleAuth({ scopes: SCOPES, projectId: project }).getClient();
  const audience = `//iam.googleapis.com/${settings.workload_identity_provider}`;
  const account = settings.service_account;
  return new IdentityPoolClient({
    audience,
    scopes: SCOPES,
    subject_token_type: 'urn:ietf:params:oauth:token-type:jwt',
    subject_token_supplier: { getSubjectToken: () => signIn.idToken(`https:${audience}`) },
    service_account_impersonation_url:
      account && `https://iamcredentials.googleapis.com/v1/projects/-/serviceAccounts/${account}:generateAccessToken`,
  });
}

function accessOf(context: ProviderContext, project: string): Access {
  const { settings, identity } = context;
  const token = namedKey(context);
  if (token) return keyAccess(token, BEARER);
  const pool = settingName(settings, 'workload_identity_provider');
  const signIn = new SignIn(context, {
    issuer: 'Google Cloud',
    federated: `Check ${pool}, and that its attribute condition allows this repository. A \`service_account\` has to grant the repository \`roles/iam.workloadIdentityUser\`.`,
    ambient: identity.idToken
      ? `Set ${pool}, or sign in to Google Cloud in an earlier step.`
      : 'Run `gcloud auth application-default login`, or set `GOOGLE_APPLICATION_CREDENTIALS`.',
  });
  return signIn.bearer(async (): Promise<Grant<string>> => {
    const client = await clientFor(context, signIn, project);
    const { token: value } = await client.getAccessToken();
    return { value: value ?? '', expiresAt: client.credentials.expiry_date ?? undefined };
  });
}

export function vertex(context: ProviderContext): Provider {
  const { settings, agent, protocol } = context;
  const project = settingOr(context, 'project', ['GOOGLE_CLOUD_PROJECT', 'ANTHROPIC_VERTEX_PROJECT_ID']);
  const region = settings.region ?? 'global';
  const baseUrl = originOf(region);
  const version = protocol === 'gemini' ? 'v1beta1' : 'v1';
  const location = `${settings.url?.replace(/\/+$/, '') ?? baseUrl}/${version}/projects/${project}/locations/${region}`;
  const regionSetting = settingName(settings, 'region');
  return {
    api: servedAs(PROTOCOLS[protocol], {
      name: 'Vertex AI',
      baseUrl,
      errors: ERRORS,
      ...(protocol === 'anthropic' && forClaude(agent.cli === 'claude')),
      ...(protocol === 'gemini' && FOR_GEMINI),
      ...(protocol === 'chat' && onlyModel(agent)),
    }),
    url: protocol === 'chat' ? `${location}/endpoints/openapi` : location,
    region,
    keepsClaudeToRegion: protocol === 'anthropic' && region !== 'global',
    access: accessOf(context, project),
    advice: providerAdvice(settings, {
      bad_key: `Enable the Vertex AI API in the project \`${project}\`, and grant the account or the repository \`roles/aiplatform.user\` there.`,
      unknown_model: `Enable the model in the project's Model Garden, and check that \`${region}\` serves it. If not, change ${regionSetting} or the agent's \`model\`.`,
      wrong_url: `Check ${regionSetting}, which is \`${region}\`, and any \`url\` beside it.`,
      quota: "Check the project's billing, and its quota for this model.",
    }),
  };
}
