// Amazon Bedrock's runtime endpoint.
import type { defaultProvider } from '@aws-sdk/credential-provider-node';
import { agentFor } from '../../host/proxy.ts';
import { type ApiEndpoint, BEARER, type ProtocolApi } from '../protocol.ts';
import { PROTOCOLS } from '../protocols/index.ts';
import type { Access, Provider, ProviderContext } from '../provider.ts';
import { keyAccess, namedKey, onlyModel, providerAdvice, servedAs, settingName, settingOr } from './shared/settings.ts';
import { type Grant, SignIn } from './shared/sign-in.ts';

type AwsCredentials = Awaited<ReturnType<ReturnType<typeof defaultProvider>>>;

const STS_TIMEOUT_MS = 30_000;
/** The model is an id, or an ARN whose slash is percent-encoded. */
const INVOKE = /^\/model\/(\w(?:[\w.:-]|%3A|%2F){0,299})\/(invoke|invoke-with-response-stream|count-tokens)$/i;

const ERRORS: ProtocolApi['errors'] = [
  ['subscription', /aws-marketplace:(Subscribe|ViewSubscriptions)/],
  ['default_project', /bedrock:InvokeModel\w* on resource: \S+:project\/default/],
  ['quota', /Too many tokens per day|INVALID_PAYMENT_INSTRUMENT/],
  ['region', /not allowed from unsupported countries/],
  [
    'unknown_model',
    /model identifier is invalid|on-demand throughput isn.t supported|access to the model|use case details|end of its life/,
  ],
  ['overloaded', /"(throttling|serviceUnavailable|internalServer|modelStreamError|modelTimeout)Exception"/],
];

/** Claude Code's own mode for Bedrock leaves out what Bedrock refuses, and calls the InvokeModel API. */
function invokeEndpoint(path: string, own: string | undefined): ApiEndpoint | undefined {
  const [, id, action] = INVOKE.exec(path) ?? [];
  if (id === undefined) return undefined;
  const model = decodeURIComponent(id);
  // Another maker's model takes another form of request, which nothing here checks.
  if (model !== own?.replace(/\[1m\]$/i, '') && !/^([a-z-]+\.)?anthropic\./.test(model)) return undefined;
  return {
    path: `/model/${encodeURIComponent(model)}/${action}`,
    kind: action === 'count-tokens' ? 'count' : 'model',
    model,
    streams: action === 'invoke-with-response-stream',
  };
}

async function obtain(context: ProviderContext, signIn: SignIn, region: string): Promise<Grant<AwsCredentials>> {
  const httpsAgent = agentFor(new URL(`https://sts.${region}.amazonaws.com`), context.env);
  const clientConfig = { region, requestHandler: { httpsAgent, requestTimeout: STS_TIMEOUT_MS } };
  const source = signIn.federates
    ? (await import('@aws-sdk/credential-provider-web-identity')).fromWebToken({
        roleArn: context.settings.role_arn ?? '',
        roleSessionName: 'baton',
        webIdentityToken: await signIn.idToken('sts.amazonaws.com'),
        clientConfig,
      })
    : (await import('@aws-sdk/credential-provider-node')).defaultProvider({ clientConfig });
  const value = await source().finally(() => httpsAgent.destroy());
  signIn.hide(value.secretAccessKey);
  signIn.hide(value.sessionToken);
  return { value, expiresAt: value.expiration?.getTime() };
}

function accessOf(context: ProviderContext, api: ProtocolApi, region: string): Access {
  const { settings, env, identity } = context;
  const signIn = new SignIn(context, {
    issuer: 'AWS',
    federated: `Check ${settingName(settings, 'role_arn')} and ${settingName(settings, 'region')}, and that the role's trust policy allows \`sts:AssumeRoleWithWebIdentity\` for the audience \`sts.amazonaws.com\` and this repository.`,
    ambient: identity.idToken
      ? `Set ${settingName(settings, 'role_arn')}, or sign in to AWS in an earlier step.`
      : 'Sign in as you would for the AWS CLI, as with `aws sso login` and `AWS_PROFILE`.',
  });
  const key = namedKey(context) ?? (signIn.federates ? undefined : env.AWS_BEARER_TOKEN_BEDROCK?.trim());
  if (key) return keyAccess(signIn.hide(key), api.auth);
  const credentials = signIn.renewing(() => obtain(context, signIn, region));
  return {
    async sign({ url, headers, body }) {
      const [{ SignatureV4 }, { Sha256 }] = await Promise.all([
        import('@smithy/signature-v4'),
        import('@smithy/core/checksum'),
      ]);
      const signer = new SignatureV4({ service: 'bedrock', region, credentials: await credentials(), sha256: Sha256 });
      const { protocol, hostname, host, pathname: path, searchParams } = url;
      const target = { method: 'POST', protocol, hostname, path, query: Object.fromEntries(searchParams) };
      return (await signer.sign({ ...target, headers: { ...headers, host }, body })).headers;
    },
    secrets: signIn.secrets,
  };
}

export function bedrock(context: ProviderContext): Provider {
  const { settings, agent, protocol } = context;
  const region = settingOr(context, 'region', ['AWS_REGION', 'AWS_DEFAULT_REGION']);
  const baseUrl = `https://bedrock-runtime.${region}.amazonaws.com`;
  const invokes = agent.cli === 'claude';
  const api = servedAs(PROTOCOLS[protocol], {
    name: 'Amazon Bedrock',
    baseUrl,
    errors: ERRORS,
    ...(invokes
      ? { auth: BEARER, isProbed: true, endpoint: (path) => invokeEndpoint(path, agent.model) }
      : agent.model && onlyModel(agent)),
  });
  const prefix = protocol === 'anthropic' ? '/anthropic' : '/openai/v1';
  const regionSetting = settingName(settings, 'region');
  return {
    api,
    url: (settings.url?.replace(/\/+$/, '') ?? baseUrl) + (invokes ? '' : prefix),
    region,
    access: accessOf(context, api, region),
    advice: providerAdvice(settings, {
      bad_key: `Allow the role or user \`bedrock:InvokeModel\` and \`bedrock:InvokeModelWithResponseStream\` on this model, its inference profile and \`arn:aws:bedrock:*:*:project/default\`, and check ${regionSetting}. Credentials from an earlier step are not renewed: set ${settingName(settings, 'role_arn')} for that.`,
      unknown_model: `Set the agent's \`model\` to the id of an inference profile that your account may use in \`${region}\`, or change ${regionSetting}.`,
      retention: `Have an administrator run \`aws bedrock put-account-data-retention --mode aws_review --region ${region}\`, which lets AWS keep and review this model's requests. Or set the agent's \`model\` to one that needs no retention.`,
      wrong_url: `Check ${regionSetting}, which is \`${region}\`, and any \`url\` beside it.`,
      quota: "Raise the account's quota for this model in Service Quotas, or check its billing.",
    }),
  };
}
