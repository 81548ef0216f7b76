import { crc32 } from 'node:zlib';
import { AwsV4Signer } from 'aws4fetch';
import { type Call, FIRST_PARTY_BETA, json, type Services } from './service.ts';

export const AWS_USER = { AWS_ACCESS_KEY_ID: 'AKIAUSER', AWS_SECRET_ACCESS_KEY: 'secret-of-AKIAUSER' };
export const BEDROCK_KEY = 'bedrock-api-key-0123456789';
const REGION = 'us-east-1';
const SIGNATURE =
  /^AWS4-HMAC-SHA256 Credential=(\w+)\/\d{8}\/[\w-]+\/\w+\/aws4_request, SignedHeaders=([\w;-]+), Signature=(\w+)$/;

const xml = (text: string, status = 200) => new Response(text, { status, headers: { 'content-type': 'text/xml' } });

function assumeRole({ body, tokens }: Call): Response {
  const subject = body.RoleArn.includes('names-only') ? 'repo:acme/app:ref:refs/heads/main' : undefined;
  const isTrusted =
    tokens.accepts(body.WebIdentityToken, 'sts.amazonaws.com', subject) && !body.RoleArn.includes('untrusted');
  if (body.Action !== 'AssumeRoleWithWebIdentity' || !body.RoleSessionName || !isTrusted) {
    const message = 'Not authorized to perform sts:AssumeRoleWithWebIdentity';
    return xml(
      `<ErrorResponse><Error><Type>Sender</Type><Code>AccessDenied</Code><Message>${message}</Message></Error></ErrorResponse>`,
      403,
    );
  }
  const { token, expiresAt } = tokens.grant('aws', body.RoleArn);
  const id = `ASIA${tokens.exchanges.length}`;
  tokens.issued.push(`secret-of-${id}`);
  const credentials = `<AccessKeyId>${id}</AccessKeyId><SecretAccessKey>secret-of-${id}</SecretAccessKey><SessionToken>${token}</SessionToken><Expiration>${new Date(expiresAt).toISOString()}</Expiration>`;
  return xml(
    `<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials>${credentials}</Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>`,
  );
}

/** Baton signs with AWS's own library, so the signature is made again with an unrelated one. */
async function refusalOf({ url, headers, text, tokens }: Call): Promise<string | null> {
  if (headers.authorization === `Bearer ${BEDROCK_KEY}` || headers['x-api-key'] === BEDROCK_KEY) return null;
  const [, accessKeyId, signed, signature] = SIGNATURE.exec(headers.authorization ?? '') ?? [];
  if (!signature) return 'Missing Authentication Token';
  const datetime = String(headers['x-amz-date']);
  const signedAt = Date.parse(datetime.replace(/(....)(..)(..)T(..)(..)/, '$1-$2-$3T$4:$5:'));
  if (!(Math.abs(Date.now() - signedAt) < 300_000)) return 'Signature expired';
  const names = signed.split(';');
  const signer = new AwsV4Signer({
    ...{ method: 'POST', url: url.href, body: text, datetime, service: 'bedrock', region: REGION, allHeaders: true },
    ...{ accessKeyId, secretAccessKey: `secret-of-${accessKeyId}` },
    headers: names.map((name) => [name, String(headers[name])]),
  });
  const bodyHash = Buffer.from(await crypto.subtle.digest('SHA-256', Buffer.from(text))).toString('hex');
  const isWhole = names.includes('host') && (headers['x-amz-content-sha256'] ?? bodyHash) === bodyHash;
  if (!isWhole || (await signer.signature()) !== signature)
    return 'The request signature we calculated does not match the signature you provided.';
  if (accessKeyId === AWS_USER.AWS_ACCESS_KEY_ID) return null;
  const role = tokens.accountOf('aws', headers['x-amz-security-token']);
  if (!role) return 'The security token included in the request is expired';
  return role.includes('powerless') ? `User: ${role} is not authorized to perform: bedrock:InvokeModel` : null;
}

