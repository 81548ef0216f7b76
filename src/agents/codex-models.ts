// Codex takes each model's prompt and tools from a catalog. Baton gives it an edited copy of the built-in one.
import { z } from 'zod';
import { parseJson } from '../util/json.ts';
import { codeSpan } from '../util/text.ts';
import type { Launch } from './cli.ts';

const Entry = z.looseObject({ slug: z.string(), experimental_supported_tools: z.array(z.string()).default([]) });
type Entry = z.infer<typeof Entry>;
const Catalog = z.looseObject({ models: z.array(Entry).nonempty() });

/** These tools tell the model that its question was accepted, and nobody ever sees the question. */
const REACHES_USER = /user_(input|message)|message_to_user/;

/** Azure refuses the "Responses Lite" form of a request, and the tools of Codex's newer subagents. */
const ON_AZURE = { use_responses_lite: false, multi_agent_version: 'v1' };
/** Codex makes these changes itself when it talks to Bedrock directly. They leave the plainest form of the protocol. */
const ON_OTHER_SERVERS = { ...ON_AZURE, tool_mode: null, web_search_tool_type: 'text' };

function changesFor({ provider = 'openai' }: Launch['served']): object {
  if (provider === 'openai') return {};
  return provider === 'azure' ? ON_AZURE : ON_OTHER_SERVERS;
}

/** Matches by substring, because a cloud or a router adds a prefix to a model's name, and a release adds a date. */
function entryOf(name: string, entries: Entry[]): Entry | undefined {
  return entries.filter(({ slug }) => name.includes(slug)).sort((a, b) => b.slug.length - a.slug.length)[0];
}

function partsOf(name: string): { version: number; family: string } {
  const [, major, minor = '0', family = ''] = /\bgpt-(\d\d?)(?:\.(\d+))?(?:-([a-z]+))?\b/.exec(name) ?? [];
  return { version: Number(major) * 1000 + Number(minor), family };
}

/** The newest entry that is no newer than the model, from the model's own family if the catalog has that. */
function predecessorOf(name: string, entries: Entry[]): Entry | undefined {
  const { version, family } = partsOf(name);
  const older = entries
    .map((entry) => ({ entry, ...partsOf(entry.slug) }))
    .filter((other) => other.version <= version)
    .sort((a, b) => b.version - a.version);
  return (older.find((other) => other.family === family) ?? older[0])?.entry;
}

/** The entry that gives the agent's model its prompt and tools under the name that the provider has for it. */
function ownEntry({ model, served, warn }: Launch, entries: Entry[]): Entry | undefined {
  if (!model) return undefined;
  const name = served.baseModel ?? model;
  const known = entryOf(name.toLowerCase(), entries);
  const entry = known ?? predecessorOf(name.toLowerCase(), entries);
  if (!known) {
    const effect = entry
      ? `so it uses its settings for ${codeSpan(entry.slug)}. To use a Codex that knows the model, set the agent's \`version\`.`
      : 'so the model gets a generic prompt and no tool for editing files. If the name stands for a GPT model, put that in `base_model`. For other models, `cli: opencode` may work better.';
    warn(`Codex does not know the model ${codeSpan(name)}, ${effect}`);
  }
  return entry && { ...entry, slug: model };
}

/** The catalog for this run, as JSON. Undefined if Codex printed no catalog, which older versions cannot. */
export function catalogFor(launch: Launch): string | undefined {
  if (launch.modelList === undefined) return undefined;
  const catalog = Catalog.safeParse(parseJson(launch.modelList)).data;
  if (!catalog) {
    launch.warn('Codex did not list its models, so Baton could not adapt their settings to this run.');
    return undefined;
  }
  const own = ownEntry(launch, catalog.models);
  const entries = [...catalog.models.filter(({ slug }) => slug !== own?.slug), ...(own ? [own] : [])];
  const models = entries.map((entry) => ({
    ...entry,
    ...changesFor(launch.served),
    experimental_supported_tools: entry.experimental_supported_tools.filter((tool) => !REACHES_USER.test(tool)),
  }));
  return JSON.stringify({ ...catalog, models });
}
