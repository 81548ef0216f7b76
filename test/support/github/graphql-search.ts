// GraphQL's search of issues, for queries of the form `QUALIFIER... WORD OR WORD...`.
import { pageNode } from './graphql-conversation.ts';
import type { Json, Model, Token } from './model.ts';
import { isPull, Refusal, sameName } from './model.ts';

export const SEARCH_SCHEMA = `
  enum SearchType { ISSUE }
  union SearchResultItem = Issue | PullRequest
  type SearchResultItemConnection { nodes: [SearchResultItem] }
  extend type Query { search(query: String!, type: SearchType!, first: Int): SearchResultItemConnection! }
  extend type Issue { closed: Boolean! }
  extend type PullRequest { closed: Boolean! }
`;

export function search(model: Model, token: Token, { query, first }: { query: string; first: number }): Json {
  const [, repo = '', kind, terms = ''] =
    /^repo:(\S+) is:(issue|pr) in:title,body (\S+(?: OR \S+)*)$/.exec(query) ?? [];
  if (!kind) throw new Error(`The stand-in cannot search for ${query}`);
  const words = terms.split(' OR ');
  if (words.length > 6 || terms.length > 256)
    throw new Refusal(422, 'The search is too long, or has too many operators.');
  const matches = model.issues
    .filter((issue) => sameName(repo, model.fullName) && !issue.gone && isPull(issue) === (kind === 'pr'))
    .map((issue) => {
      const text = `${issue.title} ${issue.body ?? ''}`.toLowerCase().split(/[^\p{L}\p{M}\p{N}_]+/u);
      return { issue, score: words.filter((word) => text.includes(word.toLowerCase())).length };
    })
    .filter(({ score }) => score > 0)
    .sort((one, other) => other.score - one.score)
    .slice(0, first);
  return {
    nodes: matches.map(({ issue }) => ({ ...pageNode(model, token, issue), closed: issue.state === 'closed' })),
  };
}
