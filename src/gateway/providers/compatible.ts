// Any server that speaks a CLI's protocol, such as OpenRouter, LiteLLM, DeepSeek, Ollama or llama.cpp.
import type { Protocol } from '../../config/schema.ts';
import { valuesAt } from '../json.ts';
import { PROTOCOLS } from '../protocols/index.ts';
import type { Access, Provider, ProviderContext } from '../provider.ts';
import { keyAccess, namedKey, onlyModel, providerAdvice, servedAs, settingName } from './shared/settings.ts';

const NO_KEY: Access = { sign: async () => ({}), secrets: [] };

/** The fields with which a router searches the web, or passes the request on to another model or host. */
const ROUTER_FIELDS = [
  ...['plugins', 'web_search_options', 'enable_search', 'models', 'preset'],
  ...['fallbacks', 'context_window_fallback_dict', 'api_base', 'base_url', 'api_key', 'extra_headers', 'user_config'],
];

/** Adds or removes the API version, which users may or may not include. Two protocols have it in their own paths. */
function urlFor(protocol: Protocol, text: string): string {
  const url = new URL(text);
  const path = url.pathname.replace(/(\/(messages|responses|chat\/completions))?\/*$/, '');
  if (protocol === 'anthropic' || protocol === 'gemini') url.pathname = path.replace(/\/v1(beta)?$/, '');
  else url.pathname = /\/v\d/.test(path) ? path : `${path}/v1`;
  return url.href;
}

export function compatible(context: ProviderContext): Provider {
  const { settings, agent, protocol } = context;
  const usual = PROTOCOLS[protocol];
  const key = namedKey(context);
  return {
    api: servedAs(usual, {
      name: new URL(settings.url ?? '').host,
      baseUrl: 'https://llm.example.com/v1',
      holdsHeaders: true,
      providerTools: (body) => [
        ...usual.providerTools(body),
        ...ROUTER_FIELDS.filter((field) => valuesAt(body, field).length > 0).map((name) => ({ name, search: false })),
      ],
      errors: [['unknown_model', /not a valid model ID|Invalid model name|Model Not Exist/i]],
      ...onlyModel(agent),
    }),
    url: urlFor(protocol, settings.url ?? ''),
    access: key ? keyAccess(key, usual.auth, { mayWantBearer: true }) : NO_KEY,
    advice: providerAdvice(settings, {
      bad_key: `Name the variable that holds the server's key in ${settingName(settings, 'key_env')}.`,
      unknown_model: "Set the agent's `model` to a name that the server lists.",
      wrong_url: `Check ${settingName(settings, 'url')}, and that the server speaks the protocol of the agent's CLI. Nearly all serve \`cli: opencode\`.`,
    }),
  };
}
