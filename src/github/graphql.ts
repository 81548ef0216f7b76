// Batches the GraphQL fields that are requested in the same tick into one request. Each field still fails separately.
import { setImmediate } from 'node:timers/promises';
import { z } from 'zod';
import { fieldError, partialReply } from './errors.ts';
import type { Octokit } from './octokit.ts';

export type Operation = 'query' | 'mutation';

/** `text` is a top-level field with its selection. A mutation's `$input` stands for `input`. */
export interface Field {
  text: string;
  input?: { type: string; value: object };
}

/** Older Enterprise Servers have the mutations of labels only as this preview. */
const PREVIEWS = ['bane'];

const Data = z.record(z.string(), z.unknown());

function aliasOf(index: number): string {
  return `f${index}`;
}

function documentOf(operation: Operation, fields: readonly Field[]): string {
  const variables = fields.flatMap(({ input }, index) => (input ? `$${aliasOf(index)}: ${input.type}!` : []));
  const selections = fields.map(({ text, input }, index) => {
    const alias = aliasOf(index);
    return `${alias}: ${input ? text.replace('$input', () => `$${alias}`) : text}`;
  });
  return `${operation} ${variables.length > 0 ? `(${variables.join(', ')}) ` : ''}{\n${selections.join('\n')}\n}`;
}

/** Resolves to a function that gives the answer to each field, or throws its error. */
async function request(
  octokit: Octokit,
  url: string,
  operation: Operation,
  fields: readonly Field[],
): Promise<(index: number) => unknown> {
  const inputs = Object.fromEntries(fields.map(({ input }, index) => [aliasOf(index), input?.value]));
  const query = documentOf(operation, fields);
  try {
    const data = Data.parse(await octokit.graphql({ url, query, mediaType: { previews: PREVIEWS }, ...inputs }));
    return (index) => data[aliasOf(index)];
  } catch (error) {
    const reply = partialReply(error);
    if (!reply) throw error;
    return (index) => {
      const failure = fieldError(reply, aliasOf(index));
      if (failure) throw failure;
      return reply.data.data[aliasOf(index)];
    };
  }
}

/** Mutations take effect in the order in which they were asked for. */
export function batcher(octokit: Octokit, url: string, operation: Operation): (field: Field) => Promise<unknown> {
  let open: { fields: Field[]; answers: ReturnType<typeof request> } | null = null;

  async function sendSoon(fields: Field[]): ReturnType<typeof request> {
    await setImmediate();
    open = null;
    return request(octokit, url, operation, fields);
  }

  return async (field) => {
    if (!open) {
      const fields: Field[] = [];
      open = { fields, answers: sendSoon(fields) };
    }
    const index = open.fields.push(field) - 1;
    return (await open.answers)(index);
  };
}
