import { z } from 'zod';
import { STATE_LABELS } from '../machine/labels.ts';
import type { OpenThreads } from '../machine/open-work.ts';
import { messageOf } from '../util/failure.ts';
import type { GitHub } from './client.ts';

const INSIDERS = ['OWNER', 'MEMBER', 'COLLABORATOR'];
const LABELS = STATE_LABELS.filter((label) => !/triage|needs-info|cancelled/.test(label));
const RECENT = 'states: OPEN, orderBy: { field: UPDATED_AT, direction: DESC }';

function nodes<Node extends z.ZodType>(node: Node): z.ZodType<NonNullable<z.infer<Node>>[]> {
  const connection = z.object({ nodes: z.array(node.nullable()) }).nullable();
  return connection.transform((given) => given?.nodes.flatMap((each) => each ?? []) ?? []);
}

const Pull = z.object({
  number: z.int(),
  title: z.string(),
  authorAssociation: z.string(),
  files: nodes(z.object({ path: z.string() })),
});
const Reply = z.object({ issues: nodes(z.object({ number: z.int() })), pullRequests: nodes(Pull) });

/** The most recently updated, in one request. A spec can do without them, so an error is only logged. */
export async function readOpenThreads(github: GitHub, base: string): Promise<OpenThreads> {
  const query = `issues(first: 100, labels: ${JSON.stringify(LABELS)}, ${RECENT}) { nodes { number } }
    pullRequests(first: 50, baseRefName: ${JSON.stringify(base)}, ${RECENT}) {
      nodes { number title authorAssociation files(first: 100) { nodes { path } } }
    }`;
  try {
    const { issues, pullRequests } = await github.queryRepository(query, Reply);
    return {
      issues: issues.map(({ number }) => number),
      pulls: pullRequests.map(({ number, title, authorAssociation, files }) => ({
        ...{ number, title: github.redact(title) },
        isByOutsider: !INSIDERS.includes(authorAssociation),
        files: files.map(({ path }) => path),
      })),
    };
  } catch (error) {
    github.log.warn(`Could not read the open issues and pull requests: ${messageOf(error)}`);
    return { issues: [], pulls: [] };
  }
}
