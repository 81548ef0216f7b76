/** A provider's prefix, as in `openrouter/anthropic/…`, `models/…` and Bedrock's `us.anthropic.…`. */
const PROVIDER_PREFIX = /^(.*\/)?(([a-z-]+\.)?(anthropic|openai|google|xai)\.)?/;
const BEDROCK_VERSION = /-v\d+(:\d+)?$/;
const RELEASE_SUFFIX = /(-customtools|-latest|-preview|[-@]\d{8}|-\d{4}-\d\d-\d\d|-\d\d-\d\d(\d\d)?|-\d{3})+$/;

/** The vendor's own name for a model that a cloud or a router serves. */
export function vendorName(model: string): string {
  const name = model.toLowerCase().replace(PROVIDER_PREFIX, '');
  return name.startsWith('claude-') ? name.replace(BEDROCK_VERSION, '').replaceAll('.', '-') : name;
}

/** The model's name without the provider's prefix and the release suffix. */
export function stemOf(model: string): string {
  return vendorName(model).replace(RELEASE_SUFFIX, '');
}

/** The first number in a name, as in `claude-opus-5-6` and `gpt-6.2-sol`. */
const VERSION = /\d+([.-]\d\d?(?![\da-z]))?/;

/** A version is read as a decimal, since Grok 4.20 came before 4.5. */
function lineageOf(model: string): { family: string; version: number } {
  const stem = stemOf(model);
  return { family: stem.replace(VERSION, '#'), version: Number(VERSION.exec(stem)?.[0].replace('-', '.')) };
}

/** The `known` models whose names differ from this one only by a lower version, the newest first. */
export function earlierVersions(model: string, known: readonly string[]): string[] {
  const own = lineageOf(model);
  return known
    .map((name) => ({ name, ...lineageOf(name) }))
    .filter(({ family, version }) => family === own.family && version < own.version)
    .sort((one, other) => other.version - one.version)
    .map(({ name }) => name);
}
