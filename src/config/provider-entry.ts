// One entry of `providers` in the config file. `providers.ts` says which keys each type of provider takes.
import { z } from 'zod';
import { Text, urlWithoutLogin, Variable } from './values.ts';
import { ProviderType } from './vendors.ts';

const WORD = /^[\w-]+$/;

/** An optional value that becomes a part of an address or a request. */
function id(pattern: RegExp, form: string, description: string): z.ZodOptional<z.ZodString> {
  return Text.regex(pattern, `must be ${form}`).optional().describe(description);
}

export const ProviderEntry = z.strictObject({
  type: ProviderType.describe('Who [serves the models](../guide/providers.md).'),
  url: urlWithoutLogin('key_env').optional().describe('The address of a `compatible` server, or a private endpoint.'),
  key_env: Variable.optional().describe('The variable that holds its key. The key never enters the sandbox.'),
  region: Text.toLowerCase()
    .regex(/^[a-z][a-z\d-]*$/, 'must be a region such as `us-east-1`')
    .optional()
    .describe('For `bedrock` (by default `AWS_REGION`) and `vertex` (`global`).'),
  role_arn: id(
    /^arn:[\w-]+:iam::\d{12}:role\/\S+$/,
    'a role such as `arn:aws:iam::123456789012:role/baton`',
    'For `bedrock`: the role to assume.',
  ),
  project: id(
    /^\w[\w.:-]*$/,
    'an id such as `my-project`',
    "For `vertex`: the project's id. By default `GOOGLE_CLOUD_PROJECT`.",
  ),
  workload_identity_provider: id(
    /^projects\/\d+\/locations\/global\/workloadIdentityPools\/[\w-]+\/providers\/[\w-]+$/,
    'a name such as `projects/123/locations/global/workloadIdentityPools/POOL/providers/NAME`',
    'For `vertex`: the provider that trusts GitHub.',
  ),
  service_account: id(
    /^[\w.@-]+$/,
    "an account's id or e-mail address",
    'For `vertex`, `anthropic` and `openai`: the account to act as.',
  ),
  resource: id(
    WORD,
    'a name such as `my-resource`; an address goes in `url`',
    'For `azure`: the name of the resource.',
  ),
  tenant_id: id(/^[\w.-]+$/, 'a GUID', 'For `azure`: the tenant of the application.'),
  client_id: id(WORD, 'a GUID', 'For `azure`: the application or managed identity that trusts GitHub.'),
  organization_id: id(WORD, 'a UUID', 'For `anthropic`: the organization of the federation rule.'),
  federation_rule_id: id(WORD, 'an id such as `fdrl_…`', 'For `anthropic`: the rule that trusts GitHub.'),
  workspace_id: id(WORD, 'an id such as `wrkspc_…`', 'For `anthropic`: the workspace to act in.'),
  identity_provider_id: id(WORD, 'an id', 'For `openai`: the workload identity provider that trusts GitHub.'),
  audience: Text.optional().describe(
    'For `openai`: the audience that it expects. By default `https://api.openai.com/v1`.',
  ),
});
