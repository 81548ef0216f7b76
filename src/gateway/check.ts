// For `baton doctor`: signs in at a provider, and sends it an empty request that costs nothing.
import type { Protocol } from '../config/schema.ts';
import { BatonError, messageOf, remedyOf } from '../util/failure.ts';
import { failureFrom, type VendorError, vendorError } from './errors.ts';
import type { JsonObject } from './json.ts';
import type { ApiEndpoint, ProtocolApi } from './protocol.ts';
import type { Provider } from './provider.ts';
import { receiveError } from './try.ts';
import { openUpstream, TIMEOUTS } from './upstream.ts';

const WAIT_MS = 30_000;

/** The request has no messages, which a provider rejects only after it has accepted the credential. */
function emptyRequest(
  protocol: Protocol,
  api: ProtocolApi,
  model: string,
): { endpoint: ApiEndpoint; body: JsonObject } {
  const paths = [
    ...['/v1/messages', '/v1/responses', '/v1/chat/completions', `/v1beta/models/${model}:generateContent`],
    `/model/${encodeURIComponent(model)}/invoke`,
    `/v1/projects/any/locations/any/publishers/anthropic/models/${model}:rawPredict`,
  ];
  const [endpoint] = paths.flatMap((path) => api.endpoint(path, new URLSearchParams()) ?? []);
  if (!endpoint)
    throw new BatonError('bad_config', `${api.name} has no model of this name.`, "Correct the agent's `model`.");
  const body = { ...(!endpoint.model && { model }), ...(protocol === 'anthropic' && { max_tokens: 1 }) };
  return api.adapt?.(endpoint, body) ?? { endpoint, body };
}

/** Throws the error that would stop a run. Without a `model`, it only signs in. */
export async function checkProvider(
  provider: Provider,
  { protocol, model }: { protocol: Protocol; model: string | undefined },
  env: NodeJS.ProcessEnv,
  signal: AbortSignal,
): Promise<void> {
  await provider.access.sign({ url: new URL(provider.url), headers: {}, body: Buffer.alloc(0) });
  if (!model) return;
  const { endpoint, body } = emptyRequest(protocol, provider.api, model);
  const headers: Record<string, string> = protocol === 'anthropic' ? { 'anthropic-version': '2023-06-01' } : {};
  const upstream = openUpstream(provider, env);
  const error = await upstream
    .send({ endpoint, headers, body: Buffer.from(JSON.stringify(body)) }, WAIT_MS, signal)
    .then(async (reply) => vendorError(reply.statusCode ?? 0, await receiveError(reply, TIMEOUTS), upstream.secrets))
    .catch((thrown: unknown): VendorError => vendorError(0, messageOf(thrown), upstream.secrets))
    .finally(() => upstream.close());
  const failure = failureFrom(provider, error, model);
  if (failure) throw new BatonError(failure.code, failure.reason, remedyOf(failure));
}
