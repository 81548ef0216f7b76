import { WORKSPACE_NAME } from '../config/vendors.ts';
import { type Failure, failure } from '../util/failure.ts';
import { parseJson } from '../util/json.ts';
import { redact } from '../util/redact.ts';
import { wording } from '../util/wording.ts';
import { textAt } from './json.ts';
import type { ErrorKind, ProtocolApi, ReplyEnding } from './protocol.ts';
import type { Provider } from './provider.ts';

/** An error from upstream. `status` is 200 for one inside a reply, and 0 when the reply broke or never came. */
export interface VendorError {
  status: number;
  /** The body with secrets redacted. JSON is compacted. */
  body: string;
  retryAfter?: string | undefined;
  stalled?: boolean;
  /** Signing in failed, so the request was never sent. */
  failure?: Failure;
}

/** The errors of proxies and routers, which may stand in front of any vendor. */
const ROUTER_ERRORS: ProtocolApi['errors'] = [
  // LiteLLM's status is 400, 422 or 429, depending on its version.
  ['quota', /"budget_exceeded"/],
  // OpenRouter's status is 404.
  ['no_tools', /No endpoints found that support tool use/],
  ['data_policy', /No endpoints (found|available) matching your [\w ]*data policy/],
  ['unknown_model', /No endpoints found for /],
];

export function vendorError(
  status: number,
  text: string,
  secrets: readonly string[],
  retryAfter?: string,
): VendorError {
  // Re-serialising the JSON undoes any escapes that would hide the key or a known phrase from a search.
  return { status, body: redact(JSON.stringify(parseJson(text)) ?? text, secrets), retryAfter };
}

export function kindOf(api: ProtocolApi, { status, body }: VendorError): ErrorKind | undefined {
  const known = [...ROUTER_ERRORS, ...api.errors].find(([, pattern]) => pattern.test(body));
  if (known) return known[0];
  if (status === 401 || status === 403) return 'bad_key';
  if (status === 402) return 'quota';
  if (status === 404 && /\bmodel\b/i.test(body)) return 'unknown_model';
  if (status === 404 || status === 405 || (status >= 300 && status < 400)) return 'wrong_url';
  if (status === 0 || status === 408 || status === 429 || status >= 500) return 'overloaded';
  return undefined;
}

function quote({ status, body }: VendorError): string {
  const json = parseJson(body);
  const message = textAt(json, 'error.message') ?? textAt(json, 'error') ?? textAt(json, 'message') ?? body;
  const tokens = message.slice(0, 300).split(/\s+/).filter(Boolean);
  // OpenAI and xAI echo both ends of a refused key around a row of stars.
  const line = tokens.map((word) => (word.includes('***') ? '[redacted]' : word)).join(' ');
  return [status > 200 ? `HTTP ${status}` : '', line].filter(Boolean).join(': ');
}

/** A refusal is not retried. The same task would be refused again, and only a person should reword it. */
export function refusal(vendorName: string, said: string): Failure {
  return failure(
    'refused',
    `${vendorName} refused to answer (${said}).`,
    'Read the task and what the agent did. If both are sound, reword the task, or give the stage another agent or `model`.',
  );
}

/** How a reply ended if its error is passed on to the CLI. */
export function endingOf(api: ProtocolApi, error: VendorError): ReplyEnding {
  if (kindOf(api, error) === 'refused') return { kind: 'refused', reason: quote(error) };
  return { kind: 'error' };
}

/** Null for an error that concerns only the request, such as a prompt that is too long: the CLI deals with those. */
export function failureFrom(provider: Provider, error: VendorError, model: string): Failure | null {
  if (error.failure) return error.failure;
  const kind = kindOf(provider.api, error);
  const usual = usualFailure(provider, kind, quote(error), model);
  const remedy = kind && provider.advice.remedies?.[kind];
  return usual && remedy ? failure(usual.code, usual.reason, remedy) : usual;
}

