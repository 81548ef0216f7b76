import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { parse } from 'yaml';
import { z } from 'zod';
import { ConfigFile } from '../src/config/file.ts';
import { FLOWS } from '../src/machine/flows/index.ts';
import { formatBytes, LIMITS } from '../src/util/limits.ts';
import { commandsTable, effectsTable } from './docs/commands.ts';
import { routeDiagram } from './docs/route.ts';
import { table } from './docs/table.ts';

type Schema = z.core.JSONSchema.JSONSchema;

const ROOT = new URL('../', import.meta.url);
const REFERENCE = 'docs/reference/configuration.md';

const Port = z.object({ description: z.string(), default: z.coerce.string().optional() });
const Action = z.object({ inputs: z.record(z.string(), Port), outputs: z.record(z.string(), Port) });

const LIMIT_NAMES: Record<string, string> = {
  configBytes: 'The config file',
  configDepth: 'Levels of nesting in the config file',
  taskBytes: "An issue's text with its comments",
  answerBytes: "An agent's answer",
  logBytes: 'A stored log (its end is kept)',
  patchBytes: "One attempt's patch, as encoded",
  changedFiles: 'Files changed by one attempt',
  changedBytes: 'What one attempt adds',
  outcomeBytes: 'What a `work` job hands to `publish`',
  stateBytes: 'The stored state',
  groupMembers: 'Agents that run side by side (a larger panel takes turns)',
  reviewFindings: 'Findings in one review',
  openRequests: "Maintainers' requests that are open at once",
  inboxCommands: 'Commands waiting on one pipeline',
  planParts: 'Parts of one plan',
};

/** Every generated file's path and the text that it should have. */
export function generatedFiles(): Record<string, string> {
  const schema = jsonSchema();
  const tables = { config: configTable(schema), limits: limitsTable(), ...actionTables() };
  return {
    'pipeline.schema.json': `${JSON.stringify(schema, null, 2)}\n`,
    '.github/workflows/stages-oidc.yml': withOidc(read('.github/workflows/stages.yml')),
    [REFERENCE]: filled(REFERENCE, tables),
    'docs/reference/commands.md': filled('docs/reference/commands.md', {
      effects: effectsTable(),
      commands: commandsTable(),
    }),
    'docs/contributing/architecture.md': filled('docs/contributing/architecture.md', {
      diagram: routeDiagram(FLOWS.issue),
    }),
  };
}

/** GitHub refuses a called workflow that names a permission which its caller does not grant, so this one needs a copy. */
function withOidc(workflow: string): string {
  const permissions = 'permissions:\n      contents: read\n      id-token: write';
  return workflow
    .replace(
      /^(#.*\n)+/,
      '# stages.yml, with an OIDC token for the job that uses a provider. `npm run docs` writes this file.\n',
    )
    .replace(/(\n {2}work-provider:[\s\S]*?)permissions: \*read-only/, `$1${permissions}`);
}

function jsonSchema(): Schema {
  const schema = z.toJSONSchema(ConfigFile, { io: 'input', target: 'draft-7' });
  // A list that may be written as its only item is marked in the zod schema, and spelled out here.
  const expanded = JSON.stringify({ title: 'Baton: .github/pipeline.yml', ...schema }, (_, node) => {
    if (!node?.oneOrMany) return node;
    const { oneOrMany: _mark, type, items, ...rest } = node;
    return { ...rest, anyOf: [items, { type, items }] };
  });
  return JSON.parse(expanded);
}

function configTable(schema: Schema): string {
  // The keys that every stage has get one row, with each stage's default.
  const groups = Map.groupBy(rowsOf(schema, ''), ([key = '']) =>
    key.replace(/(?<=^`stages\.)\w+(?=\.(?!agent`))/, 'STAGE'),
  );
  const rows = [...groups].map(([key, alike]) => {
    const [, type = '', fallback = '', meaning = ''] = alike[0] ?? [];
    const byStage = alike.flatMap(([name = '', , value]) => (value ? `${name.split('.')[1]} ${value}` : []));
    return [key, type, alike.length > 1 ? byStage.join(', ') : fallback, meaning];
  });
  return table(['Key', 'Type', 'Default', 'Meaning'], rows);
}

function rowsOf(schema: Schema, key: string): string[][] {
  const { properties, additionalProperties, items, description } = schema;
  if (description && key) {
    const fallback = JSON.stringify(schema.default ?? '').replace(/^"|"$/g, '');
    return [[code(key), typeOf(schema), code(fallback), description]];
  }
  if (items) return rowsOf(items as Schema, `${key}[]`);
  const children = Object.entries(properties ?? { NAME: additionalProperties });
  return children.flatMap(([name, child]) => rowsOf(child as Schema, key ? `${key}.${name}` : name));
}

function typeOf(schema: Schema): string {
  if (schema.enum) return schema.enum.map((value) => code(String(value))).join(', ');
  if (schema.const !== undefined) return code(String(schema.const));
  if (schema.type === 'array') return 'list';
  return schema.anyOf ? schema.anyOf.map(typeOf).join(' or ') : String(schema.type);
}

function limitsTable(): string {
  const rows = Object.entries(LIMITS).map(([name, limit]) => [
    LIMIT_NAMES[name] ?? code(name),
    name.endsWith('Bytes') ? formatBytes(limit) : String(limit),
  ]);
  return table(['What', 'At most'], rows);
}

function actionTables(): Record<string, string> {
  if (!existsSync(new URL('action.yml', ROOT))) return {};
  const action = Action.parse(parse(read('action.yml')));
  const inputs = Object.entries(action.inputs).map(([name, it]) => [
    code(name),
    code(it.default ?? ''),
    it.description,
  ]);
  const outputs = Object.entries(action.outputs).map(([name, { description }]) => [code(name), description]);
  return { inputs: table(['Input', 'Default', 'Meaning'], inputs), outputs: table(['Output', 'Meaning'], outputs) };
}

function code(text: string): string {
  return text && `\`${text}\``;
}

function fill(page: string, name: string, text: string): string {
  const place = new RegExp(`(<!-- generated:${name} -->\n)[^]*?(<!-- /generated -->)`);
  if (!place.test(page)) throw new Error(`The page has no <!-- generated:${name} --> marker.`);
  return page.replace(place, (_, open: string, close: string) => `${open}${text}\n${close}`);
}

function filled(path: string, parts: Record<string, string>): string {
  return Object.entries(parts).reduce((page, [name, text]) => fill(page, name, text), read(path));
}

function read(path: string): string {
  return readFileSync(new URL(path, ROOT), 'utf8');
}

if (import.meta.main) {
  for (const [path, text] of Object.entries(generatedFiles())) writeFileSync(new URL(path, ROOT), text);
}
