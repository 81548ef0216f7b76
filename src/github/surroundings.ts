// What the repository has around an issue: the issues and pull requests that look related, and its labels.

import { z } from 'zod';
import type { Surroundings } from '../machine/conversation.ts';
import { visibleText } from '../markdown/visible.ts';
import { messageOf } from '../util/failure.ts';
import { withoutInvisible } from '../util/invisible.ts';
import { codeBlock, fold, head } from '../util/text.ts';
import type { GitHub } from './client.ts';
import { isDigest } from './marker.ts';
import { Text } from './resources.ts';

/** A search takes five operators and 256 characters at most. */
const KEYWORDS = { count: 6, length: 30 };
const KINDS = [
  { qualifier: 'is:issue', noun: 'Issue', count: 10 },
  { qualifier: 'is:pr', noun: 'Pull request', count: 5 },
];
const BODY_BYTES = 1500;

const FIELDS = 'number title body closed';
const Found = z.object({ number: z.int(), title: z.string(), body: Text, closed: z.boolean() });
const Search = z.object({ nodes: z.array(Found.nullable()) });

/** The title's longest words, which are the rarest in any language. They hold no search syntax. */
function keywordsOf(title: string): string[] {
  const segments = [...new Intl.Segmenter(undefined, { granularity: 'word' }).segment(fold(title))];
  const words = segments.flatMap(({ segment }) => segment.match(/[\p{L}\p{M}\p{N}_]{2,}/gu) ?? []);
  return [...new Set(words)]
    .filter(({ length }) => length <= KEYWORDS.length)
    .sort((first, second) => second.length - first.length)
    .slice(0, KEYWORDS.count);
}

async function findRelated(github: GitHub, issue: number, title: string): Promise<string> {
  const keywords = keywordsOf(title).join(' OR ');
  if (!keywords) return '';
  const searches = KINDS.map(async ({ qualifier, noun, count }) => {
    const query = JSON.stringify(`repo:${github.owner}/${github.repo} ${qualifier} in:title,body ${keywords}`);
    const nodes = `nodes { ... on Issue { ${FIELDS} } ... on PullRequest { ${FIELDS} } }`;
    const found = await github.query(`search(query: ${query}, type: ISSUE, first: ${count}) { ${nodes} }`, Search);
    return found.nodes.flatMap((node) => {
      if (!node || node.number === issue || isDigest(node.body)) return [];
      const text = github.redact(`${withoutInvisible(node.title)}\n\n${visibleText(node.body)}`.trim());
      const heading = `## ${noun} #${node.number}, ${node.closed ? 'closed' : 'open'}`;
      return `${heading}\n\n${codeBlock(head(text, BODY_BYTES), 'text')}\n`;
    });
  });
  return (await Promise.all(searches)).flat().join('\n');
}

/** A part that cannot be read is left out, because an agent can do without it. */
export async function readSurroundings(github: GitHub, issue: number, title: string): Promise<Surroundings> {
  const warn = (what: string) => (error: unknown) => github.log.warn(`Could not read ${what}: ${messageOf(error)}`);
  const Labels = z.array(z.object({ name: z.string(), description: Text }));
  const [related, labels] = await Promise.all([
    findRelated(github, issue, title).catch(warn('the related issues')),
    github.list('GET /labels', {}, Labels).catch(warn("the repository's labels")),
  ]);
  return { related: related ?? '', labels: labels ?? [] };
}