/** Written from the format's description, and not with the library that Baton reads it with. */
export function frame(headers: Record<string, string>, payload: object): Buffer {
  const int = (value: number) => Buffer.from(value.toString(16).padStart(8, '0'), 'hex');
  const head = Buffer.concat(
    Object.entries(headers).map(([name, value]) =>
      Buffer.from([name.length, ...Buffer.from(name), 7, 0, value.length, ...Buffer.from(value)]),
    ),
  );
  const body = Buffer.from(JSON.stringify(payload));
  const prelude = Buffer.concat([int(16 + head.length + body.length), int(head.length)]);
  const message = Buffer.concat([prelude, int(crc32(prelude)), head, body]);
  return Buffer.concat([message, int(crc32(message))]);
}

export function chunk(event: string): Buffer {
  const headers = { ':message-type': 'event', ':event-type': 'chunk', ':content-type': 'application/json' };
  return frame(headers, { bytes: Buffer.from(event).toString('base64') });
}

async function invoke({ body, ask }: Call, model: string, streams: boolean): Promise<Response> {
  const { anthropic_version, anthropic_beta = [], ...rest } = body;
  if (anthropic_version !== 'bedrock-2023-05-31' || !body.messages || 'model' in body || 'stream' in body) {
    return json({ message: 'Malformed input request, please reformat your input and try again.' }, 400);
  }
  if (FIRST_PARTY_BETA.test(anthropic_beta.join())) return json({ message: 'invalid beta flag' }, 400);
  // A reply names the model as Anthropic does.
  const name = model.startsWith('arn:') ? 'claude-opus-5-6' : model.replace(/^.*anthropic\.|-v1:0$/g, '');
  const reply = await ask('anthropic', '/v1/messages', { ...rest, model: name, stream: streams });
  if (!reply.ok || !streams) return reply;
  const frames = [...(await reply.text()).matchAll(/^data: (.*)$/gm)].map(([, event]) => chunk(event));
  return new Response(Buffer.concat(frames), { headers: { 'content-type': 'application/vnd.amazon.eventstream' } });
}

/** What a new account lacks. The role's name says which step of the set-up was left out. */
function unprepared({ url, headers, tokens }: Call, model: string): Response | null {
  const role = tokens.accountOf('aws', headers['x-amz-security-token']) ?? '';
  if (role.includes('no-project') && url.pathname.endsWith('/responses')) {
    const message = `User: arn:aws:sts::123456789012:assumed-role/no-project/baton is not authorized to perform: bedrock:InvokeModel on resource: arn:aws:bedrock:${REGION}:123456789012:project/default because no identity-based policy allows the bedrock:InvokeModel action`;
    return json({ error: { code: 'access_denied', message, param: null, type: 'permission_denied_error' } }, 401);
  }
  if (role.includes('no-subscription') && /anthropic/.test(model)) {
    const message =
      'Model access is denied due to IAM user or service role is not authorized to perform the required AWS Marketplace actions (aws-marketplace:ViewSubscriptions, aws-marketplace:Subscribe) to enable access to this model.';
    return json({ message }, 403);
  }
  if (role.includes('no-retention') && /opus-5-6/.test(model))
    return json({ message: "data retention mode 'default' is not available for this model" }, 400);
  return null;
}

async function runtime(call: Call): Promise<Response> {
  const { url, body, ask } = call;
  const refusal = await refusalOf(call);
  if (refusal) return json({ message: refusal }, 403);
  const [, id, action] = /^\/model\/([^/]+)\/(invoke|invoke-with-response-stream)$/.exec(url.pathname) ?? [];
  const model = id ? decodeURIComponent(id) : body.model;
  // As in many accounts, only some of the models that Claude Code probes are allowed.
  if (/haiku/.test(model))
    return json({ message: "You don't have access to the model with the specified model ID." }, 403);
  if (!/^(arn:|\w+\.\w)/.test(model) || /missing/.test(model))
    return json({ message: 'The provided model identifier is invalid.' }, 400);
  const lack = unprepared(call, model);
  if (lack) return lack;
  if (id) return invoke(call, model, action !== 'invoke');
  const [, vendor, path] = /^\/(anthropic|openai)(\/v1\/.*)/.exec(url.pathname) ?? [];
  return vendor ? ask(vendor, path, body) : json({ message: 'UnknownOperationException' }, 404);
}

export const AWS: Services = {
  [`sts.${REGION}.amazonaws.com`]: assumeRole,
  [`bedrock-runtime.${REGION}.amazonaws.com`]: runtime,
};
