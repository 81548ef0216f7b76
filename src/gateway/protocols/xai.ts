import { type Count, OPENCODE_SESSION, type ProtocolApi, type Reported } from '../protocol.ts';
import { responses } from './responses.ts';

const TICKS_PER_USD = 1e10;

function usageWithCost(count: Count): Reported {
  const ticks = count('cost_in_usd_ticks');
  return {
    ...responses.usage(count),
    searches: count('num_server_side_tools_used'),
    usd: ticks ? ticks / TICKS_PER_USD : undefined,
  };
}

export const xai: ProtocolApi = {
  ...responses,
  name: 'xAI',
  baseUrl: 'https://api.x.ai/v1',
  headers: /^x-grok-((conv|req|session)-id|client-(version|identifier))$/,
  endpoint: (path) => (path === '/v1/responses' ? { path: '/responses', kind: 'model' } : undefined),
  thread: (headers) => headers[OPENCODE_SESSION] ?? headers['x-grok-conv-id'],
  usage: usageWithCost,
  errors: [
    ['refused', /content violates usage guidelines/i],
    ['quota', /used all available credits|spending limit|doesn't have any credits|out of credits/i],
    ['bad_key', /incorrect API key/i],
    ['unknown_model', /model not found|model \S+ does not exist/i],
    ['overloaded', /"(rate_limit_exceeded|server_error)"|at capacity|temporarily unavailable/i],
  ],
};