function usualFailure(
  { api, advice }: Provider,
  kind: ErrorKind | undefined,
  said: string,
  model: string,
): Failure | null {
  const { name, baseUrl } = api;
  switch (kind) {
    case 'bad_key':
      return failure(
        'bad_key',
        `${name} refused ${advice.credential} (${said}).`,
        wording`Give ${advice.key} a valid key that may use this model.`,
      );
    case 'workspace':
      return failure(
        'bad_key',
        `${name} needs a valid workspace for this API key (${said}).`,
        wording`Set ${WORKSPACE_NAME} to the id (\`wrkspc_…\`) of a workspace that the key may use, or use a key of one workspace and leave it out.`,
      );
    case 'retention':
      return failure(
        'bad_config',
        `${name} offers the model "${model}" only with data retention (${said}).`,
        "Turn data retention on for the key's organization or workspace, or set the agent's `model` to one that needs none.",
      );
    case 'subscription':
      return failure(
        'bad_config',
        `The ${name} account has not subscribed to the model "${model}" (${said}).`,
        'Have someone with `aws-marketplace:Subscribe` and `aws-marketplace:ViewSubscriptions` call the model once in this account, then wait a few minutes.',
      );
    case 'default_project':
      return failure(
        'bad_key',
        `${name} refused ${advice.credential} for the account's default project (${said}).`,
        'Allow the role or user `bedrock:InvokeModel` on `arn:aws:bedrock:*:*:project/default`, as well as on the model.',
      );
    case 'no_tools':
      return failure(
        'bad_config',
        `${name} has no host that offers tools with the model "${model}" (${said}).`,
        "Set the agent's `model` to one that supports tools. An agent cannot work without them.",
      );
    case 'data_policy':
      return failure(
        'bad_config',
        `The account's data policy at ${name} rules out every host of the model "${model}" (${said}).`,
        "Choose another `model` for the agent, or change the account's privacy settings if its hosts may have your code.",
      );
    case 'safety_stop':
      return failure(
        'refused',
        `${name}'s safety monitoring stopped the agent (${said}).`,
        'Compare what the agent did with the task, in the log of the run and in its saved work, before you have it go on.',
      );
    case 'quota':
      return failure(
        'quota',
        `The ${name} account has no quota or credit left (${said}).`,
        wording`Add credit or raise the limit at ${name}, or give ${advice.key} another key.`,
      );
    case 'too_large':
      return failure(
        'quota',
        `One request is larger than the ${name} account's rate limit allows (${said}).`,
        wording`Raise the account's tokens per minute, or give the agent another \`model\` or ${advice.key}.`,
      );
    case 'on_hold':
      return failure(
        'bad_key',
        `${name} has put the account on hold (${said}).`,
        wording`Ask ${name} to lift the hold, or give ${advice.key} a key of another account.`,
      );
    case 'region':
      return failure(
        'bad_config',
        `${name} does not serve the region that the request came from (${said}).`,
        `Use a runner in a region that ${name} serves, or an agent of another vendor.`,
      );
    case 'old_cli':
      return failure(
        'bad_config',
        `${name} needs a newer version of the agent's CLI (${said}).`,
        "Set `agents.NAME.version` in the config file to a newer version of the CLI, or the agent's `model` to an older model.",
      );
    case 'unknown_model':
      return failure(
        'bad_config',
        `${name} does not offer the model "${model}" to this account (${said}).`,
        wording`Set the agent's \`model\`, under \`agents\` in the config file, to one that ${advice.key} may use.`,
      );
    case 'wrong_url':
      return failure(
        'bad_config',
        `The ${name} API is not at the address that Baton called (${said}).`,
        wording`Set ${advice.url} to the API's final address, in the form \`${baseUrl}\`.`,
      );
    case 'overloaded':
      return failure(
        'overloaded',
        `${name} is overloaded or cannot be reached (${said}).`,
        wording`Wait for ${name} to recover. If this lasts, check the account's rate limits and ${advice.url}.`,
      );
    default:
      return null;
  }
}
