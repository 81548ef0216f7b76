import { type ApiEndpoint, OPENCODE_SESSION, type ProtocolApi } from '../protocol.ts';
import { responses } from './responses.ts';

const ENDPOINTS = new Map<string, ApiEndpoint>([
  ['/v1/responses', { path: '/responses', kind: 'model' }],
  ['/v1/responses/compact', { path: '/responses/compact', kind: 'model' }],
  ['/v1/alpha/search', { path: '/alpha/search', kind: 'search' }],
]);

export const openai: ProtocolApi = {
  ...responses,
  name: 'OpenAI',
  baseUrl: 'https://api.openai.com/v1',
  headers: /^(openai-beta|originator|(session|thread)[-_]id|x-client-request-id|x-(openai-internal-)?codex-[a-z-]+)$/,
  endpoint: (path) => ENDPOINTS.get(path),
  thread: (headers) => headers[OPENCODE_SESSION] ?? headers['thread-id'],
  errors: [
    ['safety_stop', /"misalignment_policy_violation"/],
    ['refused', /"(cyber_policy|bio_policy|content_policy_violation|content_filter)"|flagged as potentially violating/],
    ['quota', /"(insufficient_quota|billing_hard_limit_reached|billing_not_active|usage_limit_reached)"/],
    ['quota', /"(credit_balance_exhausted|\w+_(spend|usage)_limit_exceeded)"/],
    // This comes as a rate limit, but one request exceeds the whole minute's allowance, so waiting does not help.
    ['too_large', /Request too large for .* per min/],
    ['region', /"unsupported_country_region_territory"/],
    ['old_cli', /requires a newer version of Codex/],
    ['unknown_model', /"model_not_found"/],
    ['bad_key', /"invalid_api_key"/],
    ['overloaded', /"(rate_limit_exceeded|server_error|server_is_overloaded|slow_down)"/],
  ],
};
